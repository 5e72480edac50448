//! Where Harbor's responses differ from a plain registry's. The messages are those of Harbor 2.6.0.

use http::header::{AUTHORIZATION, LOCATION};
use http::{Response, StatusCode};
use shakedown_model::registry::Reference;
use shakedown_tls::Body;

use super::auth::unauthorized;
use super::policy::{Permission, Policy};
use super::request::{Item, RequestHead, Route};
use super::responses::{self, WithHeader};
use crate::storage::{Namespace, Repository};

const BASIC: &str = r#"Basic realm="harbor""#;

/// Returns Harbor's response if the request is not authorized. A wrong password or a bad token
/// counts as no credentials.
///
/// `bearer` is the challenge that names the token service.
pub fn refusal(
    policy: &Policy,
    request: &RequestHead,
    is_authorized: bool,
    bearer: &str,
) -> Option<Response<Body>> {
    let has_credentials = request.header(AUTHORIZATION).is_some();
    let challenge = if has_credentials { BASIC } else { bearer };
    let refuse =
        |message: &str, challenge| Some(unauthorized(&format!("{message}: {message}"), challenge));
    let name = match &request.route {
        Route::Repository(name, _) => name,
        Route::Ping if !is_authorized => return refuse("unauthorized", challenge),
        Route::Catalog if !is_authorized => return refuse("unauthorized to list catalog", BASIC),
        _ => return None,
    };
    let Some((project, _)) = name.split_once('/') else {
        let message = format!("bad request: invalid repository name: {name}");
        return Some(responses::error(StatusCode::BAD_REQUEST, "BAD_REQUEST", &message));
    };
    if !has_credentials && request.is_read() {
        return refuse("authorize header needed to send HEAD to repository", challenge);
    }
    if !policy.has_project(project) {
        return refuse(&format!("project {project} not found"), "");
    }
    let needed = Permission::needed_for(request)?;
    if is_authorized || policy.allows(&needed, false) {
        return None;
    }
    refuse(
        &format!("unauthorized to access repository: {name}, action: {}", needed.action),
        challenge,
    )
}

/// The response of a proxy project to an authorized request, where it differs from a plain
/// registry's.
pub fn as_proxy(
    namespace: &Namespace,
    request: &RequestHead,
    repository: &Repository,
) -> Option<Response<Body>> {
    let (project, name) = repository.name.split_once('/')?;
    if !request.is_read() {
        let message = format!("denied: can not push artifact to a proxy project: {project}");
        return Some(responses::error(StatusCode::FORBIDDEN, "DENIED", &message));
    }
    // Harbor redirects only in a proxy of Docker Hub, which is recognized here by its `library/`
    // names.
    let official = Repository { name: format!("{project}/library/{name}"), ..repository.clone() };
    let exists =
        |repository| namespace.inspect(repository, |inventory| !inventory.manifests.is_empty());
    if !name.contains('/') && !exists(repository) && exists(&official) {
        let path = request.path().replacen(&repository.name, &official.name, 1);
        return Some(responses::empty(StatusCode::MOVED_PERMANENTLY).with(LOCATION, path));
    }
    let Route::Repository(_, Item::Manifest(tag)) = &request.route else { return None };
    if !Reference::is_tag(tag)
        || namespace.inspect(repository, |inventory| {
            inventory.tags.contains(tag) || inventory.partial.contains_key(tag)
        })
    {
        return None;
    }
    let message = format!("resource not found: repo {}, tag {tag} not found", repository.name);
    Some(responses::error(StatusCode::NOT_FOUND, "NOT_FOUND", &message))
}
