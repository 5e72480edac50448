//! Answers from real hosts, fetched once and replayed to every run.

mod fetch;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::header::CONTENT_LENGTH;
use http::{Response, StatusCode};
use parking_lot::Mutex;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use shakedown_process::{Lease, write_atomically};
use shakedown_tls::Body;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use self::fetch::Fetcher;
use crate::content::{Blob, Slice, digest_of};

const KEPT_HEADERS: [&str; 4] =
    ["content-type", "docker-content-digest", "link", "x-terraform-get"];

/// What the gateway turns to for all that it lacks.
pub struct Recordings {
    folder: PathBuf,
    fetcher: Option<Fetcher>,
    /// Two runs that want the same URL fetch it once.
    turns: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
    failures: Mutex<BTreeSet<String>>,
    _scratch: TempDir,
}

/// All of an answer but its body, which lies beside it.
#[derive(Serialize, Deserialize)]
struct RecordedHead {
    /// For people. The query is left out, since it may be a secret.
    path: String,
    status: u16,
    headers: BTreeMap<String, String>,
}

impl fmt::Debug for Recordings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recordings").field("folder", &self.folder).finish_non_exhaustive()
    }
}

impl Recordings {
    /// Keeps them in `folder`, if there is one. With `private_hosts`, it fetches what it lacks, and those alone may be private.
    pub fn open(folder: Option<&Path>, private_hosts: Option<&[String]>) -> Result<Self> {
        let scratch = Lease::current()?.scratch("recordings")?;
        let folder = std::path::absolute(folder.unwrap_or(scratch.path()))?;
        ensure!(
            private_hosts.is_some() || folder.is_dir(),
            "{} has no recordings; add --online to make them",
            folder.display()
        );
        let (fetcher, (turns, failures)) =
            (private_hosts.map(Fetcher::new).transpose()?, Default::default());
        Ok(Self { folder, fetcher, turns, failures, _scratch: scratch })
    }

    /// Why each URL that was asked for could not be had.
    pub fn failures(&self) -> Vec<String> {
        self.failures.lock().iter().cloned().collect()
    }

    pub(crate) fn may_have(&self, host: &str) -> bool {
        self.fetcher.is_some() || self.folder.join(folder_name(host)).is_dir()
    }

    /// `None` if it cannot be had, in which case [`Self::failures`] says why.
    pub(crate) async fn answer(
        &self,
        (host, url): (&str, &str),
        accept: &str,
    ) -> Option<Response<Body>> {
        let name = digest_of(format!("{url} {accept}").as_bytes()).replace(':', "-");
        let file = self.folder.join(folder_name(host)).join(name);
        let replayed = self.replay(url, accept, &file).await;
        let shown = url.split('?').next().unwrap_or_default();
        replayed.map_err(|error| self.failures.lock().insert(format!("{shown}: {error:#}"))).ok()
    }

    async fn replay(&self, url: &str, accept: &str, file: &Path) -> Result<Response<Body>> {
        let (turn, head_file) = (
            self.turns.lock().entry(file.into()).or_default().clone(),
            file.with_extension("json"),
        );
        let _turn = turn.lock().await;
        if !head_file.exists() {
            let fetcher = self.fetcher.as_ref().context("it is not recorded; add --online")?;
            let head = download(fetcher, url.parse()?, accept, file).await?;
            // Last, so that half a download never counts.
            write_atomically(&head_file, serde_json::to_vec_pretty(&head)?)?;
        }
        let head: RecordedHead = serde_json::from_slice(&std::fs::read(&head_file)?)
            .with_context(|| format!("{} is damaged; remove it", head_file.display()))?;
        let body = Blob::claiming(String::new(), Slice::whole(file)?);
        let response = Response::builder().status(head.status).header(CONTENT_LENGTH, body.size);
        let response =
            head.headers.iter().fold(response, |it, (name, value)| it.header(name, value));
        Ok(response.body(body.body()?)?)
    }
}

async fn download(fetcher: &Fetcher, url: Url, accept: &str, file: &Path) -> Result<RecordedHead> {
    let (path, mut response) = (url.path().into(), fetcher.get(url, accept).await?);
    let status = response.status();
    let is_lasting =
        status.is_success() || matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE);
    ensure!(is_lasting, "its host answers {status}");
    let header =
        |name: &str| Some((name.into(), response.headers().get(name)?.to_str().ok()?.into()));
    let headers = KEPT_HEADERS.into_iter().filter_map(header).collect();
    let cannot_write = || format!("cannot write {}", file.display());
    std::fs::create_dir_all(file.with_file_name("")).with_context(cannot_write)?;
    let mut body = tokio::fs::File::create(file).await.with_context(cannot_write)?;
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.write_all(&chunk).await.with_context(cannot_write)?;
    }
    body.flush().await.with_context(cannot_write)?;
    Ok(RecordedHead { path, status: status.as_u16(), headers })
}

fn folder_name(host: &str) -> String {
    host.trim_matches('.').replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_")
}
