//! Selects the cases for a command.

mod baseline;
mod replay;
mod sample;
mod since;

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use shakedown_cluster::provider;
use shakedown_model::cluster::ClusterKind;
use shakedown_runner::suite::{Expected, Suite, SuiteCase};
use shakedown_runner::{Harness, Settings};
use shakedown_scenario::{Overrides, hint};
use shakedown_toolbox::Toolbox;

use self::baseline::Builds;
use crate::exit::{Failure, OrUsage, Result};
use crate::tool_flags::{ToolFlags, name_in, open_toolbox};

#[derive(Args, Debug, Default)]
pub struct SuiteFlag {
    /// A directory of your own scenarios and snapshots, to use instead of the built-in suite
    #[arg(long, value_name = "DIR")]
    pub dir: Option<PathBuf>,
}

impl SuiteFlag {
    pub fn suite(&self) -> Result<Suite> {
        Ok(match &self.dir {
            Some(dir) => Suite::read(dir)?,
            None => Suite::embedded(&[
                &shakedown_conditions::FILES,
                &shakedown_crd_race::FILES,
                &shakedown_image_drift::FILES,
                &shakedown_readiness::FILES,
                &shakedown_recovery::FILES,
                &shakedown_registry_override::FILES,
            ])?,
        })
    }

    pub fn toolbox(&self) -> Result<Toolbox> {
        open_toolbox(self.dir.as_deref())
    }

    /// The cases whose ids contain one of `filters`. A filter that matches none is an error.
    pub fn matching(&self, filters: &[String], overrides: &Overrides) -> Result<Vec<SuiteCase>> {
        self.filter(self.suite()?.cases(overrides)?, filters, false)
    }

    /// Keeps the cases that match one of `filters`. A filter that matches none is an error.
    fn filter(
        &self,
        mut entries: Vec<SuiteCase>,
        filters: &[String],
        is_exact: bool,
    ) -> Result<Vec<SuiteCase>> {
        for filter in filters {
            if !entries.iter().any(|entry| matches(entry, filter, is_exact)) {
                let list = format!("shakedown list {}", self.as_flag());
                let list = format!("`{}` lists them", list.trim());
                if is_exact {
                    return Err(Failure::usage(format!("no case has the id `{filter}`; {list}")));
                }
                let cases = entries.iter().map(|entry| &entry.case);
                let hint =
                    hint(filter, cases.flat_map(|case| [&*case.family, &case.scenario]), &list);
                return Err(Failure::usage(format!("no case id contains `{filter}`; {hint}")));
            }
        }
        if !filters.is_empty() {
            entries.retain(|entry| filters.iter().any(|filter| matches(entry, filter, is_exact)));
        }
        Ok(entries)
    }

    /// The flag as a suggested command repeats it.
    pub fn as_flag(&self) -> String {
        let quoted = self
            .dir
            .as_ref()
            .and_then(|dir| Some(shlex::try_quote(&dir.to_string_lossy()).ok()?.into_owned()));
        quoted.map(|dir| format!("--dir {dir}")).unwrap_or_default()
    }
}

/// A case also matches by its baseline's id, which is the id in its snapshot.
fn matches(entry: &SuiteCase, filter: &str, is_exact: bool) -> bool {
    let matches = |id: &str| if is_exact { id == filter } else { id.contains(filter) };
    matches(&entry.case.id)
        || matches!(&entry.expected, Expected::Baseline(baseline, _) if matches(&baseline.id))
}

#[derive(Args, Debug)]
pub struct Selection {
    /// Only the cases whose id contains one of these strings
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Skip the cases whose id contains this string; can be repeated
    #[arg(long, value_name = "WORD")]
    skip: Vec<String>,
    /// Match FILTER and --skip against the whole id
    #[arg(long)]
    exact: bool,
    /// Only the cases that can be affected by changes to scenarios, fixtures or the lock file since this git commit
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Only one case for each scenario and recorded verdict
    #[arg(long)]
    sample: bool,
    #[command(flatten)]
    pub source: SuiteFlag,
    /// Only the cases on this cluster; scenarios that specify no cluster also run on it
    #[arg(long, value_name = "control-plane|kind|minikube|lab|none")]
    cluster: Option<ClusterKind>,
    /// Replay control-plane cases on this cluster, and compare their verdicts
    #[arg(long, value_name = "CLUSTER", value_parser = node_cluster())]
    on: Option<ClusterKind>,
    #[command(flatten)]
    tools: ToolFlags,
    /// Compare your build with this version [default: the recorded version nearest to the one that your build reports]
    #[arg(long, value_name = "NAME@VERSION")]
    baseline: Vec<String>,
}

