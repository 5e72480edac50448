//! Renders the chart under the longest release name that Helm allows, and has the server validate it.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use http::{Method, StatusCode};
use serde::Deserialize;
use shakedown_cluster::{Api, Capabilities};
use shakedown_judge::{Examination, Violation};
use shakedown_model::journal::ApiRequest;
use shakedown_model::step::Step;
use shakedown_model::text::listed;

use crate::helm::{Manifest, Object, Release, Rendered};
use crate::kind::FaultKind;
use crate::phase::Phase;
use crate::probe::Probe;

const CAUSE: &str = "long-name-fails";
/// Helm's limit.
const MAX_RELEASE_NAME: usize = 53;
/// Its Pods get a label of the name, a dash and a hash of ten characters, which the server checks only then.
const MAX_STATEFUL_SET_NAME: usize = 52;
const MAX_NAMED: usize = 4;
const FIX: &str = "Cut the base name with `trunc` before the suffix is added, so that the whole has at most 63 characters, or 52 for a StatefulSet or a CronJob. Leave names that fit as they are, since an upgrade replaces a renamed object. Or state the limit, with `fail`.";

pub(crate) struct LongName;

impl FaultKind for LongName {
    type Settings = ();
    const NAME: &str = "long-name";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The chart is rendered with a release name of 53 characters, and each object is sent to the server as a dry run. If one fails, shorter names are tried";
    const FIRES_WHEN: &str = "the chart is rendered";
    const CAUSES: &[(&str, &str)] = &[(
        CAUSE,
        "A release name that Helm allows gives an invalid object, or two objects with the same name.",
    )];

    fn describe((): &()) -> String {
        format!("the release's name has {MAX_RELEASE_NAME} characters")
    }

    fn probes() -> Vec<Probe<()>> {
        vec![Probe::of_chart(Self::NAME, "The longest release name must give valid objects")]
    }

    fn phases<'a>((): &'a (), _: &'a [Step]) -> Vec<Phase<'a>> {
        vec![Phase::inspecting(Self::NAME, |release| Box::pin(examine(release)))]
    }
}

/// An object's template, its kind, and how many such objects precede it. This is the same under every name.
type Position = (String, String, usize);

struct Problem {
    position: Position,
    field: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusCause {
    field: String,
    message: String,
}

async fn examine(release: &Release<'_>) -> Result<Examination> {
    let mut found = Examination::new("the longest release name gives valid objects");
    let mut all = problems(release, &render(release, MAX_RELEASE_NAME).await?).await?;
    if all.is_empty() {
        return Ok(found);
    }
    // The server may reject an object under any name, as it does a node port that the release has taken.
    let installed = positioned(&release.render_as_installed().await?);
    let usual = problems(release, &installed).await?;
    let is_new = |problem: &Problem| {
        !usual.iter().any(|old| old.position == problem.position && old.field == problem.field)
    };
    all.retain(is_new);
    let mut templates: Vec<_> = all.iter().map(|problem| problem.position.0.clone()).collect();
    let Some(mut first) = all.into_iter().next() else { return Ok(found) };

    let mut works = 0;
    let mut fails = MAX_RELEASE_NAME;
    while fails - works > 1 {
        let length = works.midpoint(fails);
        let mut objects = render(release, length).await?;
        // The other objects only count as the first of two that have one name.
        let names: HashSet<_> = objects
            .iter()
            .filter(|(_, object)| templates.contains(&object.template))
            .map(|(_, object)| object.name().to_owned())
            .collect();
        objects.retain(|(_, object)| names.contains(object.name()));
        match problems(release, &objects).await?.into_iter().find(is_new) {
            Some(problem) => (first, fails) = (problem, length),
            None => works = length,
        }
    }

    let (template, kind, _) = &first.position;
    let mut message = format!(
        "The longest release name that works has {works} characters, and Helm allows {MAX_RELEASE_NAME}. A longer one breaks the {kind} of {template}.\n{}: {}",
        first.field, first.message
    );
    templates.sort();
    templates.dedup();
    templates.retain(|other| other != template);
    if !templates.is_empty() {
        message += &format!("\nThe longest name also breaks {}.", listed(templates, MAX_NAMED));
    }
    let violation = Violation::new(CAUSE, message, FIX);
    found.violations.push(
        match installed.iter().find(|(position, _)| *position == first.position) {
            Some((_, object)) => release.blame(object, violation),
            None => violation,
        },
    );
    Ok(found)
}

/// There are no objects if the chart refuses a name of this length on purpose.
async fn render(release: &Release<'_>, length: usize) -> Result<Vec<(Position, Object)>> {
    let name: String = "longname".chars().cycle().take(length).collect();
    match release.render(&name, &release.install.namespace).await? {
        Rendered::Manifests(manifests) => Ok(positioned(&manifests)),
        Rendered::Failed(error) if error.contains("execution error at") => {
            release.render_as_installed().await.map(|_| Vec::new())
        }
        Rendered::Failed(_) => bail!("the chart cannot be rendered under another name"),
    }
}

/// CRDs are left out: they are large, and their names are fixed.
fn positioned(manifests: &[Manifest]) -> Vec<(Position, Object)> {
    let is_crd = |manifest: &Manifest| {
        manifest.text.lines().any(|line| line == "kind: CustomResourceDefinition")
    };
    let objects =
        manifests.iter().filter(|manifest| !is_crd(manifest)).filter_map(Manifest::object);
    let mut counts = HashMap::new();
    let position = |object: Object| {
        let (template, kind) = (object.template.clone(), object.kind().to_owned());
        let count = counts.entry((template.clone(), kind.clone())).or_insert(0);
        *count += 1;
        ((template, kind, *count - 1), object)
    };
    objects.map(position).collect()
}

async fn problems(release: &Release<'_>, objects: &[(Position, Object)]) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    let mut templates = HashMap::new();
    for (position, object) in objects {
        let Some(request) = release.request_for(object, &release.install.namespace) else {
            continue;
        };
        let mut add = |field: &str, message| {
            problems.push(Problem { position: position.clone(), field: field.into(), message })
        };
        if object.hook().is_empty()
            && let Some(other) = templates.insert(request.object(), &object.template)
        {
            add("metadata.name", format!("it is cut to the same name as an object of {other}"));
        }
        if request.qualified_resource() == "statefulsets.apps"
            && request.name.len() > MAX_STATEFUL_SET_NAME
        {
            let message = format!(
                "with more than {MAX_STATEFUL_SET_NAME} characters, the label `controller-revision-hash` of its Pods has more than 63"
            );
            add("metadata.name", message);
        }
        let collection = Api::path_of(&ApiRequest { name: String::new(), ..request });
        let path = format!("{collection}?dryRun=All");
        let (status, response) = release.api.send(Method::POST, &path, Some(&object.value)).await?;
        if status == StatusCode::UNPROCESSABLE_ENTITY {
            let causes = Vec::<StatusCause>::deserialize(&response["details"]["causes"]);
            for cause in causes.unwrap_or_default() {
                add(&cause.field, cause.message);
            }
        }
    }
    Ok(problems)
}
