//! The runs without a fault that trials are compared with.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::{Experiment, Run, Workload};

/// The first control, and those that were added as they were needed.
pub(crate) struct CleanRuns {
    pub first: Arc<Run>,
    later: tokio::sync::Mutex<Later>,
}

#[derive(Default)]
struct Later {
    runs: Vec<Arc<Run>>,
    had_a_new_cluster: bool,
}

impl CleanRuns {
    pub fn new(first: Arc<Run>) -> Self {
        Self { first, later: Default::default() }
    }

    /// Those that are known so far.
    pub async fn all(&self) -> Vec<Arc<Run>> {
        [&self.first].into_iter().chain(&self.later.lock().await.runs).cloned().collect()
    }

    /// Sees to it that a later one has had its cluster as the trials do, so that no fault is blamed for a rewind.
    pub async fn repeat(
        &self,
        experiment: &Experiment<'_, impl Workload>,
    ) -> Result<Vec<Arc<Run>>> {
        let mut later = self.later.lock().await;
        if later.runs.len() == usize::from(later.had_a_new_cluster) {
            self.add(&mut later, experiment, false).await?;
        }
        drop(later);
        Ok(self.all().await)
    }

    /// Sees to it that a later one has had a new cluster, and that one began `after` some moment.
    ///
    /// A cluster's own certificate, or the time of day, then differs between two of them if it differed under the fault.
    pub async fn vary(
        &self,
        experiment: &Experiment<'_, impl Workload>,
        after: Instant,
    ) -> Result<Vec<Arc<Run>>> {
        let mut later = self.later.lock().await;
        let is_fresh = !later.had_a_new_cluster;
        if is_fresh || later.runs.iter().all(|run| run.began < after) {
            self.add(&mut later, experiment, is_fresh).await?;
        }
        drop(later);
        Ok(self.all().await)
    }

    async fn add(
        &self,
        later: &mut Later,
        experiment: &Experiment<'_, impl Workload>,
        is_fresh: bool,
    ) -> Result<()> {
        let run = experiment.control_again(&self.first, later.runs.len() + 2, is_fresh).await?;
        later.runs.push(Arc::new(run));
        later.had_a_new_cluster |= is_fresh;
        Ok(())
    }
}
