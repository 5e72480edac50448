//! The keys of a scenario file.

use std::num::{NonZeroU8, NonZeroU16};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_faults::Fault;
use shakedown_model::cluster::ClusterKind;
use shakedown_model::journal::summary::Record;
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scalar::{Span, Values, is_default};
use shakedown_model::step::Step;
use shakedown_model::verdict::{Evidence, Verdict};

use crate::{Check, Row};

/// The version of the scenario format that this release reads and writes.
pub const FORMAT_VERSION: u32 = 1;

// `#[serde(flatten)]` would lose the position of every error, so the shared keys are spliced in.
macro_rules! with_subject_keys {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            $($own)*
            /// `model` if part of the failure is simulated. The default is `real`.
            #[serde(default, skip_serializing_if = "is_default")]
            pub evidence: Option<Evidence>,
            /// The verdict according to the bug report. It never affects the result, but a run shows whether the two agree.
            #[serde(default, skip_serializing_if = "is_default")]
            pub reported: Option<Verdict>,
            /// The id of the requirement that the cases test, for `shakedown conform`.
            #[serde(default, skip_serializing_if = "is_default")]
            pub tests: Option<String>,
            /// Where the cases run, unless a matrix row says otherwise. The default is `control-plane`.
            #[serde(default, skip_serializing_if = "is_default")]
            pub cluster: Option<ClusterKind>,
            /// Rows of tools and versions. Each row gives one case for each combination of its values.
            #[serde(default, skip_serializing_if = "is_default")]
            pub matrix: Vec<Row>,
            /// Other prerequisites of the cases.
            #[serde(default, skip_serializing_if = "is_default")]
            pub requires: Option<Requirements>,
            /// Values for `${{ name }}`. A value is redacted if its name contains `password`, `secret` or `token`.
            #[serde(default, skip_serializing_if = "is_default")]
            pub vars: Values,
            /// Environment variables for every step.
            #[serde(default, skip_serializing_if = "is_default")]
            pub env: Values,
            /// Directories to copy into the work directory, as a map from destination (`.` for the top level) to fixture.
            #[serde(default, skip_serializing_if = "is_default")]
            pub fixtures: Values,
            /// Files to write before the first step, by path. `~/` is the case's own HOME.
            #[serde(default, skip_serializing_if = "is_default")]
            pub files: Values,
            /// What the registries contain, and how their hosts behave.
            #[serde(default, skip_serializing_if = "is_default")]
            pub registry: Option<RegistrySpec>,
            /// With simulated Pods, shell commands that run in place of containers, by the workload's `KIND/NAME`.
            #[serde(default, skip_serializing_if = "is_default")]
            pub play: Values,
            /// The names of simulated Jobs that are assumed to wait for the delayed objects. `*` is a wildcard.
            #[serde(default, skip_serializing_if = "is_default")]
            pub job_waits: Vec<String>,
            /// Steps that run before the fault is injected.
            #[serde(default, skip_serializing_if = "is_default")]
            pub setup: Vec<Step>,
            /// The faults to inject. The control, or baseline run, runs without them.
            #[serde(default, skip_serializing_if = "is_default")]
            pub faults: Vec<Fault>,
            /// Steps that run under the fault. The first that fails ends the run.
            #[serde(default, skip_serializing_if = "is_default")]
            pub steps: Vec<Step>,
            /// If `steps` fail under the fault, remove the fault and run them again, as a user would.
            #[serde(default, skip_serializing_if = "is_default")]
            pub rerun: bool,
            /// Failing is the correct behaviour under this fault, as it is for a corrupt blob.
            #[serde(default, skip_serializing_if = "is_default")]
            pub refusal: Option<RightRefusal>,
            /// Steps that run after the fault is removed.
            #[serde(default, skip_serializing_if = "is_default")]
            pub afterwards: Vec<Step>,
            /// Assertions that must hold at the end, in addition to every step succeeding.
            #[serde(default, skip_serializing_if = "is_default")]
            pub checks: Vec<Check>,
            /// Which requests the snapshot shows.
            #[serde(default, skip_serializing_if = "is_default")]
            pub record: Option<Record>,
            /// Omit command output from the snapshot. A step that fails shows the errors of the API server and the registry instead.
            #[serde(default, skip_serializing_if = "is_default")]
            pub hide_output: bool,
            /// More redactions: text that matches a regular expression is shown as `[NAME]`.
            #[serde(default, skip_serializing_if = "is_default")]
            pub redact: Values,
            /// The time limit of each step. The default is `2m`.
            #[serde(default, skip_serializing_if = "is_default")]
            pub timeout: Option<Span>,
            /// Has no effect, since every step on the host runs in the sandbox. Saved scenarios may contain this key.
            #[serde(default, skip_serializing)]
            pub confined: bool,
            /// One of your directories, relative to this file. Each run starts in it and sees its current contents, but cannot
            /// change the original.
            #[serde(default, skip_serializing_if = "is_default")]
            pub folder: Option<String>,
            /// The directory in which steps start, relative to the top level of `fixtures`. The default is the top level.
            #[serde(default, skip_serializing_if = "is_default")]
            pub start_in: Option<String>,
            /// Files, directories and sockets on the host that steps use directly and may change, relative to this file.
            #[serde(default, skip_serializing_if = "is_default")]
            pub share: Vec<String>,
            /// Ports on the host's loopback interface that steps may connect to.
            #[serde(default, skip_serializing_if = "is_default")]
            pub share_ports: Vec<NonZeroU16>,
        }

        impl $name {
            /// Lays these keys over `base`: maps merge, `setup` and `checks` add, the rest replace.
            pub(crate) fn over(&self, mut base: Subject) -> Subject {
                fn replace<T: Clone + Default + PartialEq>(old: &mut T, new: &T) {
                    if !is_default(new) {
                        old.clone_from(new);
                    }
                }
                replace(&mut base.evidence, &self.evidence);
                replace(&mut base.reported, &self.reported);
                replace(&mut base.tests, &self.tests);
                replace(&mut base.refusal, &self.refusal);
                replace(&mut base.cluster, &self.cluster);
                replace(&mut base.matrix, &self.matrix);
                replace(&mut base.requires, &self.requires);
                replace(&mut base.registry, &self.registry);
                replace(&mut base.faults, &self.faults);
                replace(&mut base.steps, &self.steps);
                replace(&mut base.afterwards, &self.afterwards);
                replace(&mut base.record, &self.record);
                replace(&mut base.timeout, &self.timeout);
                replace(&mut base.folder, &self.folder);
                replace(&mut base.start_in, &self.start_in);
                replace(&mut base.share, &self.share);
                replace(&mut base.share_ports, &self.share_ports);
                base.rerun |= self.rerun;
                base.hide_output |= self.hide_output;
                base.vars.extend(self.vars.clone());
                base.env.extend(self.env.clone());
                base.fixtures.extend(self.fixtures.clone());
                base.play.extend(self.play.clone());
                base.job_waits.extend(self.job_waits.clone());
                base.files.extend(self.files.clone());
                base.redact.extend(self.redact.clone());
                base.setup.extend(self.setup.clone());
                base.checks.extend(self.checks.clone());
                base
            }
        }
    };
}

