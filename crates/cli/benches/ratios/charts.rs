//! `charts` against one `check` for each values file, and against itself with ten times as many.

use anyhow::Result;
use shakedown_process::write_atomically;
use tempfile::TempDir;

use crate::measure::{at_most, faster, shakedown};

const FEW: usize = 20;
const TEMPLATE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {number: '{{ .Values.number }}'}}";

pub fn values_files() -> Result<()> {
    shakedown(repository(1)?.path(), "charts", 0)?;
    let dir = repository(FEW)?;
    let mut apart = 0.0;
    for number in 0..FEW {
        let install =
            format!("helm upgrade --install --wait -f web/ci/{number}-values.yaml web ./web");
        let line = format!("check --twice --uninstall 'helm uninstall web --wait' -- {install}");
        apart += shakedown(dir.path(), &line, 0)?.seconds;
    }
    let few = shakedown(dir.path(), "charts", 0)?;
    faster("`charts` with 20 values files, against 20 checks", few.seconds, apart, 3.0);
    let many = shakedown(repository(10 * FEW)?.path(), "charts", 0)?;
    at_most("`charts` with 200 values files, against 20", "s", many.seconds, few.seconds, 11.0);
    at_most("the same, the harness's memory", "MB", many.megabytes, few.megabytes, 1.5);
    Ok(())
}

fn repository(count: usize) -> Result<TempDir> {
    let dir = TempDir::new()?;
    let chart = dir.path().join("web");
    write_atomically(&chart.join("Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}")?;
    write_atomically(&chart.join("templates/settings.yaml"), TEMPLATE)?;
    for number in 0..count {
        write_atomically(
            &chart.join(format!("ci/{number}-values.yaml")),
            format!("number: {number}"),
        )?;
    }
    Ok(dir)
}
