//! `cargo xtask parity`

use anyhow::Result;
use clap::Args;

use crate::programs::{run, shakedown, target_dir};

#[derive(Args, Debug)]
pub struct Parity {
    /// Only on this cluster
    #[arg(long, value_parser = CLUSTERS)]
    on: Option<String>,
    /// Filters and flags for `shakedown run`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

const CLUSTERS: [&str; 2] = ["kind", "minikube"];

impl Parity {
    pub fn run(self) -> Result<()> {
        let replay = |cluster| {
            let results = target_dir().join(format!("parity/{cluster}.json"));
            run(shakedown()?
                .args(["run", "--dir", "scenarios", "--cluster", "control-plane", "--sample"])
                .args(["--on", cluster, "--output"])
                .arg(results)
                .args(&self.arguments))
        };
        let is_chosen = |cluster: &&str| self.on.as_ref().is_none_or(|chosen| chosen == cluster);
        // Both run, so that a disagreement on one hides none on the other.
        let results: Vec<_> = CLUSTERS.into_iter().filter(is_chosen).map(replay).collect();
        results.into_iter().collect()
    }
}
