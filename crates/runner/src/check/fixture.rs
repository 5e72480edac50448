//! Copies the user's files into a saved scenario, without what must not be committed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use ignore::WalkBuilder;
use shakedown_model::redact::{Redactor, replace_secret};
use shakedown_model::vars::escaped;

/// What takes the place of each secret. A test cluster works as well with one password as with another.
pub struct StandIns(Vec<(String, String)>);

impl StandIns {
    pub fn for_all(secrets: &Redactor) -> Self {
        let mut pairs = Vec::new();
        for (number, secret) in secrets.secrets().enumerate() {
            let stand_in = format!("stand-in-{:03}", number + 1);
            for end in ["", "\n"] {
                let [secret, stand_in] =
                    [secret, &stand_in].map(|it| BASE64_STANDARD.encode(format!("{it}{end}")));
                pairs.push((secret, stand_in));
            }
            pairs.extend([escaped(secret), secret.into()].map(|form| (form, stand_in.clone())));
        }
        pairs.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        Self(pairs)
    }

    pub fn replaced(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.into(), |text, (secret, stand_in)| replace_secret(&text, secret, stand_in))
    }
}

/// Follows links, and passes over `left_out`, git's own folder, build caches and all that git ignores.
pub fn copy_project(
    root: &Path,
    left_out: &[PathBuf],
    to: &Path,
    stand_ins: &StandIns,
) -> Result<()> {
    let left_out = left_out.to_vec();
    let is_wanted = move |entry: &ignore::DirEntry| {
        let real = entry.path().canonicalize().unwrap_or_default();
        entry.file_name() != ".git"
            && !left_out.contains(&real)
            && !real.join("CACHEDIR.TAG").exists()
    };
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false)
        .ignore(false)
        .require_git(root.ancestors().any(|it| it.join(".git").exists()))
        .filter_entry(is_wanted);
    for copied in copy(root, walk, to)? {
        let Ok(text) = fs::read_to_string(&copied) else { continue };
        let replaced = stand_ins.replaced(&text);
        if replaced != text {
            let mode = copied.metadata()?.permissions();
            shakedown_process::write_atomically(&copied, replaced)?;
            fs::set_permissions(&copied, mode)?;
        }
    }
    Ok(())
}

/// For a file or a folder that the user has named.
pub fn copy_whole(from: &Path, to: &Path) -> Result<()> {
    let mut walk = WalkBuilder::new(from);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    copy(from, walk, to).map(drop)
}

fn copy(root: &Path, mut walk: WalkBuilder, to: &Path) -> Result<Vec<PathBuf>> {
    let files = walk.follow_links(true).build().flatten().filter(|entry| entry.path().is_file());
    let copy = |file: ignore::DirEntry| {
        let target: PathBuf = to.join(file.path().strip_prefix(root)?).components().collect();
        let copied = fs::create_dir_all(target.with_file_name(""))
            .and_then(|()| fs::copy(file.path(), &target));
        copied.map(|_| target).with_context(|| format!("cannot copy {}", file.path().display()))
    };
    files.map(copy).collect()
}
