//! Chooses Terraform providers, and installs them as a filesystem mirror.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use shakedown_model::cluster::OWN;
use shakedown_model::provider::{PREFIX, RequiredProvider};
use shakedown_model::version::order;
use shakedown_process::platform::Machine;
use shakedown_process::write_atomically;

use crate::install::link;
use crate::lock::ensure_plain_name;
use crate::{Tool, Toolbox};

const MIRROR_DIR: &str = "providers";
const CLI_CONFIG_FILE: &str = "providers.tfrc";

/// Makes the mirror in `dir` the only source of providers. Returns the path of the CLI config file.
pub(crate) fn write_cli_config(dir: &Path) -> Result<PathBuf> {
    fs::create_dir_all(dir.join(MIRROR_DIR))?;
    let file = dir.join(CLI_CONFIG_FILE);
    let path = serde_json::to_string(&dir.join(MIRROR_DIR))?;
    let text =
        format!("provider_installation {{\n  filesystem_mirror {{\n    path = {path}\n  }}\n}}\n");
    write_atomically(&file, text)?;
    Ok(file)
}

/// Returns the address and version of each provider in the mirror in `dir`.
pub fn mirrored_providers(dir: &Path) -> Vec<(String, String)> {
    let mirror = dir.join(MIRROR_DIR);
    let entries = walkdir::WalkDir::new(&mirror).min_depth(4).max_depth(4).into_iter().flatten();
    let provider = |entry: walkdir::DirEntry| {
        let (address, version) =
            entry.path().strip_prefix(&mirror).ok()?.to_str()?.rsplit_once('/')?;
        Some((address.into(), version.into()))
    };
    entries.filter_map(provider).collect()
}

/// Lets the Terraform installed in `dir` download each provider that its mirror lacks.
pub fn allow_other_providers(dir: &Path) -> Result<()> {
    let file = dir.join(CLI_CONFIG_FILE);
    let Ok(config) = fs::read_to_string(&file) else { return Ok(()) };
    let mirrored: Vec<_> =
        mirrored_providers(dir).into_iter().map(|(address, _)| address).collect();
    let opened = config.trim_end().trim_end_matches('}');
    let excluded = serde_json::to_string(&mirrored)?;
    write_atomically(&file, format!("{opened}  direct {{\n    exclude = {excluded}\n  }}\n}}\n"))
}

impl Toolbox {
    /// Returns the pinned version of `provider` that best suits `required`, if the lock has the provider from that source.
    pub fn provider_version(
        &self,
        provider: &RequiredProvider,
        required: &[RequiredProvider],
    ) -> Option<String> {
        let name = provider.program();
        let source = self.lock.tools.get(&name)?.provider.as_ref();
        if source.is_some_and(|source| *source != provider.source) {
            return None;
        }
        let required: Vec<_> =
            required.iter().filter(|other| other.source == provider.source).collect();
        self.versions(&name).ok()?.into_iter().max_by_key(|version| suitability(version, &required))
    }

