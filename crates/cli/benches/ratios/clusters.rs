//! What a cluster costs to start, and what reusing one saves.

use std::path::Path;

use anyhow::{Context, Result};
use shakedown_lab::{Images, Lab, LabSpec};
use shakedown_process::{Command, write_atomically};
use shakedown_runner::suite::Suite;
use shakedown_runner::{ClusterKind, Harness, Pods, World, WorldSpec};

use crate::measure::{at_most, faster, median, seconds, shakedown, verdict};

const ROUNDS: usize = 3;
/// The baseline runs every Nth case. Versions come in threes, so a step of five samples each equally.
const SAMPLE_STEP: usize = 5;
const KIND_SAMPLE: [&str; 2] = ["no-wait/kind@0.31.0", "wait-established/kind@0.31.0"];

pub fn crd_race() -> Result<()> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let suite = Suite::read(&here.join("../../scenarios/crd-race"))
        .and_then(|suite| suite.cases(&Default::default()));
    let entries = suite.ok().context("the suite does not load")?;
    let light = entries.iter().filter(|entry| entry.case.cluster == ClusterKind::ControlPlane);
    let ids: Vec<_> = light.map(|entry| entry.case.id.as_str()).collect();
    let cases = ids.len();
    let line = "run crd-race/ --cluster control-plane --strict";
    shakedown(here, "tools fetch --dir ../../scenarios/crd-race", 0)?;
    let ours = shakedown(here, line, 0)?;
    println!(
        "the harness's process held {:.0} MB at most; target 150: {}",
        ours.megabytes,
        verdict(ours.megabytes < 150.0)
    );
    // Each of these is a process of its own, so each makes one new cluster.
    let on_kind = KIND_SAMPLE
        .iter()
        .map(|case| Ok(shakedown(here, &format!("run {case} --strict"), 0)?.seconds))
        .collect::<Result<Vec<_>>>()?;
    let fastest = on_kind.into_iter().fold(f64::INFINITY, f64::min);
    faster(
        &format!("{cases} crd-race cases, against a new kind cluster for each"),
        ours.seconds,
        fastest * cases as f64,
        20.0,
    );
    let sample: Vec<_> = ids.into_iter().step_by(SAMPLE_STEP).collect();
    let serial =
        shakedown(here, &format!("run {} --strict --fresh --jobs 1", sample.join(" ")), 0)?;
    let scaled = serial.seconds * cases as f64 / sample.len() as f64;
    faster("the same, against a new control plane for each run", ours.seconds, scaled, 3.0);
    Ok(())
}

pub async fn clean_kind() -> Result<()> {
    let harness = Harness::open()?;
    let spec = WorldSpec::default().on(ClusterKind::Kind).tool("kubectl", Images::KUBERNETES);
    let mut world = World::start(&harness, &spec).await?;
    let mut ours = Vec::new();
    for _ in 0..ROUNDS {
        for file in shakedown_fixtures::files("manifests/widgets") {
            write_atomically(&world.work_dir().join(file.path), file.contents)?;
        }
        world
            .command("sh")
            .args(["-ec", "kubectl apply -f v1/crd.yaml; kubectl apply -f widget.yaml"])
            .checked()
            .await?;
        let start = std::time::Instant::now();
        world.stop(&harness).await?;
        world = World::start(&harness, &spec).await?;
        ours.push(start.elapsed().as_secs_f64());
    }
    world.stop(&harness).await?;
    harness.stop().await?;

    let images = Images::new(harness.toolbox().clone());
    let lab = Lab::start(
        &images,
        LabSpec { node_images: Some(Images::KUBERNETES.into()), ..LabSpec::default() },
    )
    .await?;
    let kind =
        Command::new(harness.toolbox().fetch_default("kind").await?.path()).env("HOME", "/root");
    let create = kind.args(["create", "cluster", "--wait", "2m", "--image", Images::NODE]);
    let baseline = seconds(async { lab.checked(&create).await.map(drop) }).await?;
    faster(
        "a clean, Ready kind cluster for the next case, against `kind create cluster --wait`",
        median(ours),
        baseline,
        3.0,
    );
    lab.stop().await
}

/// What the scheduler, the nodes and CoreDNS add to a start.
pub async fn start() -> Result<()> {
    let harness = Harness::open()?;
    let mut simulated = Vec::new();
    let mut bare = Vec::new();
    for _ in 0..9 {
        for (pods, times) in [(Pods::Simulated, &mut simulated), (Pods::None, &mut bare)] {
            let mut spec = WorldSpec::default();
            (spec.pods, spec.controllers, spec.fresh) = (pods, true, true);
            if pods == Pods::None {
                spec.server_flags.push("--authorization-mode=RBAC".into());
            }
            let start = std::time::Instant::now();
            let world = World::start(&harness, &spec).await?;
            times.push(start.elapsed().as_secs_f64());
            world.stop(&harness).await?;
        }
    }
    at_most(
        "a start with the scheduler, against one without",
        "s",
        median(simulated),
        median(bare),
        1.0,
    );
    harness.stop().await
}
