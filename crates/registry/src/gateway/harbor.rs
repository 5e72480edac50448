//! What a proxy project of Harbor answers where a plain registry would not, once a request is let in.

use http::header::LOCATION;
use http::{Response, StatusCode};
use shakedown_tls::Body;

use super::answers::{self, WithHeader};
use super::inquiry::Inquiry;
use crate::storage::{Namespace, Repository};

pub fn as_proxy(
    namespace: &Namespace,
    inquiry: &Inquiry,
    repository: &Repository,
) -> Option<Response<Body>> {
    let (project, name) = repository.name.split_once('/')?;
    if !inquiry.is_read() {
        let message = format!("can not push artifact to a proxy project: {project}");
        return Some(answers::error(StatusCode::FORBIDDEN, "DENIED", &message));
    }
    // Harbor does this for a project that stands for Docker Hub, which is one that has such names.
    let official = Repository { name: format!("{project}/library/{name}"), ..repository.clone() };
    let exists = |it| namespace.inspect(it, |held| !held.manifests.is_empty());
    (!name.contains('/') && !exists(repository) && exists(&official)).then(|| {
        let path = inquiry.path().replacen(&repository.name, &official.name, 1);
        answers::empty(StatusCode::MOVED_PERMANENTLY).with(LOCATION, path)
    })
}
