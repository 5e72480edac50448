//! The list of all faults, from which the schema, `--fault` and the manual are derived.

use std::fmt;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_cluster::Api;
use shakedown_cluster::Capabilities;
use shakedown_judge::rules::RuleCall;
use shakedown_model::journal::Entry;
use shakedown_model::registry::{GatewayFault, RegistrySpec};
use shakedown_model::scalar::{OneOrMany, Values};
use shakedown_model::step::Step;

use crate::delay::Delay;
use crate::kind::{Armed, FaultKind, ScriptPart, Target};
use crate::kinds::settings::*;
use crate::kinds::*;
use crate::manual::{Page, with_probes};
use crate::phase::{Phase, When};
use crate::probe::Probe;

/// Expands to the binding of a fault's settings, or to `$unit` for a fault that has none.
macro_rules! or_unit {
    ($unit:tt) => {
        $unit
    };
    ($unit:tt $binding:ident) => {
        $binding
    };
}

/// The settings of a fault that has none. `()` has no size, so nothing is allocated or leaked.
fn no_settings() -> &'static mut () {
    Box::leak(Box::new(()))
}

macro_rules! catalogue {
    ($($(#[$doc:meta])* $variant:ident $(($binding:ident: $settings:ty))? $(in $($module:ident)+)? => $kind:ty,)*) => {
        /// The files in `variants/` that the list names after `in`.
        #[path = "variants"]
        pub(crate) mod variants {
            $($($(
                mod $module;
                #[allow(unused_imports, reason = "most of them have nothing public")]
                pub use $module::*;
            )+)?)*
        }

        /// A fault to inject.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum Fault {
            $($(#[$doc])* $variant $(($settings))?,)*
        }

        impl Fault {
            /// The fault's key in a scenario.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant { .. } => <$kind>::NAME,)* }
            }

            #[doc(hidden)]
            pub fn needs(&self) -> Capabilities {
                match self { $(Self::$variant { .. } => <$kind>::NEEDS,)* }
            }

            /// Validates the settings without running anything.
            pub fn problems(&self, served: &RegistrySpec) -> Vec<String> {
                match self { $(Self::$variant $(($binding))? => <$kind>::problems(or_unit!((&()) $($binding)?), served),)* }
            }

            #[doc(hidden)]
            pub fn script_part(&self) -> ScriptPart<'_> {
                match self { $(Self::$variant $(($binding))? => <$kind>::script_part(or_unit!((&()) $($binding)?)),)* }
            }

            /// Whether the fault has pass criteria of its own, in place of a comparison with the
            /// control.
            pub fn is_condition(&self) -> bool {
                let is_examined = match self { $(Self::$variant { .. } => <$kind>::IS_CONDITION,)* };
                is_examined || self.rule().is_some() || self.phases(&[]).iter().any(Phase::is_judged)
            }

            /// The phases that run around the subject's `own` steps, if this is a variant.
            #[doc(hidden)]
            pub fn phases<'a>(&'a self, own: &'a [Step]) -> Vec<Phase<'a>> {
                match self { $(Self::$variant $(($binding))? => <$kind>::phases(or_unit!((&()) $($binding)?), own),)* }
            }

            #[doc(hidden)]
            pub fn steps_mut(&mut self) -> Vec<&mut Step> {
                match self { $(Self::$variant $(($binding))? => <$kind>::steps_mut(or_unit!((no_settings()) $($binding)?)),)* }
            }

            #[doc(hidden)]
            pub fn rule(&self) -> Option<RuleCall> {
                match self { $(Self::$variant $(($binding))? => <$kind>::rule(or_unit!((&()) $($binding)?)),)* }
            }

            /// Collects every condition's notes on the control run.
            #[doc(hidden)]
            pub async fn survey(api: &Api, journal: &[Entry]) -> Result<Vec<String>> {
                let mut notes = Vec::new();
                $(notes.extend(<$kind>::survey(api, journal).await?);)*
                Ok(notes)
            }

            /// Limits the fault to these targets. Returns `None` if it has no targets.
            pub fn limited_to(&self, targets: &[String]) -> Option<Self> {
                let mut limited = self.clone();
                let targets = OneOrMany(targets.into());
                match &mut limited {
                    $(Self::$variant $(($binding))? => *<$kind>::targets(or_unit!((&mut ()) $($binding)?))? = targets,)*
                }
                Some(limited)
            }

            /// Excludes these targets from the fault. Returns `None` if it has no targets.
            #[doc(hidden)]
            pub fn except(&self, targets: &[String]) -> Option<Self> {
                let mut rest = self.clone();
                let negated = targets.iter().map(|target| format!("!{target}"));
                match &mut rest {
                    $(Self::$variant $(($binding))? => <$kind>::targets(or_unit!((&mut ()) $($binding)?))?.0.extend(negated),)*
                }
                Some(rest)
            }

            /// Activates the fault, and waits until it is confirmed to be active.
            #[doc(hidden)]
            pub async fn arm(&self, target: Target<'_>) -> Result<Box<dyn Armed>> {
                tracing::debug!(fault = self.name(), "arming");
                let arming = match self {
                    $(Self::$variant $(($binding))? => <$kind>::arm(or_unit!((&()) $($binding)?), target),)*
                };
                arming.await.with_context(|| format!("cannot inject the fault `{}`", self.name()))
            }

            /// Every probe that `check` can try, in the order of its report.
            #[doc(hidden)]
            pub fn probes() -> Vec<Probe<Self>> {
                let mut all = Vec::new();
                $(all.extend(<$kind>::probes().into_iter().map(|probe| {
                    probe.of(<$kind>::NEEDS, <$kind>::CAUSES, |or_unit!(() $($binding)?)| Self::$variant $(($binding))?)
                }));)*
                all
            }

            #[doc(hidden)]
            pub fn pages() -> Vec<Page> {
                let kinds = vec![$(Page { name: <$kind>::NAME, how: <$kind>::HOW, fires_when: <$kind>::FIRES_WHEN, causes: <$kind>::CAUSES, applies_if: "" },)*];
                with_probes(kinds, &Self::probes())
            }
        }

        impl fmt::Display for Fault {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&match self {
                    $(Self::$variant $(($binding))? => <$kind>::describe(or_unit!((&()) $($binding)?)),)*
                })
            }
        }
    };
}

