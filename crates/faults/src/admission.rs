//! The harness's admission webhooks, which make a real API server hold a change back.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use serde_json::{Value, json};
use shakedown_cluster::{Api, Cluster, until};
use shakedown_model::views::{Status, view};
use shakedown_tls::{Authority, Body, BoxError, Server, bind_loopback, respond, serve_connection};

const TIMEOUT: Duration = Duration::from_secs(60);
const CANARY_LABEL: &str = "shakedown.example.com/canary";

/// A write that the API server has sent to a webhook for admission.
pub(crate) type WriteUnderReview = AdmissionRequest<DynamicObject>;

/// The CA certificate of every [`Webhook`], encoded as a `caBundle`.
pub fn ca_bundle() -> Result<String> {
    Ok(BASE64_STANDARD.encode(Authority::shared()?.certificate_pem()))
}

/// Waits until the API server has loaded every change so far to the webhook configurations of
/// `resource`.
pub async fn wait_for_webhook_configs(api: &Api, resource: &str) -> Result<()> {
    Registration::catch_up(api, resource).await
}

/// A webhook's server. Dropping it closes the port.
pub struct Webhook {
    url: String,
    _server: Server,
}

impl Webhook {
    /// Starts a server that allows every write.
    pub async fn allow_all(cluster: &dyn Cluster) -> Result<Self> {
        Self::serve(cluster, |_| true).await
    }

    /// The URL at which the API server reaches the webhook.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) async fn serve(
        cluster: &dyn Cluster,
        allows: impl Fn(&WriteUnderReview) -> bool + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = bind_loopback().await?;
        let address = cluster.route_from_server(listener.local_addr()?).await?;
        let acceptor = Authority::shared()?.server(&[&address.ip().to_string()])?.acceptor()?;
        // Only the API server learns the path, so no other local user can make a fault fire.
        let path = format!("/{:032x}", rand::random::<u128>());
        let url = format!("https://{address}{path}");
        let handler = Arc::new(Handler { path, allows: Box::new(allows) });
        let server = Server::spawn(listener, move |stream| {
            let accepting = acceptor.accept(stream);
            let handler = handler.clone();
            async move {
                let Ok(stream) = accepting.await else { return };
                serve_connection(stream, move |request| handler.clone().handle(request)).await;
            }
        })?;
        Ok(Self { url, _server: server })
    }

    /// Registers this webhook for the writes that match `rule`.
    pub(crate) async fn register(
        &self,
        api: &Api,
        fault: &str,
        rule: Value,
    ) -> Result<Registration> {
        let entry = json!({
            "name": format!("{fault}.shakedown.example.com"),
            "clientConfig": {"url": self.url, "caBundle": ca_bundle()?},
            "rules": [rule],
            "timeoutSeconds": 30,
        });
        Registration::add(api, &format!("shakedown-{fault}"), vec![entry]).await
    }
}

struct Handler {
    path: String,
    allows: Box<dyn Fn(&WriteUnderReview) -> bool + Send + Sync>,
}

impl Handler {
    async fn handle(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, BoxError> {
        if request.uri().path() != self.path {
            return Ok(respond(StatusCode::NOT_FOUND, "text/plain", ""));
        }
        let review: AdmissionReview<_> =
            serde_json::from_slice(&request.collect().await?.to_bytes())?;
        let write: WriteUnderReview = review.try_into()?;
        let mut response = AdmissionResponse::from(&write);
        response.allowed = (self.allows)(&write);
        Ok(respond(
            StatusCode::OK,
            "application/json",
            serde_json::to_vec(&response.into_review())?,
        ))
    }
}

#[derive(PartialEq)]
enum Canary {
    Passes,
    RefusedByUs,
    /// One of the subject's webhooks is down, so the API server never called the canary.
    RefusedEarlier,
}

/// A webhook configuration that the harness has created.
pub(crate) struct Registration {
    api: Api,
    pub name: String,
    path: String,
}

impl Registration {
    /// An address where nothing listens. It shows in errors, so it is the same on every run.
    pub fn closed_port_url(name: &str) -> String {
        format!("https://127.0.0.1:1/{name}")
    }

    /// Registers `entries` as fail-closed webhooks, and waits until the API server enforces them.
    pub async fn add(api: &Api, name: &str, entries: Vec<Value>) -> Result<Self> {
        Self::add_to(api, "validatingwebhookconfigurations", name, entries).await
    }

    /// Waits until the API server has loaded every configuration of `resource`. It loads them in
    /// order, so a new one serves as a marker.
    pub async fn catch_up(api: &Api, resource: &str) -> Result<()> {
        Self::add_to(api, resource, "0-shakedown-marker", Vec::new()).await?.remove().await
    }

    async fn add_to(
        api: &Api,
        resource: &str,
        name: &str,
        mut entries: Vec<Value>,
    ) -> Result<Self> {
        // The API server loads a configuration atomically, so once the canary is enforced, every
        // entry is.
        entries.push(json!({
            "name": "canary.shakedown.example.com",
            "clientConfig": {"url": Self::closed_port_url(name)},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}],
            "objectSelector": {"matchExpressions": [{"key": CANARY_LABEL, "operator": "In", "values": [label(name)]}]},
        }));
        for entry in &mut entries {
            entry["failurePolicy"] = "Fail".into();
            entry["sideEffects"] = "None".into();
            entry["admissionReviewVersions"] = json!(["v1", "v1beta1"]);
        }
        let all = format!("{}/{resource}", api.preferred("admissionregistration.k8s.io").await?);
        api.create(&all, &json!({"metadata": {"name": name}, "webhooks": entries})).await?;
        let registration =
            Self { api: api.clone(), name: name.into(), path: format!("{all}/{name}") };
        let is_loaded = || async { Ok(registration.canary().await? != Canary::Passes) };
        until("the server to load a webhook", TIMEOUT, is_loaded).await?;
        Ok(registration)
    }

    /// Deletes the configuration, and waits until the API server has stopped enforcing it.
    pub async fn remove(&self) -> Result<()> {
        self.api.delete(&self.path).await?;
        until("the server to drop a webhook", TIMEOUT, || async {
            Ok(self.canary().await? != Canary::RefusedByUs)
        })
        .await
    }

    async fn canary(&self) -> Result<Canary> {
        let canary = json!({"metadata": {"name": "shakedown-canary", "labels": {CANARY_LABEL: label(&self.name)}}});
        let path = "/api/v1/namespaces/kube-system/configmaps?dryRun=All";
        let (_, response) = self.api.send(Method::POST, path, Some(&canary)).await?;
        let Status { message } = view(&response);
        Ok(if message.contains(&Self::closed_port_url(&self.name)) {
            Canary::RefusedByUs
        } else if message.contains("no endpoints available") {
            Canary::RefusedEarlier
        } else {
            Canary::Passes
        })
    }
}

/// Turns a name into a label value, which has a lower length limit and must end in a letter or a
/// digit.
fn label(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).take(63).collect()
}
