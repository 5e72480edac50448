//! Gets the plain Debian from which every other image is built.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use bollard::Docker;
use bollard::query_parameters::{
    CreateImageOptionsBuilder, RemoveImageOptions, TagImageOptionsBuilder,
};
use futures::TryStreamExt;
use shakedown_process::Lease;
use tokio_util::io::ReaderStream;

use super::recipe::{Recipe, message};
use crate::engine::has_image;
use crate::{login, system};

const SUITE: &str = "trixie";
const STOCK_IMAGE: &str = "debian:trixie-slim";
const IMAGE_VARIABLE: &str = "SHAKEDOWN_DEBIAN_IMAGE";
const MIRROR_VARIABLE: &str = "SHAKEDOWN_DEBIAN_MIRROR";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The base image to use or pull. `None` if the base is extracted from Debian's packages.
async fn source(docker: &Docker) -> Result<Option<String>> {
    let has_packages = Path::new(KEYRING).exists() && which::which("apt-get").is_ok();
    let is_extracted = has_packages && !has_image(docker, STOCK_IMAGE).await?;
    let default = if is_extracted { None } else { Some(STOCK_IMAGE.into()) };
    Ok(chosen_image().or(default))
}

fn chosen_image() -> Option<String> {
    std::env::var(IMAGE_VARIABLE).ok().filter(|image| !image.is_empty())
}

pub(super) fn tag() -> String {
    Recipe::named("debian").tag(&[&chosen_image().unwrap_or_else(|| SUITE.into())])
}

fn cannot_pull(image: &str) -> String {
    format!(
        "Docker cannot pull {image}: set {IMAGE_VARIABLE} to a Debian {SUITE} image that it has or \
         can pull, or install the package debian-archive-keyring"
    )
}

pub(super) async fn build(docker: &Docker) -> Result<()> {
    let plain = format!("{}-plain", tag());
    match source(docker).await? {
        Some(image) => retag(docker, &image, &plain).await?,
        None => bootstrap(docker, &plain).await?,
    }
    let built = Recipe::named("debian").build(docker, &plain, &tag()).await;
    untag(docker, &plain).await?;
    built
}

/// Tags `image` as `name`. If `image` had to be pulled, its own tag is removed again.
async fn retag(docker: &Docker, image: &str, name: &str) -> Result<()> {
    let was_there = has_image(docker, image).await?;
    if !was_there {
        // Without a tag, the engine would pull every tag of the repository.
        let has_tag = image.rsplit('/').next().is_some_and(|last| last.contains(':'));
        let options = CreateImageOptionsBuilder::new().from_image(image).tag(if has_tag {
            ""
        } else {
            "latest"
        });
        let pulled = docker
            .create_image(Some(options.build()), None, login::for_image(image))
            .try_for_each(|_| async { Ok(()) })
            .await;
        pulled.map_err(|error| anyhow!(message(error))).with_context(|| cannot_pull(image))?;
    }
    docker.tag_image(image, Some(TagImageOptionsBuilder::new().repo(name).build())).await?;
    if !was_there {
        untag(docker, image).await?;
    }
    Ok(())
}

async fn bootstrap(docker: &Docker, name: &str) -> Result<()> {
    let dir = Lease::current()?.scratch("debian")?;
    let tarball = dir.path().join("root.tar");
    let command = system::script("extract-system", dir.path())?.arg(&tarball).arg(SUITE);
    command.args(std::env::var_os(MIRROR_VARIABLE)).checked().await?;

    let root = ReaderStream::with_capacity(tokio::fs::File::open(tarball).await?, 1 << 20);
    let options = CreateImageOptionsBuilder::new().from_src("-").repo(name).build();
    let importing = docker.create_image(Some(options), Some(bollard::body_try_stream(root)), None);
    let imported = importing.try_for_each(|_| async { Ok(()) }).await;
    imported.map_err(|error| anyhow!("cannot import Debian into Docker: {}", message(error)))
}

async fn untag(docker: &Docker, name: &str) -> Result<()> {
    let removed = docker.remove_image(name, None::<RemoveImageOptions>, None).await;
    removed.map(drop).with_context(|| format!("cannot remove the tag {name}"))
}
