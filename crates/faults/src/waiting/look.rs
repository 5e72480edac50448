//! The ways in which a request can be part of a wait.

use shakedown_model::journal::ApiRequest;

/// How a request bears on something that is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Watch,
    Read,
    /// A read by a process that may have other reasons to repeat it.
    IncidentalRead,
    Retry,
    List,
    Discovery,
    GroupDiscovery,
}

impl Look {
    /// For a request on the held object's own resource.
    pub fn at_object(request: &ApiRequest, name: &str) -> Option<Self> {
        match (request.verb.as_str(), request.name.as_str()) {
            ("watch", asked) if asked.is_empty() || asked == name => Some(Self::Watch),
            ("get" | "list", asked) if asked == name => Some(Self::Read),
            ("list", "") => Some(Self::List),
            _ => None,
        }
    }

    /// For a request that looks at Pods, at what makes them, or at what leads to them.
    pub fn at_workload(request: &ApiRequest) -> Option<Self> {
        Self::at_object(request, &request.name).filter(|_| request.is_on_workload())
    }

    /// Like [`Self::at_workload`], and also for all else that changes when a Pod becomes ready.
    pub fn at_what_pods_bring(request: &ApiRequest) -> Option<Self> {
        let follows = matches!(
            &*request.resource,
            "apiservices" | "events" | "persistentvolumeclaims" | "services"
        );
        Self::at_object(request, &request.name).filter(|_| follows || request.is_on_workload())
    }

    /// For a request that could find out whether `group` is served.
    pub fn at_discovery(request: &ApiRequest, group: &str) -> Option<Self> {
        match &*request.resource {
            "" if request.path.trim_end_matches('/') == "/apis" => Some(Self::Discovery),
            "" if request.group == group => Some(Self::GroupDiscovery),
            _ => None,
        }
    }

    /// Whether a watch and a poll are both ways to it, between which a client may choose by chance.
    pub fn is_at_an_object(self) -> bool {
        matches!(self, Self::Watch | Self::Read | Self::IncidentalRead | Self::List)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Watch => "released by a watch",
            Self::Read | Self::IncidentalRead | Self::List => "released by repeated reads",
            Self::Retry => "released by repeated tries",
            Self::Discovery | Self::GroupDiscovery => "released by repeated discovery",
        }
    }
}
