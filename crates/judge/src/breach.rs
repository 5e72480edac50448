//! What a condition finds, when it holds a run against what it demands.

use shakedown_model::journal::ApiRequest;

/// One condition's look at one run.
#[derive(Clone, Debug, Default)]
pub struct Examination {
    /// What it demands, in words.
    pub demand: String,
    /// The worst comes first.
    pub breaches: Vec<Breach>,
    /// What is worth knowing, and does not count against the run.
    pub notes: Vec<String>,
}

/// One object that falls short of a condition.
#[derive(Clone, Debug, Default)]
pub struct Breach {
    /// The name of its cause in a finding.
    pub cause: &'static str,
    /// As a reader would name it. Empty if it is about the run as a whole.
    pub object: String,
    /// The container, if it is about one.
    pub container: String,
    /// A sentence, and below that the server's words.
    pub says: String,
    pub fix: String,
    /// The write that made the object.
    pub request: Option<ApiRequest>,
}

impl Breach {
    /// For the object that `request` wrote.
    pub fn of(request: &ApiRequest, cause: &'static str, says: String, fix: &str) -> Self {
        Self {
            cause,
            object: request.label(),
            container: String::new(),
            says,
            fix: fix.into(),
            request: Some(request.clone()),
        }
    }
}
