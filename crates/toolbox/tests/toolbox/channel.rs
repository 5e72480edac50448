//! A channel on loopback that can misbehave, with a lock and a cache to go with it.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rattler_conda_types::Subdir;
use serde_json::{Value, json};
use shakedown_tls::{Server, bind_loopback};
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Notify;

use crate::packages::{sha256, widget};

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    CutShort,
    /// Cut short with no length announced, so that only the hash can tell.
    CutShortSilently,
    Corrupt,
    Unavailable,
    /// Sends half, then nothing more.
    Stall,
}

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    mishaps: VecDeque<Mishap>,
    requests: Vec<String>,
}

pub struct Channel {
    pub dir: TempDir,
    pub stalled: Arc<Notify>,
    lock: Value,
    state: Arc<Mutex<State>>,
    server: Server,
}

impl Channel {
    /// Serves and locks these versions of the widget.
    pub async fn with(versions: &[&str]) -> Self {
        let (state, stalled) = (Arc::<Mutex<State>>::default(), Arc::<Notify>::default());
        let shared = (state.clone(), stalled.clone());
        let on_connection = move |stream| answer(stream, shared.0.clone(), shared.1.clone());
        let server = Server::spawn(bind_loopback().await.unwrap(), on_connection).unwrap();
        let entry = json!({"packages": ["widget-kit"], "env": {"WIDGET_UPDATES": "never"}});
        let lock = json!({"version": 1, "tools": {"widget": entry, "widgetctl": entry}});
        let mut channel = Self { dir: TempDir::new().unwrap(), stalled, lock, state, server };
        for version in versions {
            channel.publish(version, "conda", widget(version));
        }
        channel
    }

    /// Serves and locks a package.
    pub fn publish(&mut self, version: &str, extension: &str, bytes: Vec<u8>) {
        let file = format!("widget-kit-{version}-0.{extension}");
        self.lock["packages"][platform()]["widget-kit"][version] =
            json!({"file": file, "sha256": sha256(&bytes)});
        self.serve(&file, bytes);
    }

    pub fn serve(&self, file: &str, bytes: Vec<u8>) {
        self.state.lock().unwrap().files.insert(format!("/mirror/{}/{file}", platform()), bytes);
    }

    /// Spoils the next answers, one each.
    pub fn suffer(&self, mishaps: &[Mishap]) {
        self.state.lock().unwrap().mishaps.extend(mishaps);
    }

    pub fn requests(&self) -> usize {
        self.state.lock().unwrap().requests.len()
    }

    pub fn address(&self) -> String {
        format!("http://{}/mirror", self.server.address())
    }

    pub fn cache(&self) -> PathBuf {
        self.dir.path().join("cache")
    }

    /// A toolbox that shares nothing with the others but the cache on disk, as another process would.
    pub fn toolbox(&self) -> Toolbox {
        let path = self.dir.path().join("shakedown.lock");
        fs::write(&path, shakedown_model::yaml::write(&self.lock).unwrap()).unwrap();
        Toolbox::at(self.cache())
            .unwrap()
            .with_mirror(&self.address())
            .unwrap()
            .with_lock_file(path)
            .unwrap()
    }
}

pub fn platform() -> &'static str {
    Subdir::current().unwrap().as_str()
}

/// The files below `dir` that hold anything.
pub fn stored(dir: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(dir).into_iter().flatten();
    let files =
        entries.filter(|entry| entry.file_type().is_file() && entry.metadata().unwrap().len() > 0);
    files.map(|file| file.into_path()).collect()
}

/// Speaks HTTP by hand, because a library would not break the protocol for us.
async fn answer(stream: TcpStream, state: Arc<Mutex<State>>, stalled: Arc<Notify>) {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
    let path = head.split(' ').nth(1).unwrap();
    let (file, mishap) = {
        let mut state = state.lock().unwrap();
        state.requests.push(path.into());
        (state.files.get(path).cloned(), state.mishaps.pop_front())
    };
    let mut status = if file.is_some() { 200 } else { 404 };
    let mut body = file.unwrap_or_default();
    let (mut length, half) = (format!("content-length: {}\r\n", body.len()), body.len() / 2);
    match mishap {
        Some(Mishap::CutShort | Mishap::Stall) => body.truncate(half),
        Some(Mishap::CutShortSilently) => {
            body.truncate(half);
            length.clear();
        }
        Some(Mishap::Corrupt) => body[half] ^= 1,
        Some(Mishap::Unavailable) => status = 503,
        None => {}
    }
    let head = format!("HTTP/1.1 {status} \r\n{length}connection: close\r\n\r\n");
    stream.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();
    if let Some(Mishap::Stall) = mishap {
        stalled.notify_one();
        std::future::pending().await
    }
}
