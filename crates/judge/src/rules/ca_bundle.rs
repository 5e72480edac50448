//! A `caBundle` must verify the certificate that its Service presents.

use shakedown_model::ca_bundle::{BundleProblem, UnverifiedBundle};

use super::{Check, Examination, Rule, Violation};
use crate::{Level, Record};

pub const RULE: Rule = Rule {
    id: "ca-bundle",
    level: Some(Level::Finding),
    causes: &[(
        CAUSE,
        "The `caBundle` of a webhook or an APIService does not verify the certificate that its Pods mount, so every call fails.",
    )],
    check: Check::Record(check),
};

const CAUSE: &str = "wrong-ca-bundle";
const ONE_AUTHORITY: &str = "Take the bundle and the certificate from one authority. In a chart, call `genCA` once and render both objects in one template.";
const OWN_NAME: &str = "Add that name to the certificate's subject alternative names.";

fn check(run: &Record, _: &str) -> Option<Examination> {
    let mut found = Examination::new("every caBundle verifies the certificate of its Service");
    for UnverifiedBundle { object, host, problem, secret } in &run.pods.as_ref()?.unverified_bundles
    {
        let mut writes = run.own_requests().filter(|request| request.changed_an_object());
        let Some(write) = writes.rfind(|request| request.object() == *object) else { continue };
        let mounted =
            format!("the certificate that the Pods of {host} mount from the Secret {secret}");
        let (wrong, fix) = match problem {
            BundleProblem::Placeholder => {
                ("holds no certificate, and nothing was installed that may replace it".into(), None)
            }
            BundleProblem::UnknownCertificate => (
                format!("verifies no certificate for {host} in any Secret of that namespace"),
                None,
            ),
            BundleProblem::OtherAuthority => {
                (format!("has not signed {mounted}"), Some(ONE_AUTHORITY))
            }
            BundleProblem::OtherName => {
                (format!("verifies {mounted}, but that is for another name"), Some(OWN_NAME))
            }
        };
        let message = format!("The caBundle of {object} {wrong}.");
        match fix {
            // The rest of a command that ended early might have replaced the bundle.
            Some(fix) if run.summary.passed => {
                found.violations.push(Violation::new(CAUSE, message, fix).at(write));
            }
            _ => found.notes.push(format!(
                "{message} The simulated backend was trusted all the same. A real API server calls it only if the bundle verifies its certificate."
            )),
        }
    }
    Some(found)
}
