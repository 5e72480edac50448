//! A snapshot of each report format, for the results of a `run` and of a `check`.
//!
//! The real binary wrote `run.json` and `check.json`. `record.sh` writes them again.

use std::path::Path;

use rstest::rstest;

use crate::{html, json, junit, markdown, merge, sarif, terminal};

#[rstest]
fn renders(
    #[values("run", "check")] command: &str,
    #[values("terminal", "verbose", "json", "markdown", "html", "junit", "sarif")] format: &str,
) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("src/tests/{command}.json"));
    let results = merge(&[file]).unwrap();
    let locate = |_: &_| ("deploy/install.sh".into(), 2);
    let explain = |cause: &str| crate::GLOSSARY["cause"].get(cause).cloned();
    let is_verbose = format == "verbose";
    let report = match format {
        "terminal" | "verbose" if command == "check" => terminal::check(&results, is_verbose),
        "terminal" | "verbose" => terminal::summary(&results, "--dir guards", is_verbose),
        "json" => json(&results).unwrap(),
        "markdown" => markdown::render(&results),
        // The page is one line, which would make a diff unreadable.
        "html" => html::render(&results)
            .replace(include_str!("../html/page.css"), "[page.css]")
            .replace("><", ">\n<"),
        "junit" => junit::render(&results).unwrap(),
        _ => sarif::render(&results, locate, explain).unwrap().replace(
            concat!(r#""version": ""#, env!("CARGO_PKG_VERSION"), '"'),
            r#""version": "[VERSION]""#,
        ),
    };
    let report = console::strip_ansi_codes(&report);
    insta::assert_snapshot!(format!("{command}-{format}"), report);
}
