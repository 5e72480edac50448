//! What rewinding a cluster saves, and how a sweep grows with its installer.

use std::path::Path;

use anyhow::{Context, Result};
use shakedown_model::cluster::Pods;
use shakedown_process::write_atomically;
use shakedown_runner::{Harness, World, WorldSpec};
use tempfile::TempDir;

use crate::measure::{at_most, faster, median, shakedown};

const ROUNDS: usize = 5;
const FAULTS: &str = "--fault api-error --fault api-lost-answer --fault api-conflict --fault watch-cut --fault interrupt";

/// `SHAKEDOWN_BENCH_INSTALL` names a manifest, such as that of ingress-nginx.
pub async fn rewind() -> Result<()> {
    let Some(manifest) = std::env::var_os("SHAKEDOWN_BENCH_INSTALL") else {
        println!("a rewind: NOT RUN; set SHAKEDOWN_BENCH_INSTALL to a manifest");
        return Ok(());
    };
    let harness = Harness::open()?;
    let next_world = async |is_fresh: bool| {
        let mut spec = WorldSpec::default().tool("kubectl", "1.34.3");
        (spec.pods, spec.fresh) = (Pods::Simulated, is_fresh);
        let mut world = World::start(&harness, &spec).await?;
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            world.command("kubectl").args(["apply", "-f"]).arg(&manifest).checked().await?;
            world.lift().await?;
            world.stop(&harness).await?;
            let start = std::time::Instant::now();
            world = World::start(&harness, &spec).await?;
            times.push(start.elapsed().as_secs_f64());
        }
        world.stop(&harness).await.map(|()| median(times))
    };
    let baseline = next_world(true).await?;
    let ours = next_world(false).await?;
    faster("a clean cluster after an install, against a new one", ours, baseline, 20.0);
    harness.stop().await
}

pub fn chart() -> Result<()> {
    let dir = TempDir::new()?;
    for file in shakedown_fixtures::files("charts/ten-objects") {
        write_atomically(&dir.path().join(file.path), file.contents)?;
    }
    let sweep = |flags: &str| {
        let line =
            format!("check {FAULTS} {flags} --tool helm@3.19.0 -- helm upgrade --install app .");
        shakedown(dir.path(), &line, 1).map(|cost| cost.seconds)
    };
    shakedown(Path::new("."), "tools fetch helm@3.19.0", 0).context("cannot get Helm")?;
    faster(
        "a sweep of 10 objects, against a new cluster for each run",
        sweep("")?,
        sweep("--fresh")?,
        5.0,
    );
    Ok(())
}

pub fn config_maps() -> Result<()> {
    let sweep = |count: usize| {
        let dir = TempDir::new()?;
        let object = |number| {
            format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{number}}}\n")
        };
        write_atomically(&dir.path().join("all.yaml"), (0..count).map(object).collect::<String>())?;
        // kubectl would parse the server's schema again for each object, and that would hide the harness's work.
        let command = "kubectl apply --server-side --validate=false -f all.yaml";
        shakedown(dir.path(), &format!("check {FAULTS} -- {command}"), 0)
    };
    let few = sweep(50)?;
    let many = sweep(500)?;
    at_most("a sweep of 500 ConfigMaps, against 50", "s", many.seconds, few.seconds, 12.0);
    at_most("the same, the harness's memory", "MB", many.megabytes, few.megabytes, 12.0);
    Ok(())
}
