//! Logins and bearer tokens, and the profile that answers as Harbor does.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{Method, Response, StatusCode};
use serde_json::json;
use shakedown_model::registry::{Host, HostSpec};
use shakedown_tls::Body;

use super::answers::{self, WithHeader};
use super::call::{Call, Item, Route};
use super::sites::Site;
use crate::locked;

/// Who may do what on a host. The default lets anyone do anything.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    login: Option<String>,
    tokens: bool,
    harbor_projects: Vec<String>,
}

impl From<&HostSpec> for Policy {
    fn from(spec: &HostSpec) -> Self {
        Self {
            login: spec.login.clone(),
            tokens: spec.tokens || !spec.harbor.is_empty(),
            harbor_projects: spec.harbor.clone(),
        }
    }
}

/// One action on one thing, such as `pull` on `repository:library/app`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Right {
    resource: String,
    action: String,
}

impl Right {
    fn needed_for(call: &Call) -> Option<Self> {
        let (resource, action) = match &call.route {
            Route::Catalog => ("registry:catalog".into(), "*"),
            Route::Repository(name, item) => (
                format!("repository:{name}"),
                if call.is_read() && *item != Item::Upload { "pull" } else { "push" },
            ),
            Route::Ping | Route::Other => return None,
        };
        Some(Self { resource, action: action.into() })
    }

    fn in_scope(scope: &str) -> impl Iterator<Item = Self> {
        let (resource, actions) = scope.rsplit_once(':').unwrap_or_default();
        actions
            .split(',')
            .map(move |action| Self { resource: resource.into(), action: action.into() })
    }
}

impl Policy {
    pub fn uses_tokens(&self) -> bool {
        self.tokens
    }

    fn is_harbor(&self) -> bool {
        !self.harbor_projects.is_empty()
    }

    /// Where tokens are issued, if anywhere.
    pub fn token_path(&self) -> Option<&'static str> {
        self.tokens.then_some(if self.is_harbor() { "/service/token" } else { "/token" })
    }

    /// `None` for an anonymous call, or else whether its password is right.
    fn check_password(&self, call: &Call) -> Option<bool> {
        let given = BASE64_STANDARD.decode(credentials(call, "Basic")?).unwrap_or_default();
        Some(self.login.as_ref().is_none_or(|login| login.as_bytes() == given))
    }

    fn allows(&self, right: &Right, logged_in: bool) -> bool {
        if self.login.is_some() && !logged_in {
            return false;
        }
        if !self.is_harbor() {
            return true;
        }
        let Some(name) = right.resource.strip_prefix("repository:") else {
            return logged_in;
        };
        let in_project = name
            .split_once('/')
            .is_some_and(|(first, _)| self.harbor_projects.iter().any(|project| project == first));
        in_project && (logged_in || right.action == "pull")
    }
}

/// The tokens that one gateway has issued.
#[derive(Debug, Default)]
pub struct Tokens(Mutex<HashMap<(Host, String), BTreeSet<Right>>>);

impl Tokens {
    /// The token service. It grants what it may of the scopes, and is silent about the rest.
    pub fn issue(&self, site: &Site, call: &Call) -> Response<Body> {
        if call.method() != Method::GET {
            // Clients that try OAuth first fall back to GET on this status.
            return answers::empty(StatusCode::NOT_FOUND);
        }
        let password = site.policy.check_password(call);
        if password == Some(false) {
            return answers::error(
                StatusCode::UNAUTHORIZED,
                "UNAUTHORIZED",
                "incorrect username or password",
            );
        }
        let scopes: Vec<_> = call.parameters("scope").collect();
        let asked = scopes.iter().flat_map(|scopes| scopes.split(' ')).flat_map(Right::in_scope);
        let granted = asked.filter(|right| site.policy.allows(right, password.is_some())).collect();
        let token = format!("{:032x}", rand::random::<u128>());
        locked(&self.0).insert((site.host.clone(), token.clone()), granted);
        answers::document(&json!({"token": token, "access_token": token, "expires_in": 1800}))
    }

    fn key(site: &Site, call: &Call) -> Option<(Host, String)> {
        Some((site.host.clone(), credentials(call, "Bearer")?.into()))
    }

    /// What the call's token grants, if it has a live one.
    fn rights(&self, site: &Site, call: &Call) -> Option<BTreeSet<Right>> {
        locked(&self.0).get(&Self::key(site, call)?).cloned()
    }

    pub fn is_live(&self, site: &Site, call: &Call) -> bool {
        self.rights(site, call).is_some()
    }

    pub fn expire(&self, site: &Site, call: &Call) {
        Self::key(site, call).and_then(|key| locked(&self.0).remove(&key));
    }

    /// The challenge for a call that may not go on.
    pub fn challenge(&self, site: &Site, call: &Call) -> Option<Response<Body>> {
        let (policy, needed) = (&site.policy, Right::needed_for(call));
        let logged_in = policy.check_password(call) == Some(true);
        let by_password =
            logged_in && needed.as_ref().is_none_or(|right| policy.allows(right, true));
        let Some(token_path) = policy.token_path() else {
            let refused = policy.login.is_some() && !by_password;
            return refused
                .then(|| unauthorized("authentication required", r#"Basic realm="registry""#));
        };
        let rights = self.rights(site, call);
        let by_token = rights
            .as_ref()
            .is_some_and(|rights| needed.as_ref().is_none_or(|right| rights.contains(right)));
        if by_token || (by_password && policy.is_harbor()) || call.route == Route::Other {
            return None;
        }

        let service = if policy.is_harbor() { "harbor-registry" } else { site.host.as_str() };
        let mut challenge = format!(
            r#"Bearer realm="{}://{}{token_path}",service="{service}""#,
            call.scheme.as_str(),
            call.host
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
        if rights.is_none() && credentials(call, "Bearer").is_some() {
            challenge += r#",error="invalid_token""#;
            message = "the token has expired".into();
        } else if rights.is_some() && !policy.is_harbor() {
            challenge += r#",error="insufficient_scope""#;
        }
        Some(unauthorized(&message, &challenge))
    }
}

fn unauthorized(message: &str, challenge: &str) -> Response<Body> {
    answers::error(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", message)
        .with(WWW_AUTHENTICATE, challenge)
}

fn credentials<'a>(call: &'a Call, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = call.header(AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(credentials)
}
