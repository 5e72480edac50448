//! What using a cluster again saves, and what `check` costs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shakedown_lab::{Images, Lab, LabSpec};
use shakedown_model::cluster::Pods;
use shakedown_process::{Command, write_atomically};
use shakedown_runner::suite::Suite;
use shakedown_runner::{ClusterKind, Harness, World, WorldSpec};

use crate::measure::{at_most, faster, median, seconds, shakedown, verdict};

const ROUNDS: usize = 3;
/// The baseline runs every so many cases. Versions come in threes, so this meets each alike.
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
    let in_turn =
        shakedown(here, &format!("run {} --strict --fresh --jobs 1", sample.join(" ")), 0)?;
    let scaled = in_turn.seconds * cases as f64 / sample.len() as f64;
    faster("the same, against a new control plane for each run", ours.seconds, scaled, 3.0);
    Ok(())
}

pub async fn clean_kind() -> Result<()> {
    let harness = Harness::open()?;
    let spec = WorldSpec::default().on(ClusterKind::Kind).tool("kubectl", Images::KUBERNETES);
    let (mut world, mut ours) = (World::start(&harness, &spec).await?, Vec::new());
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

/// `SHAKEDOWN_BENCH_BUNDLE` names a folder of YAML files: CRDs, and last by name, objects of their kinds.
pub async fn check_on_a_bundle() -> Result<()> {
    let Some(bundle) = std::env::var_os("SHAKEDOWN_BENCH_BUNDLE").map(PathBuf::from) else {
        println!(
            "`check` on a bundle: NOT RUN; set SHAKEDOWN_BENCH_BUNDLE to a folder of manifests"
        );
        return Ok(());
    };
    let script = "last=$(ls *.yaml | tail -n 1); kubectl apply $(ls *.yaml | grep -vx $last | sed s/^/-f=/); kubectl apply -f $last";
    let harness = Harness::open()?;
    let install = async |pods| {
        let mut spec = WorldSpec::default().tool("kubectl", "1.34.3");
        (spec.pods, spec.fresh) = (pods, true);
        let world = World::start(&harness, &spec).await?;
        world.command("sh").args(["-ec", script]).dir(&bundle).checked().await?;
        world.stop(&harness).await
    };
    install(Pods::Simulated).await?;
    let line = format!("check --fault crd-delay --tool kubectl -- sh -ec '{script}'");
    let (mut ours, mut bare, mut simulated) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        bare.push(seconds(install(Pods::None)).await?);
        simulated.push(seconds(install(Pods::Simulated)).await?);
        ours.push(shakedown(&bundle, &line, 1)?.seconds);
    }
    for (plane, baseline) in [("bare control plane", bare), ("with simulated Pods", simulated)] {
        let what = format!("`check --fault crd-delay`, against one install on one {plane}");
        at_most(&what, "s", median(ours.clone()), median(baseline), 2.8);
    }
    Ok(())
}
