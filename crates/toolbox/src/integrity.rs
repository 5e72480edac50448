//! Notices damage to an unpacked package.
//!
//! As git does with its index, it reads the contents again only if the files' metadata has changed.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use flate2::CrcWriter;
use shakedown_process::write_atomically;
use walkdir::{DirEntry, WalkDir};

/// The directory of the package's own files.
pub(crate) const FILES: &str = "files";
const CHECKSUM: &str = "checksum";
/// The metadata that the files had when they last matched the checksum.
const VERIFIED: &str = "verified";
/// A crash can lose a file's contents and keep its metadata, so a stamp lasts for one boot.
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// Records the checksum of a package that has just been unpacked.
pub(crate) fn record(package: &Path) -> Result<()> {
    let files = files(package)?;
    fs::write(package.join(CHECKSUM), checksum(package, &files)?)?;
    Ok(fs::write(package.join(VERIFIED), stamp(&files))?)
}

/// Whether the package is as it was unpacked. Needs no write access.
pub(crate) fn is_intact(package: &Path) -> bool {
    let Ok(files) = files(package) else { return false };
    let stamp = stamp(&files);
    let holds = |name, text: &str| {
        fs::read_to_string(package.join(name)).is_ok_and(|recorded| recorded == text)
    };
    // A file that is as new as the stamp may have changed again within one tick of the clock.
    let is_settled = fs::metadata(package.join(VERIFIED))
        .is_ok_and(|stamp| files.iter().all(|(_, file)| changed(file) < changed(&stamp)));
    if is_settled && holds(VERIFIED, &stamp) {
        return true;
    }
    let is_intact = checksum(package, &files).is_ok_and(|checksum| holds(CHECKSUM, &checksum));
    if is_intact {
        // A read-only cache is read in full by each process.
        let _ = write_atomically(&package.join(VERIFIED), stamp);
    }
    is_intact
}

fn files(package: &Path) -> Result<Vec<(DirEntry, Metadata)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(package.join(FILES)).sort_by_file_name() {
        let entry = entry?;
        let metadata = entry.metadata()?;
        if !metadata.is_dir() {
            files.push((entry, metadata));
        }
    }
    Ok(files)
}

/// No program can set this time back.
fn changed(metadata: &Metadata) -> (i64, i64) {
    (metadata.ctime(), metadata.ctime_nsec())
}

fn stamp(files: &[(DirEntry, Metadata)]) -> String {
    let lines = files
        .iter()
        .map(|(_, file)| format!("{} {} {:?}\n", file.ino(), file.size(), changed(file)));
    fs::read_to_string(BOOT_ID).into_iter().chain(lines).collect()
}

/// A CRC finds accidental damage, at a fraction of the cost of a hash.
fn checksum(package: &Path, files: &[(DirEntry, Metadata)]) -> Result<String> {
    let mut crc = CrcWriter::new(io::sink());
    for (entry, metadata) in files {
        let name = entry.path().strip_prefix(package)?.display();
        write!(crc, "{name} {} {}", metadata.mode() & 0o100, metadata.size())?;
        if metadata.is_file() {
            let mut file = BufReader::with_capacity(256 << 10, File::open(entry.path())?);
            io::copy(&mut file, &mut crc)?;
        } else if metadata.is_symlink() {
            write!(crc, "{}", fs::read_link(entry.path())?.display())?;
        }
    }
    Ok(crc.crc().sum().to_string())
}
