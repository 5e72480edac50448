//! Says which file a scorecard is about.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use shakedown_model::cluster::{ClusterKind, OWN};
use shakedown_model::conformance::{Binary, Profiles};
use shakedown_model::pattern::regex;
use shakedown_report::text::one_line;

use crate::{Harness, World, WorldSpec};

const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

/// Hashes `file`, and runs `ask` under the seal with `tools` on its PATH, each as `NAME[@VERSION]`.
pub async fn describe_binary(
    harness: &Harness,
    tools: &[String],
    file: &Path,
    ask: Option<&str>,
) -> Result<Binary> {
    let bytes =
        tokio::fs::read(file).await.with_context(|| format!("cannot read {}", file.display()))?;
    let sha256 = hex::encode(Sha256::digest(bytes));
    let Some(ask) = ask else { return Ok(Binary { version: None, sha256 }) };
    let output = output_of(harness, tools, ask).await?.unwrap_or_default();
    Ok(Binary { version: output.lines().map(one_line).find(|line| !line.is_empty()), sha256 })
}

/// The release that the user's own `program` was built from, if it or its file tells.
pub async fn release_of_own(
    harness: &Harness,
    profiles: &Profiles,
    program: &str,
) -> Option<String> {
    if let Some(version) = harness.toolbox().identify_own(program).await {
        return Some(version);
    }
    let usual = format!("{program} --version || {program} version");
    let ask = profiles.version_command(program).unwrap_or(&usual);
    let output = output_of(harness, &[format!("{program}@{OWN}")], ask).await.ok()??;
    let version = regex(r"\d+\.\d+(\.\d+)?").find(&output)?.as_str();
    // A Go program that was built without its release flags says this.
    (version != "0.0.0").then(|| version.into())
}

/// What the shell command `ask` prints in the sandbox, if it succeeds.
async fn output_of(harness: &Harness, tools: &[String], ask: &str) -> Result<Option<String>> {
    let mut spec = WorldSpec::default().on(ClusterKind::None);
    for tool in tools {
        let mut parts = tool.split('@');
        let name = parts.next().unwrap_or_default();
        spec = spec.tool(name, &harness.toolbox().resolve(name, parts.next())?);
    }
    let world = World::start(harness, &spec).await?;
    let output = world.command("sh").args(["-c", ask]).timeout(TIME_TO_ANSWER).checked().await;
    world.stop(harness).await?;
    Ok(output.ok().map(|output| output.stdout))
}
