//! Plans and runs Shakedown cases, and lends the same worlds and faults to your own tests.
//!
//! ```no_run
//! use shakedown_runner::{CrdDelay, Fault, Harness, WorldSpec};
//!
//! # async fn example() -> anyhow::Result<()> {
//! let harness = Harness::open()?;
//! let spec = WorldSpec::default().tool("kubectl", "1.34.3");
//! let outcome = harness
//!     .judge(&spec, &[Fault::CrdDelay(CrdDelay::default())], async |world| {
//!         world.command("sh").arg("/path/to/install.sh").checked().await?;
//!         Ok(())
//!     })
//!     .await?;
//! insta::assert_snapshot!(outcome.to_yaml());
//! # harness.stop().await
//! # }
//! ```
//!
//! [`Harness::judge`] runs your code twice, without and with the faults. For one run under your own
//! control, use [`World::start`] and [`World::arm`].
//!
//! Your own manifest must choose a version feature of `k8s-openapi`, as with any user of `kube`.

#![warn(missing_docs)]

pub mod bisect;
mod case;
pub mod cases;
#[doc(hidden)]
pub mod charts;
pub mod check;
mod closure;
#[doc(hidden)]
pub mod conformance;
mod engine;
pub mod model;
mod schedule;
pub mod suite;
mod world;

pub use anyhow;
// These are for the `shakedown` binary alone.
pub use engine::Schedule;
#[doc(hidden)]
pub use engine::result_without_run;
pub use include_dir;
pub use kube;
pub use shakedown_faults::settings::*;
pub use shakedown_faults::{Delay, Fault, Release};
pub use shakedown_model::cluster::{ClusterKind, Pods};
pub use shakedown_model::news::{Listener, News, Progress};
pub use shakedown_model::outcome::Outcome;
pub use shakedown_model::seal::SealKind;
pub use shakedown_model::verdict::Verdict;
pub use shakedown_process::{Command, Ending, Output};
pub use shakedown_toolbox::Toolbox;
pub use world::harness::{Harness, Settings};
#[doc(hidden)]
pub use world::plan::{info, lacks_own, needs_docker, program_for, unlocked};
pub use world::{World, WorldSpec};
