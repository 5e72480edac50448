//! Manifests, and all that they point to.

use anyhow::{Result, ensure};
use bytes::Bytes;
use oci_spec::image::{
    Descriptor, ImageIndex, ImageIndexBuilder, ImageManifest, ImageManifestBuilder,
    PlatformBuilder, SCHEMA_VERSION,
};
use shakedown_model::registry::Platform;

use super::{Blob, digest_of};

pub const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const OCI_INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub const OCI_CONFIG: &str = "application/vnd.oci.image.config.v1+json";
pub const OCI_LAYER: &str = "application/vnd.oci.image.layer.v1.tar";
pub const OCI_GZIP_LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
/// The manifest types that both storage backends treat alike.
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
    pub fn new(config: (&str, Blob), layers: Vec<(&str, Blob)>) -> Result<Self> {
        let descriptors = layers.iter().map(|(media_type, blob)| blob.descriptor(media_type));
        let manifest = ImageManifestBuilder::default()
            .schema_version(SCHEMA_VERSION)
            .media_type(OCI_MANIFEST)
            .config(config.1.descriptor(config.0)?)
            .layers(descriptors.collect::<Result<Vec<_>>>()?)
            .build()?;
        Ok(Self {
            media_type: OCI_MANIFEST.into(),
            manifest: manifest.to_string()?.into(),
            blobs: std::iter::once(config).chain(layers).map(|(_, blob)| blob).collect(),
            children: Vec::new(),
        })
    }

    pub fn index(images: Vec<(Platform, Self)>) -> Result<Self> {
        let describe = |(Platform { architecture, os, variant }, image): &(Platform, Self)| {
            let mut platform =
                PlatformBuilder::default().architecture(&**architecture).os(&**os).build()?;
            platform.set_variant(variant.clone());
            let mut descriptor = Blob::new(image.manifest.clone()).descriptor(&image.media_type)?;
            descriptor.set_platform(Some(platform));
            Ok(descriptor)
        };
        let index = ImageIndexBuilder::default()
            .schema_version(SCHEMA_VERSION)
            .media_type(OCI_INDEX)
            .manifests(images.iter().map(describe).collect::<Result<Vec<_>>>()?)
            .build()?;
        Ok(Self {
            media_type: OCI_INDEX.into(),
            manifest: index.to_string()?.into(),
            blobs: Vec::new(),
            children: images.into_iter().map(|(_, image)| image).collect(),
        })
    }

    /// Whether this is an index that lists manifests which it does not contain.
    pub fn is_partial(&self) -> bool {
        let links = Links::of(&self.manifest, &self.media_type);
        links.is_ok_and(|links| links.manifests.len() > self.children.len())
            || self.children.iter().any(Self::is_partial)
    }

    pub fn digest(&self) -> String {
        digest_of(&self.manifest)
    }
}

/// What a manifest or an index points to.
#[derive(Debug)]
pub struct Links {
    /// The blobs that the registry must hold: all but the layers that have external URLs.
    pub blobs: Vec<Descriptor>,
    pub manifests: Vec<Descriptor>,
}

impl Links {
    /// Returns an error unless `document` is of the type `media_type`.
    pub fn of(document: &[u8], media_type: &str) -> Result<Self> {
        let mut document: serde_json::Map<_, _> = serde_json::from_slice(document)?;
        // Go serializes an empty list as null.
        for list in ["layers", "manifests"] {
            if document.get(list).is_none_or(serde_json::Value::is_null) {
                document.insert(list.into(), serde_json::json!([]));
            }
        }
        let (version, stated, links) =
            if media_type.contains("index") || media_type.contains("list") {
                ensure!(!document.contains_key("config"), "an index has no configuration");
                let index: ImageIndex = serde_json::from_value(document.into())?;
                let links = Self { blobs: Vec::new(), manifests: index.manifests().clone() };
                (index.schema_version(), index.media_type().clone(), links)
            } else {
                let image: ImageManifest = serde_json::from_value(document.into())?;
                let blobs = std::iter::once(image.config()).chain(image.layers());
                let blobs = blobs.filter(|blob| blob.urls().as_ref().is_none_or(Vec::is_empty));
                let links = Self { blobs: blobs.cloned().collect(), manifests: Vec::new() };
                (image.schema_version(), image.media_type().clone(), links)
            };
        ensure!(version == SCHEMA_VERSION, "it has schema version {version}");
        ensure!(
            stated.is_none_or(|stated| stated.as_ref() == media_type),
            "it is not {media_type}"
        );
        Ok(links)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn image() -> Artifact {
        Artifact::new((OCI_CONFIG, Blob::new("{}")), vec![(OCI_LAYER, Blob::new("layer"))]).unwrap()
    }

    #[test]
    fn an_index_links_its_images_and_an_image_its_blobs() {
        let index = Artifact::index(vec![("linux/arm/v7".parse().unwrap(), image())]).unwrap();
        let child = &Links::of(&index.manifest, OCI_INDEX).unwrap().manifests[0];
        assert_eq!(child.digest().to_string(), image().digest());
        assert_eq!(child.platform().as_ref().unwrap().variant().as_deref(), Some("v7"));
        let blobs = Links::of(&image().manifest, OCI_MANIFEST).unwrap().blobs;
        assert_eq!(blobs.iter().map(Descriptor::size).collect::<Vec<_>>(), [2, 5]);
    }

    #[rstest::rstest]
    fn a_manifest_sent_as_another_kind_is_refused(#[values(1, 2, 3)] other: usize) {
        assert!(Links::of(&image().manifest, MANIFEST_TYPES[other]).is_err());
    }
}
