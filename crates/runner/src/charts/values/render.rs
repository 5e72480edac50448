//! Renders a chart with Helm, and collects what Helm, the server and the rules hold against the result.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use serde_json::Value;
use shakedown_judge::{Level, Levels, Record, TemplateError, Violation, rules};
use shakedown_model::views::{Metadata, view};
use shakedown_model::{shell, yaml};
use shakedown_process::Ending;
use shakedown_values::{
    Defect, Kind, Manifest, Problem, Reading, Renderer, Rendering, Settings, duplicate_keys,
};

use super::server::Server;
use super::{Search, crd_schemas};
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
    /// The directory that Helm is given.
    chart: PathBuf,
    /// Each document so far, by its text. Most are the same in each rendering.
    documents: HashMap<String, Document>,
}

#[derive(Clone)]
struct Document {
    object: Arc<Value>,
    problems: Vec<Problem>,
}

impl Renderer for ChartRenderer<'_> {
    async fn render(&mut self, base: usize, settings: &Settings) -> Result<Rendering> {
        self.render_chart(base, settings).await
    }
}

impl<'a> ChartRenderer<'a> {
    pub async fn new(
        search: &'a Search,
        reading: &Reading,
        world: &'a World,
        control: &'a Record,
        levels: &'a Levels,
    ) -> Result<Self> {
        let file = search.path.join(VALUES_FILE);
        world.run_dir.write(&file.to_string_lossy(), VALUES_TEMPLATE.as_bytes())?;
        crd_schemas::remove(search, reading, world)?;
        let server = Server::new(world.cluster()?.api()).await?;
        let chart = search.path.clone();
        Ok(Self { search, world, control, levels, server, chart, documents: HashMap::new() })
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
        let own = std::mem::replace(&mut self.chart, chart);
        let is_shown = defect.is_shown_by(self).await;
        self.chart = own;
        is_shown
    }

    /// A command that shows the defect without Shakedown.
    pub fn command_for(&self, defect: &Defect, reading: &Reading) -> String {
        let mut words = self.arguments(&self.search.path, defect.base, |api| {
            reading.mentions(&format!("\"{api}\""))
        });
        words.extend(defect.settings.flags());
        let Problem { kind, file, .. } = &defect.problem;
        let mut pipe = "";
        if !defect.problem.is_of_helm() && !matches!(kind, Kind::Violation | Kind::LeftBehind) {
            words.extend(["--show-only".into(), file.clone()]);
            if defect.problem.is_of_server() {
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

    async fn render_chart(&mut self, base: usize, settings: &Settings) -> Result<Rendering> {
        // The output may be longer than what is kept of a command's.
        let dir = tempfile::tempdir_in(self.world.run_dir.home())?;
        let command = self.world.command("helm").args(self.arguments(&self.chart, base, |_| true));
        let command = command.args(["--values", "-", "--output-dir"]).arg(dir.path());
        // A rendering is short, so collecting its garbage only costs time.
        let command = command.env("GOGC", "400");
        let output = command.stdin(settings.to_values().to_string()).output().await?;
        ensure!(matches!(output.ending, Ending::Exited(_)), "`helm template`: {}", output.ending);
        let mut rendering = Rendering::default();
        if !output.succeeded() {
            rendering.problems.push(problem_of_helm(&output.stderr));
        }
        let mut documents = Vec::new();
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
            let texts = text.split("---\n# Source: ").map(without_schema);
            documents.extend(texts.map(|text| (file.to_owned(), text.to_owned())));
        }
        let new = documents.iter().filter(|(_, text)| !self.documents.contains_key(text));
        let examined = try_join_all(new.map(|(file, text)| self.examine(file, text))).await?;
        self.documents.extend(examined);
        for (file, text) in documents {
            let Document { object, problems } = self.documents[&text].clone();
            if object.is_object() {
                rendering.templates.insert(file.clone());
                rendering.problems.extend(problems);
                rendering.problems.extend(Problem::of_domain(&file, &text, settings));
                let id =
                    rules::id_of(&object, &self.search.namespace).filter(|_| !is_test(&object));
                rendering.manifests.extend(id.map(|id| Manifest { file, id, object }));
            }
        }
        if output.succeeded() && settings.is_self_contained() {
            rendering.problems.extend(self.violations(&rendering.manifests));
        }
        let problems =
            rendering.problems.iter().map(|problem| (problem.kind, &problem.file, &problem.detail));
        tracing::info!(base, settings = ?settings.names(), problems = ?problems.collect::<Vec<_>>(), "rendered");
        Ok(rendering)
    }

    /// The first line of `text` has its source.
    async fn examine(&self, file: &str, text: &str) -> Result<(String, Document)> {
        let body = text.split_once('\n').unwrap_or_default().1;
        let object: Value = yaml::read_like_helm(body).unwrap_or_default();
        let mut problems = self.server.objections(file, &object).await?;
        if object.is_object() {
            problems.extend(duplicate_keys(file, body));
            problems.extend(Problem::of_formatting(file, body));
        }
        Ok((text.into(), Document { object: object.into(), problems }))
    }

    /// What provably fails.
    fn violations(&self, manifests: &[Manifest]) -> Vec<Problem> {
        let objects = manifests.iter().map(|manifest| &*manifest.object);
        let namespace = &self.search.namespace;
        let found = rules::apply_to_manifests(self.control, namespace, objects, self.levels);
        // Of the rules that give notes, this one nearly always needs a switch.
        let is_wanted = |rule, level, violation: &Violation| {
            level == Level::Finding
                || rule == rules::replicas_with_autoscaler::RULE.id && !violation.is_doubtful
        };
        let wanted =
            found.into_iter().filter(|(rule, level, found)| is_wanted(*rule, *level, found));
        let problems = wanted.filter_map(|(_, _, violation)| {
            let object = violation.object.as_ref()?;
            let manifest = manifests.iter().find(|manifest| manifest.id == *object)?;
            Problem::of_rule(&manifest.file, &violation.cause, &violation.message)
        });
        problems.collect()
    }
}

fn is_test(object: &Value) -> bool {
    let metadata: Metadata = view(&object["metadata"]);
    metadata.annotations.get("helm.sh/hook").is_some_and(|hook| hook.contains("test"))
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
