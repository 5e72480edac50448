//! Renders a chart with Helm, and collects what Helm, the server and the rules hold against the result.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use shakedown_judge::{Level, Levels, Record, TemplateError, rules};
use shakedown_model::{shell, yaml};
use shakedown_process::Ending;
use shakedown_values::{Defect, Kind, Problem, Reading, Renderer, Rendering, Settings};

use super::Search;
use super::server::Server;
use crate::World;
use crate::charts::helm;
use crate::charts::manifests::without_schema;

/// A template that we add to the run's copy of the chart, so that Helm shows the values as it has merged them.
const VALUES_FILE: &str = "templates/zz-shakedown-values.yaml";
const VALUES_TEMPLATE: &str = "values: {{ toJson .Values | b64enc }}\n";
const OLD_CHART: &str = "merge-base";

pub(super) struct ChartRenderer<'a> {
    search: &'a Search,
    world: &'a World,
    control: &'a Record,
    levels: &'a Levels,
    server: Server,
    /// The object in each document so far, with the server's objections. Most are the same in each rendering.
    documents: HashMap<String, (Arc<Value>, Vec<Problem>)>,
}

impl Renderer for ChartRenderer<'_> {
    async fn render(&mut self, base: usize, settings: &Settings) -> Result<Rendering> {
        self.render_chart(&self.search.path, base, settings).await
    }
}

impl<'a> ChartRenderer<'a> {
    pub async fn new(
        search: &'a Search,
        world: &'a World,
        control: &'a Record,
        levels: &'a Levels,
    ) -> Result<Self> {
        let file = search.path.join(VALUES_FILE);
        world.run_dir.write(&file.to_string_lossy(), VALUES_TEMPLATE.as_bytes())?;
        let server = Server::new(world.cluster()?.api()).await?;
        Ok(Self { search, world, control, levels, server, documents: HashMap::new() })
    }

    /// Whether the same settings already failed before the change.
    pub async fn fails_at_merge_base(&mut self, defect: &Defect) -> Result<bool> {
        if self.search.old_files.is_empty() {
            return Ok(false);
        }
        let chart = self.world.run_dir.home().join(OLD_CHART);
        if !chart.exists() {
            for (file, bytes) in &self.search.old_files {
                self.world.run_dir.write(&format!("~/{OLD_CHART}/{file}"), bytes)?;
            }
        }
        let old = self.render_chart(&chart, defect.base, &defect.settings).await?;
        let new = &defect.problem;
        Ok(old.problems.iter().any(|old| {
            old.is_of_helm() && old.kind != Kind::Refusal
                || (old.kind, &old.detail) == (new.kind, &new.detail)
        }))
    }

    /// A command that shows the defect without Shakedown.
    pub fn command_for(&self, defect: &Defect, reading: &Reading) -> String {
        let mut words = self.arguments(&self.search.path, defect.base, |api| {
            reading.mentions(&format!("\"{api}\""))
        });
        words.extend(defect.settings.flags());
        let Problem { kind, file, .. } = &defect.problem;
        let mut pipe = "";
        if !defect.problem.is_of_helm() && *kind != Kind::Violation {
            words.extend(["--show-only".into(), file.clone()]);
            if *kind != Kind::FixedDomain {
                pipe = " | kubectl create --dry-run=server -f -";
            }
        }
        format!("helm {}{pipe}", shell::join(words))
    }

    fn arguments(&self, chart: &Path, base: usize, has_api: impl Fn(&str) -> bool) -> Vec<String> {
        let mut words = vec!["template".into()];
        words.extend(self.search.bases[base].args.iter().cloned());
        words.push(chart.display().to_string());
        words.push(format!("--kube-version={}", self.server.version));
        let apis = self.server.api_versions.iter().filter(|api| has_api(api));
        words.extend(apis.map(|api| format!("--api-versions={api}")));
        words
    }

