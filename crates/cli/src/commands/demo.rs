//! `shakedown demo`

use clap::Args;
use shakedown_report::terminal;
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Result};
use crate::interrupt::run_until_signal;
use crate::output::{Reporters, print};
use crate::selection::SuiteFlag;
use crate::tool_flags::WorldFlags;

/// For each of three bug reports: the case on a real tool, then its consequence on a model.
const CASES: [&str; 5] = [
    "crd-race/two-phases-by-label/no-wait/kubectl@1.15.4+kubernetes@1.15.4/",
    "image-drift/truncated-cache/start/minikube@",
    "image-drift/terraform-minikube-model/by-name/tofu@",
    "registry-override/forms-crane-catalog/host-path/",
    "registry-override/rancher-c-global-wins/2.6.8/",
];
const NEXT: &str = "`shakedown run` replays the whole suite, and `shakedown run --tool helm=PATH` tests a build of your own.\n";

#[derive(Args, Debug)]
pub struct DemoArgs {
    #[command(flatten)]
    worlds: WorldFlags,
}

impl DemoArgs {
    pub async fn execute(self) -> Result {
        let suite = SuiteFlag::default();
        let mut entries = suite.matching(&CASES.map(String::from), &Overrides::default())?;
        entries.sort_by_key(|entry| CASES.iter().position(|id| entry.case.id.starts_with(id)));
        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(suite.toolbox()?));
        let work = harness.run_cases(&entries, self.worlds.schedule(), &reporters);
        let finished = run_until_signal(&harness, &reporters, work).await?;
        let results = reporters.results_of(&entries, harness.toolbox());
        print(&format!("{}\n{NEXT}", terminal::stories(&results.cases)))?;
        Ok(finished.map_or(Exit::Broken, |()| Exit::of(&results)))
    }
}
