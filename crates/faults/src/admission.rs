//! Admission webhooks of our own, which is how a real server is made to hold a change back.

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
use shakedown_tls::{Authority, Body, BoxError, Server, bind_loopback, respond, serve_connection};

const LIMIT: Duration = Duration::from_secs(60);
const CANARY_LABEL: &str = "shakedown.example.com/canary";

/// A write that waits for our word.
pub(crate) type WriteUnderReview = AdmissionRequest<DynamicObject>;

/// The authority behind every [`Webhook`], as a `caBundle` wants it.
pub fn authority_bundle() -> Result<String> {
    Ok(BASE64_STANDARD.encode(Authority::shared()?.certificate_pem()))
}

/// Returns once the server's admission has taken in every change to these configurations so far.
pub async fn catch_up_with_webhooks(api: &Api, resource: &str) -> Result<()> {
    Registration::catch_up(api, resource).await
}

/// A webhook's server. Dropping it closes the port.
pub struct Webhook {
    url: String,
    _server: Server,
}

impl Webhook {
    /// A server that allows every write.
    pub async fn allowing_all(cluster: &dyn Cluster) -> Result<Self> {
        Self::serve(cluster, |_| true).await
    }

    /// Where the API server reaches it.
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
        let shared = Arc::new(Judge { path, allows: Box::new(allows) });
        let server = Server::spawn(listener, move |stream| {
            let (accepting, shared) = (acceptor.accept(stream), shared.clone());
            async move {
                let Ok(stream) = accepting.await else { return };
                serve_connection(stream, move |request| shared.clone().answer(request)).await;
            }
        })?;
        Ok(Self { url, _server: server })
    }

    /// Has the API server ask this webhook about the writes that fit `rule`.
    pub(crate) async fn register(
        &self,
        api: &Api,
        fault: &str,
        rule: Value,
    ) -> Result<Registration> {
        let entry = json!({
            "name": format!("{fault}.shakedown.example.com"),
            "clientConfig": {"url": self.url, "caBundle": authority_bundle()?},
            "rules": [rule],
            "timeoutSeconds": 30,
        });
        Registration::add(api, &format!("shakedown-{fault}"), vec![entry]).await
    }
}

struct Judge {
    path: String,
    allows: Box<dyn Fn(&WriteUnderReview) -> bool + Send + Sync>,
}

impl Judge {
    async fn answer(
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
    /// A webhook of the subject's is down, and the server asks no further.
    RefusedEarlier,
}

/// A configuration of webhooks of ours.
pub(crate) struct Registration {
    api: Api,
    pub name: String,
    path: String,
}

impl Registration {
    /// An address where nothing listens. It shows in errors, so it is the same on every run.
    pub fn dead_end(name: &str) -> String {
        format!("https://127.0.0.1:1/{name}")
    }

    /// Returns once the server obeys these fail-closed entries.
    pub async fn add(api: &Api, name: &str, entries: Vec<Value>) -> Result<Self> {
        Self::add_to(api, "validatingwebhookconfigurations", name, entries).await
    }

    /// Returns once the server has loaded every configuration of `resource`, which it does in order.
    pub async fn catch_up(api: &Api, resource: &str) -> Result<()> {
        Self::add_to(api, resource, "0-shakedown-marker", Vec::new()).await?.remove().await
    }

    async fn add_to(
        api: &Api,
        resource: &str,
        name: &str,
        mut entries: Vec<Value>,
    ) -> Result<Self> {
        // The server loads a configuration whole, so when this entry bites, all of them do.
        entries.push(json!({
            "name": "canary.shakedown.example.com",
            "clientConfig": {"url": Self::dead_end(name)},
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
        until("the server to load a webhook", LIMIT, is_loaded).await?;
        Ok(registration)
    }

    /// Returns once the server has stopped obeying it.
    pub async fn remove(&self) -> Result<()> {
        self.api.delete(&self.path).await?;
        until("the server to drop a webhook", LIMIT, || async {
            Ok(self.canary().await? != Canary::RefusedByUs)
        })
        .await
    }

    async fn canary(&self) -> Result<Canary> {
        let canary = json!({"metadata": {"name": "shakedown-canary", "labels": {CANARY_LABEL: label(&self.name)}}});
        let path = "/api/v1/namespaces/kube-system/configmaps?dryRun=All";
        let (_, answer) = self.api.send(Method::POST, path, Some(&canary)).await?;
        let message = answer["message"].as_str().unwrap_or_default();
        Ok(match message.contains(&Self::dead_end(&self.name)) {
            true => Canary::RefusedByUs,
            false if message.contains("no endpoints available") => Canary::RefusedEarlier,
            false => Canary::Passes,
        })
    }
}

/// A label's value is shorter than a name may be, and must end in a letter or a digit.
fn label(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).take(63).collect()
}
