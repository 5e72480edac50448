//! Which cases a command is about.

use std::path::PathBuf;

use clap::Args;
use shakedown_cluster::provider;
use shakedown_model::cluster::ClusterKind;
use shakedown_runner::suite::{Suite, SuiteCase};
use shakedown_scenario::{Overrides, hint};
use shakedown_toolbox::Toolbox;

use crate::exit::{Failure, Result};
use crate::tool_flags::name_in;
use crate::tool_flags::{ToolFlags, open_toolbox};

#[derive(Args, Debug, Default)]
pub struct SuiteFlag {
    /// Your own scenarios and snapshots, in place of the built-in suite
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

    /// The cases whose ids hold one of `filters`. To find none is an error.
    pub fn matching(&self, filters: &[String], overrides: &Overrides) -> Result<Vec<SuiteCase>> {
        let all = self.suite()?.cases(overrides)?;
        let fits = |entry: &SuiteCase, filter: &String| entry.case.id.contains(filter);
        if let Some(filter) =
            filters.iter().find(|filter| !all.iter().any(|entry| fits(entry, filter)))
        {
            let list = format!("shakedown list {}", self.words());
            let names = all.iter().flat_map(|entry| [&*entry.case.family, &entry.case.scenario]);
            let hint = hint(filter, names, &format!("`{}` shows them all", list.trim()));
            return Err(Failure::usage(format!("no case's id holds `{filter}`; {hint}")));
        }
        Ok(all
            .into_iter()
            .filter(|entry| filters.is_empty() || filters.iter().any(|filter| fits(entry, filter)))
            .collect())
    }

    /// The flag as a suggested command repeats it.
    pub fn words(&self) -> String {
        let quoted = self
            .dir
            .as_ref()
            .and_then(|dir| Some(shlex::try_quote(&dir.to_string_lossy()).ok()?.into_owned()));
        quoted.map(|dir| format!("--dir {dir}")).unwrap_or_default()
    }
}

#[derive(Args, Debug)]
pub struct Selection {
    /// Only the cases whose id holds one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    #[command(flatten)]
    pub source: SuiteFlag,
    /// Only the cases on this cluster; scenarios that name none run on it
    #[arg(long, value_name = "control-plane|kind|minikube|lab|none")]
    cluster: Option<ClusterKind>,
    #[command(flatten)]
    tools: ToolFlags,
}

impl Selection {
    /// Like [`Self::load`], for the cases that test the chosen tools. A bare name keeps each of its versions.
    pub async fn load_of_tools(mut self) -> Result<(Toolbox, Vec<SuiteCase>)> {
        let names = Vec::from_iter(self.tools.tools.iter().map(|it| name_in(it).to_owned()));
        self.tools.tools.retain(|it| !names.contains(it));
        let (toolbox, mut entries) = self.load().await?;
        for name in names {
            let known = Vec::from_iter(entries.iter().flat_map(|it| it.case.tools.keys()).cloned());
            entries.retain(|it| it.case.tools.contains_key(&name));
            if entries.is_empty() {
                let hint = hint(
                    &name,
                    known.iter().map(String::as_str),
                    "leave --tool out, or widen the filter",
                );
                return Err(Failure::usage(format!("none of these cases tests `{name}`; {hint}")));
            }
        }
        Ok((toolbox, entries))
    }

    pub async fn load(&self) -> Result<(Toolbox, Vec<SuiteCase>)> {
        let (toolbox, tools) = self.tools.apply(self.source.toolbox()?).await?;
        // A scenario of ours names its clusters, and has snapshots for those alone.
        let cluster = self.cluster.filter(|cluster| {
            self.source.dir.is_some() && provider(*cluster).capabilities().api_server
        });
        let mut entries = self.source.matching(&self.filters, &Overrides { cluster, tools })?;
        if let Some(cluster) = self.cluster {
            entries.retain(|entry| entry.case.cluster == cluster);
            if entries.is_empty() {
                return Err(Failure::usage(format!(
                    "none of these cases runs on `{cluster}`; leave --cluster out, or widen the filter"
                )));
            }
        }
        Ok((toolbox, entries))
    }
}
