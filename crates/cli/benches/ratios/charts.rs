//! A default `charts` against chart-testing's `ct install`, and against itself with ten times as many values.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use shakedown_process::write_atomically;
use shakedown_runner::{ClusterKind, Harness, Pods, Settings, World, WorldSpec};
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;

use crate::measure::{at_most, seconds, shakedown};

const CT_LOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/chart-testing/shakedown.lock");
const CT_TIMEOUT: Duration = Duration::from_secs(1800);
const MANY_VALUES_FILES: usize = 15;

/// `SHAKEDOWN_CHARTS` names a directory of charts that pass, and have no remote dependency.
pub async fn against_chart_testing() -> Result<()> {
    let Some(dir) = std::env::var_os("SHAKEDOWN_CHARTS").map(PathBuf::from) else {
        println!("`charts` against `ct install`: NOT RUN; set SHAKEDOWN_CHARTS");
        return Ok(());
    };
    let mut settings = Settings::default();
    settings.fresh = true;
    let harness = Harness::new(Toolbox::open()?.with_lock_file(PathBuf::from(CT_LOCK))?, settings);
    let mut spec = WorldSpec::default().share(&dir);
    spec.pods = Pods::Simulated;
    for tool in ["ct", "helm", "kubectl"] {
        spec = spec.tool(tool, &harness.toolbox().newest(tool)?);
    }
    let start = async |spec: &WorldSpec| World::start(&harness, spec).await?.stop(&harness).await;
    let kind = WorldSpec::default().on(ClusterKind::Kind);
    start(&spec).await.and(start(&kind).await)?;
    let begun = Instant::now();
    let world = World::start(&harness, &kind).await?;
    let kind_start = begun.elapsed().as_secs_f64();
    world.stop(&harness).await?;

    let mut charts = dir.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    charts.sort();
    for chart in charts {
        let begun = Instant::now();
        let world = World::start(&harness, &spec).await?;
        let ct = world.command("ct").args(["install", "--charts", "."]).dir(&chart);
        let install = seconds(async { ct.timeout(CT_TIMEOUT).checked().await.map(drop) }).await?;
        let simulated = begun.elapsed().as_secs_f64();
        world.stop(&harness).await?;

        let ours = shakedown(&chart, "charts", 0)?;
        let files = values_files(&chart);
        let name = chart.file_name().unwrap_or_default().display();
        let what = format!("`charts` on {name} with {files} values files, against `ct install`");
        let target = if files < MANY_VALUES_FILES { 1.0 } else { 0.5 };
        at_most(&what, "s", ours.seconds, simulated, target);
        // No container starts as fast as a simulated one, so `ct` takes at least this long on kind.
        at_most("the same, with the start of kind", "s", ours.seconds, kind_start + install, 0.5);
        println!("its processes held {:.0} MB", ours.all_megabytes);
    }
    harness.stop().await
}

fn values_files(chart: &Path) -> usize {
    let files = chart.join("ci").read_dir().into_iter().flatten().flatten();
    files.filter(|file| file.file_name().to_string_lossy().ends_with("-values.yaml")).count()
}

pub fn values() -> Result<()> {
    let run = |count| shakedown(chart_with_values(count)?.path(), "charts", 0);
    run(COMPONENT_VALUES)?;
    let (few, many) = (run(100)?, run(1000)?);
    at_most("`charts` with 1,000 values, against 100", "s", many.seconds, few.seconds, 3.0);
    Ok(())
}

const COMPONENT_VALUES: usize = 10;
const VALUES: &str = "NAME: {enabled: ENABLED, headless: false, notReady: false, mode: a, port: 80, targetPort: 8080, type: ClusterIP, name: '', labels: {}, annotations: {}}\n";
const TEMPLATE: &str = r#"{{- if .Values.NAME.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Values.NAME.name | default "NAME" }}
  labels: {{ toJson .Values.NAME.labels }}
  annotations: {{ toJson .Values.NAME.annotations }}
spec:
  type: {{ .Values.NAME.type }}
  {{- if .Values.NAME.headless }}
  clusterIP: None
  {{- end }}
  publishNotReadyAddresses: {{ .Values.NAME.notReady }}
  sessionAffinity: {{ if eq .Values.NAME.mode "sticky" }}ClientIP{{ else }}None{{ end }}
  ports: [{port: {{ .Values.NAME.port }}, targetPort: {{ .Values.NAME.targetPort }}}]
{{- end }}
"#;

/// Each component is a Service with ten values, and every other one is off by default.
fn chart_with_values(count: usize) -> Result<TempDir> {
    let dir = TempDir::new()?;
    let chart = dir.path().join("web");
    write_atomically(&chart.join("Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}")?;
    let mut values = String::new();
    for number in 0..count / COMPONENT_VALUES {
        let name = format!("part{number}");
        values += &VALUES.replace("NAME", &name).replace("ENABLED", &(number % 2 == 0).to_string());
        write_atomically(
            &chart.join(format!("templates/{name}.yaml")),
            TEMPLATE.replace("NAME", &name),
        )?;
    }
    write_atomically(&chart.join("values.yaml"), values)?;
    Ok(dir)
}
