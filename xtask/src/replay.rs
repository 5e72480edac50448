//! `cargo xtask replay`

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;

use crate::programs::{output, run, shakedown, target_dir};

/// What `timeout` exits with when it has ended its command.
const TIMED_OUT: i32 = 124;
const PASSED: &str = "passed";
const UNCHECKED: &str = "no chart to check";

#[derive(Args, Debug)]
pub struct Replay {
    /// Local git repositories, which may be bare; they are only read
    #[arg(required = true, value_name = "REPOSITORY", value_parser = real_path)]
    repositories: Vec<PathBuf>,
    /// How many of the latest commits that touch a chart to replay, of each repository
    #[arg(long, value_name = "N", default_value = "20")]
    commits: usize,
    /// The binary to run [default: a debug build of this checkout]
    #[arg(long, value_name = "PATH", value_parser = real_path)]
    binary: Option<PathBuf>,
    /// The time limit of each commit
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    timeout: u32,
    /// Where to keep each commit's JSON result and log [default: target/replay]
    #[arg(long, value_name = "DIR", value_parser = |dir: &str| absolute(dir))]
    results: Option<PathBuf>,
    /// More arguments for `shakedown charts`
    #[arg(last = true)]
    flags: Vec<String>,
}

impl Replay {
    pub fn run(self) -> Result<()> {
        let binary = match &self.binary {
            Some(binary) => binary.clone(),
            None => absolute(shakedown()?.get_program())?,
        };
        let results = absolute(self.results.clone().unwrap_or(target_dir().join("replay")))?;
        let mut counts = BTreeMap::<_, usize>::new();
        for repository in &self.repositories {
            let name = name_of(repository);
            let dir = results.join(&name);
            fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
            let scratch = tempfile::tempdir()?;
            let clone = scratch.path();
            run(git(clone)
                .args(["clone", "--quiet", "--shared", "--no-checkout"])
                .arg(repository)
                .arg("."))?;
            for line in self.commits_of(clone)?.lines() {
                let commit = line.split(' ').next().unwrap_or_default();
                let file = dir.join(format!("{commit}.json"));
                let start = Instant::now();
                let status = self.replay(&binary, clone, commit, &file)?;
                println!("{name} {line}: {status} ({} s)", start.elapsed().as_secs());
                if ![PASSED, UNCHECKED].contains(&status) {
                    for problem in problems(&file) {
                        println!("    {problem}");
                    }
                }
                *counts.entry(status).or_default() += 1;
            }
        }
        let total: usize = counts.values().sum();
        let parts: Vec<_> = counts.iter().map(|(status, n)| format!("{n} {status}")).collect();
        println!(
            "\n{total} commits: {}. The results are in {}.",
            parts.join(", "),
            results.display()
        );
        ensure!(
            counts.keys().all(|status| [PASSED, UNCHECKED].contains(status)),
            "not every commit is green"
        );
        Ok(())
    }

    /// A line for each commit, with its hash and its subject.
    fn commits_of(&self, clone: &Path) -> Result<String> {
        let files = output(git(clone).args(["ls-tree", "-rz", "--name-only", "HEAD"]))?;
        let files = files.split('\0').map(Path::new).filter(|file| file.ends_with("Chart.yaml"));
        let charts: Vec<_> =
            files.map(|file| Path::new(".").join(file.with_file_name(""))).collect();
        ensure!(!charts.is_empty(), "the repository has no Chart.yaml; name one that has charts");
        output(
            git(clone)
                .args(["log", "--first-parent", "--min-parents=1", "--format=%h %s"])
                .args([&format!("--max-count={}", self.commits), "--"])
                .args(charts),
        )
    }

    /// Checks one commit against its parent, and says how that ended.
    fn replay(
        &self,
        binary: &Path,
        clone: &Path,
        commit: &str,
        file: &Path,
    ) -> Result<&'static str> {
        let _ = fs::remove_file(file);
        let log = File::create(file.with_extension("log"))?;
        let checkout = ["checkout", "--quiet", "--force", "--detach", commit];
        if run(git(clone).args(checkout).stderr(log.try_clone()?)).is_err() {
            return Ok("cannot be checked out");
        }
        let status = Command::new("timeout")
            .args(["--foreground", "--kill-after=60", &self.timeout.to_string()])
            .arg(binary)
            .args(["charts", "--since", "HEAD~", "--output"])
            .arg(file)
            .args(&self.flags)
            .current_dir(clone)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()
            .context("cannot run `timeout`; install coreutils")?;
        Ok(match status.code() {
            Some(0) if read(file)["cases"][0].is_null() => UNCHECKED,
            Some(0) => PASSED,
            Some(1) => "failed",
            Some(2) => "refused",
            Some(3) => "incomplete",
            Some(TIMED_OUT) => "timed out",
            _ => "crashed",
        })
    }
}

/// The new findings and the reasons for a missing verdict, or else the end of the log.
fn problems(file: &Path) -> Vec<String> {
    let results = read(file);
    let list = |key: &str| results[key].as_array().cloned().unwrap_or_default();
    let line = |value: &Value| {
        value.as_str().and_then(|text| text.lines().next()).unwrap_or_default().to_owned()
    };
    let mut problems = Vec::new();
    for entry in [list("findings"), list("incomplete")].concat() {
        if entry["known"] != true {
            problems.push(format!("{}: {}", line(&entry["id"]), line(&entry["says"])));
        }
    }
    for case in list("cases") {
        let [name, verdict, reason] = ["name", "verdict", "reason"].map(|key| line(&case[key]));
        let problem = format!("{name}: {verdict}: {reason}");
        if matches!(&*verdict, "not-run" | "inconclusive" | "error") && !problems.contains(&problem)
        {
            problems.push(problem);
        }
    }
    if problems.is_empty() {
        let log = fs::read_to_string(file.with_extension("log")).unwrap_or_default();
        problems.extend(log.lines().last().map(String::from));
    }
    problems
}

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

/// The last two parts of the path, since many repositories are called `charts`.
fn name_of(repository: &Path) -> String {
    let parts: Vec<_> = repository.iter().skip(1).map(|part| part.to_string_lossy()).collect();
    parts[parts.len().saturating_sub(2)..].join("-")
}

fn real_path(path: &str) -> std::io::Result<PathBuf> {
    fs::canonicalize(path)
}

fn git(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).env("GIT_LITERAL_PATHSPECS", "1");
    git
}
