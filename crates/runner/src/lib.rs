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

pub mod bisect;
mod case;
pub mod cases;
pub mod check;
mod controls;
mod harness;
mod judge;
mod plan;
mod pool;
pub mod review;
mod schedule;
mod script;
pub mod suite;
mod world;

pub use harness::{Harness, Settings};
pub use plan::{info, is_own, program_for, unlocked};
pub use schedule::{Listener, Schedule};
pub use shakedown_model as model;
pub use shakedown_model::outcome::Outcome;
pub use shakedown_model::scenario::{ClusterKind, CrdDelay, Delay, Fault};
pub use shakedown_model::verdict::Verdict;
pub use shakedown_process::Command;
pub use world::{World, WorldSpec};
