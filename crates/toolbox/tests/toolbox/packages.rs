//! Builds small packages, both valid and malicious.

use std::io::{Cursor, Write};

use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

pub enum Member<'a> {
    File(&'a str, &'a str),
    Symlink(&'a str, &'a str),
    HardLink(&'a str, &'a str),
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The text of the program in [`widget`].
pub fn script(version: &str) -> String {
    format!("#!/bin/sh\necho {version}\n")
}

/// A package with the programs `widget` and `widgetctl`.
pub fn widget(version: &str) -> Vec<u8> {
    conda(&[
        Member::File("bin/widget", &script(version)),
        Member::Symlink("bin/widgetctl", "widget"),
    ])
}

pub fn conda(members: &[Member]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, members) in [("info-widget.tar.zst", &[][..]), ("pkg-widget.tar.zst", members)] {
        zip.start_file(name, zip::write::SimpleFileOptions::DEFAULT).unwrap();
        zip.write_all(&zstd::encode_all(&tar(members)[..], 1).unwrap()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn tar_bz2(members: &[Member]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(&tar(members)).unwrap();
    encoder.finish().unwrap()
}

pub fn tar_gz(members: &[Member]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&tar(members)).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(name: &str, contents: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::DEFAULT.unix_permissions(0o755);
    zip.start_file(name, options.compression_method(zip::CompressionMethod::Deflated)).unwrap();
    zip.write_all(contents.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

fn tar(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for member in members {
        let (kind, path, target, body) = match *member {
            Member::File(path, body) => (EntryType::Regular, path, "", body),
            Member::Symlink(path, target) => (EntryType::Symlink, path, target, ""),
            Member::HardLink(path, target) => (EntryType::Link, path, target, ""),
        };
        let mut header = Header::new_gnu();
        // The library's setters reject the paths that these tests need.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(body.len() as u64);
        header.set_cksum();
        builder.append(&header, body.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}
