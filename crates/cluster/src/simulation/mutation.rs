//! A simulated webhook changes nothing, but the real one might have repaired what a kubelet would refuse.

use anyhow::Result;
use shakedown_model::journal::WORKLOADS;

use crate::views::{CONFIG_MAPS, PolicyRule, SECRETS, WebhookConfiguration};
use crate::{Api, fetch};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// Whether a ready Pod serves a mutating webhook for Pods, workloads, Secrets or ConfigMaps.
pub async fn is_simulated(api: &Api) -> Result<bool> {
    let configurations: Vec<WebhookConfiguration> = fetch::list(api, CONFIGURATIONS).await?;
    for webhook in configurations.iter().flat_map(|configuration| &configuration.webhooks) {
        if let Some(service) = &webhook.client_config.service
            && webhook.rules.iter().any(affects_pods)
            && fetch::is_served(api, &service.namespace, &service.name).await?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn affects_pods(rule: &PolicyRule) -> bool {
    rule.api_groups.iter().any(|group| matches!(group.as_str(), "" | "*" | "apps" | "batch"))
        && rule.resources.iter().map(String::as_str).any(|resource| {
            matches!(resource, "*" | "*/*" | "pods" | "cronjobs" | SECRETS | CONFIG_MAPS)
                || WORKLOADS.contains(&resource)
        })
}

#[cfg(test)]
mod tests {
    use crate::views::parse;

    #[rstest::rstest]
    #[case("{apiGroups: [''], resources: [pods]}", true)]
    #[case("{apiGroups: [apps], resources: [deployments]}", true)]
    #[case("{apiGroups: ['*'], resources: ['*']}", true)]
    #[case("{apiGroups: [''], resources: [services]}", false)]
    #[case("{apiGroups: [example.io], resources: ['*']}", false)]
    fn finds_the_rules_that_affect_pods(#[case] rule: &str, #[case] expected: bool) {
        assert_eq!(super::affects_pods(&parse(rule)), expected);
    }
}
