//! Runs the cases of many test processes in one harness, so that they share clusters and controls.
//!
//! A test sends one line of JSON and reads one answer. If it hangs up first, its case is ended.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shakedown_model::results::CaseResult;
use shakedown_scenario::Overrides;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::Harness;
use crate::engine::Controls;
use crate::suite::{Suite, SuiteCase};

pub(super) const SERVER: &str = "SHAKEDOWN_CASE_SERVER";

#[derive(Serialize, Deserialize)]
struct Question {
    dir: PathBuf,
    id: String,
}

/// The result and the directory with its logs, or why there is none.
type Served = Result<(CaseResult, Option<PathBuf>), String>;

struct LoadedSuite {
    entries: Vec<SuiteCase>,
    controls: Controls,
}

struct CaseServer<'a> {
    harness: &'a Harness,
    directories: Mutex<HashMap<PathBuf, Arc<LoadedSuite>>>,
}

pub(super) fn load(dir: &Path) -> Result<Vec<SuiteCase>> {
    let loaded = Suite::read(dir).and_then(|suite| suite.cases(&Overrides::default()));
    loaded.map_err(|errors| {
        anyhow!(errors.iter().map(|error| format!("{error}\n")).collect::<String>())
    })
}

/// Has the server at `socket` run the case `id` of the scenarios in `dir`.
pub(super) fn ask(socket: &Path, dir: &Path, id: &str) -> Result<CaseResult> {
    let exchange = || -> Result<Served> {
        let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
        let question = Question { dir: std::path::absolute(dir)?, id: id.into() };
        writeln!(stream, "{}", serde_json::to_string(&question)?)?;
        Ok(serde_json::from_reader(std::io::BufReader::new(stream))?)
    };
    let answer = exchange().with_context(|| {
        format!("no case server responds at {}; unset {}", socket.display(), SERVER)
    })?;
    let (result, logs) = answer.map_err(|error| anyhow!(error))?;
    Ok(CaseResult { logs, ..result })
}

/// Runs the cases that tests ask for, until it is dropped. Only this user must reach `listener`.
pub async fn serve(harness: &Harness, listener: UnixListener) {
    let server = CaseServer { harness, directories: Mutex::default() };
    let accept = async |listener: UnixListener| Some((listener.accept().await.ok()?.0, listener));
    futures::stream::unfold(listener, accept)
        .for_each_concurrent(None, |stream| async {
            // A test that has gone needs no answer.
            let _ = Box::pin(server.answer(stream)).await;
        })
        .await;
}

impl CaseServer<'_> {
    async fn answer(&self, stream: UnixStream) -> Result<()> {
        let mut stream = BufReader::new(stream);
        let mut line = String::new();
        stream.read_line(&mut line).await?;
        let answer: Served = tokio::select! {
            ran = self.run(&line) => ran.map_err(|error| format!("{error:#}")),
            _ = stream.read_u8() => return Ok(()),
        };
        Ok(stream.write_all(&serde_json::to_vec(&answer)?).await?)
    }

    async fn run(&self, question: &str) -> Result<(CaseResult, Option<PathBuf>)> {
        let Question { dir, id } = serde_json::from_str(question)?;
        let directory = self.directory(&dir)?;
        let entry = directory.entries.iter().find(|entry| entry.case.id == id);
        let entry = entry.with_context(|| format!("{} has no case {id}", dir.display()))?;
        let mut result = self.harness.run_among(entry, 1, &directory.controls, &()).await;
        let logs = result.logs.take();
        Ok((result, logs))
    }

    fn directory(&self, dir: &Path) -> Result<Arc<LoadedSuite>> {
        let mut directories = self.directories.lock();
        if !directories.contains_key(dir) {
            let entries = load(dir)?;
            let controls = Controls::of(entries.iter().map(|entry| &entry.case), self.harness);
            directories.insert(dir.into(), Arc::new(LoadedSuite { entries, controls }));
        }
        Ok(directories[dir].clone())
    }
}
