//! Times and sizes of the real binary, and how a ratio is printed.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use procfs::process::all_processes;

const MEMORY_POLL: Duration = Duration::from_millis(200);

/// What one run took.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The peak memory of the harness's own process.
    pub megabytes: f64,
    /// That of the harness and all its descendants together.
    pub all_megabytes: f64,
}

/// Runs `shakedown LINE` in `dir`, which must end with `status`.
pub fn shakedown(dir: &Path, line: &str, status: i32) -> Result<Cost> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown"));
    command
        .args(shlex::split(line).unwrap_or_default())
        .current_dir(dir)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let start = Instant::now();
    let mut child = command.spawn()?;
    let mut megabytes = 0.0;
    let mut all_megabytes: f64 = 0.0;
    let mut sampled = start;
    let exit = loop {
        if sampled.elapsed() > MEMORY_POLL {
            sampled = Instant::now();
            all_megabytes = all_megabytes.max(tree_megabytes(child.id().cast_signed())?);
        }
        megabytes = peak_megabytes(&child.id().to_string()).unwrap_or(megabytes);
        match child.try_wait()? {
            Some(exit) => break exit,
            None => std::thread::sleep(
                start
                    .elapsed()
                    .div_f64(200.0)
                    .clamp(Duration::from_micros(200), Duration::from_millis(50)),
            ),
        }
    };
    ensure!(exit.code() == Some(status), "`shakedown {line}` ended with {exit}");
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), megabytes, all_megabytes })
}

/// The resident memory of the process `root` and its descendants. Two processes of one program share its code.
fn tree_megabytes(root: i32) -> Result<f64> {
    let all: Vec<_> = all_processes()?.flatten().flat_map(|process| process.status()).collect();
    let mut pending = vec![root];
    let mut own_kilobytes = 0;
    let mut code_kilobytes = HashMap::new();
    while let Some(id) = pending.pop() {
        for status in all.iter().filter(|status| status.pid == id) {
            let code = status.rssfile.unwrap_or_default();
            own_kilobytes += status.vmrss.unwrap_or_default() - code;
            let most = code_kilobytes.entry(&status.name).or_default();
            *most = code.max(*most);
        }
        pending.extend(all.iter().filter(|status| status.ppid == id).map(|status| status.pid));
    }
    Ok(((own_kilobytes + code_kilobytes.values().sum::<u64>()) >> 10) as f64)
}

pub fn peak_megabytes(process: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

pub async fn seconds(work: impl Future<Output = Result<()>>) -> Result<f64> {
    let start = Instant::now();
    work.await.map(|()| start.elapsed().as_secs_f64())
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// For work that should be `target` times faster than its baseline.
pub fn faster(what: &str, ours: f64, baseline: f64, target: f64) {
    let ratio = baseline / ours;
    println!(
        "{what}: {ours:.2} s against {baseline:.2} s, {ratio:.1} times faster; target {target}: {}",
        verdict(ratio >= target)
    );
}

/// For a cost that may be `target` times that of its baseline.
pub fn at_most(what: &str, unit: &str, ours: f64, baseline: f64, target: f64) {
    let ratio = ours / baseline;
    println!(
        "{what}: {ours:.3} {unit} against {baseline:.3} {unit}, {ratio:.2} times; target {target}: {}",
        verdict(ratio <= target)
    );
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
