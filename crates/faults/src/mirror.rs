//! Shared by the conditions that concern a registry mirror.

use shakedown_judge::Breach;
use shakedown_model::journal::written::{self, Written};
use shakedown_model::registry::{Mirror, Stray};

use crate::probe::Context;

pub(crate) const FLAG: &str = "--mirror";

pub(crate) fn problems(mirror: &str) -> Vec<String> {
    mirror.parse::<Mirror>().err().into_iter().collect()
}

/// Returns the mirror, or the reason that a mirror condition does not apply to the command.
pub(crate) fn of<'a>(context: &Context<'a>) -> Result<&'a Mirror, &'static str> {
    written::workloads(context.journal).first().ok_or("makes no workload")?;
    context.mirror.ok_or("has no mirror")
}

/// Returns a breach unless the container's image comes from `mirror`.
pub(crate) fn breach(
    mirror: &Mirror,
    workload: Written<'_>,
    (container, image): (&str, &str),
) -> Option<Breach> {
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
    let label = workload.request.label();
    let message =
        format!("The container `{container}` of {label} has the image {image}, which {wrong}.");
    Some(Breach {
        container: container.into(),
        ..Breach::of(workload.request, cause, message, fix)
    })
}
