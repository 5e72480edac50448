//! A server's log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// A server that has served many runs has a long log, and only the tail concerns the last run.
const MAX_BYTES: u64 = 256 << 10;

/// The tail of one program's log.
#[derive(Clone, Debug)]
pub struct Log {
    /// The program, such as `etcd`.
    pub name: String,
    /// The program's output.
    pub text: String,
}

impl Log {
    /// Reads the tail of `file`. If that fails, the text holds the error.
    pub fn read(name: &str, file: &Path) -> Self {
        let read = || {
            let mut file = File::open(file)?;
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_BYTES)))?;
            file.read_to_end(&mut bytes).map(|_| String::from_utf8_lossy(&bytes).into_owned())
        };
        let text = read().unwrap_or_else(|error| format!("cannot read the log: {error}"));
        Self { name: name.into(), text }
    }
}
