//! The ways in which a request can be part of a wait.

use shakedown_model::journal::ApiRequest;

/// How a request suggests that the subject is waiting for a held target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitSignal {
    Watch,
    Read,
    /// A read by a process that may have other reasons to repeat it.
    IncidentalRead,
    Retry,
    List,
    Discovery,
    GroupDiscovery,
}

impl WaitSignal {
    /// For a request on the held object's own resource.
    pub fn for_object(request: &ApiRequest, name: &str) -> Option<Self> {
        match (request.verb.as_str(), request.name.as_str()) {
            ("watch", asked) if asked.is_empty() || asked == name => Some(Self::Watch),
            ("get" | "list", asked) if asked == name => Some(Self::Read),
            ("list", "") => Some(Self::List),
            _ => None,
        }
    }

    /// For a request that reads Pods, their controllers, or the objects that route to them.
    pub fn for_workload(request: &ApiRequest) -> Option<Self> {
        if request.is_on_workload() { Self::for_object(request, &request.name) } else { None }
    }

    /// Like [`Self::for_workload`], and also for the other objects that change when a Pod becomes
    /// ready.
    pub fn for_pod_readiness(request: &ApiRequest) -> Option<Self> {
        let follows_pods = matches!(
            &*request.resource,
            "apiservices" | "events" | "persistentvolumeclaims" | "services"
        );
        if follows_pods {
            Self::for_object(request, &request.name)
        } else {
            Self::for_workload(request)
        }
    }

    /// For a request that could find out whether `group` is served.
    pub fn for_discovery(request: &ApiRequest, group: &str) -> Option<Self> {
        match &*request.resource {
            "" if request.path.trim_end_matches('/') == "/apis" => Some(Self::Discovery),
            "" if request.group == group => Some(Self::GroupDiscovery),
            _ => None,
        }
    }

    /// Whether this is a watch or a poll of an object. A client may use either from one run to the
    /// next.
    pub fn is_watch_or_poll(self) -> bool {
        matches!(self, Self::Watch | Self::Read | Self::IncidentalRead | Self::List)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Watch => "released by a watch",
            Self::Read | Self::IncidentalRead | Self::List => "released by repeated reads",
            Self::Retry => "released by repeated tries",
            Self::Discovery | Self::GroupDiscovery => "released by repeated discovery",
        }
    }
}
