//! The case that stands for a request.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use shakedown_cluster::provider;
use shakedown_faults::{Fault, Probe};
use shakedown_judge::Expect;
use shakedown_model::cluster::{KUBERNETES, Pods};
use shakedown_model::play::Workload;
use shakedown_model::redact::{Redactor, secrets_in};
use shakedown_model::registry::RegistrySpec;
use shakedown_model::results::Story;
use shakedown_model::scalar::{Span, Values};
use shakedown_model::step::Step;
use shakedown_model::vars::escaped;
use shakedown_project::fixture::FAMILY;
use shakedown_project::{Inputs, Project, read_text, words};
use shakedown_scenario::{Case, Check, Requirements, Subject};
use shakedown_toolbox::Toolbox;

use super::Request;
use crate::world::plugins;

/// The steps of a request, and the variables that hold their secrets.
pub(super) struct Steps {
    pub command: Step,
    pub setup: Vec<Step>,
    /// The commands that only variants run, each with its flag.
    pub others: Vec<(&'static str, Step)>,
    pub play: Values,
    pub env: Values,
    pub vars: Values,
}

impl Request {
    pub(super) fn case(
        &self,
        toolbox: &Toolbox,
        project: &Project,
        inputs: &Inputs,
        probes: &[Probe<Fault>],
        secrets: &Redactor,
    ) -> Result<Case> {
        let cluster = self.cluster;
        let offered = provider(self.cluster).capabilities();
        let is_bare = offered.api_server && !offered.pods;
        ensure!(
            is_bare || self.pods.is_none(),
            "`--pods` applies only to `--cluster control-plane`; omit it"
        );
        let can_simulate =
            is_bare && self.tools.get(KUBERNETES).is_none_or(|version| Pods::can_simulate(version));
        let pods = self.pods.unwrap_or(if can_simulate { Pods::Simulated } else { Pods::None });
        ensure!(
            offered.api_server || offered.docker,
            "`check` cannot use `--cluster {cluster}`; use control-plane, kind, minikube or lab"
        );
        ensure!(
            pods == Pods::Simulated || (self.nodes.is_none() && self.play.is_empty()),
            "`--nodes` and `--play` need simulated Pods; omit `--pods` and `--cluster`, and use Kubernetes 1.20 or later"
        );
        self.play
            .keys()
            .try_for_each(|workload| workload.parse::<Workload>().map(drop))
            .map_err(Error::msg)?;
        let problems = self.registry.problems();
        ensure!(problems.is_empty(), "{}", problems.join("; "));
        let (tools, programs) = self.named_tools(toolbox, project);
        let program = self.command.first().map_or("", String::as_str);
        ensure!(
            tools.contains_key(program)
                || which::which_in(program, std::env::var_os("PATH"), self.project.root()).is_ok(),
            "cannot run `{program}`: it is not on PATH, or not executable; for a script here, write `./{program}` or `sh {program}`",
            program = program.trim_start_matches("./")
        );
        let Steps { command, setup, play, vars, env: given, .. } = self.steps(secrets)?;
        let path = std::env::var("PATH").map(|path| ("PATH".into(), escaped(&path)));
        let env: Values = path.into_iter().chain(given).collect();
        let controllers = pods == Pods::None
            && !(self.faults.is_empty() && self.also.is_empty())
            && probes.iter().any(|probe| probe.needs.controllers);
        let script = Subject {
            steps: vec![command],
            setup,
            play,
            job_waits: self.job_waits.clone(),
            checks: vec![Check::EndsAsControl],
            rerun: probes.iter().any(|probe| probe.expect == Expect::Recovers),
            share_ports: self.shared_ports.clone(),
            vars,
            requires: Some(Requirements {
                programs,
                plugins: plugins::programs(),
                contexts: inputs.contexts.iter().cloned().collect(),
                controllers,
                pods,
                nodes: self.nodes,
                ..Requirements::default()
            }),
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
        let lines = self.setup.iter().chain(self.variant_commands().map(|(_, line)| line));
        let shells = lines.map(|line| ["sh", "-ec", line].map(String::from).into());
        let commands: Vec<_> = [self.command.clone()].into_iter().chain(shells).collect();
        let values: Vec<_> = self.env.values().cloned().collect();
        let played: Vec<_> = self.play.values().cloned().collect();
        let (mut lines, vars) = words::templates(
            &[commands, vec![played, values]].concat(),
            self.project.root(),
            secrets,
        );
        let env = self.env.keys().cloned().zip(lines.pop().unwrap_or_default()).collect();
        let play = self.play.keys().cloned().zip(lines.pop().unwrap_or_default()).collect();
        let lines = lines.iter().map(|words| shlex::try_join(words.iter().map(String::as_str)));
        let mut steps = lines.map(|line| line.map(Step::run)).collect::<Result<Vec<_>, _>>()?;
        let command = steps.remove(0);
        let setup = steps.drain(..self.setup.iter().len()).collect();
        let others = self.variant_commands().map(|(flag, _)| flag).zip(steps).collect();
        Ok(Steps { command, setup, others, play, env, vars })
    }

    /// The shell commands that only variants run, each with its flag.
    pub(super) fn variant_commands(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let commands = [("--upgrade-from", &self.upgrade_from), ("--uninstall", &self.uninstall)];
        commands.into_iter().filter_map(|(flag, line)| Some((flag, line.as_ref()?)))
    }

    /// Its directory, knowing which files there and beside it are read.
    pub(super) fn surveyed_project(&self) -> Project {
        let words = self.command.iter().chain(self.other_commands());
        self.project.used_by(&words.chain(self.env.values()).cloned().collect::<Vec<_>>())
    }

    /// The shell commands that run before the command, beside it or after it.
    fn other_commands(&self) -> impl Iterator<Item = &String> {
        self.setup
            .iter()
            .chain(self.variant_commands().map(|(_, line)| line))
            .chain(self.play.values())
    }

    /// Like [`Self::text`], with the other commands.
    pub(super) fn whole_text(&self) -> String {
        let lines: Vec<_> = self.other_commands().cloned().collect();
        without_comments(&[lines.join("\n"), self.scripts(&lines), self.text()].join("\n"))
    }

    /// A chart's default password may be its own name, which is in every path and so is no secret.
    pub(super) fn chart_name(&self) -> Option<&String> {
        self.name.as_ref().filter(|_| self.is_chart)
    }

    pub(super) fn secrets(&self, project: &Project) -> Redactor {
        let mut redactor = words::secrets(&self.command, &self.env);
        let texts = self.other_commands().chain(&self.served_as);
        let secrets = texts.flat_map(|text| secrets_in(text)).chain(project.secrets());
        for secret in secrets.filter(|secret| Some(secret) != self.chart_name()) {
            redactor.likely_secret(&secret);
        }
        redactor
    }

    /// The command and the scripts that it names, without their comments.
    pub(super) fn text(&self) -> String {
        without_comments(&format!("{}\n{}", self.command.join(" "), self.scripts(&self.command)))
    }

    fn scripts(&self, words: &[String]) -> String {
        let named = words.iter().flat_map(|word| shakedown_project::script::arguments_in(word));
        let files: BTreeSet<_> = named.map(|word| self.project.root().join(word)).collect();
        // The words of a manifest, such as `kind`, name no program.
        let script = |file: &PathBuf| {
            let is_yaml =
                file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
            read_text(file).filter(|text| {
                !is_yaml || !text.lines().any(|line| line.starts_with("apiVersion:"))
            })
        };
        files.iter().filter_map(script).collect::<Vec<_>>().join("\n")
    }
}

fn without_comments(text: &str) -> String {
    text.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n")
}
