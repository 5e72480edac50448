//! Selects the workloads that `--play` replaces with a user's command.

use std::str::FromStr;

use crate::object::ObjectRef;

use crate::pattern::fits;

/// Each resource, and its short name.
const KINDS: [(&str, &str); 6] = [
    ("deployments", "deploy"),
    ("statefulsets", "sts"),
    ("daemonsets", "ds"),
    ("replicasets", "rs"),
    ("jobs", "job"),
    ("pods", "po"),
];

/// `KIND/NAME`, as kubectl takes it. The name may contain `*`, and matches in any namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    resource: &'static str,
    name: String,
}

impl Workload {
    /// Whether this matches the workload at `RESOURCE/NAMESPACE/NAME`.
    pub fn covers(&self, place: &str) -> bool {
        fits(&format!("{}/*/{}", self.resource, self.name), place)
    }
}

impl FromStr for Workload {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.split_once('/').unwrap_or_default();
        let kind = kind.split('.').next().unwrap_or_default().to_lowercase();
        let is_kind = |(resource, short): &(&str, &str)| {
            [*resource, *short, resource.trim_end_matches('s')].contains(&kind.as_str())
        };
        match KINDS.into_iter().find(is_kind) {
            Some((resource, _)) if !name.is_empty() && !name.contains(['/', ' ']) => {
                Ok(Self { resource, name: name.into() })
            }
            _ => Err(format!(
                "`{text}` is not a workload; write KIND/NAME, where KIND is deployment, statefulset, daemonset, replicaset, job or pod"
            )),
        }
    }
}

/// Converts `RESOURCE/NAMESPACE/NAME` to the form that `--play` takes.
pub fn as_typed(place: &str) -> String {
    let ObjectRef { resource, name, .. } = ObjectRef::from_target(place);
    format!("{}/{name}", resource.trim_end_matches('s'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("deployment/op", Some(true))]
    #[case("Deployment.apps/o*", Some(true))]
    #[case("deploy/other", Some(false))]
    #[case("sts/op", Some(false))]
    #[case("service/op", None)]
    #[case("op", None)]
    #[case("deployment/", None)]
    fn matches_a_deployment(#[case] text: &str, #[case] covers: Option<bool>) {
        let place = "deployments/shop/op";
        assert_eq!(text.parse::<Workload>().ok().map(|workload| workload.covers(place)), covers);
        assert_eq!(as_typed(place), "deployment/op");
    }
}
