//! `shakedown conform`

use std::path::PathBuf;

use clap::Args;
use shakedown_model::conformance::{Grade, Mark, Profile, Requirement, Score, Scorecard};
use shakedown_model::results::CaseResult;
use shakedown_report::conformance as render;
use shakedown_runner::conformance::{cases_for, recorded};
use shakedown_runner::{Listener, News};
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::guarded;
use crate::known_failures;
use crate::output::{ReportFormat, Reporters, deliver};
use crate::selection::SuiteFlag;
use crate::tool_flags::{ToolFlags, WorldFlags};

#[derive(Args, Debug)]
#[command(
    after_help = "The first --tool is the one that is scored, as in `--tool helm=./bin/helm`."
)]
pub struct ConformArgs {
    #[command(flatten)]
    tools: ToolFlags,
    #[command(flatten)]
    known: known_failures::KnownFlags,
    /// Test only this requirement; repeat it for more
    #[arg(long = "requirement", value_name = "ID", value_parser = known_failures::requirement_id)]
    requirements: Vec<String>,
    /// Exit 3 if a requirement has cases for the tool, and they did not test it
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    source: SuiteFlag,
    #[command(flatten)]
    worlds: WorldFlags,
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    /// Also write the scorecard to FILE, as its ending says: .json, .xml, .md or .html; repeat it for more
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
}

impl ConformArgs {
    pub async fn execute(self) -> Result {
        let mut known = self.known.ids(|id| known_failures::requirement_id(id).err()).or_usage()?;
        let (suite, locked) = (self.source.suite()?, self.source.toolbox()?);
        let (toolbox, tools) = self.tools.apply(locked.clone()).await?;
        let scored =
            tools.first().filter(|(tool, _)| Profile::all_tools().contains(&tool.as_str()));
        let Some((tool, version)) = scored.map(|(tool, it)| (tool.clone(), it.clone())) else {
            return Err(Failure::usage(format!(
                "the first --tool must name what to score, as in `--tool helm=./bin/helm`; there are requirements for {}",
                Profile::all_tools().join(", ")
            )));
        };
        let is_wanted =
            |id: &String| self.requirements.is_empty() || self.requirements.contains(id);
        let all = suite.cases(&Overrides { tools, ..Overrides::default() })?;
        let mut entries = cases_for(&all, (&tool, &version), &toolbox);
        entries.retain(|entry| entry.case.script.tests.as_ref().is_some_and(is_wanted));
        if entries.is_empty() {
            return Err(Failure::usage(format!(
                "no case tests {tool} against these requirements; `shakedown scoreboard` shows which have one"
            )));
        }
        let pinned_version = locked.versions(&tool).ok().and_then(|mut all| all.pop());
        let pinned = match &pinned_version {
            Some(newest) => {
                recorded(&suite.cases(&Overrides::default())?, (&tool, newest), &locked)?
            }
            None => Vec::new(),
        };

        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let listener = WithoutSnapshots(&reporters);
        let work = harness.run_cases(&entries, self.worlds.schedule(), &listener);
        let ended = guarded(&harness, &reporters, work).await?;
        let results = reporters.results_of(&entries, harness.toolbox());

        if self.known.update_known_failures && ended.is_some() {
            let with = |grade| {
                let graded =
                    Requirement::all().filter(|it| Mark::of(it, &results.cases).grade == grade);
                Vec::from_iter(graded.map(|it| it.id.clone()))
            };
            self.known.update(&with(Grade::Fail), &with(Grade::Pass))?;
            known = self.known.ids(|_| None)?;
        }
        let score = |requirement: &'static Requirement| Score {
            requirement,
            mark: Mark::of(requirement, &results.cases),
            pinned: Mark::of(requirement, &pinned).grade,
            known_failure: known.contains(&requirement.id),
        };
        let applies = |it: &&Requirement| it.profile().tools.contains(&tool) && is_wanted(&it.id);
        let requirements = Requirement::all().filter(applies).map(score).collect();
        let card = Scorecard { tool, version, pinned_version, requirements, results };
        self.emit(&card)?;
        Ok(ended.map_or(Exit::Broken, |()| exit(&card, self.strict)))
    }

    /// A file that can't be written costs none of the others.
    fn emit(&self, card: &Scorecard) -> Result<()> {
        let files = self.output.iter().map(|file| {
            (ReportFormat::by_ending(file).unwrap_or(ReportFormat::Json), Some(file.as_path()))
        });
        let emit = |(format, file)| {
            let text = match format {
                ReportFormat::Text => format!("\n{}", render::terminal(card)),
                ReportFormat::Json => shakedown_report::json(card)?,
                ReportFormat::Html => render::html(card),
                ReportFormat::Junit => render::junit(card)?,
                ReportFormat::Markdown => render::markdown(card),
                ReportFormat::Sarif => {
                    return Err(Failure::usage(
                        "a scorecard has no lines to mark; use another format than SARIF",
                    ));
                }
            };
            deliver(&text, file)
        };
        let emitted: Vec<_> = [(self.format, None)].into_iter().chain(files).map(emit).collect();
        emitted.into_iter().collect()
    }
}

/// A build is judged by its verdicts, so what the snapshots of other builds hold is left out.
struct WithoutSnapshots<'a>(&'a Reporters);

impl Listener for WithoutSnapshots<'_> {
    fn hear(&self, news: News<'_>) {
        let News::CaseFinished(result) = news else { return self.0.hear(news) };
        let reason = result.reason.clone().filter(|_| result.outcome.is_none());
        let bare = CaseResult { snapshot: None, expected: None, reason, ..result.clone() };
        self.0.hear(News::CaseFinished(&bare));
    }
}

fn exit(card: &Scorecard, strict: bool) -> Exit {
    let scores = || card.requirements.iter();
    let is_untested = |score: &Score| score.mark.grade == Grade::NotTested;
    let is_missed = |it: &Score| is_untested(it) && !it.mark.cases.is_empty() && !it.known_failure;
    if scores().any(Score::is_breach) {
        Exit::Found
    } else if scores().all(is_untested)
        || scores().any(|score| card.is_in_doubt(score) || (strict && is_missed(score)))
    {
        Exit::Broken
    } else {
        Exit::AsExpected
    }
}
