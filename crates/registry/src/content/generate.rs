//! Small images whose content is derived from their names.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};
use shakedown_model::registry::{ImageSpec, Platform, Reference};

use super::artifact::{OCI_CONFIG, OCI_GZIP_LAYER, OCI_LAYER};
use super::{Artifact, Blob, Slice, digest_of, pack};

/// An image, or an index where the spec lists platforms. Padding is written to the file `scratch`.
pub fn generate(spec: &ImageSpec, scratch: &Path) -> Result<Artifact> {
    let name: Reference = spec.name.parse()?;
    let padding =
        if spec.padding_kib > 0 { Some(padding(&name, spec.padding_kib, scratch)?) } else { None };
    let image = |platform: &str| image(&name, platform, padding.clone());
    if spec.platforms.is_empty() {
        return Ok(image("linux/amd64")?.1);
    }
    let images = spec.platforms.iter().map(|platform| image(platform));
    Artifact::index(images.collect::<Result<_>>()?)
}

fn image(name: &Reference, platform: &str, padding: Option<Blob>) -> Result<(Platform, Artifact)> {
    let text = format!("{name} for {platform}\n");
    let mut tar = tar::Builder::new(Vec::new());
    pack::append(&mut tar, "image.txt", text.len() as u64, text.as_bytes())?;
    let tar = tar.into_inner()?;

    let mut diff_ids = vec![digest_of(&tar)];
    let mut layers = vec![(OCI_GZIP_LAYER, Blob::new(pack::gzip(&tar)))];
    if let Some(padding) = padding {
        diff_ids.push(padding.digest.clone());
        layers.push((OCI_LAYER, padding));
    }
    let platform: Platform = platform.parse()?;
    let mut config = json!(platform);
    config["config"] = json!({});
    config["rootfs"] = json!({"type": "layers", "diff_ids": diff_ids});
    Ok((platform, Artifact::new((OCI_CONFIG, Blob::new(config.to_string())), layers)?))
}

fn padding(name: &Reference, kib: u32, path: &Path) -> Result<Blob> {
    // Twice as long as gzip's window, so repeating it gives a compressor nothing.
    let noise = (0..2048).flat_map(|counter| Sha256::digest(format!("{name} {counter}"))).collect();
    let mut tar = tar::Builder::new(BufWriter::with_capacity(1 << 20, File::create(path)?));
    pack::append(
        &mut tar,
        "padding",
        u64::from(kib) << 10,
        Repeating { bytes: noise, position: 0 },
    )?;
    tar.into_inner()?.flush()?;
    Blob::hashing(Slice::whole(path)?)
}

struct Repeating {
    bytes: Vec<u8>,
    position: usize,
}

impl Read for Repeating {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (&self.bytes[self.position..]).read(buffer)?;
        self.position = (self.position + length) % self.bytes.len();
        Ok(length)
    }
}
