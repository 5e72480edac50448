//! When a chart is upgraded from the merge base. The rules are chart-testing's.

use anyhow::Result;
use shakedown_judge::{Conclusion, Obstacle};
use shakedown_model::finding::NotTested;
use shakedown_model::results::Results;
use shakedown_model::verdict::Verdict;
use shakedown_model::version::order;
use shakedown_project::chart::{Changes, Chart};

use super::dependencies::Builder;
use super::helm::{self, Files};
use crate::result_without_run;

/// A chart as it was at the merge base.
pub(super) struct OldChart {
    /// All of its files, with its dependencies.
    pub files: Files,
    /// The contents of its values files for CI.
    pub values: Files,
}

pub(super) enum Upgrade {
    From(OldChart),
    /// The text says why.
    Skipped(String),
}

impl Upgrade {
    pub async fn of(chart: &Chart, changes: &Changes, builder: &Builder<'_>) -> Result<Self> {
        let Some(old) = changes.old_chart(chart)?.filter(|old| !old.is_library()) else {
            return Ok(Self::Skipped("the merge base has no such chart to install".into()));
        };
        if is_breaking(&old.version, &chart.version) {
            let (old, new) = (&old.version, &chart.version);
            return Ok(Self::Skipped(format!("SemVer lets {new} be incompatible with {old}")));
        }
        Ok(match OldChart::read(&old, builder).await {
            Ok(old) => Self::From(old),
            Err(error) => Self::Skipped(format!("at the merge base, {error:#}")),
        })
    }
}

impl OldChart {
    async fn read(chart: &Chart, builder: &Builder<'_>) -> Result<Self> {
        let read_all = |files: Vec<String>| {
            files.into_iter().map(|file| helm::read(&chart.dir, file)).collect::<Result<Files>>()
        };
        let mut files = read_all(helm::files_in(&chart.dir)?)?;
        files.extend(builder.build(chart).await?);
        Ok(Self { files, values: read_all(chart.values_files())? })
    }
}

/// Whether `new` is outside `^old`, or outside `~old` before 1.0.0.
fn is_breaking(old: &str, new: &str) -> bool {
    let (old, new) = (order(old), order(new));
    let compatible = if old.numbers().first() == Some(&0) { 2 } else { 1 };
    new < old || !old.numbers().iter().take(compatible).eq(new.numbers().iter().take(compatible))
}

pub(super) fn skipped(reason: &str) -> String {
    format!("No upgrade was tried, since {}.", reason.trim_end_matches('.'))
}

/// Skips each upgrade whose old chart could not be installed, since the change is not to blame for that.
pub(super) fn skip_if_old_chart_failed(results: &mut Results) {
    skip_after(Obstacle::OldVersionFailed, results);
}

/// The same, for a check whose setup tries the old chart first.
pub(super) fn skip_if_setup_failed(results: &mut Results) {
    skip_after(Obstacle::SetupFailed, results);
    skip_if_old_chart_failed(results);
}

fn skip_after(obstacle: Obstacle, results: &mut Results) {
    let failed = Conclusion::NotRun(obstacle);
    for case in &mut results.cases {
        let Some(prefix) = result_without_run(case.info.clone(), &failed).reason else { continue };
        if case.verdict == Verdict::NotRun
            && let Some(error) =
                case.reason.as_ref().and_then(|reason| reason.strip_prefix(&prefix))
        {
            let reason = "the chart cannot be installed as it was at the merge base";
            let check = case.info.name.clone().unwrap_or_default();
            results.not_tested.push(NotTested { check, says: skipped(reason) });
            case.reason = Some(format!("{reason}{error}"));
            case.verdict = Verdict::Untouched;
        }
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("1.4.0", "1.4.0", false)]
    #[case("1.4.0", "v1.10.2", false)]
    #[case("1.4.0", "2.0.0", true)]
    #[case("1.4.0", "1.3.0", true)]
    #[case("0.4.0", "0.4.9", false)]
    #[case("0.4.0", "0.5.0", true)]
    fn breaking_versions(#[case] old: &str, #[case] new: &str, #[case] expected: bool) {
        assert_eq!(super::is_breaking(old, new), expected);
    }
}
