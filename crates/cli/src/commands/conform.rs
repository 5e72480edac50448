//! `shakedown conform`

use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use shakedown_model::conformance::{
    Grade, INSTALLER, Mark, Requirement, Score, Scorecard, Shortfall,
};
use shakedown_model::verdict::Verdict;
use shakedown_process::Lease;
use shakedown_runner::conformance::{Installer, cases_for, describe_binary, recorded};
use shakedown_runner::suite::{Expected, Suite};
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Failure, OrUsage, Result};
use crate::interrupt::run_until_signal;
use crate::known_failures::{KnownFlags, requirement_problem};
use crate::output::Reporters;
use crate::scorecard::ScorecardFlags;
use crate::selection::SuiteFlag;
use crate::tool_flags::{ToolFlags, WorldFlags};

#[derive(Args, Debug)]
#[command(
    after_help = "The first --tool is the one that is scored, as in `--tool helm=./bin/helm`, unless there is an --installer."
)]
pub struct ConformArgs {
    #[command(flatten)]
    tools: ToolFlags,
    /// Score any installer, given a file that describes how it installs a directory of manifests
    #[arg(long, value_name = "FILE")]
    installer: Option<PathBuf>,
    /// Also test your own requirements and scenarios from this directory
    #[arg(long, value_name = "DIR")]
    with: Option<PathBuf>,
    #[command(flatten)]
    known: KnownFlags,
    /// Test only this requirement; can be repeated
    #[arg(long = "requirement", value_name = "ID")]
    requirements: Vec<String>,
    /// Exit with 3 if a requirement has cases for the tool but was not tested
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    source: SuiteFlag,
    #[command(flatten)]
    worlds: WorldFlags,
    #[command(flatten)]
    output: ScorecardFlags,
}