catalogue! {
    /// New CRDs are not Established until the subject waits for them.
    CrdDelay(settings: CrdDelay) => crd_delay::LateCrds,
    /// New fail-closed webhooks refuse connections until the subject waits or tries again.
    WebhookDelay(settings: Delay) => webhook_delay::LateWebhooks,
    /// New namespaces get no default ServiceAccount until the subject waits for it.
    ServiceAccountDelay(settings: Delay) => service_account_delay::LateAccounts,
    /// Deleted namespaces stay Terminating until the subject waits for their removal.
    NamespaceStuck(settings: Delay) => namespace_stuck::StuckNamespaces,
    /// The cluster has an APIService with no backend.
    ApiserviceDown(settings: ApiServiceDown) => apiservice_down::MissingBackend,
    /// The discovery cache in HOME is already populated, and lacks anything added after `setup`.
    StaleDiscovery => stale_discovery::StaleCache,
    /// Controllers write nothing for the subject's objects until the subject waits for them.
    ControllerDelay(settings: Delay) => controller_delay::SlowControllers,
    /// Deleted objects stay terminating until the subject waits for their removal.
    DeletionDelay(settings: Delay) => deletion_delay::SlowDeletions,
    /// New fail-closed webhooks refuse connections, though their Pods are Ready, until the subject tries again.
    WebhookLag(settings: Delay) => webhook_lag::LaggingWebhooks,
    /// New CRDs are Established, but missing from discovery until the subject repeats discovery.
    DiscoveryLag(settings: Delay) => discovery_lag::LaggingDiscovery,
    /// Only this mirror, `HOST[/PATH]`, can be reached. Every image of every workload must come from it.
    AirGap(settings: String) => air_gap::OnlyTheMirror,
    /// The name of this mirror gains a port and a path, wherever it appears in the steps. Every image must use the new name.
    MirrorForms(settings: String) => mirror_forms::AwkwardMirror,
    /// This mirror requires a login. Every Pod must have a pull secret for it, directly or through its ServiceAccount.
    PullSecret(settings: String) => pull_secret::PrivateMirror,
    /// The rule with this id, such as `service-selects-no-pod`, must have nothing to report.
    Rule(settings: String) => rule::RuleHolds,
    /// Every namespace enforces the Pod Security level `restricted`, unless the subject sets another level.
    PodSecurity => pod_security::Restricted,
    /// Every namespace has a generous quota on CPU and memory requests.
    Quota => quota::RoomyQuota,
    /// The cluster has OpenShift's APIs and ranges of user ids. Every Pod must meet a simulation of `restricted-v2`.
    Openshift => openshift::OpenShift,
    /// The subject has the role `admin` in this namespace, and nothing else.
    NamespaceAdmin(settings: String) => namespace_admin::NamespaceAdmin,
    /// The subject's Helm chart is rendered with the longest release name. The server must accept every object.
    LongName in long_name => LongName,
    /// The subject's Helm chart is rendered for another namespace. It must share no object with the first release.
    SecondRelease in second_release => SecondRelease,
    /// The subject's Helm chart is rendered twice with no cluster. The two outputs must match.
    Gitops in gitops => Gitops,
    /// These steps install the old version, and the subject's `helm upgrade` gets `--reuse-values`.
    ReuseValues(settings: Vec<Step>) in reuse_values => ReuseValues,
    /// These steps, such as `helm test`, run after the subject's steps, on a real node. They must succeed.
    HelmTest(settings: Vec<Step>) in helm_test => HelmTest,
    /// These steps uninstall what the subject installed, and the subject's steps then run again. No object may be left
    /// behind or stuck terminating.
    Uninstall(settings: Vec<Step>) in uninstall => Uninstall,
    /// The subject's steps run on top of an earlier install, and these steps then roll them back.
    Rollback(settings: Rollback) in rollback => Rollback,
    /// After the steps, every Pod is lost at once. All must come back.
    PodsLost => pods_lost::LostPods,
    /// The gateway injects a fault into some requests.
    Gateway(settings: GatewayFault) => gateway::RoughRegistry,
    /// A file that `setup` created is damaged.
    File(settings: FileFault) => file::DamagedFile,
    /// Variables have these values from the start of the run. The fault fires when one is used.
    Setting(settings: Values) => setting::AwkwardValues,
    /// Steps that run only in the faulted run, after `setup`.
    Action(settings: Vec<Step>) in action twice upgrade => ExtraSteps,
    /// A request to the API server fails with one of the errors that a real server returns.
    ApiError(settings: AtRequest<Refusal>) => api_error::RefusedRequests,
    /// A write is stored, but the response is an error or a reset.
    ApiLostAnswer(settings: AtRequest<Loss>) => api_lost_answer::LostResponses,
    /// Another writer changes an object just before the subject updates it.
    ApiConflict(settings: AtRequest<Conflict>) => api_conflict::Conflicts,
    /// A watch closes or expires.
    WatchCut(settings: AtRequest<Cut>) => watch_cut::CutWatches,
    /// The step's processes are signalled just after a write.
    Interrupt(settings: AtRequest<Stop>) => interrupt::Interrupts,
}

