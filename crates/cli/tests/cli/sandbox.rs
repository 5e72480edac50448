//! A directory in which to run the binary as a user would.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_shakedown");
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A scenario that needs no cluster and no tool. `rest` gives its steps.
pub fn bare(rest: &str) -> String {
    format!(
        "version: 1\ntitle: A test\ncluster: none\nvars: {{word: calm}}\nfaults: [setting: {{word: storm}}]\n{rest}\n"
    )
}

/// A scenario whose verdict is `exposed`.
pub fn exposed() -> String {
    bare("steps: ['test ${{ word }} = calm']")
}

pub struct Sandbox {
    dir: TempDir,
    /// Holds the leases, so that any leftovers belong to this sandbox.
    temp: TempDir,
    /// Shares the user's tools and images, but not their logs.
    cache: TempDir,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("a café ").tempdir().unwrap();
        let shared = shakedown_toolbox::Toolbox::open().unwrap().cache_dir().to_owned();
        let cache = TempDir::new().unwrap();
        fs::create_dir_all(shared.join("tools-v1")).unwrap();
        std::os::unix::fs::symlink(shared.join("tools-v1"), cache.path().join("tools-v1")).unwrap();
        Self { dir, temp: TempDir::new_in("/tmp").unwrap(), cache }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub fn temp(&self) -> &Path {
        self.temp.path()
    }

    pub fn logs(&self) -> PathBuf {
        self.cache.path().join("logs")
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        shakedown_process::write_atomically(&self.path(path), &contents).unwrap();
        if contents.as_ref().starts_with(b"#!") {
            fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
        }
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Copies a built-in fixture to `target`.
    pub fn fixture(&self, target: &str, name: &str) -> &Self {
        for file in shakedown_fixtures::files(name) {
            self.write(&format!("{target}/{}", file.path.display()), file.contents);
        }
        self
    }

    /// Copies a directory of this repository.
    pub fn copy(&self, dir: &str) -> &Self {
        let root = Path::new(ROOT).join(dir);
        for file in walkdir::WalkDir::new(&root)
            .into_iter()
            .flatten()
            .filter(|entry| entry.path().is_file())
        {
            let relative = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
            self.write(relative, fs::read(file.path()).unwrap());
        }
        self
    }

    /// Without Docker. `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.with_docker(line);
        command
            .env("DOCKER_HOST", format!("unix://{}/none.sock", self.temp().display()))
            .env("SHAKEDOWN_CACHE_DIR", self.cache.path());
        command
    }

    /// With the user's engine, and the cache that holds its images.
    pub fn with_docker(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.dir.path())
            .env("TMPDIR", self.temp())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The live processes that a run in this sandbox started.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let ours = |process: fs::DirEntry| {
            let environment =
                String::from_utf8_lossy(&fs::read(process.path().join("environ")).ok()?)
                    .into_owned();
            let name = fs::read_to_string(process.path().join("comm")).ok()?.trim().into();
            let is_ours = environment.contains("SHAKEDOWN_PROCESS=")
                && environment.contains(self.temp().to_str()?);
            if !is_ours {
                return None;
            }
            Some((process.file_name().to_str()?.parse().ok()?, name))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(ours).collect()
    }

    /// Waits until no process and no scratch file of this sandbox's runs is left.
    pub fn assert_tidy(&self) {
        let leases = || {
            fs::read_dir(self.temp())
                .unwrap()
                .flatten()
                .flat_map(|root| fs::read_dir(root.path()))
                .flatten()
                .count()
        };
        until("all is cleaned up", || self.processes().is_empty() && leases() == 0);
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts on the text itself. For a finding, a note or a verdict, use [`Self::has`].
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn cases(&self) -> Vec<Value> {
        self.list("cases")
    }

    #[track_caller]
    fn list(&self, name: &str) -> Vec<Value> {
        let results: Value = serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}\n{}", self.stdout, self.stderr));
        assert_eq!(results["schema"], 1);
        results[name].as_array().cloned().unwrap_or_default()
    }

    /// One text field of each entry of a list in the JSON output, such as the `id` of the `findings`.
    #[track_caller]
    pub fn listed(&self, list: &str, field: &str) -> Vec<String> {
        self.list(list).iter().map(|entry| entry[field].as_str().unwrap_or("null").into()).collect()
    }

    /// Asserts that an entry of a list in the JSON output has this value in `field`.
    #[track_caller]
    pub fn has(self, list: &str, field: &str, value: &str) -> Self {
        let found = self.listed(list, field);
        assert!(found.iter().any(|own| own == value), "no `{value}` in {found:?}\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn has_verdict(self, verdict: &str) -> Self {
        self.has("cases", "verdict", verdict)
    }

    /// One text field of every case.
    #[track_caller]
    pub fn each(&self, field: &str) -> Vec<String> {
        self.listed("cases", field)
    }
}

#[track_caller]
pub fn until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(600), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
