//! The hosts that exist, and how each behaves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use shakedown_model::registry::{FileUrl, Host, RegistrySpec};

use super::policy::Policy;
use super::request::Scheme;
use crate::content::{Blob, Content};

#[derive(Clone, Debug)]
pub struct Site {
    pub host: Host,
    pub schemes: Vec<Scheme>,
    pub policy: Policy,
    /// By path.
    pub files: BTreeMap<String, Blob>,
    /// Local git repositories, by path.
    pub git: BTreeMap<String, PathBuf>,
    /// Whether the host exists only as the target of a redirect.
    pub is_redirect_target: bool,
    /// Whether the user has listed all of the host's content, so that nothing is fetched for it.
    pub is_closed: bool,
}

impl Site {
    pub fn new(host: Host, scheme: Scheme) -> Self {
        Self {
            host,
            schemes: vec![scheme],
            policy: Policy::default(),
            files: BTreeMap::new(),
            git: BTreeMap::new(),
            is_redirect_target: false,
            is_closed: false,
        }
    }
}

/// Every host that the spec names, or that its content implies.
pub fn sites(
    spec: &RegistrySpec,
    content: &Content,
    work_dir: &Path,
) -> Result<BTreeMap<Host, Site>> {
    let mut sites = BTreeMap::new();
    for spec in &spec.hosts {
        let site = Site::new(spec.name.parse()?, Scheme::of(spec.plain_http));
        sites.insert(
            site.host.clone(),
            Site { policy: Policy::from(spec), is_closed: true, ..site },
        );
    }
    for name in content.artifacts.keys() {
        sites
            .entry(name.host.clone())
            .or_insert_with(|| Site::new(name.host.clone(), Scheme::Https));
    }
    for (url, blob) in &content.files {
        site_of(&mut sites, url).files.insert(url.path.clone(), blob.clone());
    }
    for repository in &spec.git {
        let url = repository.location().map_err(anyhow::Error::msg)?;
        site_of(&mut sites, &url).git.insert(url.path.clone(), work_dir.join(&repository.from));
    }
    Ok(sites)
}

fn site_of<'a>(sites: &'a mut BTreeMap<Host, Site>, url: &FileUrl) -> &'a mut Site {
    let scheme = Scheme::of(url.plain_http);
    let site = sites.entry(url.host.clone()).or_insert_with(|| Site::new(url.host.clone(), scheme));
    site.schemes.push(scheme);
    site
}
