//! The admission webhooks in an inventory, and the workloads behind them.

use serde_json::Value;
use shakedown_model::journal::WORKLOADS;
use shakedown_model::object::ObjectRef;
use shakedown_model::shape::Shape;

use super::{Inventory, Object};

#[derive(Clone, Debug)]
pub struct Webhook {
    pub name: String,
    pub configuration: String,
    pub fails_closed: bool,
    pub has_rules: bool,
    /// Those whose Pods its Service selects, each as `RESOURCE/NAMESPACE/NAME`.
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
            for entry in configuration.fields()["webhooks"].as_array().into_iter().flatten() {
                webhooks.push(Webhook {
                    name: text(&entry["name"]).into(),
                    configuration: configuration.id.name.clone(),
                    fails_closed: entry["failurePolicy"] == "Fail",
                    has_rules: entry["rules"].as_array().is_some_and(|rules| !rules.is_empty()),
                    workloads: self.workloads_behind(&entry["clientConfig"]["service"]),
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

    fn workloads_behind(&self, service: &Value) -> Vec<String> {
        let namespace = text(&service["namespace"]);
        let name = text(&service["name"]);
        let service = self
            .objects
            .iter()
            .find(|object| object.id == ObjectRef::new("services", namespace, name));
        let selector = service
            .map(|service| service.fields()["spec"]["selector"].take())
            .filter(Value::is_object);
        let Some(selector) = selector.as_ref().map(Shape::pattern) else { return Vec::new() };
        let is_selected = |object: &&Object| {
            object.is_left()
                && object.id.namespace == namespace
                && WORKLOADS.contains(&object.id.plural())
                && object.id.plural() != "jobs"
                && selector.fits(&object.fields()["spec"]["template"]["metadata"]["labels"])
        };
        self.objects.iter().filter(is_selected).map(|workload| workload.id.target()).collect()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
