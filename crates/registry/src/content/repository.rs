//! Classic chart repositories: packages, and an index of them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use shakedown_model::registry::{FileUrl, HelmRepoSpec};

use super::{Blob, chart};

pub fn files(specs: &[HelmRepoSpec], work_dir: &Path) -> Result<Vec<(FileUrl, Blob)>> {
    let mut files = Vec::new();
    let mut indexes = BTreeMap::<_, BTreeMap<_, Vec<Value>>>::new();
    for spec in specs {
        let context = || format!("cannot serve the chart `{}`", spec.from);
        let package = chart::package(&work_dir.join(&spec.from)).with_context(context)?;
        let mut entry = chart::metadata_in(&package).with_context(context)?;
        let field = |key| {
            let text = entry[key].as_str().map(String::from);
            text.with_context(|| format!("its Chart.yaml has no `{key}`")).with_context(context)
        };
        let name = field("name")?;
        let version = field("version")?;
        let base = spec.url.trim_end_matches('/');
        let blob = Blob::new(package);
        let file = format!("{name}-{version}.tgz");
        let url: FileUrl = format!("{base}/{file}").parse()?;
        ensure!(files.iter().all(|(other, _)| *other != url), "`{url}` is given twice; remove one");
        entry["urls"] = json!([file]);
        entry["digest"] = blob.digest.trim_start_matches("sha256:").into();
        indexes.entry(base).or_default().entry(name).or_default().push(entry);
        files.push((url, blob));
    }
    for (base, entries) in indexes {
        let index =
            shakedown_model::yaml::write_for_go(&json!({"apiVersion": "v1", "entries": entries}))?;
        files.push((format!("{base}/index.yaml").parse()?, Blob::new(index)));
    }
    Ok(files)
}
