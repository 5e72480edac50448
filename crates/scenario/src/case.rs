//! One scenario, one subject, one cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use shakedown_cluster::{Provider, provider};
use shakedown_model::cluster::{ClusterKind, KUBERNETES, Pods};
use shakedown_model::registry::ImageSpec;
use shakedown_model::results::Story;
use shakedown_model::scalar::Values;
use shakedown_model::snapshot;
use shakedown_model::step::Place;
use shakedown_model::verdict::Evidence;

use crate::matrix::rows_for;
use crate::{MAX_CASES, Row, Scenario, Subject};

/// One scenario, one subject, one cluster. It has a stable id and one snapshot.
#[derive(Clone, Debug)]
pub struct Case {
    /// `FAMILY/SCENARIO/SUBJECT/TOOL@VERSION+TOOL@VERSION/CLUSTER`, without the parts that do not apply.
    pub id: String,
    /// The first part of the id.
    pub family: String,
    /// The scenario's name.
    pub scenario: String,
    /// Empty where the scenario names no subjects.
    pub subject: String,
    /// Where it runs.
    pub cluster: ClusterKind,
    /// The tools under test, with their versions as the matrix gives them.
    pub tools: Values,
    /// The variables that the matrix sets.
    pub vars: Values,
    /// The scenario's description of the failure.
    pub story: Arc<Story>,
    /// The subject's keys, laid over the scenario's.
    pub script: Arc<Subject>,
}

/// Choices of the user that change which cases a scenario has.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The cluster for scenarios that name none.
    pub cluster: Option<ClusterKind>,
    /// Versions that replace the matrix's own, by tool.
    pub tools: Values,
}

impl Case {
    /// Every case of the scenario called `name`, in the file's order.
    pub fn expand(
        scenario: &Scenario,
        name: &str,
        overrides: &Overrides,
    ) -> Result<Vec<Self>, String> {
        let shared = scenario.over(Subject::default());
        let unnamed = (String::new(), Subject::default());
        let mut subjects: Vec<_> = scenario.subjects.iter().collect();
        if subjects.is_empty() {
            subjects.push((&unnamed.0, &unnamed.1));
        }
        let family = scenario.family.as_deref().unwrap_or("local");
        let mut cases = Vec::new();
        let mut ids = BTreeSet::new();
        let mut size = 0usize;
        for (subject, keys) in subjects {
            let script = Arc::new(keys.over(shared.clone()));
            let story = Arc::new(Story {
                title: scenario.title.clone(),
                about: keys.about.clone(),
                source: scenario.source.clone(),
                inspired_by: scenario.inspired_by.clone(),
                requirement: script.tests.clone(),
                cause: scenario.cause.trim().into(),
                remedy: scenario.remedy.trim().into(),
            });
            let empty_row = Row::default();
            let rows = if script.matrix.is_empty() {
                vec![&empty_row]
            } else {
                rows_for(&script.matrix, &overrides.tools)
            };
            for row in rows {
                size = size.saturating_add(row.size());
                if size > MAX_CASES {
                    return Err(format!(
                        "the matrix gives more than {MAX_CASES} cases; remove some values, or split the scenario"
                    ));
                }
                for combination in row.combinations(&overrides.tools)? {
                    let cluster = combination
                        .cluster
                        .or(script.cluster)
                        .or(overrides.cluster)
                        .unwrap_or_default();
                    let id = id(&[family, name, subject], &combination.tools, cluster);
                    if ids.insert(id.clone()) {
                        cases.push(Self {
                            id,
                            family: family.into(),
                            scenario: name.into(),
                            subject: subject.clone(),
                            cluster,
                            tools: combination.tools,
                            vars: combination.vars,
                            story: story.clone(),
                            script: script_on(cluster, &script),
                        });
                    }
                }
            }
        }
        Ok(cases)
    }

    /// The same case with another version of one tool.
    pub fn with_version(&self, tool: &str, version: &str) -> Self {
        let mut tools = self.tools.clone();
        tools.insert(tool.into(), version.into());
        let id = id(&[&self.family, &self.scenario, &self.subject], &tools, self.cluster);
        Self { id, tools, ..self.clone() }
    }

    /// The same case on another cluster.
    pub fn on(&self, cluster: ClusterKind) -> Self {
        let id = id(&[&self.family, &self.scenario, &self.subject], &self.tools, cluster);
        Self { id, cluster, script: script_on(cluster, &self.script), ..self.clone() }
    }

    /// `FAMILY/SCENARIO/SUBJECT/`, with which the ids of all the cases of its subject start.
    pub fn subject_id(&self) -> String {
        let names = [&self.family, &self.scenario, &self.subject];
        names.iter().filter(|name| !name.is_empty()).map(|name| format!("{name}/")).collect()
    }

    /// The provider of its cluster.
    #[doc(hidden)]
    pub fn provider(&self) -> &'static dyn Provider {
        provider(self.cluster)
    }

    /// Whether any step runs in this place.
    pub fn has_steps_in(&self, place: Place) -> bool {
        let capabilities = self.provider().capabilities();
        let default =
            if capabilities.docker && !capabilities.api_server { Place::Lab } else { Place::Host };
        self.script.all_steps().any(|step| step.place.unwrap_or(default) == place)
    }

    /// Whether the case runs the real tool or a model of it.
    pub fn evidence(&self) -> Evidence {
        self.script.evidence.unwrap_or_default()
    }

    /// Every tool that it needs: those under test, the helpers, and the cluster's own.
    /// `None` asks for the default version.
    pub fn wanted_tools(&self) -> indexmap::IndexMap<String, Option<String>> {
        let mut wanted: indexmap::IndexMap<_, _> = self
            .tools
            .iter()
            .map(|(tool, version)| (tool.clone(), Some(version.clone())))
            .collect();
        for helper in self.script.requires.iter().flat_map(|requires| &requires.tools) {
            let (tool, version) = helper
                .split_once('@')
                .map_or((&**helper, None), |(tool, version)| (tool, Some(version)));
            wanted.entry(tool.into()).or_insert(version.map(Into::into));
        }
        if let Some(launcher) = self.provider().launcher() {
            wanted.entry(launcher.into()).or_default();
        }
        if self.provider().capabilities().api_server {
            wanted.entry(KUBERNETES.into()).or_default();
        }
        wanted
    }

    /// The name of its snapshot file, without `.snap`.
    pub fn snapshot_name(&self) -> String {
        snapshot::name(&self.id)
    }
}

/// Where Pods are real, the registry also serves `pod-images`.
fn script_on(cluster: ClusterKind, script: &Arc<Subject>) -> Arc<Subject> {
    let mut script = script.clone();
    if cluster.has_node() && script.requires.is_some() {
        let Subject { requires, registry, .. } = Arc::make_mut(&mut script);
        let requires = requires.get_or_insert_default();
        requires.pods = Pods::None;
        for (name, built) in requires.pod_images.clone().unwrap_or_default() {
            let image = ImageSpec { name, built: Some(built), ..ImageSpec::default() };
            registry.get_or_insert_default().images.push(image);
        }
    }
    script
}

fn id(names: &[&str], tools: &Values, cluster: ClusterKind) -> String {
    let mut sorted: Vec<_> = tools.iter().collect();
    sorted.sort_by_key(|(tool, _)| (*tool == KUBERNETES, *tool));
    let tools: Vec<_> = sorted.iter().map(|(tool, version)| format!("{tool}@{version}")).collect();
    let tools = tools.join("+");
    let parts = names.iter().copied().chain([tools.as_str(), cluster.name()]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}
