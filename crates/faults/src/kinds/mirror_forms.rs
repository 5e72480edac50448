//! The mirror's name gains a port and a path, like that of a registry's proxy project.

use std::collections::HashSet;

use anyhow::{Error, Result};
use async_trait::async_trait;
use shakedown_cluster::Capabilities;
use shakedown_judge::Examination;
use shakedown_judge::rules::air_gap;
use shakedown_model::journal::{Journal, written};
use shakedown_model::registry::{Mirror, RegistrySpec};

use crate::kind::{Armed, FaultKind, ScriptPart, Target};
use crate::mirror;
use crate::probe::Probe;

pub struct AwkwardMirror;

#[async_trait]
impl FaultKind for AwkwardMirror {
    type Settings = String;
    const NAME: &str = "mirror-forms";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The mirror's name gains a port and a path in the steps, and in the run's own copy of the files that they name. A URL and a login are left alone";
    const FIRES_WHEN: &str = "the name appears in a step or in one of those files";
    const IS_CONDITION: bool = true;

    fn describe(mirror: &String) -> String {
        format!("{mirror} is written as {}", awkward_mirror(mirror))
    }

    fn problems(mirror: &String, _: &RegistrySpec) -> Vec<String> {
        mirror::problems(mirror)
    }

    fn probes() -> Vec<Probe<String>> {
        let docs = (
            "uses an image from the mirror, with `--mirror`",
            "The mirror's name gains a port and a path, and every image must use the new name",
        );
        let probe = Probe::condition(Self::NAME, docs, |context| {
            let mirror = mirror::of(context)?;
            let mut images = written::workloads(context.journal)
                .into_iter()
                .flat_map(|workload| workload.images());
            images
                .find(|(_, image)| mirror.stray(image).is_none())
                .ok_or("has no image from the mirror")?;
            Ok(mirror.to_string())
        });
        vec![probe.with_flag(mirror::FLAG).causing(&["image-not-mirrored", "mirror-name-mangled"])]
    }

    fn script_part(mirror: &String) -> ScriptPart<'_> {
        ScriptPart::Rename(mirror.trim_end_matches('/'), rename)
    }

    async fn arm(mirror: &String, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let plain: Mirror = mirror.parse().map_err(Error::msg)?;
        let images =
            written::workloads(target.control).into_iter().flat_map(|workload| workload.images());
        let strays = images
            .filter(|(_, image)| plain.stray(image).is_some())
            .map(|(container, _)| container.to_owned());
        Ok(Box::new(Renamed {
            mirror: awkward_mirror(mirror).parse().map_err(Error::msg)?,
            strays: strays.collect(),
            journal: target.journal.clone(),
        }))
    }
}

struct Renamed {
    mirror: Mirror,
    /// The containers that missed the mirror even in its plain form, which is another fault's finding.
    strays: HashSet<String>,
    journal: Journal,
}

#[async_trait]
impl Armed for Renamed {
    async fn lift(&self) -> Result<()> {
        Ok(())
    }

    async fn examine(&self, start: usize, _: bool) -> Result<Option<Examination>> {
        let journal = self.journal.entries();
        if !journal
            .iter()
            .any(|entry| entry.fault().is_some_and(|event| event.fault == AwkwardMirror::NAME))
        {
            return Ok(None);
        }
        let mut violations = Vec::new();
        for workload in written::workloads(&journal[start..]) {
            let images =
                workload.images().filter(|(container, _)| !self.strays.contains(*container));
            violations.extend(
                images.filter_map(|image| air_gap::violation(&self.mirror, workload, image)),
            );
        }
        let demand = format!("every image follows to {}", self.mirror);
        Ok(Some(Examination { violations, ..Examination::new(demand) }))
    }
}

/// The name that `mirror` gets under this fault.
#[doc(hidden)]
pub fn awkward_mirror(mirror: &str) -> String {
    let mirror = mirror.trim_end_matches('/');
    let (host, path) = mirror.split_at(mirror.find('/').unwrap_or(mirror.len()));
    format!("{host}{}{path}/proxy/cache", if host.contains(':') { "" } else { ":5443" })
}

fn rename(text: &str, mirror: &str) -> String {
    let is_part = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let mut renamed = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(mirror) {
        let (before, after) = (&text[..start], &text[start + mirror.len()..]);
        let is_whole = (!before.ends_with(is_part) || before.ends_with(":-"))
            && !after.starts_with(is_part)
            && !after.starts_with(':');
        // The gateway serves the mirror under its plain name alone.
        let is_reached = before.ends_with("://") || before.ends_with("login ");
        if is_whole && !is_reached {
            renamed += &text[copied..start];
            renamed += &awkward_mirror(mirror);
            copied = start + mirror.len();
        }
    }
    renamed + &text[copied..]
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("--set r=m.example", "--set r=m.example:5443/proxy/cache")]
    #[case("${R:-m.example}/web", "${R:-m.example:5443/proxy/cache}/web")]
    #[case("oci://m.example/chart", "oci://m.example/chart")]
    #[case("my-m.example m.example.org m.example:80", "my-m.example m.example.org m.example:80")]
    fn only_the_name_itself_changes(#[case] text: &str, #[case] wanted: &str) {
        assert_eq!(super::rename(text, "m.example"), wanted);
    }
}
