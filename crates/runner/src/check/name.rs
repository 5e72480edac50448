//! What a check is called.

use std::path::Path;

use sha2::{Digest, Sha256};
use shakedown_model::redact::Redactor;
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
            let program = self.command.first().map_or("", String::as_str);
            let env: Vec<_> =
                self.env.iter().map(|(name, value)| (name, secrets.hide_secrets(value))).collect();
            // Findings and shards are known by this name, and each machine may have the directory in another place.
            let below_top = self.project.repository().and_then(|top| root.strip_prefix(top).ok());
            let place = below_top.unwrap_or(if shard.is_some() { Path::new("") } else { root });
            let all = format!("{:?}", (place, &case.story.title, &self.tools, self.cluster, env));
            format!(
                "{}-{}",
                plain(&format!("{}-{}", last(root), last(program.as_ref()))),
                hash(&all)
            )
        });
        let setting =
            self.shown_setting(secrets).map(|setting| format!("-{}", file_name(&setting)));
        let directory = file_name(&name)
            + &setting.unwrap_or_default()
            + &shard.map(|shard| format!("-{shard}")).unwrap_or_default();
        (name, directory)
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
