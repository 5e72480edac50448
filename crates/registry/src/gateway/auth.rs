//! Bearer tokens, and the challenges for a request that may not go on.

use std::collections::{BTreeSet, HashMap};

use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{Method, Response, StatusCode};
use parking_lot::Mutex;
use serde_json::json;
use shakedown_model::registry::Host;
use shakedown_tls::Body;

use super::answers::{self, WithHeader};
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
        if password == Some(false) {
            return answers::error(
                StatusCode::UNAUTHORIZED,
                "UNAUTHORIZED",
                "incorrect username or password",
            );
        }
        let scopes: Vec<_> = inquiry.parameters("scope").collect();
        let asked = scopes.iter().flat_map(|scopes| scopes.split(' ')).flat_map(Right::in_scope);
        let granted = asked.filter(|right| site.policy.allows(right, password.is_some())).collect();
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
        if by_token || (by_password && policy.is_harbor()) || inquiry.route == Route::Other {
            return None;
        }

        let service = if policy.is_harbor() { "harbor-registry" } else { site.host.as_str() };
        let mut challenge = format!(
            r#"Bearer realm="{}://{}{token_path}",service="{service}""#,
            inquiry.scheme.as_str(),
            inquiry.host
        );
        let mut message = String::from("authentication required");
        if let Some(Right { resource, action }) = &needed {
            let actions = if action == "push" { "pull,push" } else { action };
            challenge += &format!(r#",scope="{resource}:{actions}""#);
            if let Some(name) = resource.strip_prefix("repository:").filter(|_| policy.is_harbor())
            {
                message = format!("unauthorized to access repository: {name}, action: {action}");
            }
        }
        if rights.is_none() && credentials(inquiry, "Bearer").is_some() {
            challenge += r#",error="invalid_token""#;
            message = "the token has expired".into();
        } else if rights.is_some() {
            challenge += r#",error="insufficient_scope""#;
        }
        // Harbor names its token service only to a client that has shown nothing yet.
        if policy.is_harbor()
            && (inquiry.route == Route::Catalog || inquiry.header(AUTHORIZATION).is_some())
        {
            challenge = r#"Basic realm="harbor""#.into();
        }
        Some(unauthorized(&message, &challenge))
    }
}

fn unauthorized(message: &str, challenge: &str) -> Response<Body> {
    answers::error(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", message)
        .with(WWW_AUTHENTICATE, challenge)
}
