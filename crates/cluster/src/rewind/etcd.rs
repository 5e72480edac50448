//! The two calls of etcd's gRPC interface that rewinding needs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::UnixStream;

/// A flag for compression, and a length.
const FRAME_HEADER_LEN: usize = 5;

pub type Change = (String, Option<Bytes>);
pub type Keys = BTreeMap<String, Bytes>;

/// A put has a value in its second field, and a range has its end there.
#[derive(Message)]
struct Operand {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(bytes = "bytes", tag = "2")]
    second: Bytes,
}

#[derive(Message)]
struct StoredKey {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(bytes = "bytes", tag = "5")]
    value: Bytes,
}

#[derive(Message)]
struct RangeResponse {
    #[prost(message, repeated, tag = "2")]
    found: Vec<StoredKey>,
}

#[derive(Message)]
struct Operation {
    #[prost(message, optional, tag = "2")]
    put: Option<Operand>,
    #[prost(message, optional, tag = "3")]
    delete: Option<Operand>,
}

#[derive(Message)]
struct Transaction {
    #[prost(message, repeated, tag = "2")]
    operations: Vec<Operation>,
}

pub struct Etcd(http2::SendRequest<Full<Bytes>>);

impl Etcd {
    pub async fn connect(socket: &Path) -> Result<Self> {
        let stream = TokioIo::new(UnixStream::connect(socket).await?);
        let (sender, connection) = http2::handshake(TokioExecutor::new(), stream).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    /// All that the API server has stored.
    pub async fn read(&mut self) -> Result<Keys> {
        let range = Operand { key: "/registry/".into(), second: "/registry0".into() };
        let response = RangeResponse::decode(self.call("Range", range).await?)?;
        Ok(response.found.into_iter().map(|stored| (stored.key, stored.value)).collect())
    }

    /// A key with no value is deleted.
    ///
    /// A dropped watch resumes after the last revision that it saw, and would miss the rest of that revision.
    /// So no revision changes two objects of one resource.
    pub async fn write(&mut self, changes: Vec<Change>) -> Result<()> {
        for revision in revisions(changes) {
            self.write_transaction(revision).await?;
        }
        Ok(())
    }

    async fn write_transaction(&mut self, changes: Vec<Change>) -> Result<()> {
        let operation = |(key, value)| match value {
            Some(second) => Operation { put: Some(Operand { key, second }), delete: None },
            None => Operation { put: None, delete: Some(Operand { key, second: Bytes::new() }) },
        };
        let operations = changes.into_iter().map(operation).collect();
        self.call("Txn", Transaction { operations }).await.map(drop)
    }

    async fn call(&mut self, method: &str, message: impl Message) -> Result<Bytes> {
        let length = u32::try_from(message.encoded_len())?.to_be_bytes();
        let frame = [&[0][..], &length, &message.encode_to_vec()].concat();
        let request = Request::post(format!("http://etcd/etcdserverpb.KV/{method}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(frame.into())?;
        let response = self.0.send_request(request).await?.collect().await?;
        let status = response.trailers().and_then(|trailers| trailers.get("grpc-status"));
        ensure!(status.is_some_and(|status| status == "0"), "etcd refused `{method}`");
        let body = response.to_bytes();
        Ok(body.slice_ref(body.get(FRAME_HEADER_LEN..).context("etcd's response is truncated")?))
    }
}

fn revisions(changes: Vec<Change>) -> Vec<Vec<Change>> {
    let mut revisions = Vec::new();
    let mut counts = BTreeMap::<String, usize>::new();
    for change in changes {
        // This segment is the resource or its group. Counting by group only costs extra revisions.
        let count =
            counts.entry(change.0.split('/').nth(2).unwrap_or_default().into()).or_default();
        *count += 1;
        revisions.resize_with(revisions.len().max(*count), Vec::new);
        revisions[*count - 1].push(change);
    }
    revisions
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_revision_changes_two_objects_of_one_resource() {
        let keys = ["/registry/pods/a/1", "/registry/pods/b/2", "/registry/secrets/a/3"];
        let revisions = super::revisions(keys.map(|key| (key.into(), None)).into());
        let found: Vec<_> = revisions
            .iter()
            .map(|revision| revision.iter().map(|change| change.0.as_str()).collect::<Vec<_>>())
            .collect();
        assert_eq!(found, [vec![keys[0], keys[2]], vec![keys[1]]]);
    }
}
