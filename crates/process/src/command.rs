//! The one way in which Shakedown runs a program.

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
const DRAIN_LIMIT: Duration = Duration::from_secs(2);

/// A program to run, with an empty environment, no standard input and a time limit.
///
/// The fields are public so that a lab can run the same description inside a container.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Command {
    /// The program, by its path or by a name on the command's own PATH.
    pub program: OsString,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Its whole environment.
    pub env: BTreeMap<OsString, OsString>,
    /// The folder in which it starts.
    pub dir: Option<PathBuf>,
    /// Its standard input.
    pub stdin: Option<Vec<u8>>,
    /// Its time limit.
    pub timeout: Duration,
    /// The time during which this runs does not count against the limit.
    #[doc(hidden)]
    pub excused: Stopwatch,
    /// Through this it can be signalled while it runs.
    #[doc(hidden)]
    pub signals: Signals,
    /// Files and folders that it alone is to see at other paths, if its launcher can do that.
    #[doc(hidden)]
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// If given, this starts it.
    #[doc(hidden)]
    pub launcher: Option<Arc<dyn Launcher>>,
}

impl Command {
    /// A command with a time limit of two minutes.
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

    /// Sets a variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Sets variables.
    pub fn envs(
        self,
        vars: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        vars.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Passes on this process's whole environment: for our own chores, never for a subject.
    pub fn inherit_env(self) -> Self {
        self.envs(std::env::vars_os())
    }

    /// Chooses the folder in which it starts.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// Gives it standard input.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Sets its time limit.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// Runs to the end or to the time limit, then kills whatever the program left running.
    ///
    /// Dropping the future kills the tree too. Only a failure to start is an error.
    pub async fn output(&self) -> Result<Output> {
        let (input, stdin) = match &self.stdin {
            Some(_) => {
                let (sender, receiver) = pipe::pipe()?;
                (Some(sender), receiver.into_blocking_fd()?)
            }
            None => (None, no_input()?),
        };
        let (mut child, tree) = self.spawn(stdin, Stdio::piped(), Stdio::piped())?;
        let enrolment = self.signals.enrol(&tree);
        let pipes = (input, child.stdout.take(), child.stderr.take());
        let (mut stdout, mut stderr) = (Capture::default(), Capture::default());
        let ending = {
            let talk = async {
                let feed = async {
                    if let (Some(mut pipe), Some(bytes)) = (pipes.0, &self.stdin) {
                        // A program may exit without reading its input.
                        let _ = pipe.write_all(bytes).await;
                    }
                };
                tokio::join!(feed, drain(pipes.1, &mut stdout), drain(pipes.2, &mut stderr));
            };
            let wait = async {
                let ending = tokio::select! {
                    status = child.wait() => status?.into(),
                    () = self.excused.sleep_beside(self.timeout) => Ending::TimedOut,
                };
                enrolment.wait_out_grace().await;
                drop(tree);
                child.wait().await?;
                anyhow::Ok(ending)
            };
            tokio::pin!(talk, wait);
            tokio::select! {
                () = &mut talk => wait.await?,
                ending = &mut wait => {
                    let _ = tokio::time::timeout(DRAIN_LIMIT, talk).await;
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
        self.daemon_reading(no_input()?, log)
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
                None => self.directly(stdin),
            };
            process.stdout(stdout).stderr(stderr);
            let started = Tree::spawn(process.into())?;
            finish().map(|()| started)
        };
        start().with_context(|| format!("cannot start `{self}`"))
    }

    fn directly(&self, stdin: OwnedFd) -> Launch {
        let mut process = std::process::Command::new(&self.program);
        process.args(&self.args).env_clear().envs(&self.env).stdin(stdin);
        if let Some(dir) = &self.dir {
            process.current_dir(dir);
        }
        Launch { process, finish: Box::new(|| Ok(())) }
    }
}

fn no_input() -> Result<OwnedFd> {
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
