//! The case that stands for a request.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use shakedown_cluster::provider;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::Expect;
use shakedown_model::cluster::{ClusterKind, KUBERNETES, Pods};
use shakedown_model::redact::{Redactor, secrets_in};
use shakedown_model::registry::RegistrySpec;
use shakedown_model::results::Story;
use shakedown_model::scalar::{Span, Values};
use shakedown_model::step::Step;
use shakedown_model::vars::escaped;
use shakedown_project::fixture::FAMILY;
use shakedown_project::{Project, read_text, words};
use shakedown_scenario::{Case, Check, Requirements, Subject};
use shakedown_toolbox::Toolbox;

use super::Request;

/// A snap starts through a program that needs rights which no seal gives.
const SNAPS: &str = "snap/bin";

/// The steps of a request, and the variables that hold their secrets.
pub(super) struct Steps {
    pub command: Step,
    pub setup: Vec<Step>,
    pub old_version: Option<Step>,
    pub env: Values,
    pub vars: Values,
}

impl Request {
    pub(super) fn case(
        &self,
        toolbox: &Toolbox,
        probes: &[Probe<Fault>],
        secrets: &Redactor,
    ) -> Result<Case> {
        let (cluster, offered) = (self.cluster, provider(self.cluster).capabilities());
        let is_bare = offered.api_server && !offered.pods;
        ensure!(
            is_bare || self.pods.is_none(),
            "`--pods` is for `--cluster control-plane` alone; leave it out"
        );
        let can_simulate =
            is_bare && self.tools.get(KUBERNETES).is_none_or(|it| Pods::can_simulate(it));
        let pods = self.pods.unwrap_or(if can_simulate { Pods::Simulated } else { Pods::None });
        ensure!(
            offered.api_server || offered.docker,
            "`check` cannot use `--cluster {cluster}`; use control-plane, kind, minikube or lab"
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
        let Steps { command, setup, vars, env: given, .. } = self.steps(secrets)?;
        let path = std::env::var("PATH").map(|path| ("PATH".into(), escaped(&path)));
        let env = Values::from_iter(path.into_iter().chain(given));
        let controllers = pods == Pods::None
            && !self.faults.is_empty()
            && probes.iter().any(|probe| probe.needs.controllers);
        let script = Subject {
            steps: vec![command],
            setup,
            checks: vec![Check::EndsAsControl],
            rerun: probes.iter().any(|probe| probe.expect == Expect::Recovers),
            share_ports: self.shared_ports.clone(),
            vars,
            requires: Some(Requirements { programs, controllers, pods, ..Requirements::default() }),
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
            story: Arc::new(Story { title: self.title(secrets), ..Story::default() }),
            script: Arc::new(script),
        })
    }

    pub(super) fn steps(&self, secrets: &Redactor) -> Result<Steps> {
        let lines = self.setup.iter().chain(&self.upgrade_from);
        let shells = lines.map(|line| ["sh", "-ec", line].map(String::from).into());
        let commands = Vec::from_iter([self.command.clone()].into_iter().chain(shells));
        let values = Vec::from_iter(self.env.values().cloned());
        let (mut lines, vars) =
            words::templates(&[commands, vec![values]].concat(), self.project.root(), secrets);
        let env = self.env.keys().cloned().zip(lines.pop().unwrap_or_default()).collect();
        let lines = lines.iter().map(|words| shlex::try_join(words.iter().map(String::as_str)));
        let mut steps = lines.map(|line| line.map(Step::run)).collect::<Result<Vec<_>, _>>()?;
        let old_version = self.upgrade_from.as_ref().and_then(|_| steps.pop());
        Ok(Steps { command: steps.remove(0), setup: steps, old_version, env, vars })
    }

    /// Its folder, knowing which files there and beside it are read.
    pub(super) fn surveyed_project(&self) -> Project {
        let words = self.command.iter().chain(&self.setup).chain(&self.upgrade_from);
        self.project.used_by(&Vec::from_iter(words.chain(self.env.values()).cloned()))
    }

    /// What runs before the command, with the scripts that it names.
    fn preparations(&self) -> String {
        let lines = Vec::from_iter(self.setup.iter().chain(&self.upgrade_from).cloned());
        format!("{}\n{}", lines.join("\n"), self.scripts(&lines))
    }

    pub(super) fn secrets(&self, project: &Project) -> Redactor {
        let mut redactor = words::secrets(&self.command, &self.env);
        let texts = self.setup.iter().chain(&self.upgrade_from).chain(&self.served_as);
        for secret in texts.flat_map(|text| secrets_in(text)).chain(project.secrets()) {
            redactor.likely_secret(&secret);
        }
        redactor
    }

    /// The command and the scripts that it names, without their comments.
    pub(super) fn text(&self) -> String {
        let all = format!("{}\n{}", self.command.join(" "), self.scripts(&self.command));
        Vec::from_iter(all.lines().filter(|line| !line.trim_start().starts_with('#'))).join("\n")
    }

    fn scripts(&self, words: &[String]) -> String {
        let named = words.iter().flat_map(|word| word.split_whitespace().chain([word.as_str()]));
        let files = BTreeSet::from_iter(
            named.map(|word| self.project.root().join(word.trim_end_matches(';'))),
        );
        Vec::from_iter(files.iter().filter_map(|file| read_text(file))).join("\n")
    }

    /// The locked tools to supply, and those that the user's PATH supplies.
    fn tools(&self, toolbox: &Toolbox) -> (Values, Vec<String>) {
        let text =
            format!("{} {} {}", self.text(), self.preparations(), self.expected_tools.join(" "));
        let words: BTreeSet<_> =
            text.split(|c: char| !(c.is_alphanumeric() || "-_./:".contains(c))).collect();
        let server = self
            .tools
            .get(KUBERNETES)
            .map(String::as_str)
            .or(provider(self.cluster).default_kubernetes());
        let (mut tools, mut programs) = (self.tools.clone(), Vec::new());
        for name in
            toolbox.names().filter(|name| words.contains(name) && !self.tools.contains_key(*name))
        {
            // A lab cannot see this machine's programs.
            let is_usable = |path: PathBuf| !path.with_file_name("").ends_with(SNAPS);
            if self.cluster != ClusterKind::Lab && which::which(name).is_ok_and(is_usable) {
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
