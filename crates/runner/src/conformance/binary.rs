//! Says which file a scorecard is about.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use shakedown_model::cluster::ClusterKind;
use shakedown_model::conformance::{Binary, Profile};
use shakedown_report::text::one_line;

use crate::{Harness, World, WorldSpec};

const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

/// The shell command that has `tool` print its version.
pub fn version_command(tool: &str) -> Option<&'static str> {
    Profile::all().into_iter().find_map(|it| it.show_version.get(tool)).map(String::as_str)
}

/// Hashes `file`, and runs `ask` under the seal with `tools` on its PATH, each as `NAME[@VERSION]`.
pub async fn describe_binary(
    harness: &Harness,
    tools: &[String],
    file: &Path,
    ask: Option<&str>,
) -> Result<Binary> {
    let bytes =
        tokio::fs::read(file).await.with_context(|| format!("cannot read {}", file.display()))?;
    let mut binary = Binary { version: None, sha256: hex::encode(Sha256::digest(bytes)) };
    if let Some(ask) = ask {
        let mut spec = WorldSpec::default().on(ClusterKind::None);
        for tool in tools {
            let mut parts = tool.split('@');
            let name = parts.next().unwrap_or_default();
            spec = spec.tool(name, &harness.toolbox().resolve(name, parts.next())?);
        }
        let world = World::start(harness, &spec).await?;
        let answer = world.command("sh").args(["-c", ask]).timeout(TIME_TO_ANSWER).checked().await;
        world.stop(harness).await?;
        binary.version =
            answer.ok().and_then(|it| it.stdout.lines().map(one_line).find(|it| !it.is_empty()));
    }
    Ok(binary)
}
