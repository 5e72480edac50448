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
        for configuration in
            self.objects.iter().filter(|it| it.id.plural().ends_with("webhookconfigurations"))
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
        self.webhooks().into_iter().find(|it| refusal.contains(&format!("webhook \"{}\"", it.name)))
    }

    fn workloads_behind(&self, service: &Value) -> Vec<String> {
        let (namespace, name) = (text(&service["namespace"]), text(&service["name"]));
        let service =
            self.objects.iter().find(|it| it.id == ObjectRef::new("services", namespace, name));
        let selector =
            service.map(|it| it.fields()["spec"]["selector"].take()).filter(Value::is_object);
        let Some(selector) = selector.as_ref().map(Shape::pattern) else { return Vec::new() };
        let is_selected = |it: &&Object| {
            it.is_left()
                && it.id.namespace == namespace
                && WORKLOADS.contains(&it.id.plural())
                && it.id.plural() != "jobs"
                && selector.fits(&it.fields()["spec"]["template"]["metadata"]["labels"])
        };
        self.objects.iter().filter(is_selected).map(|it| it.id.target()).collect()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
