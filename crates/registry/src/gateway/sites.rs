//! The hosts that exist, and how each behaves.

use std::collections::BTreeMap;

use anyhow::Result;
use shakedown_model::registry::{Host, RegistrySpec};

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
            is_redirect_target: false,
            is_closed: false,
        }
    }
}

/// Every host that the spec names, or that its content implies.
pub fn sites(spec: &RegistrySpec, content: &Content) -> Result<BTreeMap<Host, Site>> {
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
        let scheme = Scheme::of(url.plain_http);
        let site =
            sites.entry(url.host.clone()).or_insert_with(|| Site::new(url.host.clone(), scheme));
        site.schemes.push(scheme);
        site.files.insert(url.path.clone(), blob.clone());
    }
    Ok(sites)
}
