//! Ten times the input should cost about ten times as much.

use anyhow::Result;
use shakedown_process::write_atomically;
use tempfile::TempDir;

use crate::measure::{Cost, at_most, median, shakedown};

pub fn scenarios() -> Result<()> {
    let with = |count: usize| {
        let dir = TempDir::new()?;
        for number in 0..count {
            write_atomically(
                &dir.path().join(format!("s{number}.yaml")),
                include_str!("../../src/commands/new.yaml"),
            )?;
        }
        anyhow::Ok(dir)
    };
    let few = with(200)?;
    let many = with(2000)?;
    for line in ["list --dir .", "lint ."] {
        let seconds = |dir: &TempDir| {
            (0..5)
                .map(|_| Ok(shakedown(dir.path(), line, 0)?.seconds))
                .collect::<Result<_>>()
                .map(median)
        };
        at_most(
            &format!("`{line}` over 2,000 scenarios, against 200"),
            "s",
            seconds(&many)?,
            seconds(&few)?,
            12.0,
        );
    }
    Ok(())
}

pub fn crds() -> Result<()> {
    check_with(1)?;
    let few = check_with(50)?;
    let many = check_with(500)?;
    at_most("`check` with 500 CRDs, against 50", "s", many.seconds, few.seconds, 12.0);
    at_most("the same, the harness's memory", "MB", many.megabytes, few.megabytes, 12.0);
    Ok(())
}

/// An installer that is exposed, so that the narrowing is measured too.
fn check_with(count: usize) -> Result<Cost> {
    let dir = TempDir::new()?;
    let text = |name: &str| {
        let file = shakedown_fixtures::files("manifests/widgets")
            .into_iter()
            .find(|file| file.path.ends_with(name));
        String::from_utf8_lossy(file.map_or(&[], |file| file.contents)).into_owned()
    };
    let numbered = |text: String, number: usize| {
        text.replace("Widget", &format!("W{number}x"))
            .replace("widgets", &format!("w{number}xs"))
            .replace("[wd]", "[]")
            .replace("example.io", &format!("g{}.example.io", number / 10))
    };
    write_atomically(
        &dir.path().join("crds.yaml"),
        (0..count)
            .map(|number| numbered(text("v1/crd.yaml"), number) + "---\n")
            .collect::<String>(),
    )?;
    write_atomically(&dir.path().join("object.yaml"), numbered(text("widget.yaml"), count - 1))?;
    shakedown(
        dir.path(),
        "check --fault crd-delay --timeout 20m --tool kubectl -- sh -ec 'kubectl create -f crds.yaml; kubectl apply -f object.yaml'",
        1,
    )
}
