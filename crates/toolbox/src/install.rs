//! Lays out the tools of one case, and nothing else, in a folder of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use rattler_conda_types::Version;
use shakedown_process::platform::Machine;
use shakedown_process::write_atomically;

use crate::cache::remove;
use crate::{OWN_VERSION, Tool, Toolbox};

const PROVIDER_PREFIX: &str = "terraform-provider-";

const MIRROR: &str = "providers";
const PROVIDER_SETTINGS: &str = "providers.tfrc";

/// Lets the Terraform that is installed in `dir` download each provider that its mirror lacks.
pub fn allow_other_providers(dir: &Path) -> Result<()> {
    let file = dir.join(PROVIDER_SETTINGS);
    let Ok(settings) = fs::read_to_string(&file) else { return Ok(()) };
    let mirror = dir.join(MIRROR);
    let folders = walkdir::WalkDir::new(&mirror).min_depth(3).max_depth(3).into_iter().flatten();
    let mirrored =
        Vec::from_iter(folders.flat_map(|it| it.path().strip_prefix(&mirror).map(Path::to_owned)));
    let opened = settings.trim_end().trim_end_matches('}');
    write_atomically(
        &file,
        format!(
            "{opened}  direct {{
    exclude = {}
  }}
}}
",
            serde_json::to_string(&mirrored)?
        ),
    )
}

impl Toolbox {
    /// Links `tools` into `dir/bin`, and returns the variables that they need, without `PATH`.
    ///
    /// Terraform providers also go into a mirror, which is then the only source of providers.
    /// The links lead into [`Self::cache_dir`], or to a user's own binary.
    pub async fn install(
        &self,
        tools: &[Tool],
        dir: impl AsRef<Path>,
    ) -> Result<Vec<(String, String)>> {
        let dir = std::path::absolute(dir)?;
        self.lay_out(tools, &dir)
            .with_context(|| format!("cannot lay out tools in {}", dir.display()))
    }

    fn lay_out(&self, tools: &[Tool], dir: &Path) -> Result<Vec<(String, String)>> {
        let mirror = dir.join(MIRROR);
        let mut env = BTreeMap::new();
        let mut needs_mirror = false;
        fs::create_dir_all(dir.join("bin"))?;
        for tool in tools {
            link(tool.path(), &dir.join("bin").join(tool.name()))?;
            if let Some(entry) = self.lock.tools.get(tool.name()) {
                env.extend(entry.env.clone());
                needs_mirror |= entry.provider_host.is_some();
            }
            if let Some(kind) = tool.name().strip_prefix(PROVIDER_PREFIX) {
                self.mirror_provider(tool, kind, &mirror)?;
                needs_mirror = true;
            }
        }
        if needs_mirror {
            fs::create_dir_all(&mirror)?;
            let (config, path) = (dir.join(PROVIDER_SETTINGS), serde_json::to_string(&mirror)?);
            let text = format!(
                "provider_installation {{\n  filesystem_mirror {{\n    path = {path}\n  }}\n}}\n"
            );
            write_atomically(&config, text)?;
            env.insert("TF_CLI_CONFIG_FILE".into(), config.display().to_string());
        }
        Ok(env.into_iter().collect())
    }

    fn mirror_provider(&self, tool: &Tool, kind: &str, mirror: &Path) -> Result<()> {
        let entry = self.lock.tools.get(tool.name()).cloned().unwrap_or_default();
        // Terraform assumes this namespace for a provider with no `source`.
        let source = entry.provider.unwrap_or_else(|| format!("hashicorp/{kind}"));
        let version = match tool.version() {
            OWN_VERSION => {
                version_in_name(tool.path()).or(entry.default).unwrap_or_else(|| "1.0.0".into())
            }
            locked => locked.into(),
        };
        let hosts: BTreeSet<_> =
            self.lock.tools.values().flat_map(|entry| &entry.provider_host).collect();
        let Machine { os, arch, .. } = Machine::current();
        for host in hosts {
            let folder =
                mirror.join(host).join(&source).join(&version).join(format!("{os}_{arch}"));
            fs::create_dir_all(&folder)?;
            link(tool.path(), &folder.join(format!("{}_v{version}", tool.name())))?;
        }
        Ok(())
    }
}

/// A released provider is named `terraform-provider-TYPE_vVERSION`, at times with `_x5` after it.
fn version_in_name(path: &Path) -> Option<String> {
    let (_, rest) = path.file_name()?.to_str()?.rsplit_once("_v")?;
    let version = rest.split('_').next()?;
    version.parse::<Version>().ok()?.as_major_minor().map(|_| version.into())
}

fn link(target: &Path, name: &Path) -> Result<()> {
    remove(name)?;
    Ok(std::os::unix::fs::symlink(target, name)?)
}
