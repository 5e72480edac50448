//! What the manual says of running cases from the library.

use shakedown_runner::check::Request;
use shakedown_runner::model::case::Overrides;
use shakedown_runner::suite::{Suite, SuiteCase};
use shakedown_runner::{Harness, Listener, News, Schedule, World, WorldSpec};

#[derive(Default)]
struct Heard(parking_lot::Mutex<Vec<String>>);

impl Listener for Heard {
    fn hear(&self, news: News<'_>) {
        match news {
            News::CaseStarted(case) => self.0.lock().push(case.id.clone()),
            News::CaseFinished(result) => self.0.lock().push(result.verdict.to_string()),
            _ => {}
        }
    }
}

#[tokio::test]
async fn a_listener_hears_of_each_case() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = "{version: 1, title: a, family: own, cluster: none, steps: ['true']}";
    std::fs::write(folder.path().join("a.yaml"), scenario).unwrap();
    let cases = Suite::read(folder.path()).unwrap().cases(&Overrides::default()).unwrap();
    let heard = Heard::default();
    Harness::open().unwrap().run_cases(&cases, Schedule::default(), &heard).await;
    assert_eq!(*heard.0.lock(), ["own/a/none", "untouched"]);
}

/// A caller may give these to `tokio::spawn`.
#[allow(dead_code, reason = "compiling is the test")]
fn futures_are_send(harness: &Harness, case: &SuiteCase, request: &Request, spec: &WorldSpec) {
    fn is_send(_: impl Send) {}
    is_send(harness.run_case(case, 1));
    is_send(harness.run_cases(&[], Schedule::default(), &()));
    is_send(harness.bisect(case, "", &[], &[], &()));
    is_send(harness.check(request, Schedule::default(), &()));
    is_send(World::start(harness, spec));
}
