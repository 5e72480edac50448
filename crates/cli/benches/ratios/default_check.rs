//! What `check` costs with the settings that users get.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;
use shakedown_process::write_atomically;
use shakedown_runner::{Harness, Pods, World, WorldSpec};
use tempfile::TempDir;

use crate::measure::{at_most, median, seconds, shakedown, verdict};

const ROUNDS: usize = 3;
const MAX_MEGABYTES: f64 = 150.0;

struct Installer {
    name: &'static str,
    script: &'static str,
    is_exposed: bool,
    /// The allowed ratio of the check's time to one cluster start plus one install.
    target: f64,
}

const OWN: Installer = Installer {
    name: "a CRD and its object",
    script: "kubectl apply -f v1/crd.yaml; kubectl apply -f widget.yaml",
    is_exposed: true,
    target: 2.5,
};

const THIRD_PARTY: [Installer; 3] = [
    Installer {
        name: "ingress-nginx and its rollout",
        script: "kubectl apply -f ingress-nginx-*/01-*
            kubectl rollout status -n ingress-nginx deployment/ingress-nginx-controller",
        is_exposed: false,
        target: 2.0,
    },
    Installer {
        name: "MetalLB with waits, then a pool",
        script: "kubectl apply -f metallb-*/01-*
            kubectl wait --for=condition=Established crd --all
            kubectl rollout status -n metallb-system deployment/controller
            kubectl apply -f metallb-*/02-*",
        is_exposed: false,
        target: 2.0,
    },
    Installer {
        name: "MetalLB with none",
        script: "kubectl apply -f metallb-*/01-*; kubectl apply -f metallb-*/02-*",
        is_exposed: true,
        target: 2.5,
    },
];

/// `SHAKEDOWN_BUNDLES` names the directory of other projects' manifests, as it does for `.ci/bundles`.
pub async fn times() -> Result<()> {
    let harness = Harness::open()?;
    OWN.measure(&harness, widgets()?.path()).await?;
    match std::env::var_os("SHAKEDOWN_BUNDLES").map(PathBuf::from) {
        None => println!("`check` on other projects: NOT RUN; set SHAKEDOWN_BUNDLES"),
        Some(bundles) => {
            for installer in &THIRD_PARTY {
                installer.measure(&harness, &bundles).await?;
            }
        }
    }
    harness.stop().await
}

impl Installer {
    async fn measure(&self, harness: &Harness, dir: &Path) -> Result<()> {
        let results = TempDir::new()?;
        let results = results.path().join("results.json");
        let line = format!(
            "check --tool kubectl --output {} -- sh -ec '{}'",
            results.display(),
            self.script
        );
        self.start_and_install(harness, dir).await?;
        let mut ours = Vec::new();
        let mut baseline = Vec::new();
        for _ in 0..ROUNDS {
            baseline.push(seconds(self.start_and_install(harness, dir)).await?);
            ours.push(shakedown(dir, &line, self.is_exposed.into())?.seconds);
            let results: Value = serde_json::from_slice(&std::fs::read(&results)?)?;
            let mut findings = results["findings"].as_array().into_iter().flatten();
            ensure!(
                findings.all(|finding| finding["fix-checked"] == true),
                "a fix was not checked"
            );
        }
        let what = format!("`check` on {}, against one start and one install", self.name);
        at_most(&what, "s", median(ours), median(baseline), self.target);
        Ok(())
    }

    async fn start_and_install(&self, harness: &Harness, dir: &Path) -> Result<()> {
        let mut spec = WorldSpec::default().tool("kubectl", "1.34.3");
        (spec.pods, spec.fresh) = (Pods::Simulated, true);
        let world = World::start(harness, &spec).await?;
        world.command("sh").args(["-ec", self.script]).dir(dir).checked().await?;
        world.stop(harness).await
    }
}

pub fn memory() -> Result<()> {
    let dir = widgets()?;
    let object = |number| {
        let data = "x".repeat(1000);
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{number}}}\ndata: {{a: {data}}}\n"
        )
    };
    write_atomically(&dir.path().join("all.yaml"), (0..2000).map(object).collect::<String>())?;
    let script = format!("kubectl apply --validate=false -f all.yaml; {}", OWN.script);
    let line = format!("check --timeout 20m --tool kubectl -- sh -ec '{script}'");
    let held = shakedown(dir.path(), &line, 1)?.megabytes;
    let verdict = verdict(held < MAX_MEGABYTES);
    println!("`check` on 2,000 objects held {held:.0} MB; target {MAX_MEGABYTES}: {verdict}");
    Ok(())
}

fn widgets() -> Result<TempDir> {
    let dir = TempDir::new()?;
    for file in shakedown_fixtures::files("manifests/widgets") {
        write_atomically(&dir.path().join(file.path), file.contents)?;
    }
    Ok(dir)
}
