//! Reads the providers that a project's Terraform files require.

use std::path::{Path, PathBuf};

use hcl::Body;
use serde_json::Value;
use shakedown_model::provider::RequiredProvider;

use crate::Project;
use crate::script::path_between;

const LOCK_FILE: &str = ".terraform.lock.hcl";

impl Project {
    /// The providers that the project's modules require, and those in its lock files.
    pub fn required_providers(&self) -> Vec<RequiredProvider> {
        self.sources().files.iter().flat_map(|(path, text)| required_in(path, text)).collect()
    }

    /// Rewrites the lock files to accept the `mirrored` addresses and versions. Returns each relative path with its new text.
    ///
    /// A shared lock file is left out, since a run has no copy of it.
    pub fn lock_files_for(&self, mirrored: &[(String, String)]) -> Vec<(PathBuf, String)> {
        let is_private = |path: &Path| !self.shared().iter().any(|shared| path.starts_with(shared));
        let files = self.sources().files.iter();
        files
            .filter(|(path, _)| path.ends_with(LOCK_FILE) && is_private(path))
            .filter_map(|(path, text)| {
                Some((path_between(self.root(), path), relocked(text, mirrored)?))
            })
            .collect()
    }
}

/// An invalid file requires nothing. Terraform reports the error later.
fn required_in(path: &Path, text: &str) -> Vec<RequiredProvider> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let document: Value = match name.rsplit('.').take(2).collect::<Vec<_>>()[..] {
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
        // An old module gives only the constraints, as a string.
        let constraints = text(&entry["version"]).or(text(entry)).unwrap_or_default();
        let address = entry["source"].as_str().unwrap_or(name);
        Some(RequiredProvider { constraints, ..RequiredProvider::at(address)? })
    };
    let lists =
        blocks(&document["terraform"]).flat_map(|block| blocks(&block["required_providers"]));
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
    let mut lock = hcl::parse(text).ok()?;
    let mut has_changed = false;
    for block in lock.blocks_mut() {
        let has_label =
            |address: &String| block.labels.iter().any(|label| label.as_str() == address);
        if let Some((_, version)) = mirrored.iter().find(|(address, _)| has_label(address)) {
            block.body = Body::builder().add_attribute(("version", version.as_str())).build();
            has_changed = true;
        }
    }
    if has_changed { hcl::format::to_string(&lock).ok() } else { None }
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
        let shown = |provider: RequiredProvider| {
            format!("{} {}", provider.source, provider.locked.unwrap_or(provider.constraints))
        };
        let found: Vec<_> = required_in(name.as_ref(), text).into_iter().map(shown).collect();
        assert_eq!(found.join("; "), expected);
    }

    #[test]
    fn only_a_mirrored_provider_is_locked_anew() {
        let text = relocked(LOCK, &[("example.com/a/one".into(), "1.2.0".into())]).unwrap();
        assert!(text.contains("1.2.0") && !text.contains("h1:one") && text.contains("h1:two"));
        assert_eq!(relocked(LOCK, &[]), None);
    }
}
