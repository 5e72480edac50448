//! The versions of the tools on the user's PATH.

use std::collections::BTreeMap;

use shakedown_judge::tools::TOOLS;
use shakedown_model::cluster::ClusterKind;
use shakedown_model::limits;
use shakedown_model::pattern::regex;

use crate::{Harness, World, WorldSpec};

/// By tool. `None` stands for a tool that does not report its version.
pub(crate) type PathVersions = tokio::sync::Mutex<BTreeMap<String, Option<String>>>;

impl Harness {
    /// The version that the `tool` on PATH reports. Each is asked once.
    pub(crate) async fn version_on_path(&self, tool: &str) -> Option<String> {
        let arguments = TOOLS.version_arguments.get(tool)?;
        let mut versions = self.path_versions.lock().await;
        if !versions.contains_key(tool) {
            let output = self.ask_in_sandbox(tool, arguments).await.unwrap_or_default();
            let version = regex(r"\d+\.\d+\.\d+").find(&output);
            versions.insert(tool.into(), version.map(|version| version.as_str().into()));
        }
        versions[tool].clone()
    }

    /// A wrapper may contact the user's cluster or download a release, even for this question.
    async fn ask_in_sandbox(&self, tool: &str, arguments: &str) -> anyhow::Result<String> {
        let program = which::which(tool)?;
        let spec = WorldSpec { programs: vec![program.clone()], ..WorldSpec::default() };
        let world = World::start(self, &spec.on(ClusterKind::None)).await?;
        let command = world.command(&super::text(&program)).args(arguments.split(' '));
        let command = command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        let output = command.timeout(limits::VERSION_QUERY).checked().await;
        world.stop(self).await?;
        Ok(output?.stdout)
    }
}
