//! Access control for a host, including the profile that behaves as Harbor does.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::AUTHORIZATION;
use shakedown_model::registry::HostSpec;

use super::request::{Item, RequestHead, Route};

/// Who may do what on a host. The default lets anyone do anything.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub login: Option<String>,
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

/// One action on one resource, such as `pull` on `repository:library/app`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub resource: String,
    pub action: String,
}

impl Permission {
    pub fn needed_for(request: &RequestHead) -> Option<Self> {
        let (resource, action) = match &request.route {
            Route::Catalog => ("registry:catalog".into(), "*"),
            Route::Repository(name, item) => (
                format!("repository:{name}"),
                if request.is_read() && *item != Item::Upload { "pull" } else { "push" },
            ),
            Route::Ping | Route::Other => return None,
        };
        Some(Self { resource, action: action.into() })
    }

    pub fn in_scope(scope: &str) -> impl Iterator<Item = Self> {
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

    pub fn is_harbor(&self) -> bool {
        !self.harbor_projects.is_empty()
    }

    pub fn has_project(&self, name: &str) -> bool {
        self.harbor_projects.iter().any(|project| project == name)
    }

    /// Where tokens are issued, if anywhere.
    pub fn token_path(&self) -> Option<&'static str> {
        self.tokens.then_some(if self.is_harbor() { "/service/token" } else { "/token" })
    }

    /// Whether the request's password is correct. `None` if the request is anonymous.
    pub fn check_password(&self, request: &RequestHead) -> Option<bool> {
        let given = BASE64_STANDARD.decode(credentials(request, "Basic")?).unwrap_or_default();
        Some(self.login.as_ref().is_none_or(|login| login.as_bytes() == given))
    }

    /// Whether a token's permission covers the `needed` one. Harbor's permissions apply to a whole
    /// project.
    pub fn covers(&self, held: &Permission, needed: &Permission) -> bool {
        let is_same_project = held.resource.split('/').next() == needed.resource.split('/').next();
        held == needed || (self.is_harbor() && is_same_project && held.action == needed.action)
    }

    pub fn allows(&self, permission: &Permission, logged_in: bool) -> bool {
        if self.login.is_some() && !logged_in {
            return false;
        }
        if !self.is_harbor() {
            return true;
        }
        let Some(name) = permission.resource.strip_prefix("repository:") else {
            return logged_in;
        };
        let in_project = name.split_once('/').is_some_and(|(first, _)| self.has_project(first));
        in_project && (logged_in || permission.action == "pull")
    }
}

pub fn credentials<'a>(request: &'a RequestHead, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = request.header(AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(credentials)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::in_the_project("repository:hub/library/app:pull", false, true)]
    #[case::without_the_project("repository:library/app:pull", true, false)]
    #[case::anonymous_push("repository:hub/app:push", false, false)]
    #[case::anonymous_catalog("registry:catalog:*", false, false)]
    fn the_harbor_profile_grants(
        #[case] scope: &str,
        #[case] logged_in: bool,
        #[case] granted: bool,
    ) {
        let policy = Policy::from(&HostSpec { harbor: vec!["hub".into()], ..HostSpec::default() });
        assert_eq!(
            Permission::in_scope(scope).all(|permission| policy.allows(&permission, logged_in)),
            granted
        );
    }
}
