//! The image of every container must come from the mirror.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;
use shakedown_model::journal::written::{self, Written};
use shakedown_model::pattern::regex;
use shakedown_model::registry::{Mirror, Reference, Stray};

use super::{Check, Examination, Rule, Violation};
use crate::Record;
use crate::views::{Container, EnvVar, view};

pub const RULE: Rule = Rule {
    id: "air-gap",
    level: None,
    causes: &[
        ("image-not-mirrored", "A container's image does not come from the mirror."),
        (
            "mirror-name-mangled",
            "The mirror's port or path is dropped, duplicated or truncated in an image's name.",
        ),
    ],
    check: Check::Record(check),
};

fn check(run: &Record, mirror: &str) -> Option<Examination> {
    let mirror: Mirror = mirror.parse().ok()?;
    let own = run.own_journal();
    let workloads = written::workloads(own);
    let images =
        || workloads.iter().flat_map(|workload| workload.images().map(|image| (*workload, image)));
    let violations = images().filter_map(|(workload, image)| violation(&mirror, workload, image));

    let mut mentions = IndexMap::new();
    for object in written::objects(own) {
        for (place, image) in mentioned_images(object) {
            if mirror.stray(&image).is_some() && images().all(|(_, (_, used))| used != image) {
                mentions.entry(image).or_insert((object.request.label(), place));
            }
        }
    }
    let note = |(image, (object, place))| {
        format!(
            "{object} names the image {image} in {place}, and that is not from {mirror}. A Pod that is made from it will not start."
        )
    };
    Some(Examination {
        demand: format!("every image comes from {mirror}"),
        violations: violations.collect(),
        notes: mentions.into_iter().map(note).collect(),
        obstacle: None,
    })
}

/// Returns a violation unless the container's image comes from `mirror`.
pub fn violation(
    mirror: &Mirror,
    workload: Written<'_>,
    (container, image): (&str, &str),
) -> Option<Violation> {
    const MANGLED: &str = "mirror-name-mangled";
    const WHOLE: &str = "Put the registry's setting in front of the repository once and whole. Do not split it at `/` or `:`.";
    let (cause, wrong, fix) = match mirror.stray(image)? {
        Stray::Elsewhere(host) => (
            "image-not-mirrored",
            format!("comes from {host}, and not from {mirror}"),
            "Build this image's name from the same setting as the others. If it has a setting of its own, set that too.",
        ),
        Stray::Cut => (MANGLED, format!("lacks a part of {mirror}"), WHOLE),
        Stray::Doubled => (MANGLED, format!("has a part of {mirror} twice"), WHOLE),
        Stray::Invalid => (MANGLED, "no runtime can parse".into(), WHOLE),
    };
    let part = workload.describe(container);
    let message = format!("The {part} has the image {image}, which {wrong}.");
    Some(Violation {
        container: container.into(),
        ..Violation::new(cause, message, fix).at(workload.request)
    })
}

/// The images named in an object's variables and arguments, or anywhere in a custom resource, each
/// with its location.
fn mentioned_images(written: Written<'_>) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut add = |place: String, key: &str, value: &str| {
        if is_image(key, value) {
            found.push((place, value.to_owned()));
        }
    };
    if written.request.is_custom() {
        visit("spec", &written.object["spec"], &mut |key, value| {
            add(format!("`{key}`"), key, value)
        });
    }
    for container in written.containers() {
        let container: Container = view(container);
        for EnvVar { name, value, .. } in &container.env {
            add(format!("the variable {name}"), name, value);
        }
        let mut flag = "";
        for word in container.command.iter().chain(&container.args).map(String::as_str) {
            let (key, value) = word.split_once('=').unwrap_or((flag, word));
            add("an argument".into(), key, value);
            flag = if word.starts_with('-') && !word.contains('=') { word } else { "" };
        }
    }
    found
}

fn visit(key: &str, value: &Value, found: &mut impl FnMut(&str, &str)) {
    match value {
        Value::String(text) => found(key, text),
        Value::Array(elements) => {
            for element in elements {
                visit(key, element, found);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                visit(key, field, found);
            }
        }
        _ => {}
    }
}

/// `db.example.com:5432/app` parses as an image too, so the key or a version must say that it is one.
fn is_image(key: &str, value: &str) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)images?$|(^|_)image_"));
    static VERSIONED: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^[\w-]+(\.[\w-]+)+(:\d+)?/[^:@]+(:(latest|v\d[\w.-]*|\d+\.\d[\w.-]*)|(:[\w.-]+)?@sha256:\w+)$",
        )
    });
    let is_named = KEY.is_match(key) && value.contains([':', '/']);
    (is_named || VERSIONED.is_match(value)) && value.parse::<Reference>().is_ok()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("--config-reloader", "quay.io/team/reloader:v0.86.0", true)]
    #[case("RELATED_IMAGE_AGENT", "team/agent", true)]
    #[case("helperImage", "busybox:1.36", true)]
    #[case("IMAGE_PULL_POLICY", "always", false)]
    #[case("DATABASE", "db.example.com:5432/app", false)]
    #[case("DATABASE", "postgres://db.example.com/app:1.0", false)]
    #[case("IMAGE_URL", "https://example.com/logo.png", false)]
    #[case("REDIS", "redis:6379", false)]
    #[case("--annotation", "example.com/port:8080", false)]
    fn an_image_is_told_from_an_address(
        #[case] key: &str,
        #[case] value: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(super::is_image(key, value), expected);
    }
}
