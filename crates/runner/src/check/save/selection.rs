//! Decides which of the user's files may go into a saved scenario, which is meant to be committed.

use std::collections::HashSet;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::WalkBuilder;
use regex::{Regex, RegexSet};

use super::super::request::FAMILY;
use crate::project::{is_kubeconfig, read_text, repository_of};
use crate::suite::FIXTURES;

/// Why a file or a folder is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Ignored,
    Key,
    State,
    Output,
    Shared,
    Unreadable,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ignored => "what git ignores",
            Self::Key => "keys and credentials",
            Self::State => "state and caches",
            Self::Output => "Shakedown's own output",
            Self::Shared => "what is shared",
            Self::Unreadable => "what cannot be read",
        })
    }
}

/// The ends of paths that are left out whatever they hold.
const BY_NAME: [(Reason, &str); 4] = [
    (
        Reason::Key,
        r"(?i)\.(key|p12|pfx|jks|keystore|ppk|kdbx|keytab)$|/id_(rsa|dsa|ecdsa|ed25519)$",
    ),
    (
        Reason::Key,
        r"/\.(ssh|gnupg|aws|azure|kube|docker|netrc|npmrc|pypirc|pgpass|git-credentials|vault-token|terraformrc)$|/(secring\.gpg|credentials\.tfrc\.json)$",
    ),
    (
        Reason::State,
        r"\.tfstate(\.[\w.]+)?$|\.tfplan$|/(tfplan|\.terraform|\.terragrunt-cache|\.pulumi)$",
    ),
    (Reason::Output, r"\.snap\.new$"),
];

pub struct Selector {
    /// Real paths that are left out, each with its reason.
    pub known: Vec<(Reason, PathBuf)>,
}

#[derive(Default)]
pub struct Selection {
    pub files: Vec<PathBuf>,
    pub left_out: Vec<(Reason, PathBuf)>,
}

impl Selector {
    /// The files at and below `top`. Links are followed, and judged by what they lead to as well.
    pub fn select(&self, top: &Path) -> Selection {
        let mut selection = Selection::default();
        self.add(top, &mut Vec::new(), &mut selection);
        selection
    }

    fn add(&self, path: &Path, above: &mut Vec<PathBuf>, selection: &mut Selection) {
        let Ok(real) = path.canonicalize() else { return };
        if path.ends_with(".git") || above.contains(&real) {
            return;
        }
        let is_linked_to_ignored = || path.is_symlink() && is_ignored(&real);
        let reason =
            self.reason(path, &real).or_else(|| is_linked_to_ignored().then_some(Reason::Ignored));
        if let Some(reason) = reason {
            selection.left_out.push((reason, path.into()));
        } else if real.is_file() {
            selection.files.push(path.into());
        } else if real.is_dir() {
            let kept = not_ignored_in(&real);
            above.push(real.clone());
            for name in fs::read_dir(&real).into_iter().flatten().flatten().map(|it| it.file_name())
            {
                match kept.contains(&real.join(&name)) {
                    true => self.add(&path.join(name), above, selection),
                    false => selection.left_out.push((Reason::Ignored, path.join(name))),
                }
            }
            above.pop();
        }
    }

    fn reason(&self, path: &Path, real: &Path) -> Option<Reason> {
        static NAMES: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(BY_NAME.map(|it| it.1)).expect("valid patterns"));
        let known = self.known.iter().find(|(_, known)| known == real).map(|it| it.0);
        let by_name = |path: &Path| {
            NAMES.matches(&path.to_string_lossy()).into_iter().next().map(|it| BY_NAME[it].0)
        };
        known.or_else(|| by_name(path)).or_else(|| by_name(real)).or_else(|| by_contents(real))
    }
}

