//! Versions that the channel offers and the lock lacks.

use std::fs;

use serde_json::{Value, json};

use crate::channel::{Channel, Fault};
use crate::packages::{script, sha256, widget};

/// Locks 1.2, and offers 1.10 in two builds among records that must be skipped.
async fn channel() -> Channel {
    let channel = Channel::with(&["1.2"]).await;
    let record = |name: &str, version: &str, build: u32, content: &str| -> Value {
        json!({"name": name, "version": version, "build_number": build, "sha256": sha256(&widget(content))})
    };
    let index = json!({
        "info": {"subdir": "any"},
        "packages": {
            "widget-kit-0.1-0.tar.bz2": {"name": "widget-kit", "version": "0.1", "md5": "no other hash"},
            "widget-kit-1.10-0.tar.bz2": record("widget-kit", "1.10", 0, "an older build"),
        },
        "packages.conda": {
            "widget-kit-1.2-7.conda": record("widget-kit", "1.2", 7, "not what the lock pins"),
            "widget-kit-1.10-1.conda": record("widget-kit", "1.10", 1, "1.10"),
            "widget-kit-extras-9.0-0.conda": record("widget-kit-extras", "9.0", 0, "another package"),
        },
        "removed": ["widget-kit-0.2-0.conda"],
    });
    channel.serve("repodata.json.zst", zstd::encode_all(index.to_string().as_bytes(), 1).unwrap());
    channel.serve("widget-kit-1.10-1.conda", widget("1.10"));
    channel
}

#[tokio::test]
async fn offered_versions_join_the_lock_and_never_replace_a_pin() {
    let channel = channel().await;
    let toolbox = channel.toolbox().with_offered(&["widget"]).await.unwrap();
    assert_eq!(toolbox.versions("widget").unwrap(), ["1.2", "1.10"]);
    for version in ["1.2", "1.10"] {
        let tool = toolbox.fetch("widget", version).await.unwrap();
        assert_eq!(fs::read_to_string(tool.path()).unwrap(), script(version));
    }
}

#[tokio::test]
async fn the_index_is_fetched_on_request_and_cached_only_when_complete() {
    let channel = channel().await;
    channel.toolbox().fetch("widget", "1.10").await.unwrap_err();
    assert_eq!(channel.requests(), 0);

    channel.inject(&[Fault::TruncateSilently]);
    let error = channel.toolbox().with_offered(&["widget"]).await.unwrap_err();
    assert!(error.to_string().contains("index is damaged"), "{error:#}");
    for _ in 0..2 {
        channel.toolbox().with_offered(&["widget"]).await.unwrap();
    }
    assert_eq!(channel.requests(), 2);
}

#[tokio::test]
async fn a_version_can_be_added_to_a_new_lock() {
    let channel = channel().await;
    let toolbox = channel.toolbox();
    let path = channel.dir.path().join("mine/shakedown.lock");
    let error =
        toolbox.add_to_lock(&path, &[("widget", "1.10"), ("widget", "3")]).await.unwrap_err();
    assert_eq!(error.to_string(), "the channel has no widget 3; it offers 1.2, 1.10");
    assert!(!path.exists());

    assert_eq!(toolbox.add_to_lock(&path, &[("widget", "latest")]).await.unwrap(), ["1.10"]);
    let tool = toolbox.with_lock_file(&path).unwrap().fetch("widget", "1.10").await.unwrap();
    assert_eq!(fs::read_to_string(tool.path()).unwrap(), script("1.10"));
}

#[tokio::test]
async fn rewriting_the_built_in_lock_changes_nothing_else() {
    let channel = channel().await;
    let original = include_str!("../../shakedown.lock");
    let path = channel.dir.path().join("copy.lock");
    fs::write(&path, original).unwrap();
    channel.toolbox().add_to_lock(&path, &[("kubectl", "1.15.4"), ("helm", "3.19")]).await.unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), original);
}
