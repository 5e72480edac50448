//! Scenarios, cases, journals, outcomes and results, as data.

pub use shakedown_model::{
    conformance, document, journal, news, outcome, pattern, redact, registry, results, snapshot,
    sweep, vars, verdict,
};

/// One scenario, one subject, one cluster.
pub mod case {
    pub use shakedown_model::results::Story;
    pub use shakedown_scenario::{Case, Overrides};
}

/// One documented failure as a YAML file.
pub mod scenario {
    pub use shakedown_faults::settings::*;
    pub use shakedown_faults::{Delay, Fault, Release};
    pub use shakedown_model::cluster::{ClusterKind, KUBERNETES, OWN};
    pub use shakedown_model::journal::summary::Record;
    pub use shakedown_model::scalar::{OneOrMany, Span, Values};
    pub use shakedown_model::step::{Place, Selector, Step};
    pub use shakedown_scenario::{
        Check, EmptyPlanCheck, ExitCheck, FORMAT_VERSION, FileCheck, JournalCheck, LARGEST_FILE,
        LoadError, MOST_CASES, OutputCheck, Requirements, RightRefusal, Row, Scenario, Subject,
        UnchangedCheck, nearest,
    };
}
