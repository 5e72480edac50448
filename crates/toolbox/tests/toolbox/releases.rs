//! Tools that come from upstream releases instead of the channel.

use std::fs;
use std::path::PathBuf;

use rstest::rstest;
use serde_json::json;
use shakedown_process::platform::Machine;
use shakedown_toolbox::Toolbox;

use crate::channel::{Channel, platform};
use crate::packages::{Member, script, sha256, tar_gz, zip};

/// Returns a toolbox whose lock has the release URLs of `gadget`, and the path of that lock.
fn with_gadget(channel: &Channel, file: &str) -> (Toolbox, PathBuf) {
    let base = format!("{}/{}/v{{version}}", channel.address(), platform());
    let release = json!({"url": format!("{base}/{file}"), "checksums": format!("{base}/SUMS")});
    let path = channel.dir.path().join("mine.lock");
    fs::write(&path, json!({"version": 1, "tools": {"gadget": {"release": release}}}).to_string())
        .unwrap();
    (channel.toolbox().with_lock_file(&path).unwrap(), path)
}

fn publish(channel: &Channel, version: &str, files: &[(&str, &[u8])]) {
    let sums = files.iter().map(|(name, bytes)| format!("{} *out/{name}\n", sha256(bytes)));
    channel.serve(&format!("v{version}/SUMS"), sums.collect::<String>().into());
    for (name, bytes) in files {
        channel.serve(&format!("v{version}/{name}"), bytes.to_vec());
    }
}

