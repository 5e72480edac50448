//! Installs exactly the tools of one case into its own directory.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use shakedown_model::provider::{self, RequiredProvider};

use crate::cache::remove;
use crate::{Tool, Toolbox, providers};

impl Toolbox {
    /// Links `tools` into `dir/bin`, and returns the environment variables that they need, except `PATH`.
    ///
    /// Terraform providers also go into a mirror, at the `required` addresses. The mirror is then the only source of providers.
    /// The links point into [`Self::cache_dir`], or to a user's own binary.
    pub fn install(
        &self,
        tools: &[Tool],
        required: &[RequiredProvider],
        dir: impl AsRef<Path>,
    ) -> Result<Vec<(String, String)>> {
        let dir = std::path::absolute(dir)?;
        self.install_into(tools, required, &dir)
            .with_context(|| format!("cannot lay out tools in {}", dir.display()))
    }

    fn install_into(
        &self,
        tools: &[Tool],
        required: &[RequiredProvider],
        dir: &Path,
    ) -> Result<Vec<(String, String)>> {
        let mut env = BTreeMap::new();
        let mut needs_mirror = false;
        fs::create_dir_all(dir.join("bin"))?;
        for tool in tools {
            link(tool.path(), &dir.join("bin").join(tool.name()))?;
            if let Some(entry) = self.lock.tools.get(tool.name()) {
                env.extend(entry.env.clone());
                needs_mirror |= entry.provider_host.is_some();
            }
            if tool.name().starts_with(provider::PREFIX) {
                self.mirror_provider(tool, required, dir)?;
                needs_mirror = true;
            }
        }
        if needs_mirror {
            let config = providers::write_cli_config(dir)?;
            env.insert("TF_CLI_CONFIG_FILE".into(), config.display().to_string());
        }
        Ok(env.into_iter().collect())
    }
}

pub(crate) fn link(target: &Path, name: &Path) -> Result<()> {
    remove(name)?;
    Ok(std::os::unix::fs::symlink(target, name)?)
}
