//! Answers from real hosts, fetched once and replayed to every run.

mod download;
mod fetch;
mod read;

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
pub(crate) use self::read::Read;
use crate::content::{Blob, Slice};

const KEPT_HEADERS: [&str; 6] = [
    "content-disposition",
    "content-encoding",
    "content-type",
    "docker-content-digest",
    "link",
    "x-terraform-get",
];

/// What the gateway turns to for all that it lacks.
pub struct Recordings {
    folder: PathBuf,
    fetcher: Option<Fetcher>,
    /// By file, so that two runs that want the same URL fetch it once.
    downloads: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<Option<Download>>>>>,
    tasks: Mutex<JoinSet<()>>,
    /// By URL.
    failures: Arc<Mutex<BTreeMap<String, String>>>,
    _scratch: TempDir,
}

struct Download {
    head: RecordedHead,
    length: Option<u64>,
    progress: watch::Receiver<Progress>,
}

/// All of an answer but its body, which lies beside it.
#[derive(Serialize, Deserialize)]
struct RecordedHead {
    /// For people. The query is left out, since it may be a secret.
    path: String,
    status: u16,
    headers: BTreeMap<String, String>,
}

impl RecordedHead {
    /// An error unless the host would give the same answer again.
    fn of(read: &Read, response: &reqwest::Response) -> Result<Self> {
        let (status, location) = (response.status(), location(response));
        let is_lasting = status.is_success()
            || location.is_some()
            || matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE);
        ensure!(is_lasting, "its host answers {status}");
        let header =
            |name: &str| Some((name.into(), response.headers().get(name)?.to_str().ok()?.into()));
        let mut headers = BTreeMap::from_iter(KEPT_HEADERS.into_iter().filter_map(header));
        headers.extend(location.map(|url| ("location".into(), url.into())));
        if read.method == Method::HEAD {
            headers.extend(header(CONTENT_LENGTH.as_str()));
        }
        let path = read.url.parse::<reqwest::Url>()?.path().into();
        Ok(Self { path, status: status.as_u16(), headers })
    }

    fn with(&self, body: Body, length: Option<u64>) -> Result<Response<Body>> {
        let response = Response::builder().status(self.status);
        let mut response =
            self.headers.iter().fold(response, |it, (name, value)| it.header(name, value));
        if let Some(length) = length {
            response = response.header(CONTENT_LENGTH, length);
        }
        Ok(response.body(body)?)
    }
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
        Ok(Self {
            folder,
            fetcher: private_hosts.map(Fetcher::new).transpose()?,
            downloads: Mutex::default(),
            tasks: Mutex::default(),
            failures: Arc::default(),
            _scratch: scratch,
        })
    }

    /// Each URL that could not be had when it was last asked for, and why.
    pub fn failures(&self) -> BTreeMap<String, String> {
        self.failures.lock().clone()
    }

    pub(crate) fn may_have(&self, host: &str) -> bool {
        self.fetcher.is_some() || self.folder.join(folder_name(host)).is_dir()
    }

    pub(crate) fn note_failure(&self, url: &str, why: String) {
        self.failures.lock().insert(url.into(), why);
    }

    /// `None` if it cannot be had, in which case [`Self::failures`] says why.
    pub(crate) async fn answer(&self, host: &str, mut read: Read) -> Option<Response<Body>> {
        let file = |read: &Read| self.folder.join(folder_name(host)).join(read.file_name());
        let get = Read { method: Method::GET, ..read.clone() };
        if read.method == Method::HEAD && head_file(&file(&get)).exists() {
            read = get;
        }
        let answer = self.replay(&read, &file(&read)).await;
        answer.map_err(|error| self.note_failure(read.shown(), format!("{error:#}"))).ok()
    }

    async fn replay(&self, read: &Read, file: &Path) -> Result<Response<Body>> {
        let turn = self.downloads.lock().entry(file.into()).or_default().clone();
        let mut download = turn.lock().await;
        // One that is over has either been recorded or has failed.
        download.take_if(|it| it.progress.has_changed().is_err() || it.progress.borrow().is_whole);
        let sent_length = |length: Option<u64>| length.filter(|_| read.method != Method::HEAD);
        let Download { head, length, progress } = match &mut *download {
            Some(under_way) => under_way,
            None if head_file(file).exists() => {
                let head: RecordedHead = serde_json::from_slice(&std::fs::read(head_file(file))?)
                    .with_context(|| {
                    format!("{} is damaged; remove it", head_file(file).display())
                })?;
                let body = Blob::claiming(String::new(), Slice::whole(file)?);
                return head.with(body.body()?, sent_length(Some(body.size)));
            }
            none => none.insert(self.start(read, file).await?),
        };
        // A client may leave as soon as it has a head with no body, and the recording must be there by then.
        if *length == Some(0) {
            progress.wait_for(|it| it.is_whole).await.context("cannot keep it")?;
        }
        head.with(download::follow(file, progress.clone()).await?, sent_length(*length))
    }

    /// The download goes on even if its first client leaves.
    async fn start(&self, read: &Read, file: &Path) -> Result<Download> {
        let fetcher = self.fetcher.as_ref().context("it is not recorded; add --online")?;
        let response = fetcher.send(read).await?;
        let (head, length) = (RecordedHead::of(read, &response)?, response.content_length());
        let cannot_write = || format!("cannot write {}", file.display());
        std::fs::create_dir_all(file.with_file_name("")).with_context(cannot_write)?;
        let body = tokio::fs::File::create(file).await.with_context(cannot_write)?;
        let (head_file, text) = (head_file(file), serde_json::to_vec_pretty(&head)?);
        let (sender, progress) = watch::channel(Progress::default());
        let (failures, url) = (self.failures.clone(), read.shown().to_owned());
        failures.lock().remove(&url);
        self.tasks.lock().spawn(async move {
            // The head is written last, so that half a download never counts.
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

fn folder_name(host: &str) -> String {
    host.trim_matches('.').replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_")
}
