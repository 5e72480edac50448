//! `--on`: moves control-plane cases to a cluster with real nodes.

use std::collections::HashSet;

use shakedown_cluster::provider;
use shakedown_model::cluster::{ClusterKind, KUBERNETES, OWN, Pods, minor_of};
use shakedown_runner::suite::{Expected, SuiteCase};
use shakedown_scenario::Case;
use shakedown_toolbox::Toolbox;

use super::recorded;

/// Each case on `cluster`, with its control-plane case as its baseline.
///
/// With `keeps_version`, the user has chosen the version of Kubernetes or the node's image.
pub fn on(
    cluster: ClusterKind,
    entries: Vec<SuiteCase>,
    toolbox: &Toolbox,
    keeps_version: bool,
) -> Vec<SuiteCase> {
    let is_native = |entry: &&SuiteCase| entry.case.cluster == cluster;
    let mut ids: HashSet<_> =
        entries.iter().filter(is_native).map(|entry| entry.case.id.clone()).collect();
    let mut replayed = Vec::new();
    for entry in entries {
        if entry.case.cluster == cluster {
            replayed.push(entry);
            continue;
        }
        match moved(&entry.case, cluster, toolbox, keeps_version) {
            // The scenario already has this case, with its own snapshot.
            Ok(case) if !ids.insert(case.id.clone()) => {}
            Ok(case) => {
                let baseline = recorded(&entry).case;
                replayed.push(entry.with(case, Expected::Baseline(baseline.into(), None)));
            }
            Err(reason) => {
                let reason = format!("the case cannot run on {cluster}: {reason}");
                replayed.push(SuiteCase { expected: Expected::NotRun(reason), ..entry });
            }
        }
    }
    replayed
}

fn moved(
    case: &Case,
    cluster: ClusterKind,
    toolbox: &Toolbox,
    keeps_version: bool,
) -> Result<Case, String> {
    let requires = case.script.requires.clone().unwrap_or_default();
    if case.cluster != ClusterKind::ControlPlane {
        return Err(format!("it has `cluster: {}`, not `control-plane`", case.cluster));
    }
    if !case.script.play.is_empty() {
        return Err("it has `play`, which needs simulated Pods".into());
    }
    if requires.pods == Pods::Simulated && requires.pod_images.is_none() {
        return Err("its Pods are simulated, and it has no `pod-images` for real ones".into());
    }
    let moved = case.on(cluster);
    let node = provider(cluster).default_kubernetes().unwrap_or_default();
    // Before 1.25, minikube and kubeadm disagree on the registry, so the node's own images go unused.
    let oldest = if cluster == ClusterKind::Minikube { 25 } else { 24 };
    match case.tools.get(KUBERNETES).filter(|version| !keeps_version && *version != OWN) {
        // The newest server stands for any current one, and our node is one release behind it.
        Some(version) if minor_of(version) > minor_of(node) => {
            Ok(moved.with_version(KUBERNETES, node))
        }
        Some(version) if minor_of(version) < oldest => Err(format!(
            "it needs Kubernetes {version}, and the node image supports 1.{oldest} and later"
        )),
        Some(version) if toolbox.resolve("kubelet", Some(version)).is_err() => {
            Err(format!("it needs Kubernetes {version}, for which no kubelet is pinned"))
        }
        _ => Ok(moved),
    }
}