impl Fault {
    /// The fault's name and a description of its effect.
    pub fn describe(&self) -> String {
        format!("{} - {self}", self.name())
    }

    /// Whether the fault is a condition that changes nothing, and so needs no run of its own.
    #[doc(hidden)]
    pub fn only_reads(&self) -> bool {
        self.rule().is_some() && !self.is_variant()
    }

    /// Whether the fault changes which commands run, and so is not armed.
    #[doc(hidden)]
    pub fn is_variant(&self) -> bool {
        !self.phases(&[]).is_empty()
    }

    /// Whether the variant has phases that follow the subject's steps, or replace them.
    #[doc(hidden)]
    pub fn has_later_phases(&self) -> bool {
        self.phases(&[]).iter().any(|phase| phase.when != When::Before)
    }

    /// Whether the variant's run would begin just as a whole run under `others` goes, and so can continue that.
    #[doc(hidden)]
    pub fn can_continue(&self, others: &[Self], own: &[Step]) -> bool {
        let mut phases = self.phases(own).into_iter().peekable();
        let mut earlier = others.iter().flat_map(|other| other.phases(own));
        let begins_alike = earlier.all(|phase| {
            let is_same = |ours: &Phase<'_>| ours.when == When::Before && ours.steps == phase.steps;
            phase.when == When::Before && phases.next_if(is_same).is_some()
        });
        let is_continuation = match &phases.collect::<Vec<_>>()[..] {
            [] => false,
            [first] if first.when == When::Before => others.is_empty() && first.steps == own,
            later => later.iter().all(|phase| phase.when == When::After),
        };
        others.iter().all(Self::is_variant) && begins_alike && is_continuation
    }

