//! The harness's own requests, as plain JSON, so that they work with every server version.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::wait::await_condition;
use serde_json::Value;
use shakedown_model::journal::ApiRequest;

use crate::Catalog;
use crate::views::{AnyObject, condition, view, views};

const JSON: &str = "application/json";
/// A CRD can take megabytes once it is parsed.
const PAGE_SIZE: usize = 100;
/// Starting a cluster polls several conditions in turn, and each costs half of this interval on average.
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(30);

views! {
    struct AccessReview { status: AccessReviewStatus }
    struct AccessReviewStatus { allowed: bool }
    struct List { metadata: ListMetadata }
    struct ListMetadata { r#continue: Option<String> }
}

/// An administrator's client. Cheap to clone.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
}

impl From<kube::Client> for Api {
    fn from(client: kube::Client) -> Self {
        Self { client }
    }
}

impl Api {
    /// Creates a client without sending a request.
    pub fn new(config: &kube::Config) -> Result<Self> {
        Ok(Self { client: config.clone().try_into()? })
    }

    /// The same connection, for kube's typed interface.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// Returns the status and the body of any response. A body that is not JSON becomes a string.
    pub async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(StatusCode, Value)> {
        let content_type =
            if method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(ACCEPT, JSON)
            .header(CONTENT_TYPE, content_type);
        let response = self.client.send(request.body(body.into())?).await;
        let response = response.context("the API server does not respond")?;
        let status = response.status();
        let bytes = response.into_body().collect().await?.to_bytes();
        let parsed = serde_json::from_slice(&bytes);
        Ok((status, parsed.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into())))
    }

    /// Like [`Self::send`]. 404 gives `None`, and any other failure is an error.
    pub async fn checked(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Option<Value>> {
        match self.send(method.clone(), path, body).await? {
            (status, response) if status.is_success() => Ok(Some(response)),
            (StatusCode::NOT_FOUND, _) => Ok(None),
            (status, response) => {
                bail!(
                    "{method} {path} gave {status}: {}",
                    response.get("message").unwrap_or(&response)
                )
            }
        }
    }

    /// The object or list at `path`, if it exists.
    pub async fn get(&self, path: &str) -> Result<Option<Value>> {
        self.checked(Method::GET, path, None).await
    }

    /// Adds an object to the collection at `path`.
    pub async fn create(&self, path: &str, object: &Value) -> Result<()> {
        let created = self.checked(Method::POST, path, Some(object)).await?;
        created.map(drop).with_context(|| format!("the API server has no {path}"))
    }

    /// Merges `fields` into an object, if it is still there.
    pub async fn merge(&self, path: &str, fields: &Value) -> Result<()> {
        self.checked(Method::PATCH, path, Some(fields)).await.map(drop)
    }

    /// Deletes an object, if it still exists.
    pub async fn delete(&self, path: &str) -> Result<()> {
        self.checked(Method::DELETE, path, None).await.map(drop)
    }

    /// Whether a user with these groups may use `verb` on an object. An empty namespace or name stands for all.
    pub async fn allows(
        &self,
        (user, groups): (&str, &[&str]),
        verb: &str,
        (group, resource): (&str, &str),
        (namespace, name): (&str, &str),
    ) -> Result<bool> {
        let review = serde_json::json!({"spec": {
            "user": user,
            "groups": groups,
            "resourceAttributes": {"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name},
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let (_, response) = self.send(Method::POST, path, Some(&review)).await?;
        Ok(view::<AccessReview>(&response).status.allowed)
    }

    /// What discovery lists now.
    pub async fn catalog(&self) -> Result<Catalog> {
        Catalog::read(self.client()).await
    }

    /// The path of the version of `group` that the server prefers, such as `/apis/apps/v1`.
    pub async fn preferred(&self, group: &str) -> Result<String> {
        let mut groups = self.client.list_api_groups().await?.groups.into_iter();
        let version =
            groups.find(|listed| listed.name == group).and_then(|listed| listed.preferred_version);
        let version = version.with_context(|| format!("the API server does not serve {group}"))?;
        Ok(Self::root(group, &version.version))
    }

    /// The resource of a kind, if the server serves it.
    pub async fn resource_of(&self, kind: &GroupVersionKind) -> Result<Option<ApiResource>> {
        match kube::discovery::pinned_kind(&self.client, kind).await {
            Ok((resource, _)) => Ok(Some(resource)),
            Err(kube::Error::Discovery(_)) => Ok(None),
            Err(kube::Error::Api(status)) if status.code == StatusCode::NOT_FOUND => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Watches a namespaced object of a core kind until it exists.
    pub async fn wait_for(
        &self,
        (kind, namespace, name): (&str, &str, &str),
        limit: Duration,
    ) -> Result<()> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind));
        let api = kube::Api::namespaced_with(self.client(), namespace, &resource);
        let exists = |object: Option<&DynamicObject>| object.is_some();
        let waited = tokio::time::timeout(limit, await_condition(api, name, exists)).await;
        waited.with_context(|| {
            format!("timed out after {} s waiting for the {kind} {name}", limit.as_secs())
        })??;
        Ok(())
    }

    /// The path of a group's version. The core group has no name.
    pub fn root(group: &str, version: &str) -> String {
        if group.is_empty() {
            format!("/api/{version}")
        } else {
            format!("/apis/{group}/{version}")
        }
    }

    /// One page of the collection at `path`, and the token for the next page. A resource that is not served has no objects.
    pub async fn page(&self, path: &str, after: &str) -> Result<(Vec<Value>, Option<String>)> {
        let mut query =
            form_urlencoded::Serializer::new(String::new()).append_pair("continue", after).finish();
        query += &format!("&limit={PAGE_SIZE}");
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut list = self.get(&format!("{path}{separator}{query}")).await?.unwrap_or_default();
        let next = view::<List>(&list).metadata.r#continue.filter(|token| !token.is_empty());
        let items = list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take);
        Ok((items.unwrap_or_default(), next))
    }

    /// The path of the object that a request names, or of its collection.
    pub fn path_of(request: &ApiRequest) -> String {
        let mut path = Self::root(&request.group, &request.version);
        if !request.namespace.is_empty() {
            path += &format!("/namespaces/{}", request.namespace);
        }
        format!("{path}/{}/{}", request.resource, request.object_name())
            .trim_end_matches('/')
            .into()
    }

    /// The status of one of an object's conditions, if it has that one.
    pub fn condition(object: &Value, name: &str) -> Option<bool> {
        condition(&view::<AnyObject>(object).status.conditions, name)
    }
}

/// The items of a JSON list. Anything else has none.
pub fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map(Vec::as_slice).unwrap_or_default().iter()
}

/// Polls for what cannot be watched, such as discovery, until `condition` holds.
/// The error for a time-out says that it waited for `what`.
pub async fn until<F>(what: &str, limit: Duration, condition: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<bool>>,
{
    let poll = async {
        let mut pause = Duration::from_millis(5);
        while !condition().await? {
            tokio::time::sleep(pause).await;
            pause = MAX_POLL_INTERVAL.min(pause * 3 / 2);
        }
        Ok(())
    };
    let waited = tokio::time::timeout(limit, poll).await;
    waited.with_context(|| format!("timed out after {} s waiting for {what}", limit.as_secs()))?
}
