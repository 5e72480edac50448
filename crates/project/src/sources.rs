//! Finds the files that a command reads, by following the paths in its arguments and scripts. The work is bounded.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use shakedown_model::pattern::regex;
use shakedown_model::redact::secret_files_in;

const MAX_FILE_SIZE: u64 = 1 << 20;
const MAX_FILES: usize = 200;
const MAX_ENTRIES_PER_DIR: usize = 300;
const MAX_ENTRIES: usize = 3000;
const MAX_WORDS: usize = 20_000;

/// Files that tools read without being told to.
static IMPLIED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)^(.*values.*\.(ya?ml|json)|.*secret.*\.(ya?ml|json)|.*\.(tf|tofu)(\.json)?|\.terraform\.lock\.hcl|.*\.tfvars(\.json)?|\.env.*|.*\.env|(kustomization|chart|helmfile)\.ya?ml|makefile)$",
    )
});
/// Files whose words may name other files. So may any file that starts with `#!`.
static REFERRING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)^(.*\.(sh|bash|mk|py|tf|tofu)|(kustomization|chart|helmfile)\.ya?ml|makefile)$")
});

#[derive(Default)]
pub struct Sources {
    /// The text of each file, by its real path.
    pub files: IndexMap<PathBuf, String>,
    /// The paths outside the project that those files name with `..`.
    pub neighbours: BTreeSet<PathBuf>,
    /// The files whose whole text is the value of a secret, as with `--set-file`.
    pub secret_files: BTreeSet<PathBuf>,
    /// The symbolic links that the search came across.
    pub links: BTreeSet<PathBuf>,
}

/// Lists only the paths, since the contents may have secrets.
impl std::fmt::Debug for Sources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.files.keys()).finish()
    }
}

struct Search<'a> {
    root: &'a Path,
    found: Sources,
    /// Texts that have not been scanned for paths yet, each with its file's directory.
    unread: VecDeque<(PathBuf, String)>,
    listed: BTreeSet<PathBuf>,
    entries: usize,
}

impl Sources {
    pub fn find(root: &Path, words: &[String]) -> Self {
        let mut search = Search {
            root,
            found: Sources::default(),
            unread: VecDeque::new(),
            listed: BTreeSet::new(),
            entries: 0,
        };
        for word in words {
            search.follow(root, word);
        }
        search.unread.push_front((root.into(), words.join("\n")));
        search.scan_unread();
        // Helm reads only the charts that it is given, and a repository may have hundreds of others.
        let is_helm = words.first().is_some_and(|program| program == "helm");
        search.list(root, if is_helm { 0 } else { 1 });
        search.scan_unread();
        search.found
    }

    pub fn kubeconfigs(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|(_, text)| is_kubeconfig(text)).map(|(path, _)| path.as_path())
    }
}

impl Search<'_> {
    fn scan_unread(&mut self) {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"(\$\w+|[})])/"));
        while let Some((dir, text)) = self.unread.pop_front() {
            for path in secret_files_in(&text) {
                let path = VARIABLE.replace_all(&path, " ./");
                let path = path.rsplit_once(" ./").map_or(&*path, |(_, relative)| relative);
                let candidates = [self.root, &dir].map(|base| base.join(path).canonicalize());
                self.found.secret_files.extend(candidates.into_iter().flatten());
            }
            // A variable before a path most often stands for the script's own directory.
            let text = VARIABLE.replace_all(&text, " ./").replace("file://", " ");
            let words =
                text.split(|c: char| c.is_whitespace() || "\"'`=,;:()[]{}<>|&*".contains(c));
            for word in words.take(MAX_WORDS).collect::<BTreeSet<_>>() {
                self.follow(self.root, word);
                if dir != self.root {
                    self.follow(&dir, word);
                }
            }
        }
    }

    fn follow(&mut self, dir: &Path, word: &str) {
        if word.is_empty() {
            return;
        }
        let Ok(real) = dir.join(word).canonicalize() else { return };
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

    fn list(&mut self, dir: &Path, depth: usize) {
        if self.entries >= MAX_ENTRIES || !self.listed.insert(dir.into()) {
            return;
        }
        let entries = fs::read_dir(dir).into_iter().flatten().flatten().take(MAX_ENTRIES_PER_DIR);
        let paths: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
        self.entries += paths.len();
        for path in paths {
            if path.is_symlink() {
                self.found.links.insert(path.clone());
            }
            if IMPLIED.is_match(&name(&path)) {
                if let Ok(real) = path.canonicalize() {
                    self.add(real);
                }
            } else if depth > 0 && !name(&path).starts_with('.') && path.is_dir() {
                self.list(&path, depth - 1);
            }
        }
    }

    fn add(&mut self, file: PathBuf) {
        let is_virtual = ["/proc", "/sys", "/dev"].iter().any(|dir| file.starts_with(dir));
        let is_full = self.found.files.len() >= MAX_FILES;
        if is_virtual || is_full || self.found.files.contains_key(&file) {
            return;
        }
        let Some(text) = read_text(&file) else { return };
        if REFERRING.is_match(&name(&file)) || text.starts_with("#!") {
            self.unread.push_back((file.with_file_name("").components().collect(), text.clone()));
        }
        self.found.files.insert(file, text);
    }
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The text of a regular file, unless it is too large or binary.
pub fn read_text(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_FILE_SIZE)?;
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
    fn follows_scripts_to_the_files_and_neighbours_that_they_name() {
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
        let files: BTreeSet<_> =
            found.files.keys().map(|file| file.strip_prefix(&top).unwrap()).collect();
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
