//! Ends a world, or leaves it up for a person to look into.

use std::sync::atomic::Ordering;

use anyhow::Result;
use shakedown_cluster::can_undo;
use shakedown_model::journal::Entry;

use super::state::Attached;
use super::{World, text};
use crate::Harness;
use crate::world::pool::Used;

impl World {
    /// Ends the world. Its cluster goes back to the harness if it can be made as good as new.
    pub async fn stop(self, harness: &Harness) -> Result<()> {
        let may_reuse =
            self.may_reuse.load(Ordering::Relaxed) && self.ensure_healthy().await.is_ok();
        if let Some(Attached { cluster_spec, cluster, tap }) = self.cluster {
            tap.simulation().inspect(|simulation| simulation.stop_playing());
            drop(tap);
            let journal = self.journal.entries();
            let written = journal
                .iter()
                .filter_map(Entry::api_of_anyone)
                .filter(|request| request.is_write());
            let admission = written
                .filter(|request| request.group == "admissionregistration.k8s.io")
                .map(|request| request.resource.clone());
            // Only the first node's images are put back.
            let can_rewind = cluster.node().is_none()
                || cluster_spec.node_count() == 1 && can_undo(&journal, self.are_pods_inert);
            if may_reuse && can_rewind {
                let armed = self.armed.into_inner();
                harness.pool.put(Used {
                    cluster_spec,
                    cluster,
                    admission: admission.collect(),
                    armed,
                });
            } else {
                cluster.stop().await?;
            }
        }
        match self.bare_lab {
            Some(lab) => lab.stop().await,
            None => Ok(()),
        }
    }

    /// Gives up ending the world of the case `id`, and tells the harness how to get in.
    pub(crate) async fn keep(self, harness: &Harness, id: &str) {
        // Our webhooks end with this process. A world that is too broken to lift them is still worth keeping.
        let _ = self.lift().await;
        let work = text(&self.run_dir.work_outside().unwrap_or_else(|_| self.run_dir.home()));
        let mut lines = vec![
            format!("cd {}", shlex::try_quote(&work).unwrap_or_default()),
            format!("export PATH={}:$PATH", text(&self.run_dir.tools().join("bin"))),
        ];
        lines.extend(self.cluster().map(|cluster| cluster.access_commands()));
        lines.extend(self.lab().map(|lab| format!("docker exec -it {:.12} bash", lab.id())));
        let lines: String = lines.iter().map(|line| format!("  {line}\n")).collect();
        harness.kept.lock().push(format!("Kept {id}:\n{lines}"));
        std::mem::forget(self);
    }
}