fn node_cluster() -> impl TypedValueParser<Value = ClusterKind> {
    let clusters = ClusterKind::ALL.into_iter().filter(|cluster| cluster.has_node());
    PossibleValuesParser::new(clusters.map(ClusterKind::name)).try_map(|name| name.parse())
}

pub struct Selected {
    pub entries: Vec<SuiteCase>,
    pub toolbox: Toolbox,
    /// The tools of the baselines.
    pub pinned: Toolbox,
    /// Notes for the user on how the cases were selected.
    pub notes: Vec<String>,
}

impl Selection {
    /// Like [`Self::load`], for the cases that test the chosen tools. A bare name keeps each of its versions.
    pub async fn load_of_tools(mut self) -> Result<Selected> {
        let names: Vec<_> = self.tools.tools.iter().map(|flag| name_in(flag).to_owned()).collect();
        self.tools.tools.retain(|flag| !names.contains(flag));
        let mut selected = self.load(Settings::default()).await?;
        for name in names {
            let tests_tool = |entry: &SuiteCase| entry.case.tools.contains_key(&name);
            if !selected.entries.is_empty() && !selected.entries.iter().any(tests_tool) {
                let known = selected.entries.iter().flat_map(|entry| entry.case.tools.keys());
                let otherwise = "omit --tool, or widen the filter";
                let hint = hint(&name, known.map(String::as_str), otherwise);
                return Err(Failure::usage(format!("none of these cases tests `{name}`; {hint}")));
            }
            selected.entries.retain(tests_tool);
        }
        Ok(selected)
    }

    /// The selection is empty only if `--since` finds no affected case.
    pub async fn load(&self, settings: Settings) -> Result<Selected> {
        let (toolbox, mut tools) = self.tools.apply(self.source.toolbox()?).await?;
        let suite = self.source.suite()?;
        let is_stock = settings.node_image.is_some();
        let harness = Harness::new(toolbox, settings);
        let builds = Builds::find(&harness, &suite, &mut tools, &self.baseline).await?;
        // A built-in scenario names its clusters, and has snapshots only for those.
        let cluster = self.cluster.filter(|cluster| {
            self.source.dir.is_some() && provider(*cluster).capabilities().api_server
        });
        let mut entries = builds.compare(suite.cases(&Overrides { cluster, tools })?)?;
        if let Some(cluster) = self.on {
            let keeps_version = is_stock || self.tools.kubernetes.is_some();
            entries = replay::on(cluster, entries, &builds.pinned, keeps_version);
        }

        let mut entries = self.source.filter(entries, &self.filters, self.exact)?;
        entries.retain(|entry| !self.skip.iter().any(|word| matches(entry, word, self.exact)));
        if entries.is_empty() {
            return Err(Failure::usage("--skip leaves no case; skip fewer, or widen the filter"));
        }
        if let Some(cluster) = self.cluster {
            entries.retain(|entry| recorded(entry).case.cluster == cluster);
            if entries.is_empty() {
                return Err(Failure::usage(format!(
                    "none of these cases runs on `{cluster}`; omit --cluster, or widen the filter"
                )));
            }
        }
        // Only the user knows what their own scenarios depend on.
        if self.source.dir.is_none() {
            builds.drop_unrelated(&mut entries)?;
        }
        let mut notes = builds.notes();
        if let Some(reference) = &self.since {
            let total = entries.len();
            let dir = self.source.dir.as_deref();
            since::retain_affected(&mut entries, reference, dir, &builds.pinned).or_usage()?;
            notes.push(format!(
                "The changes since {reference} affect {} of {total} cases.",
                entries.len()
            ));
        }
        if self.sample {
            entries = sample::pick(entries, &builds.pinned)?;
        }
        let Builds { toolbox, pinned, .. } = builds;
        Ok(Selected { entries, toolbox, pinned, notes })
    }
}

/// The case whose snapshot `entry` is compared with: its baseline, or else itself.
pub fn recorded(entry: &SuiteCase) -> SuiteCase {
    match &entry.expected {
        Expected::Baseline(baseline, _) => entry.with((**baseline).clone(), Expected::Nothing),
        _ => entry.clone(),
    }
}
