//! What a check is called.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use shakedown_model::redact::Redactor;
use shakedown_project::Project;
use shakedown_project::chart::Chart;
use shakedown_project::script::path_between;
use shakedown_scenario::Case;

use super::Request;

const MAX_NAME_LEN: usize = 40;

impl Request {
    /// The command as it was typed, without its secrets.
    pub(super) fn title(&self, secrets: &Redactor) -> String {
        let words: Vec<_> = self.command.iter().map(|word| secrets.hide_secrets(word)).collect();
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or(words.join(" "))
    }

    /// Its setting, without secrets.
    pub(super) fn shown_setting(&self, secrets: &Redactor) -> Option<String> {
        self.setting.as_ref().map(|setting| secrets.hide_secrets(setting))
    }

    /// Its name, and a form of that for the directory of its logs.
    pub(super) fn name_and_dir(&self, case: &Case, secrets: &Redactor) -> (String, String) {
        let last =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let shard = self.sweep.as_ref().and_then(|sweep| sweep.shard);
        let name = self.name.clone().unwrap_or_else(|| {
            let root = self.project.root();
            let top = self.project.repository().unwrap_or(root);
            // Findings and shards are known by this name, and each machine may have the checkout in another place.
            let place = root.strip_prefix(top).unwrap_or(root);
            let portable = |text: &str| match top.parent() {
                Some(_) => text.replace(&*top.to_string_lossy(), "."),
                None => text.into(),
            };
            let env =
                self.env.iter().map(|(name, value)| (name, portable(&secrets.hide_secrets(value))));
            let env: Vec<_> = env.collect();
            let title = portable(&case.story.title);
            let all = format!("{:?}", (place, title, &self.tools, self.cluster, env));
            let program = self.command.first().map_or("", String::as_str);
            let mut parts = vec![last(place), last(program.as_ref())];
            parts.retain(|part| !part.is_empty());
            format!("{}-{}", plain(&parts.join("-")), hash(&all))
        });
        let setting =
            self.shown_setting(secrets).map(|setting| format!("-{}", file_name(&setting)));
        let directory = file_name(&name)
            + &setting.unwrap_or_default()
            + &shard.map(|shard| format!("-{shard}")).unwrap_or_default();
        (name, directory)
    }
}

/// Names the checks of charts, whatever paths the user has given.
pub(crate) struct ChartNames {
    top: PathBuf,
    all: Vec<Chart>,
}

impl ChartNames {
    /// A name must be unique among `charts` and those of the repository that `here` is in.
    pub fn new(here: &Project, charts: &[Chart]) -> Self {
        let mut all = charts.to_vec();
        all.extend(here.repository().into_iter().flat_map(Chart::all_below).flatten());
        Self { top: here.repository().unwrap_or(here.root()).into(), all }
    }

    /// The chart's own name, or its path if another chart has that name too.
    pub fn of(&self, chart: &Chart) -> String {
        if self.all.iter().any(|other| other.name == chart.name && other.dir != chart.dir) {
            path_between(&self.top, &chart.dir).display().to_string()
        } else {
            chart.name.clone()
        }
    }
}

pub(super) fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..4])
}

fn plain(text: &str) -> String {
    let kept = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
    text.chars().take(MAX_NAME_LEN).map(kept).collect()
}

/// A form of a check's name that can be a file's, and that no other name has.
pub(super) fn file_name(name: &str) -> String {
    let is_plain = !name.is_empty()
        && name.len() <= 2 * MAX_NAME_LEN
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    if is_plain { name.into() } else { format!("{}-{}", plain(name), hash(name)) }
}
