//! What the user asks of `check`, and the case that stands for it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use shakedown_cluster::provider;
use shakedown_faults::{Fault, Probe};
use shakedown_model::cluster::{ClusterKind, KUBERNETES};
use shakedown_model::registry::RegistrySpec;
use shakedown_model::results::Story;
use shakedown_model::scalar::{Span, Values};
use shakedown_model::step::Step;
use shakedown_scenario::{Case, Requirements, Subject};
use shakedown_toolbox::Toolbox;

use crate::project::Project;

pub(super) const FAMILY: &str = "check";
const LARGEST_SCRIPT: u64 = 1 << 20;

/// A command to check, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The folder in which it runs.
    pub project: Project,
    /// Names of faults. Empty means all that apply.
    pub faults: Vec<String>,
    /// Also check that a second run succeeds and changes nothing.
    pub twice: bool,
    /// Where it runs.
    pub cluster: ClusterKind,
    /// The chosen tools, and `kubernetes` for the server, each with its version.
    pub tools: Values,
    /// Tools to supply whether or not the command names them, unless they are on PATH.
    pub expected_tools: Vec<String>,
    /// The time limit of each run of the command.
    pub timeout: Duration,
    /// Variables to pass in.
    pub env: Values,
    /// What the gateway serves.
    pub registry: RegistrySpec,
}

impl Request {
    /// All faults, on a control plane, with two minutes for each run.
    pub fn new(command: Vec<String>, project: Project) -> Self {
        let (faults, tools, expected_tools, env, registry, cluster) = Default::default();
        Self {
            command,
            project,
            faults,
            twice: false,
            cluster,
            tools,
            expected_tools,
            timeout: Duration::from_secs(120),
            env,
            registry,
        }
    }

    pub(super) fn case(&self, toolbox: &Toolbox, probes: &[Probe<Fault>]) -> Result<Case> {
        let cluster = self.cluster;
        ensure!(
            provider(cluster).capabilities().api_server,
            "`check` cannot use `--cluster {cluster}`; use control-plane, kind or minikube"
        );
        let problems = self.registry.problems();
        ensure!(problems.is_empty(), "{}", problems.join("; "));
        let (tools, programs) = self.tools(toolbox);
        let program = self.command.first().map_or("", String::as_str);
        ensure!(
            tools.contains_key(program)
                || which::which_in(program, std::env::var_os("PATH"), self.project.root()).is_ok(),
            "cannot run `{program}`: it is not on PATH, or not executable; for a script here, write `./{program}` or `sh {program}`",
            program = program.trim_start_matches("./")
        );
        let line = shlex::try_join(self.words().iter().map(String::as_str))?;
        let mut env = Values::from_iter(std::env::var("PATH").map(|path| ("PATH".into(), path)));
        env.extend(self.env.clone());
        let controllers =
            !self.faults.is_empty() && probes.iter().any(|probe| probe.needs.controllers);
        let script = Subject {
            steps: vec![Step::run(&line)],
            requires: Some(Requirements { programs, controllers, ..Requirements::default() }),
            registry: Some(self.registry.clone())
                .filter(|registry| *registry != RegistrySpec::default()),
            timeout: Some(Span(self.timeout)),
            env,
            ..Subject::default()
        };
        Ok(Case {
            id: FAMILY.into(),
            family: FAMILY.into(),
            scenario: String::new(),
            subject: String::new(),
            cluster,
            tools,
            vars: Values::new(),
            story: Arc::new(Story { title: line, ..Story::default() }),
            script: Arc::new(script),
        })
    }

    /// The command, with paths into the user's folder led into the copy.
    fn words(&self) -> Vec<String> {
        let root = self.project.root().to_string_lossy();
        let inside = |word: &String| match word.strip_prefix(&*root) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
            _ => word.replace(&format!("={root}/"), "=./"),
        };
        self.command.iter().map(inside).collect()
    }

    /// The locked tools to supply, and those that the user's PATH supplies.
    fn tools(&self, toolbox: &Toolbox) -> (Values, Vec<String>) {
        let scripts = self.command.iter().map(|word| self.project.root().join(word));
        let scripts = scripts.filter(|path| {
            path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SCRIPT)
        });
        let texts: Vec<_> = scripts
            .flat_map(std::fs::read_to_string)
            .chain(self.command.clone())
            .chain(self.expected_tools.clone())
            .collect();
        let lines = texts
            .iter()
            .flat_map(|text| text.lines())
            .filter(|line| !line.trim_start().starts_with('#'));
        let words: BTreeSet<_> = lines
            .flat_map(|line| line.split(|c: char| !(c.is_alphanumeric() || "-_./:".contains(c))))
            .collect();
        let server = self
            .tools
            .get(KUBERNETES)
            .map(String::as_str)
            .or(provider(self.cluster).default_kubernetes());
        let (mut tools, mut programs) = (self.tools.clone(), Vec::new());
        for name in
            toolbox.names().filter(|name| words.contains(name) && !self.tools.contains_key(*name))
        {
            if which::which(name).is_ok() {
                programs.push(name.into());
            } else if let Ok(version) =
                toolbox.resolve(name, server).or_else(|_| toolbox.resolve(name, None))
            {
                // A client that comes in the server's own version is taken in that one.
                tools.insert(name.into(), version);
            }
        }
        (tools, programs)
    }
}
