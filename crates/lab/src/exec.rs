//! Runs a [`Command`] in a container, with the same bounds as on the host.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bollard::Docker;
use bollard::container::LogOutput;
use bollard::exec::StartExecResults;
use bollard::models::ExecConfig;
use futures::TryStreamExt;
use shakedown_process::{Capture, Command, Ending, Output};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const KILL_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) async fn run(docker: &Docker, container: &str, command: &Command) -> Result<Output> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let marker = format!("SHAKEDOWN_COMMAND={}", NEXT.fetch_add(1, Ordering::Relaxed));
    let dir = command.dir.as_deref().unwrap_or(Path::new("/"));
    let mut args = wrapper(&marker);
    args.extend([dir.as_os_str(), &command.program].into_iter().map(lossy));
    args.extend(command.args.iter().map(|arg| lossy(arg)));
    let config =
        ExecConfig { cmd: Some(args), env: Some(environment(command)), ..Default::default() };

    let mut tree = Descendants { docker, container, marker: &marker, ended: false };
    let mut streams = Streams::default();
    let attached = attach(docker, container, config, command.stdin.as_deref(), &mut streams);
    let ending = match timeout(command.timeout, attached).await {
        Ok(status) => {
            Ending::Exited(status.with_context(|| format!("cannot run `{command}` in the lab"))?)
        }
        Err(_) => {
            tree.kill().await?;
            Ending::TimedOut
        }
    };
    tree.ended = true;
    let output =
        Output { ending, stdout: streams.out.into_text(), stderr: streams.err.into_text() };
    ensure!(
        output.stdout != marker,
        "cannot start `{command}`: the lab has no such program, or no directory {}",
        dir.display()
    );
    Ok(output)
}

fn wrapper(marker: &str) -> Vec<String> {
    ["/bin/sh", "-c", include_str!("exec.sh"), "sh", marker].map(String::from).into()
}

/// The command's variables. The container's own programs come last on the PATH.
fn environment(command: &Command) -> Vec<String> {
    let mut vars = command.env.clone();
    let path = vars.entry("PATH".into()).and_modify(|path| path.push(":")).or_default();
    path.push(SYSTEM_PATH);
    vars.iter().map(|(name, value)| format!("{}={}", name.display(), value.display())).collect()
}

fn lossy(arg: &OsStr) -> String {
    arg.to_string_lossy().into_owned()
}

#[derive(Default)]
struct Streams {
    out: Capture,
    err: Capture,
}

async fn attach(
    docker: &Docker,
    container: &str,
    config: ExecConfig,
    stdin: Option<&[u8]>,
    streams: &mut Streams,
) -> Result<i32> {
    let config = ExecConfig {
        attach_stdin: Some(stdin.is_some()),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        ..config
    };
    let id = docker.create_exec(container, config).await?.id;
    let StartExecResults::Attached { mut output, mut input } = docker.start_exec(&id, None).await?
    else {
        bail!("the engine did not attach");
    };
    let feed = async {
        if let Some(bytes) = stdin {
            // A program may exit without reading its input.
            let _ = input.write_all(bytes).await;
            let _ = input.shutdown().await;
        }
        std::future::pending().await
    };
    let drain = async {
        while let Some(chunk) = output.try_next().await? {
            match chunk {
                LogOutput::StdErr { message } => streams.err.push(&message),
                other => streams.out.push(&other.into_bytes()),
            }
        }
        anyhow::Ok(())
    };
    tokio::select! {
        drained = drain => drained?,
        () = feed => {}
    }
    // The streams may close a moment before the engine has the status.
    loop {
        let state = docker.inspect_exec(&id).await?;
        if let (Some(false), Some(status)) = (state.running, state.exit_code) {
            return Ok(status.try_into()?);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The processes that a command started. Dropping this kills them, unless the command has ended.
struct Descendants<'a> {
    docker: &'a Docker,
    container: &'a str,
    marker: &'a str,
    ended: bool,
}

impl Descendants<'_> {
    fn kill(&self) -> impl Future<Output = Result<i32>> + use<> {
        let docker = self.docker.clone();
        let container = self.container.to_owned();
        let config = ExecConfig { cmd: Some(wrapper(self.marker)), ..Default::default() };
        async move {
            let mut ignored = Streams::default();
            let killed =
                timeout(KILL_TIMEOUT, attach(&docker, &container, config, None, &mut ignored))
                    .await;
            killed.context("the lab does not respond")?
        }
    }
}

impl Drop for Descendants<'_> {
    fn drop(&mut self) {
        if !self.ended
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(self.kill());
        }
    }
}
