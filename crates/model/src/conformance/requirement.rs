//! The requirements, which `requirements.yaml` holds.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::results::CaseInfo;
use crate::scalar::Values;
use crate::verdict::Evidence;
use crate::version::order;

/// The tool that a user's file describes, for `conform --installer`.
pub const INSTALLER: &str = "installer";

/// The built-in profiles, followed by those of a user's suites.
#[derive(Clone, Debug)]
pub struct Profiles(Vec<Profile>);

/// The requirements for one kind of tool.
#[derive(Clone, Debug, PartialEq, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// The name of its profile.
    #[serde(skip)]
    pub profile: String,
    /// All the tools of its profile.
    #[serde(skip)]
    pub profile_tools: Vec<String>,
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

impl Default for Profiles {
    /// Returns the built-in profiles.
    fn default() -> Self {
        let built_in: Vec<Profile> =
            crate::yaml::read(include_str!("requirements.yaml")).expect("a test reads this file");
        let mut profiles = Self(Vec::new());
        for profile in built_in {
            profiles.add(profile).expect("a test reads this file");
        }
        profiles
    }
}

impl Profiles {
    /// Returns every profile.
    pub fn all(&self) -> &[Profile] {
        &self.0
    }

    /// Adds a profile, unless it is there already. Fails if one of its ids is invalid or taken.
    pub fn add(&mut self, mut profile: Profile) -> Result<(), String> {
        for requirement in &mut profile.requirements {
            requirement.profile.clone_from(&profile.name);
            requirement.profile_tools.clone_from(&profile.tools);
        }
        if self.0.contains(&profile) {
            return Ok(());
        }
        let mut ids: HashSet<_> = self.requirements().map(|requirement| &requirement.id).collect();
        for Requirement { id, .. } in &profile.requirements {
            if id.is_empty() || !id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
                return Err(format!("`{id}` is not a valid id; use letters, digits and `-`"));
            }
            if !ids.insert(id) {
                return Err(format!(
                    "there is a requirement `{id}` already; give yours another id"
                ));
            }
        }
        self.0.push(profile);
        Ok(())
    }

    /// Returns the tools of all profiles, without duplicates.
    pub fn tools(&self) -> Vec<&str> {
        let tools = self.0.iter().flat_map(|profile| &profile.tools).map(String::as_str);
        tools.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Returns the shell command that makes `tool` print its version.
    pub fn version_command(&self, tool: &str) -> Option<&str> {
        self.0.iter().find_map(|profile| profile.show_version.get(tool)).map(String::as_str)
    }

    /// Returns the requirements of all profiles.
    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter().flat_map(|profile| &profile.requirements)
    }

    /// Finds the requirement with this id.
    pub fn find(&self, id: &str) -> Option<&Requirement> {
        self.requirements().find(|requirement| requirement.id == id)
    }
}

impl Requirement {
    /// Returns the tools that this requirement applies to.
    pub fn tools(&self) -> &[String] {
        if self.tools.is_empty() { &self.profile_tools } else { &self.tools }
    }

    /// Returns upstream's explanation for a failure of this version: `by design`, or `fixed in VERSION`.
    pub fn defence(&self, tool: &str, version: &str) -> Option<String> {
        if self.by_design.contains_key(tool) {
            return Some("by design".into());
        }
        let fixed = self.fixed_in.get(tool)?;
        (order(version) < order(fixed)).then(|| format!("fixed in {fixed}"))
    }

    /// Returns the tool on which a case of this requirement tests it. A `model` case tests none.
    pub fn tool_under_test(&self, case: &CaseInfo) -> Option<&str> {
        let tool = self.profile_tools.iter().find(|tool| case.tools.contains_key(*tool))?;
        (case.evidence == Evidence::Real).then_some(tool)
    }
}

#[cfg(test)]
mod tests {
    use super::Profiles;

    #[test]
    fn each_requirement_has_one_sentence_and_a_link() {
        for requirement in Profiles::default().requirements() {
            assert!(
                requirement.says.ends_with('.') && !requirement.says.contains(". "),
                "{}",
                requirement.id
            );
            assert!(requirement.ground.starts_with("https://"), "{}", requirement.id);
        }
    }
}