    /// Whether the fault is judged by the objects at the end of the control.
    #[doc(hidden)]
    pub fn needs_inventory(&self) -> bool {
        matches!(self, Self::Rule(_))
    }

    /// Whether the fault delays targets, and can be limited to some of them.
    pub fn is_delay(&self) -> bool {
        self.limited_to(&[]).is_some()
    }

    /// Whether the fault needs the controller manager.
    pub fn needs_controllers(&self) -> bool {
        self.needs().controllers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_of_the_schema_is_the_name_of_its_fault() {
        let schema = schemars::schema_for!(Fault).to_value();
        let keys = schema["oneOf"].as_array().unwrap().iter();
        let keys = keys
            .map(|variant| variant["const"].as_str().or(variant["required"][0].as_str()).unwrap());
        let kinds = Fault::pages().into_iter().filter(|page| !page.fires_when.is_empty());
        assert_eq!(keys.collect::<Vec<_>>(), kinds.map(|page| page.name).collect::<Vec<_>>());
    }

    #[rstest::rstest]
    #[case("gitops", "[]", true)]
    #[case("uninstall: [remove]", "[]", true)]
    #[case("uninstall: [remove]", "[quota]", false)]
    #[case("uninstall: [remove]", "[action: [install]]", false)]
    #[case("rollback: {steps: [back]}", "[]", false)]
    #[case("rollback: {steps: [back]}", "[action: [install]]", true)]
    #[case("rollback: {from: [old], steps: [back]}", "[action: [install]]", false)]
    #[case("rollback: {from: [old], steps: [back]}", "[action: [old]]", true)]
    #[case("reuse-values: [old]", "[action: [old]]", false)]
    #[case("action: [old]", "[action: [old]]", false)]
    #[case("action: [old]", "[]", false)]
    #[case("action: [install]", "[]", true)]
    #[case("quota", "[]", false)]
    fn a_variant_continues_a_run_that_is_its_own_beginning(
        #[case] variant: &str,
        #[case] others: &str,
        #[case] expected: bool,
    ) {
        let variant: Fault = shakedown_model::yaml::read(variant).unwrap();
        let others: Vec<Fault> = shakedown_model::yaml::read(others).unwrap();
        assert_eq!(variant.can_continue(&others, &[Step::run("install")]), expected);
    }

    #[test]
    fn every_probe_has_a_fix_for_any_client() {
        let run = Default::default();
        let failure_point = Default::default();
        let failure =
            crate::Failure { control: &run, run: &run, failure_point: &failure_point, late: &[] };
        for probe in Fault::probes() {
            assert!(
                probe.suggestions(&failure).last().is_some_and(|fix| fix.edits.is_empty()),
                "{}",
                probe.name
            );
        }
    }
}
