//! A `caBundle` that the simulation had to extend, so that the API server would trust a simulated backend.

use serde::{Deserialize, Serialize};

use crate::object::ObjectRef;

/// A bundle that verifies no certificate of its Service, and that nothing is going to replace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnverifiedBundle {
    /// The webhook configuration, CRD or APIService.
    pub object: ObjectRef,
    /// The name that the API server expects in the certificate: `SERVICE.NAMESPACE.svc`.
    pub host: String,
    /// What is wrong.
    pub problem: BundleProblem,
    /// The Secret that the Service's Pods mount, if that shows the problem.
    #[serde(default)]
    pub secret: String,
}

/// Why a bundle verifies no certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BundleProblem {
    /// The bundle holds no certificate.
    Placeholder,
    /// No Secret shows which certificate the Pods present.
    UnknownCertificate,
    /// The mounted certificate is for the Service, and no authority of the bundle has signed it.
    OtherAuthority,
    /// The bundle has signed the mounted certificate, which is not for the Service.
    OtherName,
}