    pub(crate) fn mirror_provider(
        &self,
        tool: &Tool,
        required: &[RequiredProvider],
        dir: &Path,
    ) -> Result<()> {
        let entry = self.lock.tools.get(tool.name()).cloned().unwrap_or_default();
        let is_own = tool.version() == OWN;
        // A pinned provider never substitutes for one of the same name in another namespace.
        let is_this_tool = |provider: &&RequiredProvider| {
            provider.program() == tool.name()
                && (is_own
                    || entry.provider.as_ref().is_none_or(|source| *source == provider.source))
        };
        let required: Vec<_> = required.iter().filter(is_this_tool).collect();
        let version = if !is_own {
            tool.version().into()
        } else if let Some(version) = version_in_name(tool.path()) {
            version
        } else {
            // The file name has no version, so assume the one that the configuration asks for.
            let named = required.iter().flat_map(|provider| provider.named_versions());
            let default = entry.default.clone().unwrap_or("1.0.0".into());
            named
                // The version comes from the user's files, and ends up in a path.
                .filter(|version| ensure_plain_name(version).is_ok())
                .chain([default])
                .max_by_key(|version| suitability(version, &required))
                .unwrap_or_default()
        };
        let assumed = entry.provider.as_deref().unwrap_or(tool.name().trim_start_matches(PREFIX));
        let assumed = RequiredProvider::at(assumed);
        let default_hosts = self.lock.tools.values().flat_map(|entry| &entry.provider_host);
        let mut addresses = BTreeSet::new();
        for provider in required.into_iter().chain(&assumed) {
            let hosts = default_hosts.clone().chain(&provider.host);
            addresses.extend(hosts.map(|host| Path::new(host).join(&provider.source)));
        }
        let Machine { os, arch, .. } = Machine::current();
        for address in addresses {
            let platform_dir =
                dir.join(MIRROR_DIR).join(address).join(&version).join(format!("{os}_{arch}"));
            fs::create_dir_all(&platform_dir)?;
            link(tool.path(), &platform_dir.join(format!("{}_v{version}", tool.name())))?;
        }
        Ok(())
    }
}

/// Ranks a version by the constraints it meets, then by closeness to a lock file's version, then by recency.
fn suitability(version: &str, required: &[&RequiredProvider]) -> impl Ord + use<> {
    let key = order(version);
    let met = required.iter().filter(|provider| provider.allows(version)).count();
    let shared_numbers = |locked: &String| {
        order(locked).numbers().iter().zip(key.numbers()).take_while(|(a, b)| a == b).count()
    };
    let closeness = required.iter().flat_map(|provider| &provider.locked).map(shared_numbers).max();
    (met, closeness, key)
}

/// Parses the version from a released provider's name: `terraform-provider-TYPE_vVERSION`, sometimes followed by `_x5`.
pub(crate) fn version_in_name(path: &Path) -> Option<String> {
    let (_, rest) = path.file_name()?.to_str()?.rsplit_once("_v")?;
    let version = rest.split('_').next()?;
    let mut parts = version.split('.');
    let has_major_minor =
        parts.next()?.parse::<u64>().is_ok() && parts.next()?.parse::<u64>().is_ok();
    (has_major_minor && ensure_plain_name(version).is_ok()).then(|| version.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("hashicorp/helm", "", None, Some("3.1.2"))]
    #[case("hashicorp/helm", "~> 2.0", None, Some("2.17.0"))]
    #[case("hashicorp/helm", ">= 2", Some("2.8.0"), Some("2.8.0"))]
    #[case("hashicorp/helm", "", Some("2.12.1"), Some("2.17.0"))]
    #[case("another/helm", "", None, None)]
    #[case("hashicorp/unheard-of", "", None, None)]
    fn chooses_provider_version(
        #[case] address: &str,
        #[case] constraints: String,
        #[case] locked: Option<&str>,
        #[case] chosen: Option<&str>,
    ) {
        let locked = locked.map(Into::into);
        let required =
            [RequiredProvider { constraints, locked, ..RequiredProvider::at(address).unwrap() }];
        let toolbox = Toolbox::at("unused").unwrap();
        assert_eq!(toolbox.provider_version(&required[0], &required).as_deref(), chosen);
    }

    #[rstest::rstest]
    #[case("terraform-provider-helm_v2.17.0", Some("2.17.0"))]
    #[case("terraform-provider-helm_v2.17.0_x5", Some("2.17.0"))]
    #[case("terraform-provider-helm_v3.0.0-pre1", Some("3.0.0-pre1"))]
    #[case("terraform-provider-helm_v2", None)]
    #[case("terraform-provider-helm_v2.17.0 (copy)", None)]
    #[case("terraform-provider-my_vault", None)]
    #[case("terraform-provider-helm", None)]
    fn parses_version_from_file_name(#[case] name: &str, #[case] version: Option<&str>) {
        assert_eq!(version_in_name(Path::new(name)).as_deref(), version);
    }
}
