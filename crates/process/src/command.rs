//! Runs a program. Every child process of Shakedown starts here.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use crate::tree::Tree;
use crate::{Capture, Daemon, Ending, Launch, Launcher, Output, Signals, Stopwatch};

/// How long to wait for the pipes to close once the whole tree has been killed.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// A program to run, with an empty environment, no standard input and a time limit.
///
/// The fields are public so that a lab can run the same command inside a container.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Command {
    /// The program, as a path or as a name on the command's own PATH.
    pub program: OsString,
    /// The arguments.
    pub args: Vec<OsString>,
    /// The complete environment.
    pub env: BTreeMap<OsString, OsString>,
    /// The working directory.
    pub dir: Option<PathBuf>,
    /// The bytes to write to standard input.
    pub stdin: Option<Vec<u8>>,
    /// The time limit.
    pub timeout: Duration,
    /// While this stopwatch runs, time does not count against the limit.
    #[doc(hidden)]
    pub excused: Stopwatch,
    /// A handle for signalling the command while it runs.
    #[doc(hidden)]
    pub signals: Signals,
    /// Bind mounts, as source and target, that only this command sees, if its launcher supports them.
    #[doc(hidden)]
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// Starts the command, if set.
    #[doc(hidden)]
    pub launcher: Option<Arc<dyn Launcher>>,
}

impl Command {
    /// Creates a command with a time limit of two minutes.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            env: BTreeMap::new(),
            dir: None,
            stdin: None,
            timeout: Duration::from_secs(120),
            excused: Stopwatch::default(),
            signals: Signals::default(),
            mounts: Vec::new(),
            launcher: None,
        }
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Sets environment variables.
    pub fn envs(
        self,
        vars: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        vars.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Inherits this process's whole environment. For the harness's own commands, never for a subject.
    pub fn inherit_env(self) -> Self {
        self.envs(std::env::vars_os())
    }

    /// Sets the working directory.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// Sets the bytes to write to standard input.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Sets the time limit.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// Runs until exit or the time limit, then kills whatever the program left running.
    ///
    /// Dropping the future also kills the process tree. Only a failure to start is an error.
    pub async fn output(&self) -> Result<Output> {
        let (input, stdin) = match &self.stdin {
            Some(_) => {
                let (sender, receiver) = pipe::pipe()?;
                (Some(sender), receiver.into_blocking_fd()?)
            }
            None => (None, null_stdin()?),
        };
        let (mut child, tree) = self.spawn(stdin, Stdio::piped(), Stdio::piped())?;
        let registration = self.signals.register(&tree);
        let stdout_pipe = child.stdout.take();
        let stderr_pipe = child.stderr.take();
        let mut stdout = Capture::default();
        let mut stderr = Capture::default();
        let ending = {
            let io = async {
                let feed = async {
                    if let (Some(mut pipe), Some(bytes)) = (input, &self.stdin) {
                        // A program may exit without reading its input.
                        let _ = pipe.write_all(bytes).await;
                    }
                };
                tokio::join!(
                    feed,
                    drain(stdout_pipe, &mut stdout),
                    drain(stderr_pipe, &mut stderr)
                );
            };
            let wait = async {
                let ending = tokio::select! {
                    status = child.wait() => status?.into(),
                    () = self.excused.sleep_excluding(self.timeout) => Ending::TimedOut,
                };
                registration.wait_for_grace_period().await;
                drop(tree);
                child.wait().await?;
                anyhow::Ok(ending)
            };
            tokio::pin!(io, wait);
            tokio::select! {
                () = &mut io => wait.await?,
                ending = &mut wait => {
                    let _ = tokio::time::timeout(DRAIN_TIMEOUT, io).await;
                    ending?
                }
            }
        };
        Ok(Output { ending, stdout: stdout.into_text(), stderr: stderr.into_text() })
    }

    /// Like [`Self::output`], but anything other than exit status 0 is an error.
    pub async fn checked(&self) -> Result<Output> {
        self.output().await?.ensure_success(self)
    }

    /// Starts a server that writes to `log` and lives until the result is dropped.
    pub fn daemon(&self, log: &Path) -> Result<Daemon> {
        self.daemon_reading(null_stdin()?, log)
    }

    /// Like [`Self::daemon`], with `stdin` as its standard input.
    #[doc(hidden)]
    pub fn daemon_reading(&self, stdin: OwnedFd, log: &Path) -> Result<Daemon> {
        let file = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
        let (child, tree) = self.spawn(stdin, file.try_clone()?.into(), file.into())?;
        Ok(Daemon::new(self.program.as_ref(), child, tree, log))
    }

    fn spawn(
        &self,
        stdin: OwnedFd,
        stdout: Stdio,
        stderr: Stdio,
    ) -> Result<(tokio::process::Child, Tree)> {
        // The arguments may be secret.
        tracing::debug!(program = %self.program.display(), "starting a process");
        let start = || {
            let Launch { mut process, finish } = match &self.launcher {
                Some(launcher) => launcher.prepare(self, stdin)?,
                None => self.launch_directly(stdin),
            };
            process.stdout(stdout).stderr(stderr);
            let started = Tree::spawn(process.into())?;
            finish().map(|()| started)
        };
        start().with_context(|| format!("cannot start `{self}`"))
    }

    fn launch_directly(&self, stdin: OwnedFd) -> Launch {
        let mut process = std::process::Command::new(&self.program);
        process.args(&self.args).env_clear().envs(&self.env).stdin(stdin);
        if let Some(dir) = &self.dir {
            process.current_dir(dir);
        }
        Launch { process, finish: Box::new(|| Ok(())) }
    }
}

fn null_stdin() -> Result<OwnedFd> {
    Ok(File::open("/dev/null")?.into())
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = std::iter::once(&self.program)
            .chain(&self.args)
            .map(|word| word.to_string_lossy())
            .collect();
        let line = shlex::try_join(words.iter().map(AsRef::as_ref));
        f.write_str(&line.unwrap_or_else(|_| words.join(" ")))
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, capture: &mut Capture) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        capture.push(&buffer[..length]);
    }
}
