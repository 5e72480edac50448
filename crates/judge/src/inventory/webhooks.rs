//! The admission webhooks in an inventory, and the workloads behind them.

use shakedown_model::journal::WORKLOADS;
use shakedown_model::object::ObjectRef;

use super::{Inventory, Object};
use crate::views::{Service, WebhookConfiguration, Workload, view};

#[derive(Clone, Debug)]
pub struct Webhook {
    pub name: String,
    pub configuration: String,
    pub fails_closed: bool,
    pub has_rules: bool,
    /// The workloads whose Pods its Service selects, each as `RESOURCE/NAMESPACE/NAME`.
    pub workloads: Vec<String>,
}

impl Inventory {
    pub fn webhooks(&self) -> Vec<Webhook> {
        let mut webhooks = Vec::new();
        for configuration in self
            .objects
            .iter()
            .filter(|object| object.id.plural().ends_with("webhookconfigurations"))
        {
            for entry in view::<WebhookConfiguration>(&configuration.fields()).webhooks {
                let (namespace, service) = entry.service().unwrap_or_default();
                webhooks.push(Webhook {
                    configuration: configuration.id.name.clone(),
                    fails_closed: entry.fails_closed(),
                    has_rules: !entry.rules.is_empty(),
                    workloads: self.workloads_behind(&namespace, &service),
                    name: entry.name,
                });
            }
        }
        webhooks
    }

    /// The webhook that the server names in this refusal.
    pub fn webhook_that_gave(&self, refusal: &str) -> Option<Webhook> {
        if !refusal.contains("webhook") {
            return None;
        }
        self.webhooks()
            .into_iter()
            .find(|webhook| refusal.contains(&format!("webhook \"{}\"", webhook.name)))
    }

    fn workloads_behind(&self, namespace: &str, service: &str) -> Vec<String> {
        let id = ObjectRef::new("services", namespace, service);
        let Some(service) = self.objects.iter().find(|object| object.id == id) else {
            return Vec::new();
        };
        let service: Service = view(&service.fields());
        let is_selected = |object: &&Object| {
            object.is_left()
                && object.id.namespace == namespace
                && WORKLOADS.contains(&object.id.plural())
                && object.id.plural() != "jobs"
                && service.selects(&view::<Workload>(&object.fields()).spec.template)
        };
        self.objects.iter().filter(is_selected).map(|workload| workload.id.target()).collect()
    }
}
