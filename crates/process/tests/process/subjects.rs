//! A subject has time and output limits, is killed with its whole tree, and has its failure reported.

use std::fs;
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;
use shakedown_process::{Command, Ending};
use tempfile::TempDir;

use crate::{TIMEOUT, background, is_alive, read_pid, shell, wait_until, wait_until_dead};

#[rstest]
#[case::sleeps("sleep 300")]
#[case::ignores_signals("trap '' TERM INT HUP; sleep 300")]
#[case::closes_its_output("exec >&- 2>&-; sleep 300")]
#[case::stops_itself("kill -STOP $$")]
#[case::never_stops_printing("yes")]
#[tokio::test]
async fn a_subject_that_hangs_times_out(#[case] script: &str) {
    let command = shell(script).timeout(Duration::from_millis(500));
    let output = tokio::time::timeout(TIMEOUT, command.output()).await.unwrap().unwrap();
    assert_eq!(output.ending, Ending::TimedOut);
}

#[tokio::test]
async fn standard_input_is_empty_unless_given() {
    assert_eq!(shell("wc -c").checked().await.unwrap().stdout, "0\n");
    // More than a pipe buffers, both for a program that writes as it reads and for one that never reads.
    let input = "x".repeat(1 << 20);
    assert!(shell("cat").stdin(input.clone()).checked().await.unwrap().stdout == input);
    assert_eq!(shell("exit 4").stdin(input).output().await.unwrap().ending, Ending::Exited(4));
}

#[rstest]
#[case::in_the_background("")]
#[case::in_a_new_session("setsid")]
#[case::with_an_empty_environment("env -i")]
#[tokio::test]
async fn leftover_processes_are_killed(#[case] launcher: &str) {
    let dir = TempDir::new().unwrap();
    let command = shell(&format!("{}; echo done", background(launcher, "daemon"))).dir(dir.path());
    assert_eq!(command.checked().await.unwrap().stdout, "done\n");
    wait_until_dead(read_pid(&dir.path().join("daemon")).await).await;
}

#[tokio::test]
async fn an_unmarked_child_of_a_daemon_is_killed() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("daemon.sh"), format!("{}; wait", background("env -i", "child")))
        .unwrap();
    let script = "setsid sh daemon.sh & until [ -e child ]; do sleep 0.01; done";
    shell(script).dir(dir.path()).checked().await.unwrap();
    wait_until_dead(read_pid(&dir.path().join("child")).await).await;
}

#[tokio::test]
async fn cancelling_kills_only_that_tree() {
    let dir = TempDir::new().unwrap();
    let command = |name| shell(&format!("{}; wait", background("setsid", name))).dir(dir.path());
    let server = command("server").daemon(&dir.path().join("log")).unwrap();
    let server_id = read_pid(&dir.path().join("server")).await;
    let subject = command("subject");
    let file = dir.path().join("subject");
    let subject_id = tokio::select! {
        output = subject.output() => panic!("the subject ended by itself: {output:?}"),
        id = read_pid(&file) => id,
    };
    wait_until_dead(subject_id).await;
    assert!(is_alive(server_id));
    drop(server);
    wait_until_dead(server_id).await;
}

#[tokio::test]
async fn a_gigabyte_of_output_keeps_its_start_and_end_in_bounded_memory() {
    let script = "echo first; head -c 1000000000 /dev/zero; echo last";
    let text = shell(script).checked().await.unwrap().stdout;
    assert!(text.starts_with("first\n") && text.ends_with("last\n"));
    assert!(text.contains("bytes of output left out") && text.len() < 5 << 20);
    let peak_megabytes = getrusage(UsageWho::RUSAGE_SELF).unwrap().max_rss() >> 10;
    assert!(peak_megabytes < 150, "{peak_megabytes} MB");
}

#[tokio::test]
async fn invalid_utf8_is_replaced() {
    let output = shell(r"printf 'a\377b'; printf 'c\303' >&2").checked().await.unwrap();
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("a\u{fffd}b", "c\u{fffd}"));
}

#[tokio::test]
async fn a_subject_inherits_no_environment() {
    let output = Command::new("/usr/bin/env").env("GIVEN", "yes").checked().await.unwrap();
    let names: Vec<_> = output.stdout.lines().map(|line| line.split('=').next().unwrap()).collect();
    assert_eq!(names, ["GIVEN", "SHAKEDOWN_PROCESS"]);
}

#[rstest]
#[case("echo why >&2; exit 3", "`/bin/sh -c 'echo why >&2; exit 3'` failed (exit 3):\nwhy")]
#[case("kill -KILL $$", "failed (killed by signal 9)")]
#[tokio::test]
async fn a_failure_reports_the_command_line_and_output(#[case] script: &str, #[case] text: &str) {
    let error = shell(script).checked().await.unwrap_err().to_string();
    assert!(error.contains(text), "{error}");
}

#[tokio::test]
async fn a_dead_server_is_reported_with_its_log() {
    let dir = TempDir::new().unwrap();
    let server = shell("echo port in use; exit 1").daemon(&dir.path().join("log")).unwrap();
    wait_until("the server has stopped", || server.ensure_running().is_err()).await;
    assert_eq!(
        server.ensure_running().unwrap_err().to_string(),
        "sh stopped (exit 1):\nport in use"
    );
}

#[tokio::test]
async fn a_server_that_is_still_freeing_its_memory_counts_as_dead() {
    let dir = TempDir::new().unwrap();
    let script =
        "import time; held = b'x' * (1 << 29); print('ready', flush=True); time.sleep(300)";
    let log = dir.path().join("log");
    let server = shell(&format!("exec python3 -c \"{script}\"")).daemon(&log).unwrap();
    wait_until("it holds the memory", || fs::read(&log).unwrap() == b"ready\n").await;
    let id = server.id().unwrap();
    kill(Pid::from_raw(id.try_into().unwrap()), Signal::SIGKILL).unwrap();
    // The command line disappears with the address space, well before the pages are freed.
    while !fs::read(format!("/proc/{id}/cmdline")).unwrap().is_empty() {
        std::thread::yield_now();
    }
    assert!(server.ensure_running().unwrap_err().to_string().contains("killed by signal 9"));
}

#[tokio::test]
async fn excused_time_does_not_count_against_the_limit() {
    let mut command = shakedown_process::Command::new("/bin/sleep")
        .arg("0.3")
        .timeout(std::time::Duration::from_millis(50));
    assert_eq!(command.output().await.unwrap().ending, shakedown_process::Ending::TimedOut);
    command.excused = shakedown_process::Stopwatch::default();
    let _running = command.excused.start();
    assert!(command.output().await.unwrap().succeeded());
}
