//! The requirements, which `requirements.yaml` holds.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::results::CaseInfo;
use crate::scalar::Values;
use crate::verdict::Evidence;
use crate::version::order;

/// The tool that a user's file describes, for `conform --installer`.
pub const INSTALLER: &str = "installer";

/// The built-in profiles, followed by those that the user's suites have added.
static PROFILES: LazyLock<RwLock<Vec<&'static Profile>>> = LazyLock::new(|| {
    let built_in: Vec<Profile> =
        crate::yaml::read(include_str!("requirements.yaml")).expect("a test reads this file");
    RwLock::new(built_in.leak().iter().collect())
});

/// The requirements for one kind of tool.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Profile {
    /// The kind of tool, such as `Installers`.
    pub name: String,
    /// The tools of that kind. A case that uses two of them tests the first.
    pub tools: Vec<String>,
    /// For each tool, the command that prints its version.
    #[serde(default)]
    pub show_version: Values,
    /// What these tools should do.
    pub requirements: Vec<Requirement>,
}

/// One thing that a tool should do.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Requirement {
    /// A stable id, since known-failures files refer to it.
    pub id: String,
    /// How much a failure matters.
    pub level: Level,
    /// The requirement, in one sentence.
    pub says: String,
    /// A link to the requirement's source: a specification or a bug report.
    #[serde(default)]
    pub ground: String,
    /// Whether a tool can fail the requirement in a run with no fault.
    #[serde(default, skip_serializing)]
    pub needs_no_fault: bool,
    /// The tools of the profile that the requirement applies to. Empty means all.
    #[serde(default, skip_serializing)]
    pub tools: Vec<String>,
    /// A prerequisite. If that requirement fails, this one has nothing to test.
    #[serde(default, skip_serializing)]
    pub builds_on: Option<String>,
    /// For each tool, why upstream considers the failure intended.
    #[serde(default, skip_serializing)]
    pub by_design: Values,
    /// For each tool, the first version whose source meets the requirement.
    #[serde(default, skip_serializing)]
    pub fixed_in: Values,
}

/// How much the failure of a requirement matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    /// The tool gives a wrong result, or breaks a documented promise.
    Must,
    /// The tool gives up when it could have continued.
    Should,
    /// It would help, but the requirement's source does not ask for it.
    May,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
            Self::May => "MAY",
        })
    }
}

impl Profile {
    /// Returns every profile.
    pub fn all() -> Vec<&'static Self> {
        PROFILES.read().clone()
    }

    /// Registers a user's profile for the lifetime of the process.
    pub fn add(self) -> Result<(), String> {
        let mut all = PROFILES.write();
        if all.contains(&&self) {
            return Ok(());
        }
        let mut ids: HashSet<_> = all
            .iter()
            .flat_map(|profile| &profile.requirements)
            .map(|requirement| &requirement.id)
            .collect();
        for Requirement { id, .. } in &self.requirements {
            if id.is_empty() || !id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
                return Err(format!("`{id}` cannot be an id; use letters, digits and `-`"));
            }
            if !ids.insert(id) {
                return Err(format!(
                    "there is a requirement `{id}` already; give yours another id"
                ));
            }
        }
        all.push(Box::leak(self.into()));
        Ok(())
    }

    /// Returns the tools of all profiles, without duplicates.
    pub fn all_tools() -> Vec<&'static str> {
        let tools = Self::all().into_iter().flat_map(|profile| &profile.tools).map(String::as_str);
        tools.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

impl Requirement {
    /// Returns the requirements of all profiles.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        Profile::all().into_iter().flat_map(|profile| &profile.requirements)
    }

    /// Finds the requirement with this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().find(|requirement| requirement.id == id)
    }

    /// Returns the profile that this requirement belongs to.
    pub fn profile(&self) -> &'static Profile {
        let contains_self =
            |profile: &&Profile| profile.requirements.iter().any(|other| other.id == self.id);
        Profile::all().into_iter().find(contains_self).expect("only a profile makes requirements")
    }

    /// Returns the tools that this requirement applies to.
    pub fn tools(&self) -> &[String] {
        if self.tools.is_empty() { &self.profile().tools } else { &self.tools }
    }

    /// Returns upstream's explanation for a failure of this version: `by design`, or `fixed in VERSION`.
    pub fn defence(&self, tool: &str, version: &str) -> Option<String> {
        if self.by_design.contains_key(tool) {
            return Some("by design".into());
        }
        let fixed = self.fixed_in.get(tool)?;
        (order(version) < order(fixed)).then(|| format!("fixed in {fixed}"))
    }

    /// Returns the requirement that a case tests, and the tool under test. A `model` case tests none.
    pub fn tested_by(case: &CaseInfo) -> Option<(&'static Self, &'static str)> {
        let requirement = Self::find(case.story.requirement.as_ref()?)?;
        let tool =
            requirement.profile().tools.iter().find(|tool| case.tools.contains_key(*tool))?;
        (case.evidence == Evidence::Real).then_some((requirement, tool))
    }
}

#[cfg(test)]
mod tests {
    use super::Requirement;

    #[test]
    fn each_requirement_has_a_unique_id_one_sentence_and_a_link() {
        for requirement in Requirement::all() {
            assert_eq!(Requirement::all().filter(|other| other.id == requirement.id).count(), 1);
            assert!(
                requirement.says.ends_with('.') && !requirement.says.contains(". "),
                "{}",
                requirement.id
            );
            assert!(requirement.ground.starts_with("https://"), "{}", requirement.id);
        }
    }
}
