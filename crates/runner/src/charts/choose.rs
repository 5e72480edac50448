//! Which charts to check.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use shakedown_project::chart::{Base, Chart, Ct};

/// The charts that a user has asked for, and what lies around them.
pub struct Selection {
    pub(super) chosen: Vec<Chart>,
    /// Every chart that one of those could depend on.
    pub(super) all: Vec<Chart>,
    pub(super) ct: Ct,
    pub(super) base: Option<Base>,
}

impl Selection {
    /// The charts at and below `paths`. With `since`, only those that a change since that commit bears on.
    pub fn new(
        paths: &[PathBuf],
        ct: Option<&std::path::Path>,
        since: Option<&str>,
    ) -> Result<Self> {
        let ct = Ct::read(ct)?;
        let of_ct = Vec::from_iter(ct.folders().into_iter().filter(|it| it.exists()));
        let here = [PathBuf::from(".")];
        let tops = [paths, &of_ct, &here].into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        let (mut chosen, mut all) = (IndexMap::new(), IndexMap::new());
        for top in tops {
            let found = Chart::all_below(top)?;
            ensure!(
                !found.is_empty() || paths.is_empty(),
                "{} has no Chart.yaml in or below it; name a chart's folder",
                top.display()
            );
            // A chart that is named by its own folder is wanted, whatever ct.yaml says.
            let is_named = !paths.is_empty() && Chart::is_at(top);
            let wanted =
                found.iter().filter(|it| !it.is_library() && (is_named || !ct.excludes(it)));
            chosen.extend(wanted.map(|it| (it.dir.clone(), it.clone())));
            all.extend(found.into_iter().map(|it| (it.dir.clone(), it)));
        }
        ensure!(
            !all.is_empty(),
            "there is no Chart.yaml in or below this folder; name the folder of your charts"
        );
        let holders =
            indexmap::IndexSet::<_>::from_iter(chosen.keys().filter_map(|it| it.parent()));
        let beside = holders
            .into_iter()
            .flat_map(|it| it.read_dir())
            .flatten()
            .flatten()
            .map(|it| it.path());
        let mut others =
            Vec::from_iter(beside.filter(|it| Chart::is_at(it)).flat_map(|it| Chart::read(&it)));
        others.extend(of_ct.iter().flat_map(|it| Chart::all_below(it)).flatten());
        others.sort_by(|a, b| a.dir.cmp(&b.dir));
        all.extend(others.into_iter().map(|it| (it.dir.clone(), it)));

        let base = since.map(|it| Base::open(&all[0].dir, it)).transpose()?;
        let mut this = Self { chosen: Vec::new(), all: all.into_values().collect(), ct, base };
        let is_affected = |chart: &Chart| {
            this.base
                .as_ref()
                .is_none_or(|base| this.with_sources(chart).iter().any(|it| base.has_changed(it)))
        };
        this.chosen = chosen.into_values().filter(is_affected).collect();
        Ok(this)
    }

    /// `chart`, and each chart of the repository that goes into it.
    pub(super) fn with_sources(&self, chart: &Chart) -> Vec<Chart> {
        let (mut found, mut next) = (vec![chart.clone()], 0);
        while let Some(chart) = found.get(next).cloned() {
            for source in
                chart.dependencies().iter().filter_map(|it| chart.source_of(it, &self.all))
            {
                if found.iter().all(|it| it.dir != source.dir) {
                    found.push(source);
                }
            }
            next += 1;
        }
        found
    }
}
