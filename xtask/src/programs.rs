//! The programs that tasks run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The program and its arguments, without the long list of variables that `Debug` adds.
fn line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_owned();
    let status =
        command.status().with_context(|| format!("cannot start {program:?}; install it"))?;
    ensure!(status.success(), "`{}` failed ({status})", line(command));
    Ok(())
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "`{}` failed ({})", line(command), output.status);
    Ok(String::from_utf8(output.stdout)?)
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    // Some build scripts watch these, and would run again whenever cargo is started another way.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    cargo
}

pub fn target_dir() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or("target".into(), PathBuf::from)
}

/// Built as the tests build it, so that no dependency is built twice.
pub fn shakedown() -> Result<Command> {
    run(cargo().args(["build", "--quiet", "--workspace", "--bins", "--tests"]))?;
    Ok(Command::new(target_dir().join("debug/shakedown")))
}

/// A PATH that has these programs. Those that the machine lacks are unpacked into the target directory.
pub fn path_with(programs: &[&str]) -> Result<OsString> {
    let dir = std::path::absolute(target_dir().join("programs"))?;
    run(Command::new("fixtures/scripts/debian/provide-programs").arg(&dir).args(programs))?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths(std::env::split_paths(&path).chain([dir.join("bin")]))?)
}

/// `cargo nextest run` for the whole workspace. Installs nextest if it is missing.
pub fn nextest() -> Result<Command> {
    let is_there =
        cargo().args(["nextest", "--version"]).output().is_ok_and(|output| output.status.success());
    if !is_there {
        run(cargo().args(["install", "--locked", "cargo-nextest"]))?;
    }
    let mut nextest = cargo();
    nextest.args(["nextest", "run", "--workspace"]);
    Ok(nextest)
}
