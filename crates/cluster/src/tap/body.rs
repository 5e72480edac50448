//! Reads the few fields that matter from a request's body, be that JSON, YAML or protobuf.

use bytes::Bytes;
use prost::Message;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use shakedown_model::yaml;

const PROTOBUF_MAGIC: &[u8] = b"k8s\0";

#[derive(Message)]
struct Envelope {
    #[prost(bytes = "bytes", tag = "2")]
    raw: Bytes,
}

#[derive(Deserialize, Message)]
struct AnyObject {
    #[prost(message, required, tag = "1")]
    metadata: Names,
}

/// What an object is called, or is to be called.
#[derive(Deserialize, Message, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Names {
    #[prost(string, tag = "1")]
    pub name: String,
}

pub fn names(body: &[u8]) -> Names {
    read::<AnyObject>(body).unwrap_or_default().metadata
}

fn read<T: DeserializeOwned + Message + Default>(body: &[u8]) -> Option<T> {
    if let Some(envelope) = body.strip_prefix(PROTOBUF_MAGIC) {
        return T::decode(Envelope::decode(envelope).ok()?.raw).ok();
    }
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
    fn names(#[case] body: &[u8], #[case] name: &str) {
        assert_eq!(super::names(body).name, name);
    }
}
