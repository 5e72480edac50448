//! Tests with real processes that misbehave, and with owners that die.

mod owners;
mod subjects;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use shakedown_process::Command;

/// Bounds every wait. A subject that must be killed sleeps for longer.
const TIMEOUT: Duration = Duration::from_secs(60);

fn shell(script: &str) -> Command {
    Command::new("/bin/sh").args(["-c", script]).env("PATH", "/usr/bin:/bin")
}

/// Returns a script that starts `sleep` through `launcher`, and continues once its pid is in the file `name`.
fn background(launcher: &str, name: &str) -> String {
    format!(
        "{launcher} /bin/sh -c 'echo $$ >{name}.new; /bin/mv {name}.new {name}; exec /bin/sleep 300' &
         until [ -e {name} ]; do sleep 0.01; done"
    )
}

async fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

async fn read_pid(file: &Path) -> i32 {
    wait_until("the subject has started", || file.exists()).await;
    fs::read_to_string(file).unwrap().trim().parse().unwrap()
}

/// A zombie counts as dead: in a container, nothing may ever reap it.
fn is_alive(id: i32) -> bool {
    let status = fs::read_to_string(format!("/proc/{id}/status"));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}

async fn wait_until_dead(id: i32) {
    wait_until(&format!("process {id} has ended"), || !is_alive(id)).await;
}
