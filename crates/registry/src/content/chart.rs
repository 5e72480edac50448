//! Packages the charts of scenarios, without Helm's timestamps, so that snapshots can hold their digests.
//!
//! The charts that a user serves with a flag are packaged by Helm, before they get here.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::Value;
use walkdir::WalkDir;

use super::{Artifact, Blob, chart_yaml, pack};

const METADATA: &str = "Chart.yaml";
/// Helm ignores these by default, since an editor's swap file would be rendered.
const HIDDEN_TEMPLATES: &str = "/templates/.?*";
const CONFIG_TYPE: &str = "application/vnd.cncf.helm.config.v1+json";
const CONTENT_TYPE: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// The chart in a directory or a package, as `helm push` would store it.
pub fn artifact(path: &Path) -> Result<Artifact> {
    let package = package(path)?;
    let config = Blob::new(metadata_in(&package)?.to_string());
    Artifact::new((CONFIG_TYPE, config), vec![(CONTENT_TYPE, Blob::new(package))])
}

/// The `.tgz` of a chart's directory, or the file itself if it is a package already.
pub fn package(path: &Path) -> Result<Vec<u8>> {
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    if !path.is_dir() {
        return read(path);
    }
    let metadata = chart_yaml::read(&read(&path.join(METADATA))?)?;
    let name = metadata["name"].as_str().context("Chart.yaml has no `name`")?;
    let mut tar = tar::Builder::new(Vec::new());
    let ignored = ignored(path)?;
    let is_packed = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !ignored.matched(entry.path(), entry.file_type().is_dir()).is_ignore()
    };
    for entry in WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_packed)
    {
        let entry = entry?;
        if entry.file_type().is_file() {
            let bytes = read(entry.path())?;
            let member = Path::new(name).join(entry.path().strip_prefix(path)?);
            pack::append(&mut tar, member, bytes.len() as u64, &bytes[..])?;
        }
    }

    Ok(pack::gzip(&tar.into_inner()?))
}

pub fn metadata_in(package: &[u8]) -> Result<Value> {
    let find = || -> Result<Vec<u8>> {
        for entry in tar::Archive::new(GzDecoder::new(package)).entries()? {
            let entry = entry?;
            if entry.path()?.iter().skip(1).eq([METADATA]) {
                let mut bytes = Vec::new();
                entry.take(super::MAX_DOCUMENT_SIZE as u64).read_to_end(&mut bytes)?;
                return Ok(bytes);
            }
        }
        anyhow::bail!("it has no {METADATA}")
    };
    chart_yaml::read(
        &find().context("it is neither a chart directory nor a file from `helm package`")?,
    )
}

fn ignored(chart: &Path) -> Result<Gitignore> {
    let file = chart.join(".helmignore");
    let bytes = fs::read(&file).unwrap_or_default();
    let mut rules = GitignoreBuilder::new(chart);
    for line in encoding_rs::UTF_8.decode(&bytes).0.lines().chain([HIDDEN_TEMPLATES]) {
        // Helm treats braces as literals.
        let rule = line.trim().replace('{', "[{]").replace('}', "[}]");
        rules.add_line(None, &rule).with_context(|| format!("cannot use {}", file.display()))?;
    }
    Ok(rules.build()?)
}