fn by_contents(path: &Path) -> Option<Reason> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?m)^-----BEGIN [A-Z ]*PRIVATE KEY|^AGE-SECRET-KEY-|"private_key"\s*:|"auths"\s*:"#,
        )
        .expect("a valid pattern")
    });
    static RESULTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)^\{\s*"schema": ?\d+,.*"cases":"#).expect("a valid pattern")
    });
    if path.is_dir() {
        let is_cache = path.join("CACHEDIR.TAG").exists();
        return is_cache.then_some(Reason::State).or(is_saved(path).then_some(Reason::Output));
    }
    let text = read_text(path)?;
    let is_data = path.extension().is_none_or(|it| it != "sh" && it != "yaml" && it != "yml");
    if is_kubeconfig(&text) || (is_data && !text.starts_with("#!") && KEY.is_match(&text)) {
        Some(Reason::Key)
    } else if text.contains("\"terraform_version\"") && text.contains("\"lineage\"") {
        Some(Reason::State)
    } else {
        RESULTS.is_match(&text).then_some(Reason::Output)
    }
}

/// Whether an earlier `--save` has written into this folder.
fn is_saved(folder: &Path) -> bool {
    let mut fixtures = fs::read_dir(folder.join(FIXTURES)).into_iter().flatten().flatten();
    fixtures.any(|fixture| {
        let scenario = folder.join(format!("{}.yaml", fixture.file_name().display()));
        read_text(&scenario).is_some_and(|text| text.contains(&format!("\nfamily: {FAMILY}\n")))
    })
}

/// The entries of a real folder that git does not ignore. Outside a repository, a `.gitignore` still counts.
fn not_ignored_in(folder: &Path) -> HashSet<PathBuf> {
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false)
        .ignore(false)
        .require_git(repository_of(folder).is_some())
        .max_depth(Some(1));
    walk.build().flatten().map(ignore::DirEntry::into_path).collect()
}

/// Whether git ignores a real path, or a folder that it is in.
pub fn is_ignored(path: &Path) -> bool {
    let has_rules = |above: &&Path| above.join(".gitignore").exists();
    let Some(top) = repository_of(path).or(path.ancestors().filter(has_rules).last()) else {
        return false;
    };
    let mut way = path.ancestors().take_while(|part| *part != top);
    way.any(|part| part.parent().is_some_and(|folder| !not_ignored_in(folder).contains(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    fn only_what_may_be_committed_is_selected(#[values(false, true)] is_in_git: bool) {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let files = [
            (".gitignore", "build/\n*.local\n", None),
            ("chart/values.yaml", "", None),
            ("build/a", "", Some(Reason::Ignored)),
            ("chart/a.local", "", Some(Reason::Ignored)),
            ("ca.key", "", Some(Reason::Key)),
            ("signer", "-----BEGIN EC PRIVATE KEY-----\n", Some(Reason::Key)),
            ("admin.yaml", "clusters: []\ncontexts: []\n", Some(Reason::Key)),
            ("tf/terraform.tfstate.backup", "", Some(Reason::State)),
            ("tf/.terraform/a", "", Some(Reason::State)),
            ("r.json", "{\n  \"schema\": 1,\n  \"cases\": []\n}", Some(Reason::Output)),
            ("guards/a.yaml", "version: 1\nfamily: check\n", Some(Reason::Output)),
            ("guards/fixtures/a/.keep", "", Some(Reason::Output)),
        ];
        for (path, text, _) in files {
            shakedown_process::write_atomically(&top.join(path), text).unwrap();
        }
        for (link, target) in [("to-ignored", "build/a"), ("to-key", "ca.key"), ("loop", ".")] {
            std::os::unix::fs::symlink(target, top.join(link)).unwrap();
        }
        if is_in_git {
            fs::create_dir(top.join(".git")).unwrap();
        }
        let Selection { files: mut selected, left_out } =
            Selector { known: Vec::new() }.select(&top);
        selected.sort();
        assert_eq!(selected, [top.join(".gitignore"), top.join("chart/values.yaml")]);
        for (path, _, reason) in files {
            let told = left_out.iter().find(|(_, above)| top.join(path).starts_with(above));
            assert_eq!(told.map(|it| it.0), reason, "{path}");
        }
    }
}
