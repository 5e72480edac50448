//! What the user asks of `check`, and the case that stands for it.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use shakedown_cluster::provider;
use shakedown_faults::{Fault, Oracle, Probe};
use shakedown_model::cluster::{ClusterKind, KUBERNETES, Pods};
use shakedown_model::redact::{Redactor, secrets_in};
use shakedown_model::registry::RegistrySpec;
use shakedown_model::results::Story;
use shakedown_model::scalar::{Span, Values};
use shakedown_model::step::Step;
use shakedown_model::vars::escaped;
use shakedown_scenario::{Case, Check, Requirements, Subject};
use shakedown_toolbox::Toolbox;

use super::{Sweep, command};
use crate::project::{Project, read_text};

pub(super) const FAMILY: &str = "check";
const LONGEST_NAME: usize = 40;
/// A snap starts through a program that needs rights which no seal gives.
const SNAPS: &str = "snap/bin";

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
    /// What tells this check from others. The default is made from the folder and the command.
    pub name: Option<String>,
    /// What becomes of Pods on a control plane. The default is to simulate them, if the server is new enough.
    pub pods: Option<Pods>,
    /// A shell command that runs first in each run, with no fault.
    pub setup: Option<String>,
    /// A shell command that installs an older version, for the command to upgrade.
    pub upgrade_from: Option<String>,
    /// Fetch what the gateway lacks from the real hosts. Only these may have a private address.
    pub online: Option<Vec<String>>,
    /// Where the answers of real hosts are kept, and looked for first.
    pub record: Option<PathBuf>,
    /// Have a saved scenario use the folder itself, and not a frozen copy.
    pub save_live: bool,
    /// Ports of the user's own loopback that it may reach.
    pub shared_ports: Vec<NonZeroU16>,
    /// The URLs and names that the gateway serves, as they were typed, so that their secrets are known.
    pub served_as: Vec<String>,
    /// Files and folders that Shakedown itself writes, which are never saved with a scenario.
    pub outputs: Vec<PathBuf>,
    /// Also spoil single requests in turn. Naming such a fault does so too.
    pub sweep: Option<Sweep>,
}

/// The steps of a request, and the variables that hold their secrets.
pub(super) struct Steps {
    pub command: Step,
    pub setup: Vec<Step>,
    pub old_version: Option<Step>,
    pub env: Values,
    pub vars: Values,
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
            name: None,
            pods: None,
            setup: None,
            upgrade_from: None,
            online: None,
            record: None,
            save_live: false,
            shared_ports: Vec::new(),
            served_as: Vec::new(),
            outputs: Vec::new(),
            sweep: None,
            cluster,
            tools,
            expected_tools,
            timeout: Duration::from_secs(120),
            env,
            registry,
        }
    }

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
            rerun: probes.iter().any(|probe| probe.oracle == Oracle::Recovery),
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
            command::templates(&[commands, vec![values]].concat(), self.project.root(), secrets);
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
        let mut redactor = command::secrets(&self.command, &self.env);
        let texts = self.setup.iter().chain(&self.upgrade_from).chain(&self.served_as);
        for secret in texts.flat_map(|text| secrets_in(text)).chain(project.secrets()) {
            redactor.likely_secret(&secret);
        }
        redactor
    }

    /// The command as it was typed, without its secrets.
    pub(super) fn title(&self, secrets: &Redactor) -> String {
        let words: Vec<_> = self.command.iter().map(|word| secrets.hide_secrets(word)).collect();
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or(words.join(" "))
    }

    /// Its name, and a form of that for the folder of its logs.
    pub(super) fn name_and_folder(&self, case: &Case, secrets: &Redactor) -> (String, String) {
        let last =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let shard = self.sweep.as_ref().and_then(|sweep| sweep.shard);
        let name = self.name.clone().unwrap_or_else(|| {
            let (root, program) =
                (self.project.root(), self.command.first().map_or("", String::as_str));
            let env = Vec::from_iter(
                self.env.iter().map(|(name, value)| (name, secrets.hide_secrets(value))),
            );
            // Shards are merged by their name, and each may have the folder in another place.
            let place = if shard.is_some() { Path::new("") } else { root };
            let all = format!("{:?}", (place, &case.story.title, &self.tools, self.cluster, env));
            format!(
                "{}-{}",
                plain(&format!("{}-{}", last(root), last(program.as_ref()))),
                hash(&all)
            )
        });
        let folder = file_name(&name) + &String::from_iter(shard.map(|shard| format!("-{shard}")));
        (name, folder)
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

fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..4])
}

fn plain(text: &str) -> String {
    let kept = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
    text.chars().take(LONGEST_NAME).map(kept).collect()
}

/// A form of a check's name that can be a file's, and that no other name has.
pub(super) fn file_name(name: &str) -> String {
    let is_plain = !name.is_empty()
        && name.len() <= 2 * LONGEST_NAME
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    if is_plain { name.into() } else { format!("{}-{}", plain(name), hash(name)) }
}
