//! Only a complete, verified package is ever used or kept.

use std::fs;
use std::sync::{Arc, Mutex};

use rstest::rstest;
use shakedown_toolbox::{Progress, Tool, Toolbox};

use crate::channel::{Channel, Fault, stored_files};
use crate::packages::{Member, conda, script, tar_bz2, widget};

fn text(tool: &Tool) -> String {
    fs::read_to_string(tool.path()).unwrap()
}

async fn fetch_error(toolbox: &Toolbox) -> String {
    format!("{:#}", toolbox.fetch("widget", "1.0").await.unwrap_err())
}

#[tokio::test]
async fn versions_in_both_formats_live_side_by_side() {
    let mut channel = Channel::with(&["2.0"]).await;
    channel.publish("1.0", "tar.bz2", tar_bz2(&[Member::File("bin/widget", &script("1.0"))]));
    let old = channel.toolbox().fetch("widget", "1.0").await.unwrap();
    let new = channel.toolbox().fetch("widget", "2").await.unwrap();
    assert_eq!((text(&old), text(&new), new.version()), (script("1.0"), script("2.0"), "2.0"));
}

#[tokio::test(flavor = "multi_thread")]
async fn four_runs_on_a_cold_cache_share_one_download() {
    let channel = Channel::with(&["1.0"]).await;
    let runs = ["widget", "widgetctl", "widget", "widgetctl"].map(|name| {
        let toolbox = channel.toolbox();
        async move { text(&toolbox.fetch(name, "1.0").await.unwrap()) }
    });
    let texts = futures::future::try_join_all(runs.map(tokio::spawn)).await.unwrap();
    assert_eq!(texts, vec![script("1.0"); 4]);
    assert_eq!(channel.requests(), 1);
}

#[rstest]
#[case(Fault::Truncate, "cut short")]
#[case(Fault::TruncateSilently, "but the lock says")]
#[case(Fault::Corrupt, "but the lock says")]
#[case(Fault::Unavailable, "503")]
#[tokio::test]
async fn a_bad_download_is_refused_and_leaves_nothing(#[case] fault: Fault, #[case] cause: &str) {
    let channel = Channel::with(&["1.0"]).await;
    channel.inject(&[fault; 4]);
    let error = fetch_error(&channel.toolbox()).await;
    assert!(error.contains(cause) && error.contains("widget 1.0"), "{error}");
    assert!(stored_files(&channel.cache()).is_empty());

    // One fault is left, which a retry gets past.
    assert_eq!(text(&channel.toolbox().fetch("widget", "1.0").await.unwrap()), script("1.0"));
    assert_eq!(channel.requests(), 5);
}

#[tokio::test]
async fn a_valid_package_with_another_hash_is_refused() {
    let channel = Channel::with(&["1.0"]).await;
    channel.serve("widget-kit-1.0-0.conda", widget("6.6"));
    assert!(fetch_error(&channel.toolbox()).await.contains("but the lock says"));
    assert!(stored_files(&channel.cache()).is_empty());
}

#[tokio::test]
async fn a_404_is_not_retried_and_the_mirror_password_is_redacted() {
    let channel = Channel::with(&["1.0"]).await;
    let mirror = format!("{}/elsewhere", channel.address().replace("//", "//ada:hunter2@"));
    let error = fetch_error(&channel.toolbox().with_mirror(&mirror).unwrap()).await;
    assert!(
        error.contains("404") && error.contains("/elsewhere/") && !error.contains("hunter2"),
        "{error}"
    );
    assert_eq!(channel.requests(), 1);
}

#[tokio::test]
async fn an_abandoned_download_does_not_block_the_next_run() {
    let channel = Channel::with(&["1.0"]).await;
    channel.inject(&[Fault::Stall]);
    let toolbox = channel.toolbox();
    tokio::select! {
        result = toolbox.fetch("widget", "1.0") => panic!("half a download gave {result:?}"),
        () = channel.stalled.notified() => {}
    }
    assert_eq!(text(&channel.toolbox().fetch("widget", "1.0").await.unwrap()), script("1.0"));
}

