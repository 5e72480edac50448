//! `cargo xtask lint`

use std::process::Command;

use anyhow::Result;

use crate::programs::{cargo, output, run, shakedown};

const LISTED: [&str; 2] = ["crates/judge/src/rules/", "crates/faults/src/variants/"];

pub fn run_all() -> Result<()> {
    run(cargo().args(["fmt", "--all", "--check"]))?;
    run(cargo().args([
        "clippy",
        "--workspace",
        "--all-targets",
        "--locked",
        "--",
        "--deny",
        "warnings",
    ]))?;
    run(shakedown()?.args(["lint", "scenarios"]))?;

    let tracked = output(Command::new("git").args([
        "ls-files",
        "--cached",
        "--others",
        "--exclude-standard",
    ]))?;
    // A macro declares these modules, so `cargo fmt` does not find them.
    let is_listed = |path: &&str| LISTED.iter().any(|dir| path.starts_with(dir));
    let listed = tracked.lines().filter(is_listed).filter(|path| path.ends_with(".rs"));
    run(Command::new("rustfmt").arg("--check").args(listed))?;
    let starts_with = |path: &str, words: &[&str]| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        text.lines().next().is_some_and(|line| {
            line.starts_with("#!") && words.iter().any(|word| line.ends_with(word))
        })
    };
    run(Command::new("shellcheck")
        .args(tracked.lines().filter(|path| starts_with(path, &["/sh", "bash"]))))?;
    let python: Vec<_> = tracked.lines().filter(|path| path.ends_with(".py")).collect();
    run(Command::new("ruff").arg("check").args(&python))?;
    run(Command::new("mypy").arg("--strict").args(&python))?;

    let locked = |name| {
        Ok::<_, anyhow::Error>(Command::new(
            output(shakedown()?.args(["tools", "fetch", name]))?.trim(),
        ))
    };
    run(locked("tofu")?.args(["fmt", "-check", "-diff", "-recursive", "fixtures"]))?;
    run(&mut locked("actionlint")?)
}
