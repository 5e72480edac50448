//! Pruning, and export to a machine with no network.

use std::fs;
use std::path::PathBuf;

use rstest::rstest;

use crate::channel::{Channel, stored_files};
use crate::packages::{script, widget};

fn widgets(versions: &[&str]) -> Vec<(String, String)> {
    versions.iter().map(|version| ("widget".into(), version.to_string())).collect()
}

async fn bundle(channel: &Channel, versions: &[&str]) -> PathBuf {
    let path = channel.dir.path().join("tools.tar");
    assert_eq!(channel.toolbox().export(&widgets(versions), &path).await.unwrap(), versions.len());
    path
}

#[tokio::test]
async fn pruning_skips_kept_and_in_use_packages() {
    let versions = ["1.0", "2.0", "3.0"];
    let channel = Channel::with(&versions).await;
    for version in versions {
        channel.toolbox().fetch("widget", version).await.unwrap();
    }
    let live_run = channel.toolbox();
    let toolbox = channel.toolbox();
    live_run.fetch("widget", "2.0").await.unwrap();

    let pruned = toolbox.prune(&widgets(&["3.0"])).unwrap();
    assert_eq!((pruned.removed, pruned.in_use), (1, 1));
    assert!(pruned.bytes > widget("1.0").len() as u64);
    assert_eq!(versions.map(|version| toolbox.is_cached("widget", version)), [false, true, true]);
}

#[tokio::test]
async fn an_imported_tool_needs_no_network() {
    let online = Channel::with(&["1.0", "2.0"]).await;
    let offline = Channel::with(&["1.0", "2.0"]).await;
    assert_eq!(offline.toolbox().import(&bundle(&online, &["1.0", "2.0"]).await).await.unwrap(), 2);
    let tool = offline.toolbox().fetch("widget", "2.0").await.unwrap();
    assert_eq!(fs::read_to_string(tool.path()).unwrap(), script("2.0"));
    assert_eq!(offline.requests(), 0);
}

#[rstest]
#[case::truncated(|bytes: &mut Vec<u8>| bytes.truncate(600))]
#[case::corrupt(|bytes: &mut Vec<u8>| bytes[600] ^= 1)]
#[case::empty(Vec::clear)]
#[case::another_file(|bytes: &mut Vec<u8>| bytes.fill(b'x'))]
#[tokio::test]
async fn a_damaged_bundle_is_refused(#[case] damage: fn(&mut Vec<u8>)) {
    let online = Channel::with(&["1.0"]).await;
    let offline = Channel::with(&["1.0"]).await;
    let path = bundle(&online, &["1.0"]).await;
    let mut bytes = fs::read(&path).unwrap();
    damage(&mut bytes);
    fs::write(&path, bytes).unwrap();
    let error = format!("{:#}", offline.toolbox().import(&path).await.unwrap_err());
    assert!(error.contains("not a complete file"), "{error}");
    assert!(stored_files(&offline.cache()).is_empty());
}

#[tokio::test]
async fn an_unlocked_package_is_reported_and_the_rest_are_imported() {
    let online = Channel::with(&["1.0", "2.0"]).await;
    let offline = Channel::with(&["2.0"]).await;
    let error =
        offline.toolbox().import(&bundle(&online, &["1.0", "2.0"]).await).await.unwrap_err();
    assert!(format!("{error:#}").contains("widget-kit-1.0-0.conda"), "{error:#}");
    assert!(offline.toolbox().is_cached("widget", "2.0"));
}
