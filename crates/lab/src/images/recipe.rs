//! A directory under `fixtures/images/`, and the hash that names what is made from it.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use bollard::Docker;
use bollard::errors::Error;
use bollard::query_parameters::BuildImageOptionsBuilder;
use futures::StreamExt;
use sha2::{Digest, Sha256};
use shakedown_fixtures::File;
use shakedown_process::Capture;

const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
const LOG_LINES_SHOWN: usize = 15;

pub(crate) struct Recipe {
    name: &'static str,
    files: Vec<File>,
}

impl Recipe {
    pub(crate) fn named(name: &'static str) -> Self {
        Self { name, files: shakedown_fixtures::files(&format!("images/{name}")) }
    }

    /// Changes whenever the recipe or one of its `inputs` does.
    pub(crate) fn hash(&self, inputs: &[&str]) -> String {
        let files = self
            .files
            .iter()
            .flat_map(|file| [file.path.as_os_str().as_encoded_bytes(), file.contents]);
        let mut hash = Sha256::new();
        for part in files.chain(inputs.iter().map(|input| input.as_bytes())) {
            hash.update(part.len().to_le_bytes());
            hash.update(part);
        }
        hex::encode(&hash.finalize()[..6])
    }

    pub(super) fn tag(&self, inputs: &[&str]) -> String {
        format!("shakedown/{}:{}", self.name, self.hash(inputs))
    }

    /// The files as a tarball. Embedding loses file modes, so a script is recognised by its shebang.
    pub(super) fn tarball(&self) -> Result<Vec<u8>> {
        let mut tarball = tar::Builder::new(Vec::new());
        for file in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(file.contents.len().try_into()?);
            header.set_mode(if file.contents.starts_with(b"#!") { 0o755 } else { 0o644 });
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            tarball.append_data(&mut header, file.path, file.contents)?;
        }
        Ok(tarball.into_inner()?)
    }

    /// Runs the recipe's Dockerfile on top of the image `parent`.
    pub(super) async fn build(&self, docker: &Docker, parent: &str, tag: &str) -> Result<()> {
        let proxies =
            PROXY_VARIABLES.iter().filter_map(|name| Some((*name, std::env::var(name).ok()?)));
        let arguments: HashMap<_, _> = proxies.chain([("PARENT", parent.into())]).collect();
        let options =
            BuildImageOptionsBuilder::new().t(tag).buildargs(&arguments).rm(true).forcerm(true);
        let context = bollard::body_full(self.tarball()?.into());
        let mut steps = docker.build_image(options.build(), None, Some(context));
        let mut log = Capture::default();
        while let Some(step) = steps.next().await {
            match step {
                Ok(step) => log.push(step.stream.unwrap_or_default().as_bytes()),
                Err(error) => {
                    let log = log.into_text();
                    let lines: Vec<_> = log.lines().collect();
                    let end = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
                    return Err(anyhow!("cannot build {tag}: {}\n{end}", message(error)));
                }
            }
        }
        Ok(())
    }
}

/// The engine's message, which bollard leaves out of a stream's error.
pub(super) fn message(error: Error) -> String {
    match error {
        Error::DockerStreamError { error } => error,
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_follows_files_and_inputs() {
        let mut recipe = Recipe::named("lab");
        let hash = recipe.hash(&["a", "b"]);
        assert_eq!(hash, Recipe::named("lab").hash(&["a", "b"]));
        assert_ne!(hash, recipe.hash(&["ab", ""]));
        recipe.files[0].contents = b"changed";
        assert_ne!(hash, recipe.hash(&["a", "b"]));
    }
}