with_subject_keys! {
    /// One documented failure. The scenario is named after its file.
    pub struct Scenario {
        /// The version of the scenario format: `1`.
        pub version: u32,
        /// The first part of each case's id. The default is `local`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub family: Option<String>,
        /// The failure, in one line.
        pub title: String,
        /// A link to the bug report that this scenario replays, with the same tool and the same cause.
        #[serde(default, skip_serializing_if = "is_default")]
        pub source: Option<String>,
        /// A link to a bug report that inspired this scenario, but has a different tool or cause.
        #[serde(default, skip_serializing_if = "is_default")]
        pub inspired_by: Option<String>,
        /// The cause of the failure.
        #[serde(default, skip_serializing_if = "is_default")]
        pub cause: String,
        /// How to fix or avoid the failure.
        #[serde(default, skip_serializing_if = "is_default")]
        pub remedy: String,
        /// Ways of using the tools, by name. Each inherits the keys of the scenario.
        #[serde(default, skip_serializing_if = "is_default")]
        pub subjects: IndexMap<String, Subject>,
    }
}

with_subject_keys! {
    /// One way of using the tools.
    pub struct Subject {
        /// What sets this subject apart, in one line.
        #[serde(default, skip_serializing_if = "is_default")]
        pub about: String,
    }
}

impl Subject {
    /// Every step, including those of its faults.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let actions =
            self.faults.iter().flat_map(|fault| fault.phases(&[])).flat_map(|phase| phase.steps);
        self.setup.iter().chain(actions).chain(&self.steps).chain(&self.afterwards)
    }

    /// The `run` or `sh` of every step, and each command that plays a container.
    pub fn command_lines(&self) -> impl Iterator<Item = &String> {
        self.all_steps().flat_map(|step| step.run.iter().chain(&step.sh)).chain(self.play.values())
    }
}

/// When a step that exits with an error under the fault counts as `survives`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RightRefusal {
    /// A regular expression that the step's output must match. The default is any output.
    #[serde(skip_serializing_if = "is_default")]
    pub says: Option<String>,
    /// Steps that succeed are `exposed`. Without this, the checks decide.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
}

/// What cases need beyond the tools under test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Requirements {
    /// Helper tools to put on PATH, as `NAME` or `NAME@VERSION`. They are not part of a case's id.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Vec<String>,
    /// Programs that the machine itself must have, such as `python3`.
    #[serde(skip_serializing_if = "is_default")]
    pub programs: Vec<String>,
    /// Programs, such as `helm`, whose installed plugins are made available to the steps.
    #[serde(skip_serializing_if = "is_default")]
    pub plugins: Vec<String>,
    /// Additional names for the kubeconfig context.
    #[serde(skip_serializing_if = "is_default")]
    pub contexts: Vec<String>,
    /// Run the controller manager beside a `control-plane`.
    #[serde(skip_serializing_if = "is_default")]
    pub controllers: bool,
    /// With `simulated`, a `control-plane` has controllers, RBAC and simulated Pods.
    #[serde(skip_serializing_if = "is_default")]
    pub pods: shakedown_model::cluster::Pods,
    /// The images of the case's Pods, each with the built image to serve under that name on kind or minikube: `web` or
    /// `job`. A case with simulated Pods can be replayed there only if it has this key.
    #[serde(skip_serializing_if = "is_default")]
    pub pod_images: Option<Values>,
    /// On kind or with simulated Pods, exactly this many nodes, all of them schedulable. By default kind has one, and a
    /// simulated node is added for each unschedulable Pod.
    #[serde(skip_serializing_if = "is_default")]
    pub nodes: Option<NonZeroU8>,
    /// Debian packages of the lab that are under test. The outcome records their versions.
    #[serde(skip_serializing_if = "is_default")]
    pub packages: Vec<String>,
    /// Images built by Shakedown. `${{ image.NAME }}` is the path of each one's tarball.
    /// With `node`, a lab's engine also has `shakedown/node` and `shakedown/node-preloaded`.
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<String>,
}
