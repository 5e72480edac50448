//! What to do about a finding. The words, and the names of tools, are data in `advice.yaml`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;
use shakedown_model::journal::{Answer, ApiRequest, Entry};
use shakedown_model::outcome::RunRecord;
use shakedown_model::scalar::OneOrMany;
use shakedown_scenario::{Case, UnchangedCheck};

/// Reads of a workload that make it a wait, and not a look before a write.
const READS_OF_A_WAIT: usize = 3;

#[derive(Deserialize)]
struct Advice {
    bookkeeping: Vec<String>,
}

static ADVICE: LazyLock<Advice> = LazyLock::new(|| {
    shakedown_model::yaml::read(include_str!("advice.yaml")).expect("a test reads this file")
});

pub fn bookkeeping() -> UnchangedCheck {
    UnchangedCheck { except: OneOrMany(ADVICE.bookkeeping.clone()) }
}

/// Names what the harness itself may have denied the command.
pub fn for_failing_control(record: &RunRecord, journal: &[Entry], case: &Case) -> String {
    let cluster = case.cluster;
    let mut lines = Vec::new();
    let requests = || journal.iter().filter_map(Entry::api);
    let on_workloads =
        || requests().filter(|request| request.is_on_workload() && request.succeeded());
    let has_waited = on_workloads().any(|it| it.verb == "watch")
        || on_workloads().filter(|it| !it.is_write()).count() >= READS_OF_A_WAIT;
    let lacks_backend = requests().any(ApiRequest::makes_webhooks)
        && record.error_text().contains("failed calling webhook");
    if !case.provider().capabilities().pods && (has_waited || lacks_backend) {
        lines.push(format!(
            "It waits for a Pod, and none ever runs on `{cluster}`. Try `--cluster kind`."
        ));
    }
    let refused = journal
        .iter()
        .filter_map(Entry::registry)
        .filter(|request| request.answer == Answer::UnknownHost);
    let hosts =
        Vec::from_iter(refused.map(|request| request.host.as_str()).collect::<BTreeSet<_>>());
    if !hosts.is_empty() {
        lines.push(format!("It asked for {}, and only the gateway answers here. Use --image, --chart or --registry.", hosts.join(", ")));
    }
    if record.steps.iter().any(|step| step.ended.as_deref() == Some("timed out")) {
        lines.push("If it only needs longer, raise --timeout.".into());
    }
    lines.join("\n")
}
