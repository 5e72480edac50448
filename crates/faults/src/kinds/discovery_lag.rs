//! New CRDs are Established but not yet listed: the API proxy removes them from discovery
//! responses.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use http::StatusCode;
use http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_LENGTH, ETAG, IF_NONE_MATCH};
use http_body_util::BodyExt;
use serde_json::Value;
use shakedown_cluster::tap::{Call, HangUp, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Capabilities, items};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;

use crate::delay::{Delay, Delayed, Holds};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};
use crate::waiting::WaitSignal;

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let late = failure.late.join(", ");
    let advice = format!(
        "Established does not prove that discovery lists {late}. Make the client repeat discovery until it does."
    );
    failure.retry().into_iter().chain([Suggestion::advice(advice)]).collect()
}

pub struct LaggingDiscovery;

#[async_trait]
impl FaultKind for LaggingDiscovery {
    type Settings = Delay;
    const NAME: &str = "discovery-lag";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The API proxy removes each new CRD's resource from discovery responses";
    const FIRES_WHEN: &str = "a CRD is added";

    fn describe(delay: &Delay) -> String {
        delay.describe_until("each new CRD", "is not listed", "discovery is repeated")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let docs = (
            "creates a CRD, and you name this fault",
            "It is Established, and not listed until the command repeats discovery",
        );
        let probe = Probe::delay(Self::NAME, docs, suggestions, |context| {
            context.require("creates no CRD", ApiRequest::makes_crd)?;
            Ok(Delay::for_check())
        });
        vec![probe.only_when_named()]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let holds = Holds::intercepting(Unlisted, &delay.names, delay.release, on);
        on.tap.intercept(Arc::new(Listings(holds.clone())));
        Ok(Box::new(holds))
    }
}

struct Unlisted;

struct Listings(Arc<Holds<Unlisted>>);

#[async_trait]
impl Interceptor for Listings {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        let hidden = self.0.held();
        if hidden.is_empty() || !request.resource.is_empty() || !request.path.starts_with("/apis") {
            let reply = next.run(call).await?;
            if call.completed_by(&reply).makes_crd() {
                self.0.hold(&request.name);
            }
            return Ok(reply);
        }
        let mut call = call.clone();
        for header in [ACCEPT_ENCODING, IF_NONE_MATCH] {
            call.head.headers.remove(header);
        }
        let (mut head, body) = next.run(&call).await?.into_parts();
        let mut body = body.collect().await.map_err(|error| HangUp(error.to_string()))?.to_bytes();
        if let (StatusCode::OK, Ok(mut listing)) = (head.status, serde_json::from_slice(&body)) {
            if !hide(&mut listing, &request.group, &hidden) {
                return Ok(shakedown_tls::respond(
                    StatusCode::NOT_FOUND,
                    "text/plain",
                    "404 page not found\n",
                ));
            }
            for header in [CACHE_CONTROL, CONTENT_LENGTH, ETAG] {
                head.headers.remove(header);
            }
            body = listing.to_string().into();
        }
        Ok(Reply::from_parts(head, shakedown_tls::full(body)))
    }
}

/// Removes `crds` from a discovery document, aggregated or of one version. Returns whether anything
/// is left in it.
fn hide(listing: &mut Value, group: &str, crds: &[String]) -> bool {
    let group = listing["metadata"]["name"].as_str().unwrap_or(group).to_owned();
    let is_hidden = |part: &Value| {
        let plural = part["resource"].as_str().or(part["name"].as_str()).unwrap_or_default();
        crds.contains(&format!("{}.{group}", plural.split('/').next().unwrap_or_default()))
    };
    let Some(key) =
        ["items", "versions", "resources"].into_iter().find(|key| items(&listing[key]).len() > 0)
    else {
        return true;
    };
    let Some(parts) = listing[key].as_array_mut() else { return true };
    parts.retain_mut(
        |part| if key == "resources" { !is_hidden(part) } else { hide(part, &group, crds) },
    );
    !parts.is_empty()
}

#[async_trait]
impl Delayed for Unlisted {
    fn state(&self) -> &'static str {
        "kept out of discovery"
    }

    fn reaction(&self, _: &str) -> Option<Reaction> {
        None
    }

    fn classify(request: &ApiRequest, crd: &str) -> Option<WaitSignal> {
        WaitSignal::for_discovery(request, crd.split_once('.')?.1)
    }

    async fn release(&self, _: &str) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_group_is_hidden_with_its_last_resource() {
        let group = |name, plurals: &[&str]| {
            let resources: Vec<_> =
                plurals.iter().map(|plural| json!({"resource": plural})).collect();
            json!({"metadata": {"name": name}, "versions": [{"resources": resources}]})
        };
        let mut listing =
            json!({"items": [group("a.io", &["cats", "dogs"]), group("b.io", &["cats"])]});
        assert!(super::hide(&mut listing, "", &["cats.a.io".into(), "cats.b.io".into()]));
        assert_eq!(listing, json!({"items": [group("a.io", &["dogs"])]}));
    }
}
