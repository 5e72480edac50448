//! What a server has written about itself.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// A server that has served many runs has a long log, and only its end is about the last.
const LONGEST: u64 = 256 << 10;

/// The end of one program's log.
#[derive(Clone, Debug)]
pub struct Log {
    /// The program, such as `etcd`.
    pub name: String,
    /// What it wrote.
    pub text: String,
}

impl Log {
    /// Reads the end of `file`. If that fails, the text says why.
    pub fn read(name: &str, file: &Path) -> Self {
        let read = || {
            let (mut file, mut bytes) = (File::open(file)?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LONGEST)))?;
            file.read_to_end(&mut bytes).map(|_| String::from_utf8_lossy(&bytes).into_owned())
        };
        let text = read().unwrap_or_else(|error| format!("cannot read the log: {error}"));
        Self { name: name.into(), text }
    }
}
