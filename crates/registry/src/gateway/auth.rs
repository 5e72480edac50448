//! Bearer tokens, and the challenges for a request that may not go on.

use std::collections::{BTreeSet, HashMap};

use http::header::WWW_AUTHENTICATE;
use http::{Method, Response, StatusCode};
use parking_lot::Mutex;
use serde_json::json;
use shakedown_model::registry::Host;
use shakedown_tls::Body;

use super::answers::{self, WithHeader};
use super::harbor;
use super::inquiry::{Inquiry, Route};
use super::policy::{Right, credentials};
use super::sites::Site;

/// The tokens that one gateway has issued.
#[derive(Debug, Default)]
pub struct Tokens(Mutex<HashMap<(Host, String), BTreeSet<Right>>>);

impl Tokens {
    /// The token service. It grants what it may of the scopes, and is silent about the rest.
    pub fn issue(&self, site: &Site, inquiry: &Inquiry) -> Response<Body> {
        if inquiry.method() != Method::GET {
            // Clients that try OAuth first fall back to GET on this status.
            return answers::empty(StatusCode::NOT_FOUND);
        }
        let password = site.policy.check_password(inquiry);
        let is_logged_in = password == Some(true);
        let scopes: Vec<_> = inquiry.parameters("scope").collect();
        // Harbor takes a wrong password for none, and gives a stranger a token only for some scope.
        if site.policy.is_harbor() && !is_logged_in && scopes.is_empty() {
            return answers::empty(StatusCode::UNAUTHORIZED);
        }
        if !site.policy.is_harbor() && password == Some(false) {
            return answers::error(
                StatusCode::UNAUTHORIZED,
                "UNAUTHORIZED",
                "incorrect username or password",
            );
        }
        let asked = scopes.iter().flat_map(|scopes| scopes.split(' ')).flat_map(Right::in_scope);
        let granted = asked.filter(|right| site.policy.allows(right, is_logged_in)).collect();
        let token = format!("{:032x}", rand::random::<u128>());
        self.0.lock().insert((site.host.clone(), token.clone()), granted);
        answers::document(&json!({"token": token, "access_token": token, "expires_in": 1800}))
    }

    fn key(site: &Site, inquiry: &Inquiry) -> Option<(Host, String)> {
        Some((site.host.clone(), credentials(inquiry, "Bearer")?.into()))
    }

    /// What the request's token grants, if it has a live one.
    fn rights(&self, site: &Site, inquiry: &Inquiry) -> Option<BTreeSet<Right>> {
        self.0.lock().get(&Self::key(site, inquiry)?).cloned()
    }

    pub fn is_live(&self, site: &Site, inquiry: &Inquiry) -> bool {
        self.rights(site, inquiry).is_some()
    }

    pub fn expire(&self, site: &Site, inquiry: &Inquiry) {
        Self::key(site, inquiry).and_then(|key| self.0.lock().remove(&key));
    }

    /// The challenge for an inquiry that may not go on.
    pub fn challenge(&self, site: &Site, inquiry: &Inquiry) -> Option<Response<Body>> {
        let (policy, needed) = (&site.policy, Right::needed_for(inquiry));
        let logged_in = policy.check_password(inquiry) == Some(true);
        let by_password =
            logged_in && needed.as_ref().is_none_or(|right| policy.allows(right, true));
        let Some(token_path) = policy.token_path() else {
            let refused = policy.login.is_some() && !by_password;
            return refused
                .then(|| unauthorized("authentication required", r#"Basic realm="registry""#));
        };
        let rights = self.rights(site, inquiry);
        let by_token = rights.as_ref().is_some_and(|rights| {
            needed.as_ref().is_none_or(|right| rights.iter().any(|held| policy.covers(held, right)))
        });

        let service = if policy.is_harbor() { "harbor-registry" } else { site.host.as_str() };
        let mut challenge = format!(
            r#"Bearer realm="{}://{}{token_path}",service="{service}""#,
            inquiry.scheme.as_str(),
            inquiry.host
        );

        if let Some(Right { resource, action }) = &needed {
            let actions = if action == "push" { "pull,push" } else { action };
            challenge += &format!(r#",scope="{resource}:{actions}""#);
        }
        if policy.is_harbor() {
            return harbor::refusal(policy, inquiry, by_token || by_password, &challenge);
        }
        if by_token || inquiry.route == Route::Other {
            return None;
        }
        let mut message = "authentication required";
        if rights.is_none() && credentials(inquiry, "Bearer").is_some() {
            challenge += r#",error="invalid_token""#;
            message = "the token has expired";
        } else if rights.is_some() {
            challenge += r#",error="insufficient_scope""#;
        }
        Some(unauthorized(message, &challenge))
    }
}

pub fn unauthorized(message: &str, challenge: &str) -> Response<Body> {
    answers::error(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", message)
        .with(WWW_AUTHENTICATE, challenge)
}