#[rstest]
#[case::program(&["widget"], 1)]
#[case::program_and_archive(&["widget", ".conda"], 2)]
#[tokio::test]
async fn truncated_files_in_the_cache_are_repaired(
    #[case] suffixes: &[&str],
    #[case] downloads: usize,
) {
    let channel = Channel::with(&["1.0"]).await;
    channel.toolbox().fetch("widget", "1.0").await.unwrap();
    for file in stored_files(&channel.cache()) {
        if suffixes.iter().any(|suffix| file.to_string_lossy().ends_with(suffix)) {
            fs::write(file, "#!").unwrap();
        }
    }
    assert_eq!(text(&channel.toolbox().fetch("widget", "1.0").await.unwrap()), script("1.0"));
    assert_eq!(channel.requests(), downloads);
}

#[rstest]
#[case::overwritten(r#"printf X | dd of="$0" bs=1 seek=3 conv=notrunc"#, "repairing")]
#[case::with_its_old_time(
    r#"cp -p "$0" "$1"; printf X | dd of="$0" bs=1 seek=3 conv=notrunc; touch -r "$1" "$0""#,
    "repairing"
)]
#[case::not_executable(r#"chmod -x "$0""#, "repairing")]
#[case::removed(r#"rm "$0""#, "repairing")]
#[case::restored_unchanged(r#"cp -p "$0" "$1"; mv "$1" "$0""#, "")]
#[tokio::test]
async fn a_damaged_program_is_unpacked_again(#[case] damage: &str, #[case] task: &str) {
    let channel = Channel::with(&["1.0"]).await;
    channel.toolbox().fetch("widget", "1.0").await.unwrap();
    let tool = channel.toolbox().fetch("widget", "1.0").await.unwrap();
    let shell = shakedown_process::Command::new("sh").inherit_env().args(["-ec", damage]);
    shell.arg(tool.path()).arg(channel.dir.path().join("copy")).checked().await.unwrap();

    let label = Arc::new(Mutex::new(String::new()));
    let record = label.clone();
    let toolbox =
        channel.toolbox().with_progress(move |label, _| *record.lock().unwrap() = label.into());
    assert_eq!(text(&toolbox.fetch("widget", "1.0").await.unwrap()), script("1.0"));
    assert_eq!(label.lock().unwrap().trim_end_matches(" widget 1.0"), task);
    assert_eq!(channel.requests(), 1);
}

#[rstest]
#[case::parent_directories("parent")]
#[case::absolute_path("absolute")]
#[case::through_a_symlink("symlink")]
#[case::through_a_hard_link("hard link")]
#[tokio::test]
async fn an_archive_cannot_write_outside_its_directory(#[case] route: &str) {
    let mut channel = Channel::with(&[]).await;
    let outside = channel.dir.path().display().to_string();
    let victim = format!("{outside}/victim");
    fs::write(&victim, "untouched").unwrap();
    let mut members = match route {
        "parent" => vec![Member::File("../../../../../victim", "written")],
        "absolute" => vec![Member::File(&victim, "written")],
        "symlink" => vec![Member::Symlink("out", &outside), Member::File("out/victim", "written")],
        _ => vec![Member::HardLink("out", &victim), Member::File("out", "written")],
    };
    members.push(Member::File("bin/widget", "sound"));
    channel.publish("1.0", "conda", conda(&members));
    let error = fetch_error(&channel.toolbox()).await;
    assert!(error.contains("cannot unpack") && error.contains("outside"), "{error}");
    assert_eq!(fs::read_to_string(victim).unwrap(), "untouched");
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_names_the_setting() {
    let channel = Channel::with(&["1.0"]).await;
    fs::write(channel.cache(), "a file is in the way").unwrap();
    assert!(fetch_error(&channel.toolbox()).await.contains("SHAKEDOWN_CACHE_DIR"));
}

#[tokio::test]
async fn progress_is_reported_only_for_a_cold_cache() {
    let channel = Channel::with(&["1.0"]).await;
    let events = Arc::new(Mutex::new(Vec::new()));
    let record = events.clone();
    let toolbox = channel.toolbox().with_progress(move |label, event| {
        if !matches!(event, Progress::Bytes { done, total } if Some(done) != total) {
            record.lock().unwrap().push(format!("{label}: {event:?}"));
        }
    });
    for _ in 0..2 {
        toolbox.fetch("widget", "1.0").await.unwrap();
    }
    let size = widget("1.0").len() as u64;
    let whole = Progress::Bytes { done: size, total: Some(size) };
    let expected = [Progress::Started, whole, Progress::Step("unpacking"), Progress::Finished];
    assert_eq!(
        *events.lock().unwrap(),
        expected.map(|event| format!("fetching widget 1.0: {event:?}"))
    );
}
