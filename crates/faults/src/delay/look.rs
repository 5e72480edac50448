//! The ways in which a request can be part of a wait.

use shakedown_model::journal::ApiRequest;

/// How a request bears on something that is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Watch,
    Read,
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

    pub fn words(self) -> &'static str {
        match self {
            Self::Watch => "released by a watch",
            Self::Read | Self::List => "released by repeated reads",
            Self::Retry => "released by repeated tries",
            Self::Discovery | Self::GroupDiscovery => "released by repeated discovery",
        }
    }
}
