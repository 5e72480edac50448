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

/// Ours, and then those that the user's suites have added.
static PROFILES: LazyLock<RwLock<Vec<&'static Profile>>> = LazyLock::new(|| {
    let ours: Vec<Profile> =
        crate::yaml::read(include_str!("requirements.yaml")).expect("a test reads this file");
    RwLock::new(ours.leak().iter().collect())
});

/// The requirements for one kind of tool.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Profile {
    /// The kind of tool, such as `Installers`.
    pub name: String,
    /// The tools of that kind. A case that has two of them tests the first.
    pub tools: Vec<String>,
    /// By tool, the command that prints its version.
    #[serde(default)]
    pub show_version: Values,
    /// What they should do.
    pub requirements: Vec<Requirement>,
}

/// One thing that a tool should do.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Requirement {
    /// It never changes, since files of known failures hold it.
    pub id: String,
    /// How much a failure matters.
    pub level: Level,
    /// One sentence.
    pub says: String,
    /// A link to the specification or the report that it rests on.
    #[serde(default)]
    pub ground: String,
    /// Whether a tool can fail it in a run with no fault.
    #[serde(default, skip_serializing)]
    pub needs_no_fault: bool,
    /// The tools of its profile that it applies to. Empty means all.
    #[serde(default, skip_serializing)]
    pub tools: Vec<String>,
    /// A requirement whose failure leaves this one with nothing to test.
    #[serde(default, skip_serializing)]
    pub builds_on: Option<String>,
    /// By tool, why its makers mean it to fail.
    #[serde(default, skip_serializing)]
    pub by_design: Values,
    /// By tool, the first version whose source meets it.
    #[serde(default, skip_serializing)]
    pub fixed_in: Values,
}

/// How much the failure of a requirement matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    /// The tool gives a wrong result, or breaks its own word.
    Must,
    /// The tool gives up where it could have gone on.
    Should,
    /// It would help, and its ground does not ask for it.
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
    /// Every profile.
    pub fn all() -> Vec<&'static Self> {
        PROFILES.read().clone()
    }

    /// Adds a profile of the user's, for as long as the process lives.
    pub fn add(self) -> Result<(), String> {
        let mut all = PROFILES.write();
        if all.contains(&&self) {
            return Ok(());
        }
        let mut ids =
            HashSet::<_>::from_iter(all.iter().flat_map(|it| &it.requirements).map(|it| &it.id));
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

    /// Every tool that some profile is for, each once.
    pub fn all_tools() -> Vec<&'static str> {
        let tools = Self::all().into_iter().flat_map(|profile| &profile.tools).map(String::as_str);
        indexmap::IndexSet::<_>::from_iter(tools).into_iter().collect()
    }
}

impl Requirement {
    /// Those of every profile.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        Profile::all().into_iter().flat_map(|profile| &profile.requirements)
    }

    /// The one with this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().find(|requirement| requirement.id == id)
    }

    /// The profile that it belongs to.
    pub fn profile(&self) -> &'static Profile {
        let has_it = |it: &&Profile| it.requirements.iter().any(|other| other.id == self.id);
        Profile::all().into_iter().find(has_it).expect("only a profile makes requirements")
    }

    /// The tools that it applies to.
    pub fn tools(&self) -> &[String] {
        if self.tools.is_empty() { &self.profile().tools } else { &self.tools }
    }

    /// What the makers of `tool` would say of a failure of this version.
    pub fn defence(&self, tool: &str, version: &str) -> Option<String> {
        if self.by_design.contains_key(tool) {
            return Some("by design".into());
        }
        let fixed = self.fixed_in.get(tool)?;
        (order(version) < order(fixed)).then(|| format!("fixed in {fixed}"))
    }

    /// The requirement that a case tests, and on which tool. A model tests none.
    pub fn tested_by(case: &CaseInfo) -> Option<(&'static Self, &'static str)> {
        let requirement = Self::find(case.story.requirement.as_ref()?)?;
        let tool = requirement.profile().tools.iter().find(|it| case.tools.contains_key(*it))?;
        (case.evidence == Evidence::Real).then_some((requirement, tool))
    }
}

#[cfg(test)]
mod tests {
    use super::Requirement;

    #[test]
    fn each_has_an_id_of_its_own_one_sentence_and_a_link() {
        for it in Requirement::all() {
            assert_eq!(Requirement::all().filter(|other| other.id == it.id).count(), 1);
            assert!(it.says.ends_with('.') && !it.says.contains(". "), "{}", it.id);
            assert!(it.ground.starts_with("https://"), "{}", it.id);
        }
    }
}
