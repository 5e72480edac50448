//! Reads images from `docker save` tarballs and OCI layouts, in place.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use oci_spec::image::Descriptor;
use serde::Deserialize;
use serde_json::Value;
use shakedown_model::registry::Reference;

use super::artifact::{OCI_CONFIG, OCI_GZIP_LAYER, OCI_INDEX, OCI_LAYER};
use super::{Artifact, Blob, Links, Slice};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const DEEPEST_INDEX: usize = 4;

/// An image, with the names that its archive gives it.
pub struct NamedImage {
    pub names: Vec<Reference>,
    pub artifact: Artifact,
}

/// Every image at `path`. A gzipped tarball is unpacked to the file `scratch`.
pub fn read(path: &Path, scratch: &Path) -> Result<Vec<NamedImage>> {
    let archive = Archive::open(path, scratch)?;
    // The OCI form keeps digests, so it comes first.
    match (archive.member("index.json"), archive.member("manifest.json")) {
        (Ok(index), Ok(list)) => {
            archive.oci_images(&index).or_else(|_| archive.docker_images(&list))
        }
        (Ok(index), Err(_)) => archive.oci_images(&index),
        (Err(_), Ok(list)) => archive.docker_images(&list),
        (Err(_), Err(_)) => anyhow::bail!(
            "it has no index.json or manifest.json; create it with `docker save` or `crane pull`"
        ),
    }
}

enum Archive {
    Directory(PathBuf),
    Tarball(BTreeMap<PathBuf, Slice>),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SavedImage {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

impl Archive {
    fn open(path: &Path, scratch: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Directory(path.into()));
        }
        let mut path = path;
        if Slice::whole(path)?.starts_with(GZIP_MAGIC)? {
            io::copy(&mut MultiGzDecoder::new(File::open(path)?), &mut File::create(scratch)?)?;
            path = scratch;
        }
        Ok(Self::Tarball(members(path).context("it is not a complete tarball")?))
    }

    fn member(&self, name: &str) -> Result<Slice> {
        let name = normalized(Path::new(name));
        match self {
            Self::Directory(root) => Slice::whole(&root.join(name)),
            Self::Tarball(members) => {
                members.get(&name).cloned().with_context(|| format!("it lacks {}", name.display()))
            }
        }
    }

    fn oci_images(&self, index: &Slice) -> Result<Vec<NamedImage>> {
        let index =
            Links::of(&index.read_document()?, OCI_INDEX).context("index.json is not valid")?;
        let found = index.manifests.iter().map(|entry| {
            let keys = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];
            // The second key often holds a bare tag, which names no repository.
            let names = keys
                .iter()
                .filter_map(|key| entry.annotations().as_ref()?.get(*key))
                .filter(|name| name.contains(['/', ':']));
            let names = names.filter_map(|name| name.parse().ok()).take(1).collect();
            Ok(NamedImage { names, artifact: self.oci_artifact(entry, 0)? })
        });
        found.collect()
    }

    fn oci_artifact(&self, entry: &Descriptor, depth: usize) -> Result<Artifact> {
        ensure!(depth <= DEEPEST_INDEX, "its indexes nest more than {DEEPEST_INDEX} deep");
        let slice = |entry: &Descriptor| {
            self.member(&format!("blobs/{}", entry.digest().as_ref().replacen(':', "/", 1)))
        };
        let manifest = slice(entry)?.read_document()?;
        let links = Links::of(&manifest, entry.media_type().as_ref())
            .with_context(|| format!("{} is no manifest", entry.digest()))?;
        let blobs = links
            .blobs
            .iter()
            .map(|blob| Ok(Blob::with_digest(blob.digest().to_string(), slice(blob)?)));
        let mut children: Vec<_> =
            links.manifests.iter().map(|child| self.oci_artifact(child, depth + 1)).collect();
        // Docker saves an index with only the platforms that it has pulled.
        if children.iter().any(Result::is_ok) {
            children.retain(Result::is_ok);
        }
        Ok(Artifact {
            media_type: entry.media_type().to_string(),
            manifest,
            blobs: blobs.collect::<Result<_>>()?,
            children: children.into_iter().collect::<Result<_>>()?,
        })
    }

    fn docker_images(&self, list: &Slice) -> Result<Vec<NamedImage>> {
        let list: Vec<SavedImage> =
            serde_json::from_slice(&list.read_document()?).context("manifest.json is not valid")?;
        list.iter().map(|image| self.docker_image(image)).collect()
    }

    fn docker_image(&self, image: &SavedImage) -> Result<NamedImage> {
        let config = self.member(&image.config)?.read_document()?;
        let parsed: Value = serde_json::from_slice(&config)
            .with_context(|| format!("{} is not valid", image.config))?;
        let layers = image.layers.iter().enumerate().map(|(position, name)| {
            let slice = self.member(name)?;
            if slice.starts_with(GZIP_MAGIC)? {
                return Ok((OCI_GZIP_LAYER, Blob::hashing(slice)?));
            }
            // An uncompressed layer's digest is its diff id, so even a huge one costs nothing here.
            let diff_id = parsed["rootfs"]["diff_ids"][position].as_str();
            let diff_id =
                diff_id.with_context(|| format!("{} lists too few layers", image.config))?;
            Ok((OCI_LAYER, Blob::with_digest(diff_id.into(), slice)))
        });
        Ok(NamedImage {
            names: image.repo_tags.iter().flatten().filter_map(|name| name.parse().ok()).collect(),
            artifact: Artifact::new(
                (OCI_CONFIG, Blob::new(config)),
                layers.collect::<Result<_>>()?,
            )?,
        })
    }
}