    async fn render_chart(
        &mut self,
        chart: &Path,
        base: usize,
        settings: &Settings,
    ) -> Result<Rendering> {
        // The output may be longer than what is kept of a command's.
        let dir = tempfile::tempdir_in(self.world.run_dir.home())?;
        let command = self.world.command("helm").args(self.arguments(chart, base, |_| true));
        let command = command.args(["--values", "-", "--output-dir"]).arg(dir.path());
        let output = command.stdin(settings.to_values().to_string()).output().await?;
        ensure!(matches!(output.ending, Ending::Exited(_)), "`helm template`: {}", output.ending);
        let mut rendering = Rendering::default();
        if !output.succeeded() {
            rendering.problems.push(problem_of_helm(&output.stderr));
        }
        let mut objects = Vec::new();
        for file in helm::files_in(dir.path())?.into_iter().filter(|_| output.succeeded()) {
            let (file, bytes) = helm::read(dir.path(), file)?;
            let file = in_chart(&file);
            let text = String::from_utf8_lossy(&bytes);
            if file == VALUES_FILE {
                let json =
                    BASE64_STANDARD.decode(text.split_whitespace().last().unwrap_or_default());
                // Values that are no JSON give the search nothing to start from.
                rendering.values = serde_json::from_slice(&json.unwrap_or_default()).ok();
                continue;
            }
            for document in text.split("---\n# Source: ").map(without_schema) {
                let (object, problems) = self.examine(file, document).await?;
                if object.is_object() {
                    rendering.templates.insert(file.into());
                    rendering.problems.extend(problems);
                    rendering.problems.extend(Problem::of_domain(file, document, settings));
                    objects.push((file.to_owned(), object));
                }
            }
        }
        if output.succeeded() && settings.is_self_contained() {
            rendering.problems.extend(self.violations(&objects));
        }
        let problems =
            rendering.problems.iter().map(|problem| (problem.kind, &problem.file, &problem.detail));
        tracing::info!(base, settings = ?settings.names(), problems = ?problems.collect::<Vec<_>>(), "rendered");
        Ok(rendering)
    }

    /// The first line of `document` has its source.
    async fn examine(&mut self, file: &str, document: &str) -> Result<(Arc<Value>, Vec<Problem>)> {
        if !self.documents.contains_key(document) {
            let text = document.split_once('\n').unwrap_or_default().1;
            let object: Value = yaml::read_like_helm(text).unwrap_or_default();
            let problems = self.server.objections(file, &object).await?;
            self.documents.insert(document.into(), (object.into(), problems));
        }
        Ok(self.documents[document].clone())
    }

    /// What provably fails. `objects` come with their templates.
    fn violations(&self, objects: &[(String, Arc<Value>)]) -> Vec<Problem> {
        let namespace = &self.search.namespace;
        let is_test = |object: &Value| {
            let hook =
                object.pointer("/metadata/annotations/helm.sh~1hook").and_then(Value::as_str);
            hook.is_some_and(|hook| hook.contains("test"))
        };
        let manifests =
            objects.iter().map(|(_, object)| &**object).filter(|object| !is_test(object));
        let found = rules::apply_to_manifests(self.control, namespace, manifests, self.levels);
        let certain = found.into_iter().filter(|(_, level, _)| *level == Level::Finding);
        let problems = certain.filter_map(|(_, _, violation)| {
            let (file, _) = objects
                .iter()
                .find(|(_, object)| rules::id_of(object, namespace) == violation.object)?;
            Problem::of_rule(file, &violation.cause, &violation.message)
        });
        problems.collect()
    }
}

fn problem_of_helm(stderr: &str) -> Problem {
    let error = stderr.find("Error: ").map_or(stderr, |start| &stderr[start..]);
    let error = error.split("\nUse --debug").next().unwrap_or_default().trim();
    let frames = TemplateError::of(error).map(|error| error.frames).unwrap_or_default();
    let (file, line) = frames.into_iter().next().unwrap_or_default();
    let has_line = line > 0 && !error.contains("YAML parse error");
    Problem::of_helm(error, in_chart(&file), has_line.then_some(line))
}

/// Helm starts a path with the chart's name.
fn in_chart(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, rest)| rest)
}
