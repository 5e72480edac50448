//! What Helm's `.Capabilities` has for a server.

use std::collections::BTreeSet;

use anyhow::Result;
use kube::discovery::Discovery;

use crate::Api;

/// The version and the APIs of a server.
pub struct ServedApis {
    pub discovery: Discovery,
    pub version: String,
    /// Each `GROUP/VERSION`, and each `GROUP/VERSION/KIND`.
    pub api_versions: BTreeSet<String>,
}

impl ServedApis {
    pub async fn read(api: &Api) -> Result<Self> {
        // A server before 1.27 has no aggregated form.
        let discovery = match Discovery::new(api.client()).run_aggregated().await {
            Ok(discovery) if discovery.has_group("apps") => discovery,
            _ => Discovery::new(api.client()).run().await?,
        };
        let mut api_versions = BTreeSet::new();
        for group in discovery.groups() {
            for (resource, _) in group.versions().flat_map(|name| group.versioned_resources(name)) {
                api_versions.insert(format!("{}/{}", resource.api_version, resource.kind));
                api_versions.insert(resource.api_version);
            }
        }
        let version = api.client().apiserver_version().await?.git_version;
        Ok(Self { discovery, version, api_versions })
    }
}