fn members(path: &Path) -> Result<BTreeMap<PathBuf, Slice>> {
    let mut members = BTreeMap::new();
    let mut links = Vec::new();
    let length = path.metadata()?.len();
    for entry in tar::Archive::new(File::open(path)?).entries_with_seek()? {
        let entry = entry?;
        let name = normalized(&entry.path()?);
        let (offset, size) = (entry.raw_file_position(), entry.size());
        ensure!(offset.saturating_add(size) <= length, "it ends within {}", name.display());
        match entry.link_name()? {
            // A hard link's target starts at the archive's root, and a symbolic link's beside the link.
            Some(target) if entry.header().entry_type().is_hard_link() => {
                links.push((normalized(&target), name));
            }
            // Docker saves a repeated layer as a link to the first.
            Some(target) => links.push((normalized(&name.with_file_name(&*target)), name)),
            None => {
                members.insert(name, Slice { path: path.into(), offset, size });
            }
        }
    }
    for (target, name) in links {
        if let Some(slice) = members.get(&target).cloned() {
            members.insert(name, slice);
        }
    }
    Ok(members)
}

/// `name` without `.` and `..`, and never outside the archive.
fn normalized(name: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for component in name.components() {
        match component {
            std::path::Component::Normal(part) => path.push(part),
            std::path::Component::ParentDir => {
                path.pop();
            }
            _ => {}
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use tar::{EntryType, Header};

    use super::*;

    #[rstest::rstest]
    #[case(EntryType::Symlink, "../first/layer.tar")]
    #[case(EntryType::Link, "first/layer.tar")]
    #[case(EntryType::Link, "./first/layer.tar")]
    fn a_linked_layer_has_its_targets_bytes(#[case] kind: EntryType, #[case] target: &str) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut tar = tar::Builder::new(file.as_file());
        let mut header = Header::new_gnu();
        header.set_size(5);
        tar.append_data(&mut header, "first/layer.tar", &b"layer"[..]).unwrap();
        header.set_size(0);
        header.set_entry_type(kind);
        tar.append_link(&mut header, "second/layer.tar", target).unwrap();
        tar.finish().unwrap();

        let archive = Archive::open(file.path(), Path::new("unused")).unwrap();
        assert_eq!(archive.member("second/layer.tar").unwrap().read_document().unwrap(), "layer");
    }
}
