//! Notices a run that waits for what only a real container would do.

use std::collections::HashMap;
use std::time::Duration;

use shakedown_cluster::simulation::PodReport;
use shakedown_model::journal::{ApiRequest, Entry};

use crate::World;

/// Controllers and stand-ins have long done their part by then.
const HOPELESS_AFTER: Duration = Duration::from_secs(12);
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
const READS_IN_A_POLL: usize = 3;

/// What the subject has last been waiting for, since it last made or removed an object.
pub(crate) struct Awaited<'a> {
    request: &'a ApiRequest,
    lasted: Duration,
}

impl<'a> Awaited<'a> {
    /// `None` if simulated Pods cannot be why it waits.
    pub fn of(journal: &'a [Entry], now: u64, pods: &PodReport) -> Option<Self> {
        let is_progress =
            |it: &ApiRequest| it.changed_an_object() && (it.created() || it.verb == "delete");
        let start =
            journal.iter().rposition(|it| it.api().is_none_or(is_progress)).map_or(0, |it| it + 1);
        let (mut reads, mut found) = (HashMap::new(), None::<Self>);
        for (entry, request) in journal[start..].iter().filter_map(|it| Some((it, it.api()?))) {
            let (first, count) = reads.entry(request.to_string()).or_insert((entry.millis, 0));
            *count += 1;
            let is_discovery = request.path == "/apis";
            let end = match request.is_open_watch() {
                true => request.detail.closed.unwrap_or(now),
                false
                    if *count >= READS_IN_A_POLL
                        && (is_discovery || !request.resource.is_empty()) =>
                {
                    entry.millis
                }
                false => continue,
            };
            let lasted = Duration::from_millis(end.saturating_sub(*first));
            let is_current = now.saturating_sub(end) <= lasted.as_millis() as u64;
            let is_better =
                !is_discovery || found.as_ref().is_none_or(|it| it.request.resource.is_empty());
            if is_current && is_better && lasted >= BETWEEN_LOOKS / 2 {
                found = Some(Self { request, lasted });
            }
        }
        // A Pod that cannot start would not on a real node either.
        found.filter(|it| {
            !pods.images.is_empty() && (pods.waiting.is_empty() || !it.request.is_on_workload())
        })
    }

    pub fn words(&self) -> String {
        match (self.request.resource.is_empty(), &*self.request.name) {
            (true, _) => "a kind that is not served".into(),
            (_, "") => self.request.qualified_resource(),
            (_, name) => format!("{}/{name}", self.request.qualified_resource()),
        }
    }
}

/// Never ends where no Pod is simulated.
pub(super) async fn is_stalled(world: &World) {
    let (Some(simulation), journal) = (world.simulation(), world.journal()) else {
        return std::future::pending().await;
    };
    loop {
        let before = world.added_time().elapsed();
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let is_our_doing = world.added_time().elapsed() > before;
        let entries = journal.entries();
        let awaited = Awaited::of(&entries, journal.millis(), &simulation.pods());
        if !is_our_doing
            && awaited.is_some_and(|it| it.lasted >= HOPELESS_AFTER && !it.request.is_on_workload())
        {
            return;
        }
    }
}