impl ConformArgs {
    pub async fn execute(self) -> Result {
        let installer = self.installer.as_deref().map(Installer::read).transpose()?;
        let mut suites = vec![self.source.suite()?, Installer::suite()?];
        suites.extend(self.with.as_deref().map(Suite::read).transpose()?);
        let mut profiles = suites[0].profiles().clone();
        for profile in suites[1..].iter().flat_map(|suite| suite.profiles().all()) {
            profiles.add(profile.clone()).map_err(Failure::usage)?;
        }
        let requirement_problem = |id: &str| requirement_problem(&profiles, id);
        let mut known = self.known.ids(requirement_problem).or_usage()?;
        if let Some(problem) = self.requirements.iter().find_map(|id| requirement_problem(id)) {
            return Err(Failure::usage(problem));
        }
        self.output.ensure_export_is_empty()?;

        let locked = self.source.toolbox()?;
        let (mut toolbox, mut tools) = self.tools.apply(locked.clone()).await?;
        let scratch = Lease::current()?.scratch("installer")?;
        if let Some(installer) = &installer {
            toolbox = installer.add_to(toolbox, scratch.path()).or_usage()?;
            tools.shift_insert(0, INSTALLER.into(), toolbox.resolve(INSTALLER, None).or_usage()?);
        }
        let scored = tools.first().filter(|(tool, _)| profiles.tools().contains(&tool.as_str()));
        let Some((tool, version)) = scored.map(|(tool, version)| (tool.clone(), version.clone()))
        else {
            let tools: Vec<_> =
                profiles.tools().into_iter().filter(|tool| *tool != INSTALLER).collect();
            return Err(Failure::usage(format!(
                "the first --tool must name what to score, as in `--tool helm=./bin/helm`; there are requirements for {}, and --installer takes any other",
                tools.join(", ")
            )));
        };
        let is_wanted =
            |id: &String| self.requirements.is_empty() || self.requirements.contains(id);
        let cases = |overrides: &Overrides| -> Result<Vec<_>> {
            Ok(suites
                .iter()
                .map(|suite| suite.cases(overrides))
                .collect::<std::result::Result<Vec<_>, _>>()?
                .concat())
        };
        let mut entries = cases_for(
            &cases(&Overrides { tools, ..Overrides::default() })?,
            &profiles,
            (&tool, &version),
            &toolbox,
        );
        entries.retain(|entry| entry.case.script.tests.as_ref().is_some_and(is_wanted));
        if let Some(installer) = &installer {
            installer.fit(&mut entries);
        }
        // A build is judged by its verdicts, whatever the snapshots of other builds hold.
        for entry in &mut entries {
            entry.expected = Expected::Nothing;
        }
        if entries.is_empty() {
            return Err(Failure::usage(format!(
                "no case tests {tool} against these requirements; `shakedown scoreboard` shows which have one"
            )));
        }
        let pinned_version = locked.versions(&tool).ok().and_then(|mut all| all.pop());
        let pinned = match &pinned_version {
            Some(newest) => {
                recorded(&cases(&Overrides::default())?, &profiles, (&tool, newest), &locked)?
            }
            None => Vec::new(),
        };

        let reporters = Reporters::default();
        let harness = self.worlds.harness(reporters.watching(toolbox));
        let mut binary = None;
        let work = async {
            harness.run_cases(&entries, self.worlds.schedule(), &reporters).await;
            let (file, command) = match &installer {
                Some(installer) => (installer.program(), Some("installer version")),
                None => {
                    let fetched = harness.toolbox().fetch(&tool, &version).await;
                    (
                        fetched.ok().map(|fetched| fetched.path().into()),
                        profiles.version_command(&tool),
                    )
                }
            };
            let mut given = vec![format!("{tool}@{version}")];
            given.extend(installer.iter().flat_map(Installer::tools));
            // If the tool cannot run, its cases already say why.
            binary =
                describe_binary(&harness, &given, &file.unwrap_or_default(), command).await.ok();
        };
        let finished = run_until_signal(&harness, &reporters, work).await?;
        let results = reporters.results_of(&entries, harness.toolbox());

        let mut update = Ok(());
        if self.known.update_known_failures && finished.is_some() {
            let with = |grade| {
                let graded = profiles
                    .requirements()
                    .filter(|requirement| Mark::of(requirement, &results.cases).grade == grade);
                graded.map(|requirement| requirement.id.clone()).collect::<Vec<_>>()
            };
            update = self.known.update(&with(Grade::Fail), &with(Grade::Pass));
            known = self.known.ids(|_| None).unwrap_or(known);
        }
        let score = |requirement: &Requirement| {
            let mark = Mark::of(requirement, &results.cases);
            let failed = if mark.grade == Grade::Fail {
                results.cases.iter().find(|case| case.info.id == mark.cases[0])
            } else {
                None
            };
            Score {
                requirement: requirement.clone(),
                pinned: Mark::of(requirement, &pinned).grade,
                known_failure: known.contains(&requirement.id),
                defence: failed.and_then(|_| requirement.defence(&tool, &version)),
                shortfall: failed.map(|case| Shortfall::of(requirement, case)),
                replay: self.replay(&requirement.id),
                mark,
            }
        };
        // An installer file can only describe an install and an uninstall.
        let has_case =
            |id: &String| entries.iter().any(|entry| entry.case.script.tests.as_ref() == Some(id));
        let applies = |requirement: &&Requirement| {
            requirement.tools().contains(&tool)
                && is_wanted(&requirement.id)
                && (installer.is_none() || has_case(&requirement.id))
        };
        let mut card = Scorecard {
            requirements: profiles.requirements().filter(applies).map(score).collect(),
            tool: installer.map_or(tool, |installer| installer.name),
            date: humantime::format_rfc3339(SystemTime::now()).to_string()[.."YYYY-MM-DD".len()]
                .into(),
            version,
            binary,
            pinned_version,
            results,
        };
        excuse_accepted_failures(&mut card);
        self.output.emit(&card, &entries)?;
        update?;
        Ok(finished.map_or(Exit::Broken, |()| exit(&card, self.strict)))
    }

    /// This command, for one requirement.
    fn replay(&self, id: &str) -> String {
        let paths =
            [("--installer", &self.installer), ("--dir", &self.source.dir), ("--with", &self.with)];
        let paths = paths
            .into_iter()
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?.display().to_string())));
        let flags = paths
            .chain(self.tools.tools.iter().map(|tool| ("--tool", tool.clone())))
            .chain(self.tools.kubernetes.iter().map(|version| ("--kubernetes", version.clone())))
            .chain([("--requirement", id.into())]);
        let args =
            flags.map(|(flag, value)| format!(" {flag} {}", shakedown_model::shell::join([value])));
        format!("shakedown conform{}", args.collect::<String>())
    }
}

/// Marks the failed cases that do not fail the scorecard, so that they do not fail `report` either.
fn excuse_accepted_failures(card: &mut Scorecard) {
    for score in card.requirements.iter().filter(|score| !score.is_breach()) {
        for case in &mut card.results.cases {
            case.is_tolerated |=
                case.verdict == Verdict::Exposed && score.mark.cases.contains(&case.info.id);
        }
    }
}

fn exit(card: &Scorecard, strict: bool) -> Exit {
    let scores = || card.requirements.iter();
    let is_untested = |score: &Score| score.mark.grade == Grade::NotTested;
    let is_missed =
        |score: &Score| is_untested(score) && !score.mark.cases.is_empty() && !score.known_failure;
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
