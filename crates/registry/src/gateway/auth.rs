//! Bearer tokens, and the challenges for unauthorized requests.

use std::collections::{BTreeSet, HashMap};

use http::header::WWW_AUTHENTICATE;
use http::{Method, Response, StatusCode};
use parking_lot::Mutex;
use serde_json::json;
use shakedown_model::registry::Host;
use shakedown_tls::Body;

use super::harbor;
use super::policy::{Permission, credentials};
use super::request::{RequestHead, Route};
use super::responses::{self, WithHeader};
use super::sites::Site;

/// The tokens that one gateway has issued.
#[derive(Debug, Default)]
pub struct Tokens(Mutex<HashMap<(Host, String), BTreeSet<Permission>>>);

impl Tokens {
    /// The token service. It grants the permitted scopes, and silently drops the rest.
    pub fn issue(&self, site: &Site, request: &RequestHead) -> Response<Body> {
        if request.method() != Method::GET {
            // Clients that try OAuth first fall back to GET on this status.
            return responses::empty(StatusCode::NOT_FOUND);
        }
        let password = site.policy.check_password(request);
        let is_logged_in = password == Some(true);
        let scopes: Vec<_> = request.parameters("scope").collect();
        // Harbor treats a wrong password as none, and issues an anonymous token only if a scope is
        // requested.
        if site.policy.is_harbor() && !is_logged_in && scopes.is_empty() {
            return responses::empty(StatusCode::UNAUTHORIZED);
        }
        if !site.policy.is_harbor() && password == Some(false) {
            return responses::error(
                StatusCode::UNAUTHORIZED,
                "UNAUTHORIZED",
                "incorrect username or password",
            );
        }
        let requested =
            scopes.iter().flat_map(|scopes| scopes.split(' ')).flat_map(Permission::in_scope);
        let granted =
            requested.filter(|permission| site.policy.allows(permission, is_logged_in)).collect();
        let token = format!("{:032x}", rand::random::<u128>());
        self.0.lock().insert((site.host.clone(), token.clone()), granted);
        responses::document(&json!({"token": token, "access_token": token, "expires_in": 1800}))
    }

    fn key(site: &Site, request: &RequestHead) -> Option<(Host, String)> {
        Some((site.host.clone(), credentials(request, "Bearer")?.into()))
    }

    /// The permissions of the request's token, if it has a valid one.
    fn permissions(&self, site: &Site, request: &RequestHead) -> Option<BTreeSet<Permission>> {
        self.0.lock().get(&Self::key(site, request)?).cloned()
    }

    pub fn is_live(&self, site: &Site, request: &RequestHead) -> bool {
        self.permissions(site, request).is_some()
    }

    pub fn expire(&self, site: &Site, request: &RequestHead) {
        if let Some(key) = Self::key(site, request) {
            self.0.lock().remove(&key);
        }
    }

    /// Returns a challenge if the request is not authorized.
    pub fn challenge(&self, site: &Site, request: &RequestHead) -> Option<Response<Body>> {
        let policy = &site.policy;
        let needed = Permission::needed_for(request);
        let logged_in = policy.check_password(request) == Some(true);
        let by_password =
            logged_in && needed.as_ref().is_none_or(|permission| policy.allows(permission, true));
        let Some(token_path) = policy.token_path() else {
            if policy.login.is_some() && !by_password {
                return Some(unauthorized("authentication required", r#"Basic realm="registry""#));
            }
            return None;
        };
        let permissions = self.permissions(site, request);
        let by_token = permissions.as_ref().is_some_and(|permissions| {
            needed.as_ref().is_none_or(|permission| {
                permissions.iter().any(|held| policy.covers(held, permission))
            })
        });

        let service = if policy.is_harbor() { "harbor-registry" } else { site.host.as_str() };
        let mut challenge = format!(
            r#"Bearer realm="{}://{}{token_path}",service="{service}""#,
            request.scheme.as_str(),
            request.host
        );

        if let Some(Permission { resource, action }) = &needed {
            let actions = if action == "push" { "pull,push" } else { action };
            challenge += &format!(r#",scope="{resource}:{actions}""#);
        }
        if policy.is_harbor() {
            return harbor::refusal(policy, request, by_token || by_password, &challenge);
        }
        if by_token || request.route == Route::Other {
            return None;
        }
        let mut message = "authentication required";
        if permissions.is_none() && credentials(request, "Bearer").is_some() {
            challenge += r#",error="invalid_token""#;
            message = "the token has expired";
        } else if permissions.is_some() {
            challenge += r#",error="insufficient_scope""#;
        }
        Some(unauthorized(message, &challenge))
    }
}

pub fn unauthorized(message: &str, challenge: &str) -> Response<Body> {
    responses::error(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", message)
        .with(WWW_AUTHENTICATE, challenge)
}
