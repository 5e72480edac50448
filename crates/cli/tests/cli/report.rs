//! `report`: tool output stays text, and what did not run never looks passed.

use std::process::Command;

use crate::sandbox::{Ran, Sandbox, bare, exposed};

const HOSTILE: &str = "</pre><img id=injected src=x> ]]> ``` | \x07";

/// With two result files: a matching case, a model, one that did not run, and a new one that prints markup.
fn with_results() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("plain.yaml", exposed())
        .write("stand-in.yaml", exposed() + "evidence: model")
        .run("run --dir .");
    sandbox.run("review --accept");
    sandbox
        .write("skipped.yaml", exposed() + "matrix: [{rare: own}]")
        .write("fixtures/it/hostile.txt", HOSTILE);
    sandbox.write(
        "hostile.yaml",
        bare("fixtures: {.: it}\nsteps: [sh: 'cat hostile.txt; test ${{ word }} = calm']"),
    );
    sandbox.run("run --dir . plain stand-in --output results/1.json").exits(0);
    sandbox.run("run --dir . skipped hostile --output results/2.json").exits(1);
    sandbox
}

#[test]
fn result_files_merge_and_a_newer_schema_is_refused() {
    let sandbox = with_results();
    assert_eq!(
        sandbox.run("report results --format json").exits(1).each("verdict"),
        ["exposed", "exposed", "not-run", "exposed"]
    );
    sandbox
        .write("later.json", r#"{"schema": 2, "cases": {}}"#)
        .run("report later.json")
        .exits(2)
        .says("upgrade Shakedown");
}

#[test]
fn junit_carries_the_error_as_text() {
    let xml = with_results().run("report results --format junit").exits(1).stdout;
    assert!(
        xml.contains(r#"tests="4""#) && xml.contains(r#"failures="1""#) && xml.contains("<skipped"),
        "{xml}"
    );
    assert!(
        xml.contains("&lt;img id=injected") && !xml.contains("<img") && !xml.contains('\x07'),
        "{xml}"
    );
    assert!(xml.contains("local/stand-in/none (model)"));
}

#[test]
fn markdown_fences_the_error() {
    let text = with_results().run("report results --format markdown").exits(1).stdout;
    let outside: String = text.split("````").step_by(2).collect();
    assert!(text.contains("<img") && !outside.contains("<img"), "{text}");
    assert!(text.contains("(model)") && text.contains("*not-run*"));
}

/// Opens the page in a frame, works its filters, and writes down what is visible.
const DRIVER: &str = r#"<iframe src="report.html" onload="
  const page = this.contentDocument;
  const visible = selector => [...page.querySelectorAll(selector)].filter(element => element.checkVisibility()).length;
  const seen = [page.querySelectorAll('#injected').length, page.querySelectorAll('.failed svg').length];
  for (const filter of ['', 'model', 'not-run', 'passed']) {
    if (filter) page.getElementById('show-' + filter).click();
    seen.push(visible('td a') + '/' + visible('details'));
  }
  document.title = seen.join(' ');
"></iframe>"#;

#[test]
fn the_page_works_in_headless_chromium() {
    let sandbox = with_results();
    sandbox.write("driver.html", DRIVER).run("report results --output report.html").exits(1);
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]);
    // No name resolves, so the browser's own background traffic goes nowhere.
    chromium.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--disable-background-networking",
        "--no-proxy-server",
    ]);
    chromium
        .arg(format!("--user-data-dir={}", sandbox.path("profile").display()))
        .arg(sandbox.path("driver.html"));
    Ran::of(chromium.env("HOME", sandbox.path(""))).says("<title>0 2 4/4 3/3 2/2 1/1</title>");
}
