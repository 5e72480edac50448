//! What the Terraform files of a folder say about providers.

use std::path::{Path, PathBuf};

use hcl::{Attribute, Body};
use serde_json::Value;
use shakedown_model::provider::RequiredProvider;

use crate::Project;
use crate::script::path_between;

const LOCK_FILE: &str = ".terraform.lock.hcl";

impl Project {
    /// The providers that its modules require, and those that its lock files have.
    pub fn required_providers(&self) -> Vec<RequiredProvider> {
        self.sources().files.iter().flat_map(|(path, text)| required_in(path, text)).collect()
    }

    /// Each lock file that would refuse the `mirrored` addresses and versions, by its path from the folder, with a text that takes them.
    ///
    /// One that is shared is left out, since a run has no copy of its own.
    pub fn lock_files_for(&self, mirrored: &[(String, String)]) -> Vec<(PathBuf, String)> {
        let is_private = |path: &Path| !self.shared().iter().any(|it| path.starts_with(it));
        let files = self.sources().files.iter();
        files
            .filter(|(path, _)| path.ends_with(LOCK_FILE) && is_private(path))
            .filter_map(|(path, text)| {
                Some((path_between(self.root(), path), relocked(text, mirrored)?))
            })
            .collect()
    }
}

/// A file that cannot be read requires nothing: Terraform says best what is wrong with it.
fn required_in(path: &Path, text: &str) -> Vec<RequiredProvider> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let document: Value = match Vec::from_iter(name.rsplit('.').take(2))[..] {
        ["tf" | "tofu", _] | ["hcl", "lock"] => hcl::from_str(text).unwrap_or_default(),
        ["json", "tf" | "tofu"] => serde_json::from_str(text).unwrap_or_default(),
        _ => return Vec::new(),
    };
    let text = |value: &Value| value.as_str().map(String::from);
    if name == LOCK_FILE {
        let locked = |(address, entry): (&String, &Value)| {
            Some(RequiredProvider {
                locked: text(&entry["version"]),
                ..RequiredProvider::at(address)?
            })
        };
        return entries(&document["provider"]).filter_map(locked).collect();
    }
    let required = |(name, entry): (&String, &Value)| {
        // An old module has just the constraints.
        let constraints = text(&entry["version"]).or(text(entry)).unwrap_or_default();
        let address = entry["source"].as_str().unwrap_or(name);
        Some(RequiredProvider { constraints, ..RequiredProvider::at(address)? })
    };
    let lists = blocks(&document["terraform"]).flat_map(|it| blocks(&it["required_providers"]));
    lists.flat_map(entries).filter_map(required).collect()
}

/// A block that is written more than once reads as a list.
fn blocks(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The entries stay, with no hashes, since `-lockfile=readonly` refuses to add one.
fn relocked(text: &str, mirrored: &[(String, String)]) -> Option<String> {
    let (mut lock, mut has_changed) = (hcl::parse(text).ok()?, false);
    for block in lock.blocks_mut() {
        let is_it = |address: &String| block.labels.iter().any(|it| it.as_str() == address);
        if let Some((_, version)) = mirrored.iter().find(|(address, _)| is_it(address)) {
            block.body = Body::from_iter([Attribute::new("version", version.as_str())]);
            has_changed = true;
        }
    }
    hcl::format::to_string(&lock).ok().filter(|_| has_changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOCK: &str = "provider \"example.com/a/one\" {\n  version = \"1.0.0\"\n  hashes = [\"h1:one\"]\n}\nprovider \"example.com/a/two\" {\n  version = \"2.0.0\"\n  hashes = [\"h1:two\"]\n}\n";

    #[rstest::rstest]
    #[case(
        "a.tf",
        "terraform {\n required_providers {\n k = { source = \"alekc/kubectl\", version = \">= 2\" }\n }\n}",
        "alekc/kubectl >= 2"
    )]
    #[case(
        "a.tf",
        "terraform {}\r\nterraform {\r\n required_providers {\r\n helm = \"~> 2.0\"\r\n }\r\n}\r\n",
        "hashicorp/helm ~> 2.0"
    )]
    #[case(
        "a.tofu",
        "terraform {\n required_providers {\n helm = {\n configuration_aliases = [helm.a]\n }\n }\n}",
        "hashicorp/helm "
    )]
    #[case(
        "a.tf.json",
        r#"{"terraform": [{"required_providers": {"a": {"source": "b/c"}}}]}"#,
        "b/c "
    )]
    #[case(LOCK_FILE, LOCK, "a/one 1.0.0; a/two 2.0.0")]
    #[case("a.tf", "terraform {", "")]
    fn a_file_requires(#[case] name: &str, #[case] text: &str, #[case] expected: &str) {
        let shown =
            |it: RequiredProvider| format!("{} {}", it.source, it.locked.unwrap_or(it.constraints));
        let found = Vec::from_iter(required_in(name.as_ref(), text).into_iter().map(shown));
        assert_eq!(found.join("; "), expected);
    }

    #[test]
    fn only_a_mirrored_provider_is_locked_anew() {
        let text = relocked(LOCK, &[("example.com/a/one".into(), "1.2.0".into())]).unwrap();
        assert!(text.contains("1.2.0") && !text.contains("h1:one") && text.contains("h1:two"));
        assert_eq!(relocked(LOCK, &[]), None);
    }
}
