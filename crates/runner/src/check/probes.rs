//! Picks from the catalogue the faults that a request asks for.

use anyhow::{Result, bail};
use shakedown_faults::{Fault, Oracle, Probe};
use shakedown_scenario::nearest;

use super::Request;

/// The names that `--fault` takes.
pub fn fault_names() -> Vec<&'static str> {
    let named = Fault::probes().into_iter().filter(|probe| probe.oracle != Oracle::Unchanged);
    named.map(|probe| probe.name).collect()
}

pub(super) fn chosen(request: &Request) -> Result<Vec<Probe<Fault>>> {
    let mut probes = Fault::probes();
    if let Some(unknown) =
        request.faults.iter().find(|name| probes.iter().all(|it| it.name != *name))
    {
        let near = nearest(unknown, fault_names()).unwrap_or_default();
        bail!(
            "there is no fault `{unknown}`; did you mean `{near}`? All: {}",
            fault_names().join(", ")
        );
    }
    probes.retain(|probe| {
        let by_default = match probe.oracle {
            Oracle::EndState => request.faults.is_empty() && !probe.is_optional,
            Oracle::FreshInstall => request.upgrade_from.is_some(),
            Oracle::Unchanged => request.twice,
        };
        by_default || request.faults.iter().any(|name| name == probe.name)
    });
    let is_upgrade = probes.iter().any(|probe| probe.oracle == Oracle::FreshInstall);
    if is_upgrade && request.upgrade_from.is_none() {
        bail!("an upgrade needs an old version; add --upgrade-from COMMAND");
    }
    Ok(probes)
}
