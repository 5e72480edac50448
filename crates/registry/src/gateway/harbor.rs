//! Where Harbor answers otherwise than a plain registry. The words are those of Harbor 2.6.0.

use http::header::{AUTHORIZATION, LOCATION};
use http::{Response, StatusCode};
use shakedown_model::registry::Reference;
use shakedown_tls::Body;

use super::answers::{self, WithHeader};
use super::auth::unauthorized;
use super::inquiry::{Inquiry, Item, Route};
use super::policy::{Policy, Right};
use crate::storage::{Namespace, Repository};

const BASIC: &str = r#"Basic realm="harbor""#;

/// The answer to an inquiry that may not go on. A wrong password or a bad token counts as none.
///
/// `bearer` is the challenge that names the token service.
pub fn refusal(
    policy: &Policy,
    inquiry: &Inquiry,
    has_right: bool,
    bearer: &str,
) -> Option<Response<Body>> {
    let has_shown_something = inquiry.header(AUTHORIZATION).is_some();
    let challenge = if has_shown_something { BASIC } else { bearer };
    let refuse =
        |message: &str, challenge| Some(unauthorized(&format!("{message}: {message}"), challenge));
    let name = match &inquiry.route {
        Route::Repository(name, _) => name,
        Route::Ping if !has_right => return refuse("unauthorized", challenge),
        Route::Catalog if !has_right => return refuse("unauthorized to list catalog", BASIC),
        _ => return None,
    };
    let Some((project, _)) = name.split_once('/') else {
        let message = format!("bad request: invalid repository name: {name}");
        return Some(answers::error(StatusCode::BAD_REQUEST, "BAD_REQUEST", &message));
    };
    if !has_shown_something && inquiry.is_read() {
        return refuse("authorize header needed to send HEAD to repository", challenge);
    }
    if !policy.has_project(project) {
        return refuse(&format!("project {project} not found"), "");
    }
    let needed = Right::needed_for(inquiry)?;
    if has_right || policy.allows(&needed, false) {
        return None;
    }
    refuse(
        &format!("unauthorized to access repository: {name}, action: {}", needed.action),
        challenge,
    )
}

/// What a proxy project answers, once a request is let in.
pub fn as_proxy(
    namespace: &Namespace,
    inquiry: &Inquiry,
    repository: &Repository,
) -> Option<Response<Body>> {
    let (project, name) = repository.name.split_once('/')?;
    if !inquiry.is_read() {
        let message = format!("denied: can not push artifact to a proxy project: {project}");
        return Some(answers::error(StatusCode::FORBIDDEN, "DENIED", &message));
    }
    // Harbor does this for a project that stands for Docker Hub, which is one that has such names.
    let official = Repository { name: format!("{project}/library/{name}"), ..repository.clone() };
    let exists = |it| namespace.inspect(it, |held| !held.manifests.is_empty());
    if !name.contains('/') && !exists(repository) && exists(&official) {
        let path = inquiry.path().replacen(&repository.name, &official.name, 1);
        return Some(answers::empty(StatusCode::MOVED_PERMANENTLY).with(LOCATION, path));
    }
    let Route::Repository(_, Item::Manifest(tag)) = &inquiry.route else { return None };
    if !Reference::is_tag(tag)
        || namespace
            .inspect(repository, |held| held.tags.contains(tag) || held.partial.contains_key(tag))
    {
        return None;
    }
    let message = format!("resource not found: repo {}, tag {tag} not found", repository.name);
    Some(answers::error(StatusCode::NOT_FOUND, "NOT_FOUND", &message))
}
