//! Finds the files that a command reads, from its words and theirs. The work is bounded, however large the folder.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use shakedown_model::pattern::regex;
use shakedown_model::redact::secret_files_in;

const LARGEST_FILE: u64 = 1 << 20;
const MOST_FILES: usize = 200;
/// How many entries are looked at in one folder, and in all.
const MOST_ENTRIES: (usize, usize) = (300, 3000);
const MOST_WORDS: usize = 20_000;

/// Files that tools read without being told to.
static IMPLIED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)^(.*values.*\.(ya?ml|json)|.*secret.*\.(ya?ml|json)|.*\.(tf|tofu)(\.json)?|\.terraform\.lock\.hcl|.*\.tfvars(\.json)?|\.env.*|.*\.env|(kustomization|chart|helmfile)\.ya?ml|makefile)$",
    )
});
/// Files whose words may name other files. So may any file that starts with `#!`.
static LEADING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)^(.*\.(sh|bash|mk|py|tf|tofu)|(kustomization|chart|helmfile)\.ya?ml|makefile)$")
});

#[derive(Default)]
pub struct Sources {
    /// The text of each file, by its real path.
    pub files: IndexMap<PathBuf, String>,
    /// What they name outside the folder by way of `..`.
    pub neighbours: BTreeSet<PathBuf>,
    /// The files whose whole text is the value of a secret, as with `--set-file`.
    pub secret_files: BTreeSet<PathBuf>,
    /// The symbolic links that were met.
    pub links: BTreeSet<PathBuf>,
}

/// The texts hold secrets.
impl std::fmt::Debug for Sources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.files.keys()).finish()
    }
}

struct Search<'a> {
    root: &'a Path,
    found: Sources,
    /// Texts that have yet to be read for names, each with the folder that it is in.
    unread: VecDeque<(PathBuf, String)>,
    listed: BTreeSet<PathBuf>,
    entries: usize,
}

impl Sources {
    pub fn find(root: &Path, words: &[String]) -> Self {
        let (found, unread, listed) = Default::default();
        let mut search = Search { root, found, unread, listed, entries: 0 };
        words.iter().for_each(|word| search.follow(root, word));
        search.unread.push_front((root.into(), words.join("\n")));
        search.read_on();
        // Helm reads only the charts that it is given, and a repository may have hundreds of others.
        let is_helm = words.first().is_some_and(|program| program == "helm");
        search.list(root, if is_helm { 0 } else { 1 });
        search.read_on();
        search.found
    }

    pub fn kubeconfigs(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|(_, text)| is_kubeconfig(text)).map(|(path, _)| path.as_path())
    }
}

impl Search<'_> {
    fn read_on(&mut self) {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"(\$\w+|[})])/"));
        while let Some((folder, text)) = self.unread.pop_front() {
            for path in secret_files_in(&text) {
                let path = VARIABLE.replace_all(&path, " ./");
                let path = path.rsplit_once(" ./").map_or(&*path, |(_, relative)| relative);
                let candidates = [self.root, &folder].map(|base| base.join(path).canonicalize());
                self.found.secret_files.extend(candidates.into_iter().flatten());
            }
            // A variable before a path most often stands for the script's own folder.
            let text = VARIABLE.replace_all(&text, " ./").replace("file://", " ");
            let words =
                text.split(|c: char| c.is_whitespace() || "\"'`=,;:()[]{}<>|&*".contains(c));
            for word in BTreeSet::from_iter(words.take(MOST_WORDS)) {
                self.follow(self.root, word);
                if folder != self.root {
                    self.follow(&folder, word);
                }
            }
        }
    }

    fn follow(&mut self, folder: &Path, word: &str) {
        let named = folder.join(word);
        let Some(real) = named.canonicalize().ok().filter(|_| !word.is_empty()) else { return };
        let is_beside = word.contains("..") && !word.starts_with('/');
        if is_beside && !real.starts_with(self.root) && !self.root.starts_with(&real) {
            self.found.neighbours.insert(real.clone());
        }
        if !real.is_dir() {
            self.add(real);
        } else if !word.starts_with('/') || real.starts_with(self.root) {
            self.list(&real, 1);
        }
    }

    fn list(&mut self, folder: &Path, depth: usize) {
        if self.entries >= MOST_ENTRIES.1 || !self.listed.insert(folder.into()) {
            return;
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_ENTRIES.0);
        let paths = BTreeSet::from_iter(entries.map(|entry| entry.path()));
        self.entries += paths.len();
        for path in paths {
            if path.is_symlink() {
                self.found.links.insert(path.clone());
            }
            if IMPLIED.is_match(&name(&path)) {
                path.canonicalize().into_iter().for_each(|real| self.add(real));
            } else if depth > 0 && !name(&path).starts_with('.') && path.is_dir() {
                self.list(&path, depth - 1);
            }
        }
    }

    fn add(&mut self, file: PathBuf) {
        let is_kernels = ["/proc", "/sys", "/dev"].iter().any(|it| file.starts_with(it));
        let is_full = self.found.files.len() >= MOST_FILES;
        if is_kernels || is_full || self.found.files.contains_key(&file) {
            return;
        }
        let Some(text) = read_text(&file) else { return };
        if LEADING.is_match(&name(&file)) || text.starts_with("#!") {
            self.unread.push_back((file.with_file_name("").components().collect(), text.clone()));
        }
        self.found.files.insert(file, text);
    }
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The text of an ordinary file that is not too large, and is no program or archive.
pub fn read_text(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
    let text = encoding_rs::UTF_8.decode(&fs::read(file).ok()?).0.into_owned();
    Some(text).filter(|text| !text.contains('\0'))
}

pub fn is_kubeconfig(text: &str) -> bool {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?m)^(clusters|contexts):|"(clusters|contexts)"\s*:\s*\["#));
    !text.starts_with("#!") && KEY.find_iter(text).count() >= 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_scripts_to_the_files_and_the_neighbours_that_they_name() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        for (path, text) in [
            (
                "deploy/bin/run",
                "#!/bin/sh\nhelm install a \"$(dirname \"$0\")/../chart\" -f=$DIR/prod.yaml",
            ),
            ("deploy/bin/prod.yaml", ""),
            ("deploy/chart/Chart.yaml", "repository: file://../../common"),
            ("deploy/terraform.tfvars", ""),
            ("deploy/notes.txt", ""),
            ("common/values.yaml", ""),
            ("other/values.yaml", ""),
        ] {
            shakedown_process::write_atomically(&top.join(path), text).unwrap();
        }
        let found = Sources::find(&top.join("deploy"), &["bin/run".into()]);
        let files =
            BTreeSet::from_iter(found.files.keys().map(|it| it.strip_prefix(&top).unwrap()));
        let expected = [
            "common/values.yaml",
            "deploy/bin/prod.yaml",
            "deploy/bin/run",
            "deploy/chart/Chart.yaml",
            "deploy/terraform.tfvars",
        ];
        assert_eq!(files, expected.map(Path::new).into());
        assert_eq!(found.neighbours, [top.join("common")].into());
    }

    #[test]
    fn helm_reads_only_the_chart_that_it_is_given() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        for path in ["a/values.yaml", "b/values.yaml"] {
            shakedown_process::write_atomically(&top.join(path), "").unwrap();
        }
        let found = Sources::find(&top, &["helm", "install", "app", "./a"].map(String::from));
        assert_eq!(found.files.into_keys().collect::<Vec<_>>(), [top.join("a/values.yaml")]);
    }
}
