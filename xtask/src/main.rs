//! The project's development tasks. They only start other programs, so that this builds in seconds.

mod case_server;
mod lint;
mod parity;
mod programs;
mod replay;
mod test;

use anyhow::Result;
use clap::Parser;

use crate::programs::{cargo, run, shakedown};

#[derive(Debug, Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run the suite and the tests through nextest
    Test(test::Test),
    /// Review the changed snapshots of the suite
    Review(Rest),
    /// Replay one control-plane case of each scenario and verdict on kind and on minikube
    Parity(parity::Parity),
    /// Run `charts --since` on the latest commits of chart repositories, and list what is not green
    Replay(replay::Replay),
    /// Run rustfmt, clippy, and the linters of the other languages
    Lint,
    /// Rewrite the generated parts of the manual
    Docs {
        /// Also run the manual's commands, and rewrite the output that it shows
        #[arg(long)]
        outputs: bool,
    },
    /// Pin tool versions, as NAME@VERSION, in the built-in lock
    Lock(Rest),
    /// Measure each speed ratio; a word picks those whose name holds it
    Bench(Rest),
    /// Run the long reliability jobs; a word picks those whose name holds it
    Stress(Rest),
    /// Run a lab, kind and minikube on cgroup v2, as an ordinary user in an emulated machine
    Vm {
        /// Give up on what has not ended after this long
        #[arg(long, default_value = "60")]
        minutes: u32,
    },
}

#[derive(Debug, clap::Args)]
struct Rest {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

fn main() -> Result<()> {
    // Paths in the arguments are resolved first.
    let task = Task::parse();
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    match task {
        Task::Test(test) => test.run(),
        Task::Review(Rest { words }) => {
            run(shakedown()?.args(["review", "--dir", "scenarios"]).args(words))
        }
        Task::Parity(parity) => parity.run(),
        Task::Replay(replay) => replay.run(),
        Task::Lint => lint::run_all(),
        Task::Docs { outputs } => {
            // Both write the same pages, so they take turns.
            update_docs("manual")?;
            if outputs { update_docs("examples") } else { Ok(()) }
        }
        Task::Lock(Rest { words }) => {
            run(shakedown()?.args(["tools", "lock", "--dir", "crates/toolbox"]).args(words))
        }
        Task::Bench(Rest { words }) => run(cargo()
            .args(["bench", "--package", "shakedown", "--bench", "ratios", "--"])
            .args(words)),
        Task::Stress(Rest { words }) => run(programs::nextest()?
            .args(["--profile", "stress", "--run-ignored", "only"])
            .args(words)),
        Task::Vm { minutes } => run(std::process::Command::new("xtask/vm/run")
            .arg(shakedown()?.get_program())
            .arg(minutes.to_string())
            .env("PATH", programs::path_with(&["qemu-system-x86_64"])?)),
    }
}

fn update_docs(test_module: &str) -> Result<()> {
    run(programs::nextest()?
        .args(["-E", &format!("test(/^{test_module}::/)")])
        .env("SHAKEDOWN_UPDATE_DOCS", "1"))
}
