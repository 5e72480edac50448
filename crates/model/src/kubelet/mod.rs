//! How a kubelet treats a Pod, as far as the API objects determine it.
//!
//! The simulated kubelet applies this to Pods, and a rule to the templates of which no Pod ran.

pub mod probes;
pub mod startup;

use crate::views::Pod;

/// A Pod that is not always restarted runs to completion, unless it has no owner, is not a hook, and only idles.
pub fn completes(pod: &Pod) -> bool {
    let args = pod.spec.all_containers().flat_map(|each| each.command.iter().chain(&each.args));
    let mut words = args.flat_map(|arg| arg.split_whitespace());
    let idles = words.any(|word| matches!(word.rsplit('/').next(), Some("sleep" | "tail")));
    let is_awaited = !pod.metadata.owner_references.is_empty()
        || pod.metadata.annotations.contains_key("helm.sh/hook");
    pod.spec.restart_policy != "Always" && (is_awaited || !idles)
}
