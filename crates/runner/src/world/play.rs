//! Lets the stand-ins start sandboxed commands, and reach their servers.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::FutureExt;
use shakedown_cluster::simulation::PlaySpec;
use shakedown_model::play::Workload;
use shakedown_process::Command;
use tokio::net::TcpStream;

use super::World;

impl World {
    /// Has each of `commands` run in place of the container of its workload.
    pub(crate) fn play(&self, commands: Vec<(Workload, Command)>) -> Result<()> {
        let tap = &self.cluster.as_ref().context("this world has no cluster")?.tap;
        let seal = self.run_dir.seal.as_ref().map(Arc::downgrade);
        let connect = move |port| {
            let seal = seal.clone();
            let connecting = async move {
                match seal {
                    Some(seal) => seal.upgrade().context("the run is over")?.connect(port).await,
                    None => Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?),
                }
            };
            connecting.boxed()
        };
        let directory = self.run_dir.root().into();
        let spec = PlaySpec { commands, tap: tap.address(), directory, connect: Box::new(connect) };
        tap.simulation().context("--play needs a simulated Pod")?.start_playing(spec);
        Ok(())
    }
}
