//! Confirms a failure before a fault is blamed for it.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use regex::Regex;
use shakedown_faults::Fault;
use shakedown_model::journal::{Entry, Phase};

use super::{CleanRuns, Experiment, Run, Trial, Workload};

/// With less added time than this, a subject's own time limit is its own affair.
const LEAST_ADDED_TIME: Duration = Duration::from_secs(1);
/// A run is stuck only once it has got nowhere for this long, and for longer than some controls take.
const SHORTEST_STANDSTILL: Duration = Duration::from_secs(30);
const CONTROLS_IN_A_STANDSTILL: u64 = 3;
/// These words are the server's, and tell of no limit of the subject's.
const THE_SERVERS_TIMEOUT: &str = "request timed out";
/// Two errors are alike if they have this share of their words in common.
const LIKENESS: f64 = 0.6;

impl<W: Workload> Experiment<'_, W> {
    /// A trial whose failure, if it has one, came twice in a row and with a control that passes twice.
    /// Otherwise it comes with the reason for doubt.
    pub async fn confirmed_trial(
        &self,
        clean: &CleanRuns,
        faults: &[Fault],
        name: &str,
    ) -> Result<(Trial, Option<String>)> {
        let mut first = self.trial(clean.first.clone(), faults, name).await?;
        first.compare_with(&clean.all().await);
        let doubt = first.last().cut_short(Some(&clean.first));
        if first.passed() || doubt.is_some() || first.blocked().is_some() {
            return Ok((first, doubt));
        }
        let mut second = self.trial(clean.first.clone(), faults, &format!("{name}-again")).await?;
        let is_silent = first.last().record.passed;
        if let Some(doubt) = second.last().cut_short(Some(&clean.first)) {
            return Ok((second, Some(doubt)));
        }
        if is_silent == second.last().record.passed {
            if is_silent {
                first.compare_with(&clean.vary(self, Instant::now()).await?);
            }
            let controls =
                if first.passed() { clean.all().await } else { clean.repeat(self).await? };
            if let Some(failed) = controls.iter().find(|run| !run.record.passed) {
                let doubt = format!(
                    "with no fault it passed once and then failed, so the fault may not be the cause:\n{}",
                    failed.record.error_text()
                );
                return Ok((second, Some(doubt)));
            }
            [&mut first, &mut second].into_iter().for_each(|trial| trial.compare_with(&controls));
        }
        let doubt = match (first.passed(), second.passed()) {
            (true, true) => return Ok((second, None)),
            (true, false) => {
                return Ok((second, Some("under the fault it passed once and failed once".into())));
            }
            (false, true) => "under the fault it failed once and passed once",
            _ if !(first.is_broken_by_fault() && second.is_broken_by_fault()) => {
                "it failed though the fault never took effect, and it passes without"
            }
            _ if !fail_alike(&first, &second) => {
                "under the fault it failed twice, in different ways"
            }
            _ => {
                second
                    .differences
                    .retain(|it| first.differences.iter().any(|other| other.key == it.key));
                return Ok((second, None));
            }
        };
        Ok((first, Some(doubt.into())))
    }
}

fn fail_alike(first: &Trial, second: &Trial) -> bool {
    let records = [first, second].map(|trial| &trial.last().record);
    if records.iter().any(|record| record.passed) {
        let is_shared = |key: &String| second.differences.iter().any(|it| it.key == *key);
        return records.iter().all(|record| record.passed)
            && first.differences.iter().any(|it| is_shared(&it.key));
    }
    let endings = records.map(|record| Vec::from_iter(record.steps.iter().map(|step| &step.ended)));
    endings[0] == endings[1] && are_alike(&records[0].error_text(), &records[1].error_text())
}

/// Errors hold generated names and come in any order, so their words are compared.
fn are_alike(first: &str, second: &str) -> bool {
    let words = |text| {
        BTreeSet::from_iter(
            str::split(text, |c: char| !c.is_alphanumeric())
                .filter(|word| word.chars().all(char::is_alphabetic)),
        )
    };
    let (first, second) = (words(first), words(second));
    first.intersection(&second).count() as f64 >= LIKENESS * first.union(&second).count() as f64
}

impl Run {
    /// Why the harness may be to blame for its end, if it may.
    pub fn cut_short(&self, control: Option<&Run>) -> Option<String> {
        static TIMED_OUT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("(?i)timed out|deadline exceeded|timeout exceeded|i/o timeout")
                .expect("a valid pattern")
        });
        if self.is_timed_out && !control.is_some_and(|control| self.is_stuck(control)) {
            return Some(
                "the time limit ended a run that may still have been getting on; raise --timeout"
                    .into(),
            );
        }
        let is_rushed = !self.record.passed
            && !self.is_timed_out
            && self.added_time >= LEAST_ADDED_TIME
            && TIMED_OUT.is_match(&self.output.replace(THE_SERVERS_TIMEOUT, ""));
        is_rushed.then(|| {
            format!(
                "its own time limit ran out after the harness had kept it waiting for {:.1} s; \
                 give it a longer limit, or try on a quieter machine",
                self.added_time.as_secs_f64()
            )
        })
    }

    /// Whether it had nothing left to wait for, and yet got nowhere for half of its time.
    fn is_stuck(&self, control: &Run) -> bool {
        let events = || self.journal.iter().filter_map(Entry::fault);
        let is_released = |target: &String| {
            events().any(|it| it.phase == Phase::Released && it.target == *target)
        };
        let is_progress =
            |entry: &&Entry| entry.fault().is_some() || entry.api().is_some_and(|it| it.created());
        let still = self
            .millis
            .saturating_sub(self.journal.iter().rfind(is_progress).map_or(0, |entry| entry.millis));
        events().all(|it| is_released(&it.target))
            && Duration::from_millis(still) >= SHORTEST_STANDSTILL
            && still >= (self.millis / 2).max(CONTROLS_IN_A_STANDSTILL * control.millis)
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case(
        "error: no matches for kind Widget in /tmp/tmp.Xk3f",
        "error: no matches for kind Widget in /tmp/tmp.9bQz",
        true
    )]
    #[case("a failed\nb failed", "b failed\na failed", true)]
    #[case("error: no matches for kind Widget", "error: connection refused", false)]
    fn errors_are_alike(#[case] first: &str, #[case] second: &str, #[case] expected: bool) {
        assert_eq!(super::are_alike(first, second), expected);
    }
}
