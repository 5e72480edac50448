//! The data that the library takes and gives.

/// What picks the cases of a suite.
pub mod case {
    pub use shakedown_scenario::{Case, Overrides};
}

/// What a subject asked, and what the faults did.
pub mod journal {
    pub use shakedown_model::journal::{
        Answer, ApiRequest, Entry, Event, FaultEvent, Journal, Matcher, Phase, RegistryRequest,
    };
}

/// The parts of an outcome.
pub mod outcome {
    pub use shakedown_model::outcome::{CheckRecord, Outcome, RunRecord, StepRecord};
    pub use shakedown_model::verdict::Evidence;
}

/// What the gateway serves, and how it can misbehave.
pub mod registry {
    pub use shakedown_model::registry::{
        ChartSpec, FileSpec, GatewayAction, GatewayFault, HostSpec, ImageSpec, Mirror, RegistrySpec,
    };
}

/// What a case or a check has shown.
pub mod results {
    pub use shakedown_model::finding::{Finding, Image, NotTested, Note};
    pub use shakedown_model::results::{CaseInfo, CaseResult, Comparison, Results};
    pub use shakedown_model::sweep::{Harm, Point, Swept};
}

/// What the settings of faults are made of, and why a scenario may not load.
pub mod scenario {
    pub use shakedown_model::scalar::{OneOrMany, Span, Values};
    pub use shakedown_scenario::LoadError;
}
