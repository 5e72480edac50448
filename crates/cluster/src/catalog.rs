//! What discovery lists.

use anyhow::Result;
use kube::Client;
use kube::core::GroupVersion;

/// The API groups, as a client of the same version as the server sees them.
pub struct Catalog {
    client: Client,
    /// Each version with its resources, if the server lists them in the same response.
    versions: Vec<(GroupVersion, Option<Vec<String>>)>,
}

impl Catalog {
    pub(crate) async fn read(client: Client) -> Result<Self> {
        let mut versions = Vec::new();
        for group in client.list_api_groups_aggregated().await?.items {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for version in group.versions {
                let resources =
                    version.resources.into_iter().filter_map(|resource| resource.resource);
                let version = GroupVersion::gv(&name, &version.version.unwrap_or_default());
                versions.push((version, Some(resources.collect())));
            }
        }
        // A server before 1.27 has no aggregated form.
        if versions.is_empty() {
            for group in client.list_api_groups().await?.groups {
                let listed = group.versions.iter();
                versions.extend(
                    listed.map(|version| (GroupVersion::gv(&group.name, &version.version), None)),
                );
            }
        }
        Ok(Self { client, versions })
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &str> {
        self.versions.iter().map(|(listed, _)| listed.group.as_str())
    }

    pub fn lists_group(&self, group: &str) -> bool {
        self.versions.iter().any(|(listed, _)| listed.group == group)
    }

    pub async fn lists_resource(&self, group: &str, version: &str, plural: &str) -> bool {
        let wanted = GroupVersion::gv(group, version);
        match self.versions.iter().find(|(listed, _)| *listed == wanted) {
            Some((_, Some(resources))) => resources.iter().any(|resource| resource == plural),
            Some((_, None)) => {
                let listed = self.client.list_api_group_resources(&wanted.api_version()).await;
                listed.is_ok_and(|listed| {
                    listed.resources.iter().any(|resource| resource.name == plural)
                })
            }
            None => false,
        }
    }
}
