//! Runs the commands of the manual as they are typed, in a copy of `examples/`.
//!
//! An `sh` block must succeed. A `console` block has one command, after `$ `, and then all of its standard
//! output, which `cargo xtask docs --outputs` writes. A block that starts with `# NAME` is the file NAME.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use rstest::rstest;
use shakedown_model::pattern::regex;

use crate::manual::{ensure_file, is_updating, pages, read};
use crate::sandbox::{BINARY, Ran, Sandbox};

/// The first line of each block that cannot run here, and the reason.
const NOT_RUN: [(&str, &str); 2] = [
    ("cargo run -- demo", "it has the test command itself, and `.ci/installed` runs `demo`"),
    ("git bisect start", "it needs Helm's source and its Go modules, from the internet"),
];

struct Block {
    /// With its fences.
    whole: String,
    language: String,
    body: String,
}

impl Block {
    fn file_name(&self) -> Option<&str> {
        self.body.lines().next()?.strip_prefix("# ").filter(|name| !name.contains(' '))
    }

    fn is_shell(&self) -> bool {
        ["sh", "bash", "shell", "console"].contains(&&*self.language) && self.file_name().is_none()
    }

    fn must_run(&self) -> bool {
        self.is_shell() && !NOT_RUN.iter().any(|(start, _)| self.body.starts_with(start))
    }
}

fn blocks(text: &str) -> Vec<Block> {
    let block = regex(r"(?ms)^ *```(\w*)\n(.*?)^ *```$");
    let found = block.captures_iter(text).map(|found| found.extract());
    found
        .map(|(whole, [language, body])| Block {
            whole: whole.into(),
            language: language.into(),
            body: body.into(),
        })
        .collect()
}

/// The words of an output, without the times, dates and kind of sandbox, which vary.
fn stable_words(output: &str) -> Vec<String> {
    let varying = regex(r"\b[\d.]+m?s\b|~\d{8}T\S+|\d{4}-\d\d-\d\d|\b(namespaces|landlock)\b");
    varying.replace_all(output, "*").split_whitespace().map(String::from).collect()
}

/// What the manual assumes: `examples/`, a build of Helm in `bin/`, and kubectl.
fn readers_directory() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("examples");
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    for (name, version) in [("helm", "4.2.0"), ("kubectl", "1.34.3")] {
        let fetched = sandbox.run(&format!("tools fetch {name}@{version}")).exits(0).stdout;
        let binary = Path::new(fetched.trim()).canonicalize().unwrap();
        symlink(binary, sandbox.path("bin").join(name)).unwrap();
    }
    symlink(BINARY, sandbox.path("bin/shakedown")).unwrap();
    sandbox
}

fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(sandbox.path(""));
    shell.envs(sandbox.command("").get_envs().map(|(name, value)| (name, value.unwrap())));
    Ran::of(shell.env("PATH", path))
}

fn follow(page: &str) {
    let sandbox = readers_directory();
    let mut text = read(page);
    let blocks = blocks(&text);
    assert!(blocks.iter().any(Block::must_run), "{page} has no command");
    for block in blocks {
        if let Some(name) = block.file_name() {
            sandbox.write(name, &block.body);
        } else if block.must_run() && block.language == "console" {
            let (line, shown) = block.body.split_once('\n').unwrap();
            let ran = shell(&sandbox, line.strip_prefix("$ ").unwrap());
            assert!(ran.status == 0 || ran.status == 1, "{line}\n{}{}", ran.stdout, ran.stderr);
            let logs = sandbox.logs().display().to_string();
            let printed = ran.stdout.replace(&logs, "~/.cache/shakedown/logs");
            let printed = printed.trim_matches('\n');
            assert!(!printed.is_empty(), "{line}\n{}", ran.stderr);
            if stable_words(printed) != stable_words(shown) {
                assert!(
                    is_updating(),
                    "{page} is out of date; run `cargo xtask docs --outputs`\n{line}\n{printed}"
                );
                text = text.replace(&block.whole, &format!("```console\n{line}\n{printed}\n```"));
                ensure_file(page, &text);
            }
        } else if block.must_run() {
            shell(&sandbox, &block.body).exits(0);
        }
    }
}

macro_rules! pages_with_commands {
    ($($test:ident: $page:literal,)*) => {
        const FOLLOWED: &[&str] = &[$($page),*];

        $(#[test]
        fn $test() {
            follow($page);
        })*
    };
}

pages_with_commands! {
    readme: "README.md",
    suite: "docs/suite.md",
    own_build: "docs/own-build.md",
    conformance: "docs/conformance.md",
    scenarios: "docs/scenarios.md",
    charts: "docs/charts.md",
    check: "docs/check.md",
    network: "docs/network.md",
    conditions: "docs/conditions.md",
    sweep: "docs/sweep.md",
    play: "docs/play.md",
    ci: "docs/ci.md",
    known_failures: "docs/known-failures.md",
    tools: "docs/tools.md",
}

#[test]
fn no_other_page_has_a_block_to_run() {
    for page in pages().iter().filter(|page| !FOLLOWED.contains(&page.as_str())) {
        let has_commands = blocks(&read(page)).iter().any(Block::must_run);
        assert!(!has_commands, "add {page} to `pages_with_commands`, or its block to NOT_RUN");
    }
}

/// Whether clap accepts these arguments. It reads them in order, and so meets any mistake before `--help`.
fn parses(sandbox: &Sandbox, arguments: &str) -> bool {
    let own = arguments.split(" -- ").next().unwrap();
    sandbox.run(&format!("{own} --help")).status == 0
}

#[rstest]
#[case("frobnicate")]
#[case("run --frobnicate")]
#[case("run --on docker")]
#[case("check --shard -- true")]
fn a_wrong_command_does_not_parse(#[case] arguments: &str) {
    assert!(!parses(&Sandbox::new(), arguments));
}

#[test]
fn the_commands_in_sentences_and_in_blocks_that_do_not_run_parse() {
    let sandbox = Sandbox::new();
    let in_sentence = regex(r"`(?:shakedown|cargo run --) ([^`]+)`");
    let in_block = regex(r"(?m)^ *(?:shakedown|cargo run --) ([^#\n]+)");
    let mut commands = Vec::new();
    for page in pages() {
        let mut text = read(&page);
        for block in blocks(&text) {
            if block.is_shell() && !block.must_run() {
                commands.extend(in_block.captures_iter(&block.body).map(|found| found[1].into()));
            }
            text = text.replace(&block.whole, "");
        }
        commands.extend(in_sentence.captures_iter(&text).map(|found| found[1].replace('\n', " ")));
    }
    assert!(commands.len() > 20);
    commands.retain(|arguments| !parses(&sandbox, arguments));
    assert!(commands.is_empty(), "{commands:#?}");
}

#[test]
fn the_example_faults_match_their_snapshots() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/faults").run("run --dir . --strict --skip helm-test").exits(0);
}
