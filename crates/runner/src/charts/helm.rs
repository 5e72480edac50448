//! Runs the pinned Helm in a sandbox with no cluster, on copies of the user's charts.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use shakedown_model::cluster::ClusterKind;
use shakedown_model::scalar::Values;
use walkdir::WalkDir;

use crate::check::Request;
use crate::engine::script::excerpt;
use crate::world::{Access, RunDir};
use crate::{Harness, World, WorldSpec};

/// The contents of files, each with its relative path.
pub(super) type Files = Vec<(String, Arc<[u8]>)>;

pub(super) struct Helm {
    world: World,
}

impl Helm {
    /// Uses the version that is among the chosen `tools`, or else the newest. `spec` says what the gateway serves.
    pub async fn start(harness: &Harness, tools: &Values, spec: WorldSpec) -> Result<Self> {
        Ok(Self { world: World::start(harness, &with_helm(harness, tools, spec)?).await? })
    }

    /// Starts in the directory of `request`, with the files that its command would find.
    pub async fn start_for(harness: &Harness, request: &Request) -> Result<Self> {
        if let Some(problem) = harness.seal_problem() {
            bail!("{problem}");
        }
        let project = Some(request.project.used_by(&request.command));
        let run_dir = RunDir::new(Access { project, ..Access::default() }).await?;
        for (path, bytes) in &request.files {
            run_dir.write(path, bytes)?;
        }
        let spec = with_helm(harness, &request.tools, WorldSpec::default())?;
        Ok(Self { world: World::start_in(run_dir, harness, &spec, false).await? })
    }

    /// Helm's HOME, which has the same path inside the sandbox and outside.
    pub fn home(&self) -> PathBuf {
        self.world.run_dir.home()
    }

    /// Where the harness finds what Helm sees at `path`.
    pub fn locate(&self, path: &str) -> Result<PathBuf> {
        self.world.run_dir.resolve(path)
    }

    pub async fn stop(self, harness: &Harness) -> Result<()> {
        self.world.stop(harness).await
    }

    /// A path that Helm can write to.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.world.work_dir().join(name)
    }

    /// Where the copy of a normalized absolute path goes, so that relative `file://` paths still work.
    pub fn copy_of(&self, path: &Path) -> PathBuf {
        self.scratch("copy").join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Returns the standard output. The error has Helm's own message.
    pub async fn run(&self, command: &[&str], args: &[impl AsRef<OsStr>]) -> Result<String> {
        let output = self.world.command("helm").args(command).args(args).output().await?;
        let message = output.stderr.replace(&self.scratch("copy").display().to_string(), "");
        ensure!(
            output.succeeded(),
            "`helm {}` failed: {}",
            command.join(" "),
            excerpt(&message, &self.world.redactor())
        );
        Ok(output.stdout)
    }
}

fn with_helm(harness: &Harness, tools: &Values, spec: WorldSpec) -> Result<WorldSpec> {
    let version = match tools.get("helm") {
        Some(version) => version.clone(),
        None => harness.toolbox().newest("helm")?,
    };
    Ok(spec.on(ClusterKind::None).tool("helm", &version))
}

/// The relative path of each file below `dir`. Links are followed, as Helm follows them.
pub(super) fn files_in(dir: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    let walk = WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(dir)?.display().to_string());
        }
    }
    Ok(files)
}

pub(super) fn read(dir: &Path, file: String) -> Result<(String, Arc<[u8]>)> {
    let path = dir.join(&file);
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok((file, bytes.into()))
}

/// Copies the files that `to` lacks. The copy has no links, so no write to it can reach an original.
pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    for file in files_in(from)? {
        let target = to.join(&file);
        if !target.exists() {
            shakedown_process::write_atomically(&target, read(from, file)?.1)?;
        }
    }
    Ok(())
}
