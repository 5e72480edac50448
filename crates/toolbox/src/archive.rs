//! Hashes and unpacks conda packages, other archives and bare executables.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

pub(crate) fn sha256(path: &Path) -> Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 256 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// Unpacks `archive`. A file that is not an archive is installed as the executable `bin/NAME`.
pub(crate) fn unpack(archive: &Path, name: &str, into: &Path) -> Result<()> {
    let file = BufReader::new(File::open(archive)?);
    match archive.extension().and_then(|extension| extension.to_str()) {
        Some("bz2") => unpack_tar(bzip2::bufread::MultiBzDecoder::new(file), into),
        Some("gz" | "tgz") => unpack_tar(flate2::bufread::MultiGzDecoder::new(file), into),
        Some("zst") => unpack_tar(zstd::Decoder::new(file)?, into),
        Some("tar") => unpack_tar(file, into),
        Some("zip") => Ok(zip::ZipArchive::new(file)?.extract(into)?),
        Some("xz") => bail!("an .xz archive cannot be unpacked; pin a .tar.gz or a .zip"),
        Some("conda") => {
            let mut zip = zip::ZipArchive::new(file)?;
            for index in 0..zip.len() {
                let member = zip.by_index(index)?;
                if member.name_raw().starts_with(b"pkg-") {
                    return unpack_tar(zstd::Decoder::new(member)?, into);
                }
            }
            bail!("it contains no pkg-*.tar.zst")
        }
        _ => {
            let program = into.join("bin").join(name);
            fs::create_dir(into.join("bin"))?;
            fs::copy(archive, &program)?;
            Ok(fs::set_permissions(program, PermissionsExt::from_mode(0o755))?)
        }
    }
}

fn unpack_tar(stream: impl Read, into: &Path) -> Result<()> {
    for entry in tar::Archive::new(stream).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        // `unpack_in` skips a path with `..`, and fails if a link would lead the write outside.
        let is_inside = path.is_relative()
            && entry.unpack_in(into).with_context(|| format!("cannot write {}", path.display()))?;
        ensure!(is_inside, "{} is outside the package's directory", path.display());
    }
    Ok(())
}
