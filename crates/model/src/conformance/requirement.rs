//! The requirements, which `requirements.yaml` holds.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::results::CaseInfo;
use crate::verdict::Evidence;

static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    crate::yaml::read(include_str!("requirements.yaml")).expect("a test reads this file")
});

/// The requirements for one kind of tool.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The kind of tool, such as `Installers`.
    pub name: String,
    /// The tools of that kind. A case that has two of them tests the first.
    pub tools: Vec<String>,
    /// What they should do.
    pub requirements: Vec<Requirement>,
}

/// One thing that a tool should do.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Requirement {
    /// It never changes, since files of known failures hold it.
    pub id: String,
    /// How much a failure matters.
    pub level: Level,
    /// One sentence.
    pub says: String,
    /// A link to the specification or the report that it rests on.
    pub ground: String,
    /// Whether a tool can fail it in a run with no fault.
    #[serde(default, skip_serializing)]
    pub needs_no_fault: bool,
}

/// How much the failure of a requirement matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    /// The tool gives a wrong result, or breaks its own word.
    Must,
    /// The tool gives up where it could have gone on.
    Should,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
        })
    }
}

impl Profile {
    /// Every profile.
    pub fn all() -> &'static [Self] {
        &PROFILES
    }

    /// Every tool that some profile is for, each once.
    pub fn all_tools() -> Vec<&'static str> {
        let tools = Self::all().iter().flat_map(|profile| &profile.tools).map(String::as_str);
        indexmap::IndexSet::<_>::from_iter(tools).into_iter().collect()
    }
}

impl Requirement {
    /// Those of every profile.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        Profile::all().iter().flat_map(|profile| &profile.requirements)
    }

    /// The one with this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().find(|requirement| requirement.id == id)
    }

    /// The profile that it belongs to.
    pub fn profile(&self) -> &'static Profile {
        let has_it = |it: &&Profile| it.requirements.iter().any(|other| other.id == self.id);
        Profile::all().iter().find(has_it).expect("only a profile makes requirements")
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