async fn output(toolbox: &Toolbox, version: &str) -> String {
    let tool = toolbox.fetch("gadget", version).await.unwrap();
    shakedown_process::Command::new("sh")
        .args(["-c", r#"test -x "$0" && . "$0""#])
        .arg(tool.path())
        .checked()
        .await
        .unwrap()
        .stdout
}

#[rstest]
#[case::bare("gadget.linux", script("1.2.3").into())]
#[case::tarball("gadget.tar.gz", tar_gz(&[Member::File("gadget-1.2.3/gadget", &script("1.2.3"))]))]
#[case::provider("gadget.zip", zip("gadget_v1.2.3_x5", &script("1.2.3")))]
#[tokio::test]
async fn a_release_is_pinned_by_its_published_checksum(#[case] file: &str, #[case] bytes: Vec<u8>) {
    let channel = Channel::with(&[]).await;
    publish(&channel, "1.2.3%2Br1", &[("other", b"other"), (file, &bytes)]);
    let (toolbox, lock) = with_gadget(&channel, file);
    assert_eq!(toolbox.add_to_lock(&lock, &[("gadget", "v1.2.3+r1")]).await.unwrap(), ["1.2.3+r1"]);
    assert!(fs::read_to_string(&lock).unwrap().contains(&sha256(&bytes)));
    assert_eq!(output(&toolbox.with_lock_file(&lock).unwrap(), "1.2.3+r1").await, "1.2.3\n");
}

#[tokio::test]
async fn a_file_that_differs_from_its_checksum_is_refused() {
    let channel = Channel::with(&[]).await;
    publish(&channel, "1.0.0", &[("gadget", b"good")]);
    channel.serve("v1.0.0/gadget", b"evil".into());
    let toolbox = with_gadget(&channel, "gadget").0.with_release("gadget", "1.0.0").await.unwrap();
    let error = toolbox.fetch("gadget", "1.0.0").await.unwrap_err();
    assert!(format!("{error:#}").contains("but the lock says"), "{error:#}");
}

#[tokio::test]
async fn each_platform_gets_its_own_pin_and_a_missing_one_changes_nothing() {
    let channel = Channel::with(&[]).await;
    publish(&channel, "1.0.0", &[("gadget-linux-amd64", b"a"), ("gadget-darwin-arm64", b"b")]);
    let (toolbox, lock) = with_gadget(&channel, "gadget-{os}-{arch}");
    let pin = async |platforms: [&str; 2]| {
        toolbox
            .add_releases_to_lock(&lock, &[("gadget", "1.0.0")], &platforms.map(String::from))
            .await
    };
    let error = pin(["linux-64", "linux-aarch64"]).await.unwrap_err().to_string();
    assert!(error.contains("have none for gadget-linux-arm64"), "{error}");
    assert!(!fs::read_to_string(&lock).unwrap().contains("sha256"));
    pin(["linux-64", "osx-arm64"]).await.unwrap();
    let written: serde_json::Value =
        shakedown_model::yaml::read(&fs::read_to_string(&lock).unwrap()).unwrap();
    assert_eq!(written["packages"]["osx-arm64"]["gadget"]["1.0.0"]["sha256"], sha256(b"b"));
}

#[tokio::test]
async fn two_versions_with_one_file_name_can_be_exported_together() {
    let channel = Channel::with(&[]).await;
    let versions = ["1.0.0", "2.0.0"];
    let (mut toolbox, lock) = with_gadget(&channel, "gadget");
    for version in versions {
        publish(&channel, version, &[("gadget", script(version).as_bytes())]);
        toolbox.add_to_lock(&lock, &[("gadget", version)]).await.unwrap();
    }
    let bundle = channel.dir.path().join("tools.tar");
    let elsewhere = channel.dir.path().join("other");
    toolbox = toolbox.with_lock_file(&lock).unwrap();
    toolbox
        .export(&versions.map(|version| ("gadget".into(), version.into())), &bundle)
        .await
        .unwrap();
    let offline = Toolbox::at(elsewhere).unwrap().with_lock_file(&lock).unwrap();
    let requests = channel.requests();
    assert_eq!(offline.import(&bundle).await.unwrap(), 2);
    assert_eq!((output(&offline, "1.0.0").await, channel.requests()), ("1.0.0\n".into(), requests));
}

#[tokio::test]
async fn an_unpinned_full_version_comes_from_upstream() {
    let channel = Channel::with(&[]).await;
    publish(&channel, "9.0.0", &[("helm", b"nine")]);
    let base = format!("{}/{}/v{{version}}", channel.address(), platform());
    let release = json!({"url": format!("{base}/helm"), "checksums": format!("{base}/SUMS")});
    let helm = json!({"packages": ["kubernetes-helm"], "release": release});
    let path = channel.dir.path().join("mine.lock");
    fs::write(&path, json!({"version": 1, "tools": {"helm": helm}}).to_string()).unwrap();
    let toolbox = channel.toolbox().with_lock_file(&path).unwrap();
    let tool = toolbox
        .clone()
        .with_release("helm", "9.0.0")
        .await
        .unwrap()
        .fetch("helm", "9.0.0")
        .await
        .unwrap();
    assert_eq!(fs::read(tool.path()).unwrap(), b"nine");
    let error = toolbox.with_release("helm", "9.0.1").await.unwrap_err();
    assert!(format!("{error:#}").contains("helm 9.0.1 is not pinned"), "{error:#}");
}

#[tokio::test]
async fn a_cache_with_only_the_archives_of_a_release_needs_no_network() {
    let channel = Channel::with(&[]).await;
    publish(&channel, "1.0.0", &[("gadget", script("1.0.0").as_bytes())]);
    for _ in 0..2 {
        let toolbox = with_gadget(&channel, "gadget").0.with_release("gadget", "1.0.0").await;
        assert_eq!(output(&toolbox.unwrap(), "1.0.0").await, "1.0.0\n");
        assert_eq!(channel.requests(), 2);
        fs::remove_dir_all(channel.cache().join("tools-v1/unpacked")).unwrap();
    }
}

#[tokio::test]
async fn a_wrong_checksum_is_not_kept() {
    let channel = Channel::with(&[]).await;
    publish(&channel, "1.0.0", &[("gadget", b"withdrawn")]);
    let toolbox = with_gadget(&channel, "gadget").0.with_release("gadget", "1.0.0").await.unwrap();
    publish(&channel, "1.0.0", &[("gadget", script("1.0.0").as_bytes())]);
    toolbox.fetch("gadget", "1.0.0").await.unwrap_err();
    assert_eq!(output(&toolbox, "1.0.0").await, "1.0.0\n");
}

/// Opens the built-in lock, with every upstream host replaced by the channel.
fn on_loopback(channel: &Channel, machine: Machine) -> Toolbox {
    let built_in = include_str!("../../shakedown.lock");
    let base = format!("{}/{}/", channel.address(), platform());
    let mut lock: serde_json::Value =
        shakedown_model::yaml::read(&built_in.replace("https://", &base)).unwrap();
    for entry in lock["tools"].as_object_mut().unwrap().values_mut() {
        entry.as_object_mut().unwrap().retain(|key, _| key == "release");
    }
    let path = channel.dir.path().join("loopback.lock");
    fs::write(&path, json!({"version": 1, "tools": lock["tools"]}).to_string()).unwrap();
    let toolbox = Toolbox::for_machine(channel.cache(), machine).unwrap();
    toolbox.with_mirror(&channel.address()).unwrap().with_lock_file(path).unwrap()
}

/// Serves the program `name` as the archive `file` in `dir`, beside a list of checksums.
fn publish_at(channel: &Channel, name: &str, dir: &str, file: &str, checksums: &str) {
    let bytes = match file.rsplit('.').next() {
        Some("zip") => zip(name, "upstream"),
        Some("gz") => tar_gz(&[Member::File(name, "upstream")]),
        _ => b"upstream".into(),
    };
    channel.serve(&format!("{dir}/{checksums}"), format!("{}  {file}\n", sha256(&bytes)).into());
    channel.serve(&format!("{dir}/{file}"), bytes);
}

#[rstest]
#[case(
    "terraform",
    "releases.hashicorp.com/terraform/9.0.0",
    "terraform_9.0.0_linux_amd64.zip",
    "terraform_9.0.0_SHA256SUMS"
)]
#[case(
    "tofu",
    "github.com/opentofu/opentofu/releases/download/v9.0.0",
    "tofu_9.0.0_linux_amd64.zip",
    "tofu_9.0.0_SHA256SUMS"
)]
#[case(
    "kustomize",
    "github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv9.0.0",
    "kustomize_v9.0.0_linux_amd64.tar.gz",
    "checksums.txt"
)]
#[case(
    "crane",
    "github.com/google/go-containerregistry/releases/download/v9.0.0",
    "go-containerregistry_Linux_x86_64.tar.gz",
    "checksums.txt"
)]
#[tokio::test]
async fn a_newer_release_comes_from_upstream(
    #[case] name: &str,
    #[case] dir: &str,
    #[case] file: &str,
    #[case] checksums: &str,
) {
    let channel = Channel::with(&[]).await;
    publish_at(&channel, name, dir, file, checksums);
    let toolbox = on_loopback(&channel, Machine::KNOWN[0]).with_release(name, "9.0.0").await;
    let tool = toolbox.unwrap().fetch(name, "9.0.0").await.unwrap();
    assert_eq!(fs::read(tool.path()).unwrap(), b"upstream");
}

