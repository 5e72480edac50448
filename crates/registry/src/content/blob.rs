//! Bytes with a digest. Large blobs stay on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures::TryStreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use oci_spec::image::Descriptor;
use sha2::{Digest, Sha256};
use shakedown_tls::{Body, BoxError, full};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

const CHUNK: usize = 1 << 20;
/// Registries accept manifests up to this size.
pub const MAX_DOCUMENT_SIZE: usize = 4 << 20;

/// A part of a file, such as one member of a tarball.
#[derive(Clone, Debug)]
pub struct Slice {
    pub path: PathBuf,
    pub offset: u64,
    pub size: u64,
}

impl Slice {
    pub fn whole(path: &Path) -> Result<Self> {
        let size =
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?.len();
        Ok(Self { path: path.into(), offset: 0, size })
    }

    fn seek(&self) -> Result<File> {
        let mut file = File::open(&self.path)
            .with_context(|| format!("cannot read {}", self.path.display()))?;
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(file)
    }

    pub fn open(&self) -> Result<io::Take<File>> {
        Ok(self.seek()?.take(self.size))
    }

    /// Reads a whole manifest or configuration.
    pub fn read_document(&self) -> Result<Bytes> {
        ensure!(self.size <= MAX_DOCUMENT_SIZE as u64, "a manifest or configuration is over 4 MiB");
        let mut bytes = Vec::new();
        self.open()?.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    pub fn starts_with(&self, magic: &[u8]) -> Result<bool> {
        let mut start = Vec::new();
        self.open()?.take(magic.len() as u64).read_to_end(&mut start)?;
        Ok(start == magic)
    }
}

#[derive(Clone, Debug)]
enum Backing {
    Memory(Bytes),
    Disk(Slice),
}

#[derive(Clone, Debug)]
pub struct Blob {
    pub digest: String,
    pub size: u64,
    source: Backing,
}

impl Blob {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { digest: digest_of(&bytes), size: bytes.len() as u64, source: Backing::Memory(bytes) }
    }

    /// Reads the whole slice to find its digest.
    pub fn hashing(slice: Slice) -> Result<Self> {
        let mut reader = slice.open()?;
        let mut hasher = Sha256::new();
        let mut buffer = vec![0; CHUNK];
        while let length @ 1.. = reader.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
        }
        Ok(Self::with_digest(finish(hasher), slice))
    }

    /// Trusts `digest` without reading the slice. Storage verifies it on upload.
    pub fn with_digest(digest: String, slice: Slice) -> Self {
        Self { digest, size: slice.size, source: Backing::Disk(slice) }
    }

    /// The descriptor by which a manifest refers to this blob.
    pub fn descriptor(&self, media_type: &str) -> Result<Descriptor> {
        Ok(Descriptor::new(
            media_type.into(),
            self.size,
            self.digest.parse::<oci_spec::image::Digest>()?,
        ))
    }

    pub fn body(&self) -> Result<Body> {
        Ok(match &self.source {
            Backing::Memory(bytes) => full(bytes.clone()),
            Backing::Disk(slice) => {
                let reader = tokio::fs::File::from_std(slice.seek()?).take(slice.size);
                let chunks = ReaderStream::with_capacity(reader, CHUNK);
                StreamBody::new(chunks.map_ok(Frame::data).map_err(BoxError::from)).boxed_unsync()
            }
        })
    }
}

pub fn digest_of(bytes: &[u8]) -> String {
    finish(Sha256::new_with_prefix(bytes))
}

fn finish(hasher: Sha256) -> String {
    format!("sha256:{}", hex::encode(hasher.finalize()))
}
