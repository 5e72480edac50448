//! One module for each command.

mod bisect;
mod charts;
mod check;
mod clean;
mod conform;
mod demo;
mod doctor;
mod explain;
mod lint;
mod list;
mod new;
mod report;
mod review;
mod run;
mod scoreboard;
mod serve_cases;
mod tools;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use shakedown_scenario::Scenario;

use crate::exit::{Exit, Result};
use crate::output::print;

const EXIT_STATUS: &str = "Exit status:
  0  Everything is as expected.
  1  A snapshot differs or is missing, a build has regressed, a check has a new finding, or a MUST
     failed.
  2  A flag or a scenario file is wrong.
  3  There is no result: the harness failed, nothing ran, a shard is missing, or a check is
     incomplete, is inconclusive or did not run. With --strict, also when a case did not run or no
     fault applied.";

/// An integration test harness and conformance suite for Kubernetes bootstrap tools
#[derive(Debug, Parser)]
#[command(name = "shakedown", version, after_help = EXIT_STATUS, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Invocation,
    /// List every fault and case, and log to standard error; repeat for more detail. RUST_LOG overrides the log level
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

impl Cli {
    /// Parses the process's arguments, and exits if they are wrong. Also returns the subcommand's raw matches.
    pub fn from_arguments() -> (Self, ArgMatches) {
        let args: Vec<_> = std::env::args_os().collect();
        let mut matches = Self::command().try_get_matches_from(&args).unwrap_or_else(|mut error| {
            let is_stray_positional = matches!(error.get(ContextKind::InvalidArg), Some(ContextValue::String(word)) if !word.starts_with('-'));
            if error.kind() == ErrorKind::UnknownArgument && is_stray_positional && args.iter().any(|arg| arg == "check") {
                let tip = "put `--` before your command, as in `shakedown check -- helm install app ./chart`";
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
            error.exit()
        });
        let cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        (cli, matches.remove_subcommand().unwrap_or_default().1)
    }
}

#[derive(Debug, Subcommand)]
pub enum Invocation {
    /// Test your own installer under injected faults, and report why it fails
    Check(Box<check::CheckArgs>),
    /// Check every Helm chart of a repository, with each of its values files
    Charts(Box<charts::ChartsArgs>),
    /// Replay and explain three well-known failures
    Demo(demo::DemoArgs),
    /// Run the suite, on pinned tools or your own build, and compare each outcome with its snapshot
    Run(run::RunArgs),
    /// Score one build of a tool, or any installer, against the requirements for its kind
    Conform(conform::ConformArgs),
    /// Write a page with the recorded results of every version of every tool
    Scoreboard(scoreboard::ScoreboardArgs),
    /// List cases
    List(list::ListArgs),
    /// Explain a term, a case or an error message
    Explain(explain::ExplainArgs),
    /// Find the version of a tool at which a verdict changes
    Bisect(bisect::BisectArgs),
    /// Accept or reject changed snapshots
    Review(review::ReviewArgs),
    /// Merge result files, and convert them to HTML, JUnit, Markdown or SARIF
    Report(report::ReportArgs),
    /// Create a scenario from a template
    New(new::NewArgs),
    /// Check scenario files without starting anything
    Lint(lint::LintArgs),
    /// Print the JSON Schema of scenario files, or of shakedown.yaml
    Schema {
        /// Print the schema of shakedown.yaml
        #[arg(long)]
        config: bool,
    },
    /// List, fetch, pin, prune, export and import tools
    Tools(tools::ToolsArgs),
    /// Report what this machine can run, and how to get what is missing
    Doctor(doctor::DoctorArgs),
    /// Remove what killed runs left behind
    Clean,
    /// Print completions for a shell
    Completions { shell: Shell },
    /// Run the cases of test processes, for `cargo xtask test`
    #[command(hide = true)]
    ServeCases,
}

impl Invocation {
    pub async fn execute(self, matches: &ArgMatches) -> Result {
        match self {
            Self::Check(command) => command.execute(matches).await,
            Self::Charts(command) => command.execute().await,
            Self::Demo(command) => command.execute().await,
            Self::Run(command) => command.execute().await,
            Self::Conform(command) => command.execute().await,
            Self::Scoreboard(command) => command.execute(),
            Self::List(command) => command.execute().await,
            Self::Explain(command) => command.execute(),
            Self::Bisect(command) => command.execute().await,
            Self::Review(command) => command.execute(),
            Self::Report(command) => command.execute(),
            Self::New(command) => command.execute(),
            Self::Lint(command) => command.execute(),
            Self::Tools(command) => command.execute().await,
            Self::Doctor(command) => command.execute().await,
            Self::Clean => clean::execute().await,
            Self::ServeCases => serve_cases::execute().await,
            Self::Schema { config } => {
                let schema = if config {
                    crate::config::schema()
                } else {
                    schemars::schema_for!(Scenario).to_value()
                };
                print(&format!("{schema:#}\n"))?;
                Ok(Exit::AsExpected)
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "shakedown", &mut script);
                print(&String::from_utf8_lossy(&script))?;
                Ok(Exit::AsExpected)
            }
        }
    }
}
