//! Responses from real hosts, fetched once and replayed to every run.

mod download;
mod fetch;
mod request;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::header::CONTENT_LENGTH;
use http::{Method, Response, StatusCode};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shakedown_process::{Lease, write_atomically};
use shakedown_tls::Body;
use tempfile::TempDir;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::download::Progress;
use self::fetch::{Fetcher, location};
pub(crate) use self::request::{GIT_PROTOCOL, UpstreamRequest};
use crate::content::{Blob, Slice};

const KEPT_HEADERS: [&str; 6] = [
    "content-disposition",
    "content-encoding",
    "content-type",
    "docker-content-digest",
    "link",
    "x-terraform-get",
];

/// The recorded responses on which the gateway falls back for missing content.
pub struct Recordings {
    dir: PathBuf,
    fetcher: Option<Fetcher>,
    /// By file, so that two runs that want the same URL fetch it once.
    downloads: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<Option<Download>>>>>,
    tasks: Mutex<JoinSet<()>>,
    /// The reason for each failure, by URL.
    failures: Arc<Mutex<BTreeMap<String, String>>>,
    _scratch: TempDir,
}

struct Download {
    head: RecordedHead,
    length: Option<u64>,
    progress: watch::Receiver<Progress>,
}

/// The status and headers of a response. The body is in a file next to this one.
#[derive(Serialize, Deserialize)]
struct RecordedHead {
    /// Only for human readers. The query is left out, since it may be a secret.
    path: String,
    status: u16,
    headers: BTreeMap<String, String>,
}

impl RecordedHead {
    /// Returns an error if the response is transient, and so must not be recorded.
    fn of(request: &UpstreamRequest, response: &reqwest::Response) -> Result<Self> {
        let status = response.status();
        let location = location(response);
        let is_stable = status.is_success()
            || location.is_some()
            || matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE);
        ensure!(is_stable, "its host responds with {status}");
        let header =
            |name: &str| Some((name.into(), response.headers().get(name)?.to_str().ok()?.into()));
        let mut headers: BTreeMap<_, _> = KEPT_HEADERS.into_iter().filter_map(header).collect();
        if let Some(url) = location {
            headers.insert("location".into(), url.into());
        }
        if request.method == Method::HEAD {
            headers.extend(header(CONTENT_LENGTH.as_str()));
        }
        let path = request.url.parse::<reqwest::Url>()?.path().into();
        Ok(Self { path, status: status.as_u16(), headers })
    }

    fn with(&self, body: Body, length: Option<u64>) -> Result<Response<Body>> {
        let mut response = Response::builder().status(self.status);
        for (name, value) in &self.headers {
            response = response.header(name, value);
        }
        if let Some(length) = length {
            response = response.header(CONTENT_LENGTH, length);
        }
        Ok(response.body(body)?)
    }
}

impl fmt::Debug for Recordings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recordings").field("dir", &self.dir).finish_non_exhaustive()
    }
}

impl Recordings {
    /// Opens the recordings in `dir`, or else in a temporary directory.
    ///
    /// If `private_hosts` is given, missing responses are fetched, and only those hosts may have a
    /// private address.
    pub fn open(dir: Option<&Path>, private_hosts: Option<&[String]>) -> Result<Self> {
        let scratch = Lease::current()?.scratch("recordings")?;
        let dir = std::path::absolute(dir.unwrap_or(scratch.path()))?;
        ensure!(
            private_hosts.is_some() || dir.is_dir(),
            "{} has no recordings; add --online to record them",
            dir.display()
        );
        Ok(Self {
            dir,
            fetcher: private_hosts.map(Fetcher::new).transpose()?,
            downloads: Mutex::default(),
            tasks: Mutex::default(),
            failures: Arc::default(),
            _scratch: scratch,
        })
    }

    /// Each URL that failed when it was last requested, with the reason.
    pub fn failures(&self) -> BTreeMap<String, String> {
        self.failures.lock().clone()
    }

    pub(crate) fn may_have(&self, host: &str) -> bool {
        self.fetcher.is_some() || self.dir.join(dir_name(host)).is_dir()
    }

    pub(crate) fn record_failure(&self, url: &str, why: String) {
        self.failures.lock().insert(url.into(), why);
    }

    /// Returns `None` if the response is unavailable, in which case [`Self::failures`] has the
    /// reason.
    pub(crate) async fn respond(
        &self,
        host: &str,
        mut request: UpstreamRequest,
    ) -> Option<Response<Body>> {
        let file =
            |request: &UpstreamRequest| self.dir.join(dir_name(host)).join(request.file_name());
        let get = UpstreamRequest { method: Method::GET, ..request.clone() };
        if request.method == Method::HEAD && head_file(&file(&get)).exists() {
            request = get;
        }
        let response = self.replay(&request, &file(&request)).await;
        response
            .map_err(|error| self.record_failure(request.url_without_query(), format!("{error:#}")))
            .ok()
    }

    async fn replay(&self, request: &UpstreamRequest, file: &Path) -> Result<Response<Body>> {
        let slot = self.downloads.lock().entry(file.into()).or_default().clone();
        let mut download = slot.lock().await;
        // A download that has ended is either recorded or has failed, so forget it.
        download.take_if(|download| {
            download.progress.has_changed().is_err() || download.progress.borrow().is_complete
        });
        let sent_length =
            |length: Option<u64>| if request.method == Method::HEAD { None } else { length };
        let Download { head, length, progress } = match &mut *download {
            Some(in_progress) => in_progress,
            None if head_file(file).exists() => {
                let head: RecordedHead = serde_json::from_slice(&std::fs::read(head_file(file))?)
                    .with_context(|| {
                    format!("{} is damaged; remove it", head_file(file).display())
                })?;
                let body = Blob::with_digest(String::new(), Slice::whole(file)?);
                return head.with(body.body()?, sent_length(Some(body.size)));
            }
            none => none.insert(self.start(request, file).await?),
        };
        // With an empty body, a client may exit as soon as it has the headers, and the recording
        // must exist by then.
        if *length == Some(0) {
            progress
                .wait_for(|progress| progress.is_complete)
                .await
                .context("cannot save the response")?;
        }
        head.with(download::follow(file, progress.clone()).await?, sent_length(*length))
    }

    /// Starts a download, which continues even if its first client disconnects.
    async fn start(&self, request: &UpstreamRequest, file: &Path) -> Result<Download> {
        let fetcher = self.fetcher.as_ref().context("it is not recorded; add --online")?;
        let response = fetcher.send(request).await?;
        let head = RecordedHead::of(request, &response)?;
        let length = response.content_length();
        let cannot_write = || format!("cannot write {}", file.display());
        std::fs::create_dir_all(file.with_file_name("")).with_context(cannot_write)?;
        let body = tokio::fs::File::create(file).await.with_context(cannot_write)?;
        let head_file = head_file(file);
        let text = serde_json::to_vec_pretty(&head)?;
        let (sender, progress) = watch::channel(Progress::default());
        let failures = self.failures.clone();
        let url = request.url_without_query().to_owned();
        failures.lock().remove(&url);
        self.tasks.lock().spawn(async move {
            // The head is written last, so that a partial download never counts as recorded.
            let record = || write_atomically(&head_file, text);
            if let Err(error) = download::write(response, body, &sender, record).await {
                failures.lock().insert(url, format!("{error:#}"));
            }
        });
        Ok(Download { head, length, progress })
    }
}

fn head_file(body: &Path) -> PathBuf {
    body.with_extension("json")
}

fn dir_name(host: &str) -> String {
    host.trim_matches('.').replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_")
}
