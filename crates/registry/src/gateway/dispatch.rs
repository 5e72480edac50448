//! The way of one request: its host, faults, login, the registry API, and the journal.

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

use super::answers::{self, WithHeader};
use super::faults::{FAULT, Hit};
use super::inquiry::{Inquiry, Item, ORIGIN, Route, Scheme, without_login};
use super::service::Service;
use super::sites::Site;
use super::{harbor, online, pulls, pushes, spoil};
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
    /// Answers a request. Plain HTTP is not yet `admitted`, as only the request names its host.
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
        let inquiry = Inquiry { scheme, host, route: Route::of(head.uri.path()), head };
        let mut body = Some(body);
        let reply = self.reply(&inquiry, admitted, &mut body).await;
        // Closing with bytes unread would be a reset, which may overtake the answer.
        if let Some(mut unread) = body.filter(|_| inquiry.header(http::header::EXPECT).is_none()) {
            while let Some(Ok(_)) = unread.frame().await {}
        }
        reply
    }

    async fn reply(
        &self,
        inquiry: &Inquiry,
        admitted: bool,
        body: &mut Option<Incoming>,
    ) -> Delivery {
        let Some(site) = self.site(&inquiry.host) else {
            self.record(inquiry, Answer::UnknownHost);
            // Clients would try a 502 again and again.
            return Delivery::Whole(answers::text(StatusCode::FORBIDDEN, "no such host"));
        };
        if !admitted && self.admit(&inquiry.host, Some(site.clone())).is_err() {
            return Delivery::Reset;
        }
        if !site.schemes.contains(&inquiry.scheme) {
            return self.whole(
                inquiry,
                answers::text(
                    StatusCode::BAD_REQUEST,
                    "Client sent an HTTP request to an HTTPS server.",
                ),
            );
        }
        if let Some(reply) = self.intercept(&site, inquiry).await {
            return reply;
        }
        let response = self.answer(&site, inquiry, body).await.unwrap_or_else(|error| {
            self.failure.get_or_init(|| {
                format!("{} {}{}: {error:#}", inquiry.method(), inquiry.host, inquiry.path())
            });
            answers::text(StatusCode::INTERNAL_SERVER_ERROR, "the gateway has failed")
        });
        let is_lacking = response.status() == StatusCode::NOT_FOUND && !site.is_closed;
        let Some(recordings) = self.recordings.get().filter(|_| is_lacking) else {
            return self.deliver(&site, inquiry, response);
        };
        match online::answer(recordings, &site, inquiry, body).await {
            Some(response) => self.deliver(&site, inquiry, response),
            // A client asks whether a blob is there before it pushes one.
            None if inquiry.method() == Method::HEAD
                && matches!(inquiry.route, Route::Repository(_, Item::Blob(_))) =>
            {
                self.whole(inquiry, response)
            }
            None => {
                self.record(inquiry, Answer::UnknownHost);
                Delivery::Whole(answers::text(
                    StatusCode::FORBIDDEN,
                    "the gateway cannot fetch this",
                ))
            }
        }
    }

    fn whole(&self, inquiry: &Inquiry, response: Response<Body>) -> Delivery {
        self.record(inquiry, Answer::Status(response.status().as_u16()));
        Delivery::Whole(response.with(API_VERSION, "registry/2.0"))
    }

    /// Applies the faults that act before the registry has seen the request.
    async fn intercept(&self, site: &Site, inquiry: &Inquiry) -> Option<Delivery> {
        let hit = self.faults.hit(&site.host, Some(inquiry), |fault| match &fault.action {
            GatewayAction::Reset | GatewayAction::Status(_) | GatewayAction::Stall => true,
            GatewayAction::StallUntil(event) => {
                tokio::task::unconstrained(self.journal.wait_for(event)).now_or_never().is_none()
            }
            GatewayAction::ExpireToken => self.tokens.is_live(site, inquiry),
            _ => false,
        })?;
        match hit.fault.action {
            GatewayAction::Reset => {
                self.record(inquiry, Answer::Reset);
                return Some(Delivery::Reset);
            }
            GatewayAction::Status(status) => {
                let mut response = answers::injected(StatusCode::from_u16(status).ok()?);
                response
                    .headers_mut()
                    .extend(hit.fault.retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
                return Some(self.whole(inquiry, response));
            }
            GatewayAction::ExpireToken => self.tokens.expire(site, inquiry),
            _ => self.stall(site, inquiry, hit).await,
        }
        None
    }

    async fn stall(&self, site: &Site, inquiry: &Inquiry, hit: Hit) {
        self.record(inquiry, Answer::Stalled);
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

    /// Applies the faults that act on a good answer.
    fn deliver(&self, site: &Site, inquiry: &Inquiry, response: Response<Body>) -> Delivery {
        let applies = |fault: &GatewayFault| {
            let is_download = match &inquiry.route {
                Route::Repository(_, item) => matches!(item, Item::Blob(_)),
                _ => {
                    site.policy.token_path() != Some(inquiry.path())
                        && inquiry.route == Route::Other
                }
            };
            let is_get = inquiry.method() == Method::GET;
            let suits = match &fault.action {
                GatewayAction::Truncate | GatewayAction::Corrupt => {
                    is_get && spoil::length(&response) > 0
                }
                GatewayAction::Redirect(target) => {
                    inquiry.is_read() && !site.stands_in && target.parse() != Ok(site.host.clone())
                }
                _ => false,
            };
            suits
                && response.status().is_success()
                && (fault.path.is_some() || (is_download && is_get))
        };
        match self.faults.hit(&site.host, Some(inquiry), applies).map(|hit| hit.fault.action) {
            None => self.whole(inquiry, response),
            Some(GatewayAction::Redirect(target)) => {
                let target = self.site(&target);
                let origin = target
                    .as_ref()
                    .filter(|target| target.stands_in)
                    .map(|_| format!("?{ORIGIN}={}", site.host));
                let base = target
                    .map(|target| format!("{}://{}", target.schemes[0].as_str(), target.host));
                let location = format!(
                    "{}{}{}",
                    base.unwrap_or_default(),
                    inquiry.path(),
                    origin.unwrap_or_default()
                );
                self.whole(
                    inquiry,
                    answers::empty(StatusCode::TEMPORARY_REDIRECT).with(LOCATION, location),
                )
            }
            Some(GatewayAction::Corrupt) => {
                self.record(inquiry, Answer::Corrupted);
                Delivery::Whole(spoil::corrupt(response))
            }
            Some(_) => {
                self.record(inquiry, Answer::Truncated);
                Delivery::Half(response)
            }
        }
    }

    /// What a healthy host says.
    async fn answer(
        &self,
        asked: &Site,
        inquiry: &Inquiry,
        body: &mut Option<Incoming>,
    ) -> Result<Response<Body>> {
        if asked.policy.token_path() == Some(inquiry.path()) {
            return Ok(self.tokens.issue(asked, inquiry));
        }
        if let Some(challenge) = self.tokens.challenge(asked, inquiry) {
            return Ok(challenge);
        }
        let origin = inquiry
            .parameter(ORIGIN)
            .filter(|_| asked.stands_in && inquiry.is_read())
            .and_then(|origin| self.site(&origin));
        let site = origin.as_deref().unwrap_or(asked);
        if let Some(file) = site.files.get(inquiry.path()).filter(|_| inquiry.is_read()) {
            return Ok(Response::new(file.body()?).with(CONTENT_LENGTH, file.size));
        }
        let (name, item) = match &inquiry.route {
            Route::Ping => return Ok(answers::document(&json!({}))),
            Route::Catalog => return Ok(pulls::catalog(&self.namespace, inquiry, &site.host)),
            Route::Other => return Ok(answers::text(StatusCode::NOT_FOUND, "404 page not found")),
            Route::Repository(name, item) => (name, item),
        };
        let repository = &Repository { host: site.host.clone(), name: name.clone() };
        if let Some(answer) = harbor::as_proxy(&self.namespace, inquiry, repository)
            .filter(|_| site.policy.is_harbor())
        {
            return Ok(answer);
        }
        let mut body = || body.take().context("the body was read twice");
        match (item, inquiry.is_read()) {
            (Item::Manifest(reference), true) => {
                let moved = self.moved_tag(inquiry, repository, reference).await?;
                pulls::manifest(
                    &self.namespace,
                    inquiry,
                    repository,
                    moved.as_ref().unwrap_or(reference),
                )
                .await
            }
            (Item::Manifest(reference), false) if inquiry.method() == Method::PUT => {
                pushes::manifest(&self.namespace, inquiry, repository, reference, body()?).await
            }
            (Item::Blob(digest), true) => {
                pulls::blob(&self.namespace, inquiry, repository, digest).await
            }
            (Item::Tags, true) => Ok(pulls::tags(&self.namespace, inquiry, repository)),
            (Item::Upload, _) => {
                self.uploads.answer(&self.namespace, inquiry, repository, body()?).await
            }
            _ => Ok(answers::error(
                StatusCode::METHOD_NOT_ALLOWED,
                "UNSUPPORTED",
                "The operation is unsupported.",
            )),
        }
    }

    /// The digest to serve in place of a tag, if a fault moves it.
    async fn moved_tag(
        &self,
        inquiry: &Inquiry,
        repository: &Repository,
        reference: &str,
    ) -> Result<Option<String>> {
        let is_tag = self.namespace.inspect(repository, |held| held.tags.contains(reference));
        let applies =
            |fault: &GatewayFault| is_tag && matches!(fault.action, GatewayAction::MoveTag(_));
        let action =
            self.faults.hit(&repository.host, Some(inquiry), applies).map(|hit| hit.fault.action);
        let Some(GatewayAction::MoveTag(name)) = action else { return Ok(None) };
        let image =
            self.content.artifacts.get(&name.parse::<Reference>()?).context("the image is gone")?;
        self.namespace.put(repository, None, image).await?;
        Ok(Some(image.digest()))
    }
}
