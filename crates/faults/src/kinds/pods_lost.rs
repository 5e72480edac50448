//! After the install every Pod is lost at once, as when all nodes restart.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use http::Method;
use indexmap::IndexMap;
use serde_json::json;
use shakedown_cluster::simulation::Simulation;
use shakedown_cluster::tap::Settling;
use shakedown_cluster::{Api, Capabilities, fetch, standstill};
use shakedown_judge::{Diagnosis, Examination, Violation};
use shakedown_model::journal::written::{self, Written};
use shakedown_model::journal::{Entry, Journal};
use shakedown_model::object::ObjectRef;
use shakedown_model::standstill::Blocker;
use shakedown_model::views::{Pod, PolicyRule, Webhook, WebhookConfiguration, view};

use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;

pub struct LostPods;

#[async_trait]
impl FaultKind for LostPods {
    type Settings = ();
    const NAME: &str = "pods-lost";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str = "After the steps, the webhooks' simulated Pods stop responding, and then every Pod of the subject's workloads fails and is deleted";
    const FIRES_WHEN: &str = "a Pod is lost";
    const IS_CONDITION: bool = true;

    fn describe((): &()) -> String {
        "every Pod is lost at once".into()
    }

    fn probes() -> Vec<Probe<()>> {
        let docs = (
            "registers a fail-closed webhook for Pods or, if you name this fault, creates a workload",
            "After the install every Pod is lost at once, and all must come back",
        );
        vec![
            Probe::condition(Self::NAME, docs, |context| {
                written::workloads(context.journal).first().ok_or("creates no workload")?;
                if !context.is_named
                    && !webhooks(context.journal).any(|(_, webhook)| blocks_pods(&webhook))
                {
                    return Err("registers no fail-closed webhook for Pods");
                }
                if context.is_simulated { Ok(()) } else { Err("has no simulated Pods") }
            })
            .causing(&["webhook-blocks-itself", "pods-stay-lost"])
            .selective(),
        ]
    }

    async fn arm((): &(), target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let simulation = on.tap.simulation().context("it needs `requires: {pods: simulated}`")?;
        Ok(Box::new(Outage {
            api: on.cluster.api().clone(),
            simulation: simulation.clone(),
            settling: on.tap.settling(),
            journal: on.journal.clone(),
        }))
    }
}

/// Each webhook, with its configuration.
fn webhooks(journal: &[Entry]) -> impl Iterator<Item = (Written<'_>, Webhook)> {
    let all = written::objects(journal).into_iter();
    all.flat_map(|configuration| {
        let WebhookConfiguration { webhooks } = view(configuration.object);
        webhooks.into_iter().map(move |webhook| (configuration, webhook))
    })
}

fn blocks_pods(webhook: &Webhook) -> bool {
    let has = |list: &[String], wanted| {
        list.iter().any(|item| [wanted, "*", "*/*"].contains(&item.as_str()))
    };
    let covers = |rule: &PolicyRule| {
        has(&rule.api_groups, "") && has(&rule.resources, "pods") && has(&rule.operations, "CREATE")
    };
    webhook.fails_closed() && webhook.rules.iter().any(covers)
}

struct Outage {
    api: Api,
    simulation: Arc<Simulation>,
    settling: Arc<Settling>,
    journal: Journal,
}

impl Outage {
    /// Returns whether there was a Pod to lose.
    async fn lose_pods(&self, journal: &[Entry]) -> Result<bool> {
        // Pods are deleted one at a time. Mark the webhooks unready first, or a replica that is
        // still running would admit the replacement of one that was deleted.
        let services = webhooks(journal).filter_map(|(_, webhook)| webhook.service());
        self.simulation.keep_unready(LostPods::NAME, services.collect());
        self.settle().await?;

        let own: Vec<_> =
            written::workloads(journal).iter().map(|workload| workload.request.place()).collect();
        let pods: Vec<Pod> = fetch::list(&self.api, "/api/v1/pods").await?;
        let mut has_lost_one = false;
        for pod in pods.iter().filter(|pod| pod.is_running()) {
            let workload = pod.workload();
            if own.contains(&workload)
                && !matches!(ObjectRef::from_target(&workload).plural(), "pods" | "jobs")
            {
                let path = fetch::pod_path(pod);
                // Fail the Pod first: a webhook may reject the delete, but it could not stop a node
                // from failing.
                let failed = json!({"status": {"phase": "Failed"}});
                self.api.send(Method::PATCH, &format!("{path}/status"), Some(&failed)).await?;
                self.api
                    .send(Method::DELETE, &path, Some(&json!({"gracePeriodSeconds": 0})))
                    .await?;
                has_lost_one = true;
            }
        }
        self.simulation.keep_unready(LostPods::NAME, Vec::new());
        self.settle().await?;
        Ok(has_lost_one)
    }

    async fn settle(&self) -> Result<()> {
        self.settling.requeue_workloads();
        self.settling.wait().await
    }
}

#[async_trait]
impl Armed for Outage {
    async fn lift(&self) -> Result<()> {
        Ok(())
    }

    async fn examine(&self, _: usize, _: bool) -> Result<Option<Examination>> {
        let journal = self.journal.entries();
        let before = standstill::read(&self.api).await?;
        if !self.lose_pods(&journal).await? {
            return Ok(None);
        }
        self.journal.fired(LostPods::NAME, "", "every Pod was lost");
        let mut blockers = standstill::read(&self.api).await?.blockers;
        blockers.retain(|blocker| before.blockers.iter().all(|old| old.label() != blocker.label()));
        // A webhook that blocks many workloads is reported once.
        let mut violations = IndexMap::new();
        for violation in blockers.iter().map(|blocker| violation(blocker, &journal)) {
            violations.entry(violation.object.clone()).or_insert(violation);
        }
        let violations = violations.into_values().collect();
        Ok(Some(Examination { violations, ..Examination::new("every Pod comes back") }))
    }
}

fn violation(blocker: &Blocker, journal: &[Entry]) -> Violation {
    let label = blocker.label();
    let message = &blocker.message;
    let culprit = webhooks(journal)
        .find(|(_, webhook)| message.contains(&format!("webhook \"{}\"", webhook.name)));
    if let Some((configuration, Webhook { name, .. })) = culprit {
        // The rest of the message has an address, and one of two wordings for a failed connection.
        let message = message.split(": failed to call").next().unwrap_or_default();
        let message = format!(
            "Once every Pod is lost, the webhook {name} has no backend and refuses the Pods that would bring it back.\n{label}: {message}"
        );
        let fix = "Exempt the webhook's own Pods, with a namespaceSelector on kubernetes.io/metadata.name or an objectSelector.";
        return Violation::new("webhook-blocks-itself", message, fix).at(configuration.request);
    }
    Violation {
        cause: "pods-stay-lost".into(),
        message: format!("Once they are lost, the Pods of {label} do not come back.\n{message}"),
        object: Some(blocker.object()),
        fix: Diagnosis::of(message).map_or(
            "Do not delete objects that the workload's Pods need in order to start.".into(),
            |diagnosis| diagnosis.fix,
        ),
        ..Violation::default()
    }
}
