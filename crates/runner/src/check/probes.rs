//! Picks from the catalogue the faults that a request asks for.

use anyhow::{Result, bail};
use shakedown_faults::{Fault, Probe};
use shakedown_judge::{Expect, rules};
use shakedown_scenario::hint;

use super::Request;
use crate::charts::values::VALUES;

/// The names that `--fault` takes.
pub fn fault_names() -> Vec<&'static str> {
    Fault::probes().iter().map(|probe| probe.name).chain([VALUES]).collect()
}

/// The names of all faults, variants and rules, which `--also` and `--skip` take.
#[doc(hidden)]
pub fn all_names() -> Vec<&'static str> {
    fault_names().into_iter().chain(rules::default_ids()).collect()
}

/// Whether `--fault` starts a sweep with this name.
pub fn is_swept(fault: &str) -> bool {
    Fault::probes().iter().any(|probe| probe.name == fault && probe.expect == Expect::Recovers)
}

pub(super) fn chosen(request: &Request) -> Result<Vec<Probe<Fault>>> {
    let mut probes = Fault::probes();
    let named = || request.faults.iter().chain(&request.also);
    let names = all_names();
    if let Some(unknown) = named().chain(&request.skip).find(|name| !names.contains(&name.as_str()))
    {
        let all = format!("use one of {}", names.join(", "));
        bail!("there is no fault `{unknown}`; {}", hint(unknown, names, &all));
    }
    if let Some(name) = named().find(|name| request.skip.contains(name)) {
        bail!("`{name}` is both selected and skipped; keep one of the two");
    }
    let is_named = |probe: &Probe<Fault>| named().any(|name| name == probe.name);
    let sweeps = |probe: &Probe<Fault>| probe.expect == Expect::Recovers;
    let sweeps_all =
        request.sweep.is_some() && !probes.iter().any(|probe| sweeps(probe) && is_named(probe));
    let is_points_only = request.sweep.as_ref().is_some_and(|sweep| {
        !sweep.points.is_empty() || sweep.shard.is_some_and(|shard| !shard.is_first())
    });
    probes.sort_by_key(sweeps);
    probes.retain(|probe| sweeps(probe) || !is_points_only);
    let mut flags: Vec<_> = request.variant_commands().map(|(flag, _)| flag).collect();
    if request.mirror.is_some() {
        flags.push("--mirror");
    }
    let named_flags: Vec<_> = probes
        .iter()
        .filter(|probe| is_named(probe) && !probe.is_optional)
        .map(|probe| probe.flag)
        .collect();
    probes.retain(|probe| {
        let by_default = match (probe.expect, probe.flag) {
            (_, Some(_)) if probe.is_optional => false,
            (_, Some(flag)) => flags.contains(&flag) && !named_flags.contains(&probe.flag),
            (Expect::Unchanged, _) => request.twice,
            (Expect::Recovers, _) => sweeps_all,
            _ => request.faults.is_empty() && !probe.is_optional,
        };
        by_default && !request.skip.iter().any(|name| name == probe.name) || is_named(probe)
    });
    for probe in &probes {
        if probe.needs.pods && !request.cluster.has_node() {
            bail!("the fault `{}` needs real Pods; add `--cluster kind`", probe.name);
        }
        if let Some(flag) = probe.flag.filter(|flag| !flags.contains(flag)) {
            bail!("the fault `{}` needs {flag}; add that flag, or omit the fault", probe.name);
        }
    }
    if request.values.is_some() {
        probes.push(Probe::without_fault(VALUES));
    } else if named().any(|name| name == VALUES) {
        bail!("`{VALUES}` needs a chart; use `shakedown charts`, or omit it");
    }
    if let Some(only) = &request.only {
        probes.retain(|probe| only.iter().any(|name| name == probe.name));
    }
    // A result needs a case, or a control that could not run would pass.
    if probes.is_empty() {
        probes.push(Probe::rules_only());
    }
    Ok(probes)
}
