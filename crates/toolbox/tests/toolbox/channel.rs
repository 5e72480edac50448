//! A fake channel on loopback that can inject faults, with a matching lock and cache.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use shakedown_process::platform::Machine;
use shakedown_tls::{Server, bind_loopback};
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Notify;

use crate::packages::{sha256, widget};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Truncate,
    /// Truncated with no Content-Length, so that only the hash reveals it.
    TruncateSilently,
    Corrupt,
    Unavailable,
    /// Sends half, then nothing more.
    Stall,
}

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    faults: VecDeque<Fault>,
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
        let state = Arc::<Mutex<State>>::default();
        let stalled = Arc::<Notify>::default();
        let on_connection = {
            let state = state.clone();
            let stalled = stalled.clone();
            move |stream| respond(stream, state.clone(), stalled.clone())
        };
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

    /// Injects one fault into each of the next responses.
    pub fn inject(&self, faults: &[Fault]) {
        self.state.lock().unwrap().faults.extend(faults);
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

    /// Returns a toolbox that shares only the on-disk cache with the others, as another process would.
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
    Machine::current().name
}

/// Returns the non-empty files below `dir`.
pub fn stored_files(dir: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(dir).into_iter().flatten();
    let files =
        entries.filter(|entry| entry.file_type().is_file() && entry.metadata().unwrap().len() > 0);
    files.map(|file| file.into_path()).collect()
}

/// Writes HTTP by hand, because a library would not violate the protocol.
async fn respond(stream: TcpStream, state: Arc<Mutex<State>>, stalled: Arc<Notify>) {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
    let path = head.split(' ').nth(1).unwrap();
    let (file, fault) = {
        let mut state = state.lock().unwrap();
        state.requests.push(path.into());
        (state.files.get(path).cloned(), state.faults.pop_front())
    };
    let mut status = if file.is_some() { 200 } else { 404 };
    let mut body = file.unwrap_or_default();
    let mut length = format!("content-length: {}\r\n", body.len());
    let half = body.len() / 2;
    match fault {
        Some(Fault::Truncate | Fault::Stall) => body.truncate(half),
        Some(Fault::TruncateSilently) => {
            body.truncate(half);
            length.clear();
        }
        Some(Fault::Corrupt) => body[half] ^= 1,
        Some(Fault::Unavailable) => status = 503,
        None => {}
    }
    let head = format!("HTTP/1.1 {status} \r\n{length}connection: close\r\n\r\n");
    stream.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();
    if let Some(Fault::Stall) = fault {
        stalled.notify_one();
        std::future::pending().await
    }
}
