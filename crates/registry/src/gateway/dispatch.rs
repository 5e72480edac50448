//! Handles one request: its host, faults, authentication, the registry API, and the request log.

use anyhow::{Context, Result};
use futures::FutureExt;
use http::header::{CONTENT_LENGTH, HOST, HeaderName, LOCATION, RETRY_AFTER};
use http::{Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::json;
use shakedown_model::journal::Answer;
use shakedown_model::registry::{GatewayAction, GatewayFault, Host, Reference};
use shakedown_tls::Body;

use super::faults::{FAULT, Hit};
use super::request::{Item, ORIGIN, RequestHead, Route, Scheme, without_login};
use super::responses::{self, WithHeader};
use super::service::Service;
use super::sites::Site;
use super::{damage, git, harbor, online, pulls, pushes};
use crate::storage::Repository;

const API_VERSION: HeaderName = HeaderName::from_static("docker-distribution-api-version");

/// What goes back over the connection.
pub enum Delivery {
    Whole(Response<Body>),
    /// The head, half of the body, and the end of the stream.
    Half(Response<Body>),
    Reset,
}

impl Service {
    /// Responds to a request. A plain HTTP connection is not yet `admitted`, since only the request
    /// names its host.
    pub async fn dispatch(
        &self,
        request: Request<Incoming>,
        scheme: Scheme,
        admitted: bool,
    ) -> Delivery {
        let (head, body) = request.into_parts();
        let authority = head.uri.authority().map(|authority| authority.as_str());
        let authority =
            authority.or_else(|| head.headers.get(HOST)?.to_str().ok()).unwrap_or("unnamed");
        let host = Host::as_written(without_login(authority));
        let request = RequestHead { scheme, host, route: Route::of(head.uri.path()), head };
        let mut body = Some(body);
        let reply = self.reply(&request, admitted, &mut body).await;
        // Closing with unread bytes would send a reset, which may overtake the response.
        if request.header(http::header::EXPECT).is_none()
            && let Some(mut unread) = body
        {
            while let Some(Ok(_)) = unread.frame().await {}
        }
        reply
    }

    async fn reply(
        &self,
        request: &RequestHead,
        admitted: bool,
        body: &mut Option<Incoming>,
    ) -> Delivery {
        let Some(site) = self.site(&request.host) else {
            self.record(request, Answer::UnknownHost);
            // Clients would keep retrying a 502.
            return Delivery::Whole(responses::text(StatusCode::FORBIDDEN, "no such host"));
        };
        if !admitted && self.admit(&request.host, Some(site.clone())).is_err() {
            return Delivery::Reset;
        }
        if !site.schemes.contains(&request.scheme) {
            return self.whole(
                request,
                responses::text(
                    StatusCode::BAD_REQUEST,
                    "Client sent an HTTP request to an HTTPS server.",
                ),
            );
        }
        if let Some(reply) = self.intercept(&site, request).await {
            return reply;
        }
        let response = self.respond(&site, request, body).await.unwrap_or_else(|error| {
            self.failure.get_or_init(|| {
                format!("{} {}{}: {error:#}", request.method(), request.host, request.path())
            });
            responses::text(StatusCode::INTERNAL_SERVER_ERROR, "the gateway has failed")
        });
        let is_missing = response.status() == StatusCode::NOT_FOUND && !site.is_closed;
        let recordings = match self.recordings.get() {
            Some(recordings) if is_missing => recordings,
            _ => return self.deliver(&site, request, response),
        };
        match online::respond(recordings, &site, request, body).await {
            Some(response) => self.deliver(&site, request, response),
            // A client asks whether a blob is there before it pushes one.
            None if request.method() == Method::HEAD
                && matches!(request.route, Route::Repository(_, Item::Blob(_))) =>
            {
                self.whole(request, response)
            }
            None => {
                self.record(request, Answer::UnknownHost);
                Delivery::Whole(responses::text(
                    StatusCode::FORBIDDEN,
                    "the gateway cannot fetch this",
                ))
            }
        }
    }

    fn whole(&self, request: &RequestHead, response: Response<Body>) -> Delivery {
        self.record(request, Answer::Status(response.status().as_u16()));
        Delivery::Whole(response.with(API_VERSION, "registry/2.0"))
    }

    /// Applies the faults that act before the registry has seen the request.
    async fn intercept(&self, site: &Site, request: &RequestHead) -> Option<Delivery> {
        let hit = self.faults.hit(&site.host, Some(request), |fault| match &fault.action {
            GatewayAction::Reset | GatewayAction::Status(_) | GatewayAction::Stall => true,
            GatewayAction::StallUntil(event) => {
                tokio::task::unconstrained(self.journal.wait_for(event)).now_or_never().is_none()
            }
            GatewayAction::ExpireToken => self.tokens.is_live(site, request),
            _ => false,
        })?;
        match hit.fault.action {
            GatewayAction::Reset => {
                self.record(request, Answer::Reset);
                return Some(Delivery::Reset);
            }
            GatewayAction::Status(status) => {
                let mut response = responses::injected(StatusCode::from_u16(status).ok()?);
                if let Some(seconds) = hit.fault.retry_after {
                    response.headers_mut().insert(RETRY_AFTER, seconds.into());
                }
                return Some(self.whole(request, response));
            }
            GatewayAction::ExpireToken => self.tokens.expire(site, request),
            _ => self.stall(site, request, hit).await,
        }
        None
    }

    async fn stall(&self, site: &Site, request: &RequestHead, hit: Hit) {
        self.record(request, Answer::Stalled);
        let GatewayAction::StallUntil(event) = &hit.fault.action else {
            return hit.lifted.cancelled().await;
        };
        if hit.lifted.run_until_cancelled(self.journal.wait_for(event)).await.is_some() && hit.first
        {
            self.journal.released(
                FAULT,
                site.host.as_str(),
                format!("answered after `{}`", event.0),
            );
        }
    }

    /// Applies the faults that act on a successful response.
    fn deliver(&self, site: &Site, request: &RequestHead, response: Response<Body>) -> Delivery {
        let applies = |fault: &GatewayFault| {
            let is_download = match &request.route {
                Route::Repository(_, item) => matches!(item, Item::Blob(_)),
                _ => {
                    site.policy.token_path() != Some(request.path())
                        && request.route == Route::Other
                }
            };
            let is_get = request.method() == Method::GET;
            let is_applicable = match &fault.action {
                GatewayAction::Truncate | GatewayAction::Corrupt => {
                    is_get && damage::length(&response) > 0
                }
                GatewayAction::Redirect(target) => {
                    request.is_read()
                        && !site.is_redirect_target
                        && target.parse() != Ok(site.host.clone())
                }
                _ => false,
            };
            is_applicable
                && response.status().is_success()
                && (fault.path.is_some() || (is_download && is_get))
        };
        match self.faults.hit(&site.host, Some(request), applies).map(|hit| hit.fault.action) {
            None => self.whole(request, response),
            Some(GatewayAction::Redirect(target)) => {
                let target = self.site(&target);
                let origin = target
                    .as_ref()
                    .filter(|target| target.is_redirect_target)
                    .map(|_| format!("?{ORIGIN}={}", site.host));
                let base = target
                    .map(|target| format!("{}://{}", target.schemes[0].as_str(), target.host));
                let location = format!(
                    "{}{}{}",
                    base.unwrap_or_default(),
                    request.path(),
                    origin.unwrap_or_default()
                );
                self.whole(
                    request,
                    responses::empty(StatusCode::TEMPORARY_REDIRECT).with(LOCATION, location),
                )
            }
            Some(GatewayAction::Corrupt) => {
                self.record(request, Answer::Corrupted);
                Delivery::Whole(damage::corrupt(response))
            }
            Some(_) => {
                self.record(request, Answer::Truncated);
                Delivery::Half(response)
            }
        }
    }

    /// The response of a host with no fault.
    async fn respond(
        &self,
        requested: &Site,
        request: &RequestHead,
        body: &mut Option<Incoming>,
    ) -> Result<Response<Body>> {
        if requested.policy.token_path() == Some(request.path()) {
            return Ok(self.tokens.issue(requested, request));
        }
        if let Some(challenge) = self.tokens.challenge(requested, request) {
            return Ok(challenge);
        }
        let origin = if requested.is_redirect_target && request.is_read() {
            request.parameter(ORIGIN).and_then(|origin| self.site(&origin))
        } else {
            None
        };
        let site = origin.as_deref().unwrap_or(requested);
        if request.is_read()
            && let Some(file) = site.files.get(request.path())
        {
            return Ok(Response::new(file.body()?).with(CONTENT_LENGTH, file.size));
        }
        if let Some(response) = git::respond(site, request, body).await? {
            return Ok(response);
        }
        let (name, item) = match &request.route {
            Route::Ping => return Ok(responses::document(&json!({}))),
            Route::Catalog => return Ok(pulls::catalog(&self.namespace, request, &site.host)),
            Route::Other => {
                return Ok(responses::text(StatusCode::NOT_FOUND, "404 page not found"));
            }
            Route::Repository(name, item) => (name, item),
        };
        let repository = &Repository { host: site.host.clone(), name: name.clone() };
        if site.policy.is_harbor()
            && let Some(response) = harbor::as_proxy(&self.namespace, request, repository)
        {
            return Ok(response);
        }
        let mut body = || body.take().context("the body was read twice");
        match (item, request.is_read()) {
            (Item::Manifest(reference), true) => {
                let moved = self.moved_tag(request, repository, reference).await?;
                pulls::manifest(
                    &self.namespace,
                    request,
                    repository,
                    moved.as_ref().unwrap_or(reference),
                )
                .await
            }
            (Item::Manifest(reference), false) if request.method() == Method::PUT => {
                pushes::manifest(&self.namespace, request, repository, reference, body()?).await
            }
            (Item::Blob(digest), true) => {
                pulls::blob(&self.namespace, request, repository, digest).await
            }
            (Item::Tags, true) => Ok(pulls::tags(&self.namespace, request, repository)),
            (Item::Upload, _) => {
                self.uploads.respond(&self.namespace, request, repository, body()?).await
            }
            _ => Ok(responses::error(
                StatusCode::METHOD_NOT_ALLOWED,
                "UNSUPPORTED",
                "The operation is unsupported.",
            )),
        }
    }

    /// The digest to serve in place of a tag, if a fault moves it.
    async fn moved_tag(
        &self,
        request: &RequestHead,
        repository: &Repository,
        reference: &str,
    ) -> Result<Option<String>> {
        let is_tag =
            self.namespace.inspect(repository, |inventory| inventory.tags.contains(reference));
        let applies =
            |fault: &GatewayFault| is_tag && matches!(fault.action, GatewayAction::MoveTag(_));
        let action =
            self.faults.hit(&repository.host, Some(request), applies).map(|hit| hit.fault.action);
        let Some(GatewayAction::MoveTag(name)) = action else { return Ok(None) };
        let image =
            self.content.artifacts.get(&name.parse::<Reference>()?).context("the image is gone")?;
        self.namespace.put(repository, None, image).await?;
        Ok(Some(image.digest()))
    }
}
