//! Every path that commit f99c8fc exported is still there. A lost one stops this file from compiling.

#[allow(unused_imports, reason = "naming them is the test")]
use shakedown_runner::{
    ClusterKind, Command, CrdDelay, Delay, Fault, Harness, Listener, Outcome, Schedule, Settings,
    Verdict, World, WorldSpec,
    bisect::{Change, Found},
    cases::{main, serve},
    check::{Finding, Project, Request, fault_names},
    info, is_own,
    model::{
        case::{Case, Overrides, Story},
        document::{first_group, mismatches, parse, plain},
        journal::{
            Answer, ApiRequest, CRDS, Entry as _, Event, FaultEvent, Journal, Matcher, Phase,
            RegistryRequest,
            inventory::{IMAGES, counts, objects},
            summary::{faults, matters, requests, story, timeline},
        },
        outcome::{CheckRecord, FORMAT_VERSION as _, OutcomeError, RunRecord, StepRecord},
        pattern::{fits, fits_if_given},
        redact::Redactor,
        registry::{
            BadReference, ChartSpec, FileSpec, FileUrl, GatewayAction, GatewayFault, Host,
            HostSpec, ImageSpec, Platform, Reference, RegistrySpec, digest_variable,
        },
        results::{CaseInfo, CaseResult, Comparison, Results, SCHEMA, Timelines},
        scenario::{
            ApiServiceDown, Check, ClusterKind as _, Conditions, CrdDelay as _, Damage, Delay as _,
            EmptyPlanCheck, ExitCheck, FORMAT_VERSION, Fault as _, FileCheck, FileFault,
            JournalCheck, KUBERNETES, LARGEST_FILE, LoadError, MOST_CASES, OWN, OneOrMany,
            OutputCheck, Place, Record, Release, Requirements, Row, Scenario, Selector, Span, Step,
            Subject, UnchangedCheck, Values, nearest,
        },
        snapshot::{ACCEPTED, FOLDER, PENDING, body, id, render},
        vars::{BUILT_IN, VarError, Vars},
        verdict::Evidence,
    },
    program_for,
    review::{Pending, orphans, pending, propose},
    suite::{Entry, Origin, Suite},
    unlocked,
};

#[derive(Default)]
struct Ids(parking_lot::Mutex<Vec<String>>);

impl Listener for Ids {
    fn started(&self, case: &CaseInfo) {
        self.0.lock().push(case.id.clone());
    }

    fn finished(&self, result: &CaseResult) {
        self.0.lock().push(result.verdict.to_string());
    }
}

#[tokio::test]
async fn a_listener_with_the_released_methods_still_hears_of_each_case() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = "{version: 1, title: a, family: released, cluster: none, steps: ['true']}";
    std::fs::write(folder.path().join("a.yaml"), scenario).unwrap();
    let entries: Vec<Entry> =
        Suite::read(folder.path()).unwrap().cases(&Overrides::default()).unwrap();
    let heard = Ids::default();
    Harness::open().unwrap().run_cases(&entries, Schedule::default(), &heard).await;
    assert_eq!(*heard.0.lock(), ["released/a/none", "untouched"]);
}

/// A caller may give these to `tokio::spawn`.
#[allow(dead_code, reason = "compiling is the test")]
fn futures_are_send(harness: &Harness, entry: &Entry, request: &Request, spec: &WorldSpec) {
    fn is_send(_: impl Send) {}
    is_send(harness.run_case(entry, 1));
    is_send(harness.run_cases(&[], Schedule::default(), &()));
    is_send(harness.bisect(entry, "", &[], &[], &()));
    is_send(harness.check(request, Schedule::default(), &()));
    is_send(World::start(harness, spec));
}
