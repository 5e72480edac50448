//! Reads the few fields that matter from a request's body, be that JSON, YAML or protobuf.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use prost::Message;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shakedown_model::redact::secrets_in_entry;
use shakedown_model::yaml;

use crate::views::{self, view};

const PROTOBUF_MAGIC: &[u8] = b"k8s\0";

#[derive(Message)]
struct Envelope {
    #[prost(bytes = "bytes", tag = "2")]
    raw: Bytes,
}

#[derive(Deserialize, Message)]
struct AnyObject {
    #[prost(message, required, tag = "1")]
    metadata: Metadata,
}

/// The part of an object's metadata that the request log needs.
#[derive(Deserialize, Message, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "6")]
    pub resource_version: String,
}

pub fn metadata(body: &[u8]) -> Metadata {
    read::<AnyObject>(body).unwrap_or_default().metadata
}

#[derive(Deserialize, Message)]
#[serde(default, rename_all = "camelCase")]
struct DeleteOptions {
    #[prost(string, repeated, tag = "5")]
    dry_run: Vec<String>,
}

/// A delete has `dryRun` in its body, and not in its query.
pub fn is_dry_delete(body: &[u8]) -> bool {
    read::<DeleteOptions>(body).is_some_and(|options| !options.dry_run.is_empty())
}

#[derive(Deserialize, Message)]
#[serde(default)]
struct Status {
    #[prost(string, tag = "3")]
    message: String,
}

/// The message of a `Status`.
pub fn message(body: &[u8]) -> String {
    read::<Status>(body).unwrap_or_default().message
}

/// Whether the body is a manifest with `spec.replicas`. A client that sends protobuf has no manifest.
pub fn has_replicas(body: &[u8]) -> bool {
    let object: views::AnyObject = view(&parse(body).unwrap_or_default());
    object.kind.is_some() && object.spec.replicas.is_number()
}

#[derive(Message)]
struct ProtobufSecret {
    #[prost(btree_map = "string, bytes", tag = "2")]
    data: BTreeMap<String, Vec<u8>>,
    #[prost(btree_map = "string, bytes", tag = "4")]
    string_data: BTreeMap<String, Vec<u8>>,
}

/// The text values to redact from a Secret, or from a patch of one.
pub fn secret_values(body: &[u8]) -> Vec<String> {
    let mut entries = Vec::new();
    if let Some(secret) = decode_protobuf::<ProtobufSecret>(body) {
        entries.extend(secret.data.into_iter().chain(secret.string_data));
    }
    let mut add = |field: &str, value: &Value| {
        let keyed =
            value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
        entries.extend(keyed.chain([("", value)]).filter_map(|(key, value)| match field {
            "data" => Some((key.into(), BASE64_STANDARD.decode(value.as_str()?).ok()?)),
            "stringData" => Some((key.into(), value.as_str()?.into())),
            _ => None,
        }));
    };
    match parse(body).unwrap_or_default() {
        Value::Object(secret) => {
            for (field, value) in &secret {
                add(field, value);
            }
        }
        patch => {
            for operation in crate::items(&patch) {
                let field = operation["path"].as_str().and_then(|path| path.split('/').nth(1));
                add(field.unwrap_or_default(), &operation["value"]);
            }
        }
    }
    let texts = entries.iter().filter_map(|(key, value)| Some((key, str::from_utf8(value).ok()?)));
    texts.flat_map(|(key, value)| secrets_in_entry(key, value)).collect()
}

fn read<T: DeserializeOwned + Message + Default>(body: &[u8]) -> Option<T> {
    decode_protobuf(body).or_else(|| parse(body))
}

fn decode_protobuf<T: Message + Default>(body: &[u8]) -> Option<T> {
    T::decode(Envelope::decode(body.strip_prefix(PROTOBUF_MAGIC)?).ok()?.raw).ok()
}

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    serde_json::from_slice(body).ok().or_else(|| yaml::read(str::from_utf8(body).ok()?).ok())
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case::json(br#"{"kind": "Pod", "metadata": {"name": "web"}}"#, "web")]
    #[case::yaml(b"metadata:\n  name: web\n", "web")]
    #[case::protobuf(b"k8s\0\x0a\x02v1\x12\x07\x0a\x05\x0a\x03web", "web")]
    #[case::protobuf_cut_short(b"k8s\0\x0a\x02v1\x12\x07\x0a", "")]
    #[case::generated(br#"{"metadata": {"generateName": "web-"}}"#, "")]
    fn reads_the_name(#[case] body: &[u8], #[case] name: &str) {
        assert_eq!(super::metadata(body).name, name);
    }

    #[rstest::rstest]
    #[case::data(br#"{"metadata": {"name": "web"}, "data": {"k": "aHVudGVyMg=="}}"#)]
    #[case::yaml(b"stringData: {k: hunter2}")]
    #[case::patch(br#"[{"op": "add", "path": "/data/k", "value": "aHVudGVyMg=="}]"#)]
    #[case::protobuf(b"k8s\0\x12\x0e\x12\x0c\x0a\x01k\x12\x07hunter2")]
    fn secret_values(#[case] body: &[u8]) {
        assert_eq!(super::secret_values(body), ["hunter2"]);
    }
}
