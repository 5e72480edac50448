//! Chooses Terraform's providers, and lays them out as a mirror.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rattler_conda_types::Version;
use shakedown_model::provider::{PREFIX, RequiredProvider};
use shakedown_model::version::order;
use shakedown_process::platform::Machine;
use shakedown_process::write_atomically;

use crate::install::link;
use crate::{OWN_VERSION, Tool, Toolbox};

const MIRROR: &str = "providers";
const SETTINGS: &str = "providers.tfrc";

/// Makes the mirror in `dir` the only source of providers. Returns the file that says so.
pub(crate) fn write_settings(dir: &Path) -> Result<PathBuf> {
    fs::create_dir_all(dir.join(MIRROR))?;
    let (file, path) = (dir.join(SETTINGS), serde_json::to_string(&dir.join(MIRROR))?);
    let text =
        format!("provider_installation {{\n  filesystem_mirror {{\n    path = {path}\n  }}\n}}\n");
    write_atomically(&file, text).map(|()| file)
}

/// The address and the version of each provider in the mirror in `dir`.
pub fn mirrored_providers(dir: &Path) -> Vec<(String, String)> {
    let mirror = dir.join(MIRROR);
    let folders = walkdir::WalkDir::new(&mirror).min_depth(4).max_depth(4).into_iter().flatten();
    let provider = |folder: walkdir::DirEntry| {
        let (address, version) =
            folder.path().strip_prefix(&mirror).ok()?.to_str()?.rsplit_once('/')?;
        Some((address.into(), version.into()))
    };
    folders.filter_map(provider).collect()
}

/// Lets the Terraform that is installed in `dir` download each provider that its mirror lacks.
pub fn allow_other_providers(dir: &Path) -> Result<()> {
    let file = dir.join(SETTINGS);
    let Ok(settings) = fs::read_to_string(&file) else { return Ok(()) };
    let mirrored = Vec::from_iter(mirrored_providers(dir).into_iter().map(|(address, _)| address));
    let (opened, excluded) =
        (settings.trim_end().trim_end_matches('}'), serde_json::to_string(&mirrored)?);
    write_atomically(&file, format!("{opened}  direct {{\n    exclude = {excluded}\n  }}\n}}\n"))
}

impl Toolbox {
    /// The pinned version of `provider` that suits best all that is `required`, if the lock has that very provider.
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
        let required = Vec::from_iter(required.iter().filter(|it| it.source == provider.source));
        self.versions(&name).ok()?.into_iter().max_by_key(|it| suitability(it, &required))
    }

    pub(crate) fn mirror_provider(
        &self,
        tool: &Tool,
        required: &[RequiredProvider],
        dir: &Path,
    ) -> Result<()> {
        let entry = self.lock.tools.get(tool.name()).cloned().unwrap_or_default();
        let is_own = tool.version() == OWN_VERSION;
        // A pinned provider never stands in for another maker's of the same name.
        let is_it = |it: &&RequiredProvider| {
            it.program() == tool.name()
                && (is_own || entry.provider.as_ref().is_none_or(|source| *source == it.source))
        };
        let required = Vec::from_iter(required.iter().filter(is_it));
        let version = match version_in_name(tool.path())
            .or(self.own_release(tool.name()).map(Into::into))
        {
            _ if !is_own => tool.version().into(),
            Some(version) => version,
            // It does not say what it is, so it is taken for what is asked for.
            None => {
                let named = required.iter().flat_map(|it| it.named_versions());
                let usual = entry.default.clone().unwrap_or("1.0.0".into());
                named.chain([usual]).max_by_key(|it| suitability(it, &required)).unwrap_or_default()
            }
        };
        let assumed = entry.provider.as_deref().unwrap_or(tool.name().trim_start_matches(PREFIX));
        let assumed = RequiredProvider::at(assumed);
        let usual_hosts = self.lock.tools.values().flat_map(|entry| &entry.provider_host);
        let mut addresses = BTreeSet::new();
        for provider in required.into_iter().chain(&assumed) {
            let hosts = usual_hosts.clone().chain(&provider.host);
            addresses.extend(hosts.map(|host| Path::new(host).join(&provider.source)));
        }
        let Machine { os, arch, .. } = Machine::current();
        for address in addresses {
            let folder = dir.join(MIRROR).join(address).join(&version).join(format!("{os}_{arch}"));
            fs::create_dir_all(&folder)?;
            link(tool.path(), &folder.join(format!("{}_v{version}", tool.name())))?;
        }
        Ok(())
    }
}

/// Constraints count first, then nearness to what a lock file has, and then being new.
fn suitability(version: &str, required: &[&RequiredProvider]) -> impl Ord + use<> {
    let numbers = order(version);
    let locked = required.iter().flat_map(|it| &it.locked).map(|it| order(it));
    let in_common = locked.map(|it| it.iter().zip(&numbers).take_while(|(a, b)| a == b).count());
    (required.iter().filter(|it| it.allows(version)).count(), in_common.max(), numbers.clone())
}

/// A released provider is named `terraform-provider-TYPE_vVERSION`, at times with `_x5` after it.
pub(crate) fn version_in_name(path: &Path) -> Option<String> {
    let (_, rest) = path.file_name()?.to_str()?.rsplit_once("_v")?;
    let version = rest.split('_').next()?;
    version.parse::<Version>().ok()?.as_major_minor().map(|_| version.into())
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
    fn the_version_is_chosen(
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
}
