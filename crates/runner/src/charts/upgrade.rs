//! When a chart is upgraded from the merge base. The rules are chart-testing's.

use anyhow::Result;
use shakedown_model::version::order;
use shakedown_project::chart::{Changes, Chart};

use super::dependencies::Builder;
use super::helm::{self, Files};

/// A chart as it was at the merge base.
#[derive(Clone)]
pub(super) struct OldChart {
    pub chart: Chart,
    /// All of its files, with its dependencies.
    pub files: Files,
    /// The contents of its values files for CI.
    pub values: Files,
}

impl OldChart {
    /// The inner error says why there is none to install.
    pub async fn of(
        chart: &Chart,
        changes: &Changes,
        builder: &Builder<'_>,
    ) -> Result<Result<Self, String>> {
        let Some(old) = changes.old_chart(chart)?.filter(|old| !old.is_library()) else {
            return Ok(Err("the merge base has no such chart to install".into()));
        };
        Ok(Self::read(old, builder).await.map_err(|error| format!("at the merge base, {error:#}")))
    }

    async fn read(chart: Chart, builder: &Builder<'_>) -> Result<Self> {
        let read_all = |files: Vec<String>| {
            files.into_iter().map(|file| helm::read(&chart.dir, file)).collect::<Result<Files>>()
        };
        let mut files = read_all(helm::files_in(&chart.dir)?)?;
        files.extend(builder.build(&chart).await?);
        let values = read_all(chart.values_files())?;
        Ok(Self { chart, files, values })
    }

    /// The error says why an upgrade to `new` need not work.
    pub fn if_compatible_with(self, new: &Chart) -> Result<Self, String> {
        let (from, to) = (&self.chart.version, &new.version);
        if is_breaking(from, to) {
            return Err(format!("SemVer lets {to} be incompatible with {from}"));
        }
        Ok(self)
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
