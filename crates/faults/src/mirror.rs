//! What the conditions of a mirror have in common.

use shakedown_judge::Breach;
use shakedown_model::journal::written::{self, Written};
use shakedown_model::registry::{Mirror, Stray};

use crate::probe::Context;

pub(crate) const FLAG: &str = "--mirror";

pub(crate) fn problems(mirror: &str) -> Vec<String> {
    Vec::from_iter(mirror.parse::<Mirror>().err())
}

/// The mirror of a command that has made a workload.
pub(crate) fn of<'a>(context: &Context<'a>) -> Result<&'a Mirror, &'static str> {
    written::workloads(context.journal).first().ok_or("makes no workload")?;
    context.mirror.ok_or("has no mirror")
}

/// The breach, unless the `image` of this `container` comes from `mirror`.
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
    let says =
        format!("The container `{container}` of {label} has the image {image}, which {wrong}.");
    Some(Breach { container: container.into(), ..Breach::of(workload.request, cause, says, fix) })
}
