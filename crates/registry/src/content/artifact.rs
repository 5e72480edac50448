//! Manifests, and all that they point to.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_model::registry::Platform;

use super::{Blob, digest_of};

pub const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const OCI_INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub const OCI_CONFIG: &str = "application/vnd.oci.image.config.v1+json";
pub const OCI_LAYER: &str = "application/vnd.oci.image.layer.v1.tar";
pub const OCI_GZIP_LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
/// The kinds of manifest that both kinds of storage treat alike.
pub const MANIFEST_TYPES: [&str; 4] = [
    OCI_MANIFEST,
    OCI_INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];

/// An image, an index or a chart.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub media_type: String,
    pub manifest: Bytes,
    pub blobs: Vec<Blob>,
    pub children: Vec<Artifact>,
}

impl Artifact {
    /// A manifest for a configuration and layers, each with its media type.
    pub fn new(config: (&str, Blob), layers: Vec<(&str, Blob)>) -> Self {
        let descriptors: Vec<_> =
            layers.iter().map(|(media_type, blob)| blob.descriptor(media_type)).collect();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_MANIFEST,
            "config": config.1.descriptor(config.0),
            "layers": descriptors,
        });
        Self {
            media_type: OCI_MANIFEST.into(),
            manifest: manifest.to_string().into(),
            blobs: std::iter::once(config).chain(layers).map(|(_, blob)| blob).collect(),
            children: Vec::new(),
        }
    }

    pub fn index(images: Vec<(Platform, Self)>) -> Self {
        let describe = |(platform, image): &(Platform, Self)| {
            let mut descriptor = Blob::new(image.manifest.clone()).descriptor(&image.media_type);
            descriptor["platform"] = json!(platform);
            descriptor
        };
        let manifests: Vec<_> = images.iter().map(describe).collect();
        let manifest = json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": manifests});
        Self {
            media_type: OCI_INDEX.into(),
            manifest: manifest.to_string().into(),
            blobs: Vec::new(),
            children: images.into_iter().map(|(_, image)| image).collect(),
        }
    }

    pub fn digest(&self) -> String {
        digest_of(&self.manifest)
    }
}

/// What a manifest or an index points to.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Links {
    schema_version: u32,
    media_type: Option<String>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    pub manifests: Vec<Descriptor>,
}

impl Links {
    /// Whether this is a manifest of the kind that it was sent as.
    pub fn suit(&self, media_type: &str) -> bool {
        let is_index = media_type.contains("index") || media_type.contains("list");
        let stated = self.media_type.as_deref().unwrap_or(media_type);
        self.schema_version == 2 && stated == media_type && is_index == self.config.is_none()
    }

    /// The blobs that the registry must hold: all but layers that name a home elsewhere.
    pub fn blobs(&self) -> impl Iterator<Item = &Descriptor> {
        self.config.iter().chain(self.layers.iter().flatten()).filter(|blob| blob.urls.is_empty())
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub annotations: Value,
    urls: Vec<String>,
}