#[rstest]
#[case("kubectl", "dl.k8s.io/release/v1.34.3/bin/linux/arm64", "kubectl", "kubectl.sha256")]
#[case(
    "etcd",
    "github.com/etcd-io/etcd/releases/download/v3.6.14",
    "etcd-v3.6.14-linux-arm64.tar.gz",
    "SHA256SUMS"
)]
#[tokio::test]
async fn on_arm64_a_default_comes_from_upstream_once(
    #[case] name: &str,
    #[case] dir: &str,
    #[case] file: &str,
    #[case] checksums: &str,
) {
    let channel = Channel::with(&[]).await;
    publish_at(&channel, name, dir, file, checksums);
    for _ in 0..2 {
        let tool = on_loopback(&channel, Machine::KNOWN[1]).fetch_default(name).await.unwrap();
        assert_eq!(fs::read(tool.path()).unwrap(), b"upstream");
        assert_eq!(channel.requests(), 2);
    }
}

#[test]
fn on_arm64_every_tool_of_a_check_has_a_default() {
    let toolbox = Toolbox::for_machine("unused", Machine::KNOWN[1]).unwrap();
    let lacking: Vec<_> =
        toolbox.names().filter(|name| toolbox.resolve(name, None).is_err()).collect();
    assert_eq!(lacking, ["actionlint", "coredns", "rke2", "terraform-provider-minikube"]);
}
