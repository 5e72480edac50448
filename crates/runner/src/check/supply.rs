//! Gives a command the tools and the contexts that it turns out to want.

use std::path::PathBuf;
use std::sync::Arc;

use shakedown_cluster::provider;
use shakedown_judge::tools::{Input, TOOLS};
use shakedown_judge::{MissingInputs, Record};
use shakedown_model::cluster::{ClusterKind, KUBERNETES, OWN, minor_of};
use shakedown_model::provider::RequiredProvider;
use shakedown_model::registry::{FileUrl, GitSpec};
use shakedown_model::scalar::Values;
use shakedown_model::version::nearest;
use shakedown_project::{Inputs, Project};
use shakedown_scenario::Case;
use shakedown_toolbox::Toolbox;

use super::Request;
use crate::Harness;
use crate::world::plan;

/// A snap starts through a program that needs rights which no sandbox gives.
const SNAPS: &str = "snap/bin";

impl Request {
    /// The tools that its text names: the pinned ones to supply, and those that the user's PATH supplies.
    pub(super) fn named_tools(
        &self,
        toolbox: &Toolbox,
        project: &Project,
    ) -> (Values, Vec<String>) {
        let mut request = self.clone();
        // A chart may be named after a tool, such as etcd.
        if self.is_chart {
            request.command.truncate(1);
            request.upgrade_from = None;
            request.uninstall = None;
        }
        let text = format!("{} {}", request.whole_text(), self.expected_tools.join(" "));
        let words = shakedown_project::script::mentioned_names(&text);
        let mut tools = self.tools.clone();
        let mut programs = Vec::new();
        for name in
            toolbox.names().filter(|name| words.contains(name) && !self.tools.contains_key(*name))
        {
            if self.is_on_path(name) {
                programs.push(name.into());
            } else {
                self.add_tool(toolbox, name, &mut tools);
            }
        }
        if TOOLS.load_providers.iter().any(|program| words.contains(program.as_str())) {
            let required = project.required_providers();
            for provider in required.iter() {
                self.add_provider(toolbox, provider, &required, &mut tools);
            }
        }
        (tools, programs)
    }

    /// Gives `case` a pinned client in place of each one on PATH that its server does not support. Returns a note on each.
    pub(super) async fn replace_skewed_clients(
        &self,
        harness: &Harness,
        case: &mut Case,
    ) -> Vec<String> {
        let toolbox = harness.toolbox();
        let Some(server) = plan::info(case, toolbox).tools.remove(KUBERNETES) else {
            return Vec::new();
        };
        let server = toolbox.release_of(plan::program_for(KUBERNETES), &server);
        let skew = |version: &str| minor_of(version).abs_diff(minor_of(server));
        let programs =
            &mut Arc::make_mut(&mut case.script).requires.get_or_insert_default().programs;
        let mut notes = Vec::new();
        for (name, max_skew) in &TOOLS.max_skew {
            if server != OWN
                && programs.contains(name)
                && let Some(found) = harness.version_on_path(name).await
                && skew(&found) > *max_skew
                && let Some(pinned) = client_for(toolbox, name, server)
                && skew(&pinned) < skew(&found)
            {
                notes.push(format!(
                    "Using {name} {pinned}, because {found} on PATH does not support Kubernetes {server}. To use yours, add --tool {name}=PATH."
                ));
                programs.retain(|program| program != name);
                case.tools.insert(name.clone(), pinned);
            }
        }
        notes
    }

    /// The version of each tool on PATH that `case` names, or that has sent a request in `control`.
    pub(super) async fn tools_from_path(
        &self,
        harness: &Harness,
        case: &Case,
        control: &Record,
    ) -> Values {
        let named = plan::requirements(case).programs;
        let senders = control.senders();
        let mut tools = Values::new();
        for name in TOOLS.version_arguments.keys() {
            let is_used = named.contains(name)
                || senders.iter().any(|sender| sender.words().first() == Some(&name.as_str()));
            if is_used && !case.tools.contains_key(name) && self.is_on_path(name) {
                let version = harness.version_on_path(name).await;
                tools.insert(name.clone(), version.unwrap_or("unknown".into()));
            }
        }
        tools
    }

    /// The pinned tools that `case` would find nowhere.
    pub(super) fn offered_tools(&self, toolbox: &Toolbox, case: &Case) -> Vec<String> {
        let is_lacking = |name: &&String| {
            !case.tools.contains_key(*name)
                && !self.is_on_path(name)
                && toolbox.resolve(name, None).is_ok()
        };
        TOOLS.on_first_use.iter().filter(is_lacking).cloned().collect()
    }

    /// Adds to `case` what a run of it has missed, as far as we have that. Returns whether there was any.
    pub(super) fn supply(
        &self,
        toolbox: &Toolbox,
        project: &Project,
        missing: &MissingInputs,
        case: &mut Case,
    ) -> bool {
        let contexts =
            &mut Arc::make_mut(&mut case.script).requires.get_or_insert_default().contexts;
        let before = case.tools.len() + contexts.len();
        for (input, name) in &missing.named {
            match input {
                Input::Tool => self.add_tool(toolbox, name, &mut case.tools),
                Input::Context if !contexts.contains(name) => contexts.push(name.clone()),
                Input::Provider if let Some(provider) = RequiredProvider::at(name) => self
                    .add_provider(
                        toolbox,
                        &provider,
                        &project.required_providers(),
                        &mut case.tools,
                    ),
                _ => {}
            }
        }
        case.tools.len() + contexts.len() > before
    }

    /// `inputs` without what its flags give it.
    pub(super) fn unsupplied(&self, mut inputs: Inputs) -> Inputs {
        let served = &self.registry;
        let urls = served.files.iter().map(|file| file.url.clone());
        let urls = urls.chain(served.helm_repos.iter().map(|repo| format!("{}/", repo.url)));
        let mut hosts: Vec<_> =
            urls.flat_map(|url| url.parse::<FileUrl>()).map(|url| url.host.to_string()).collect();
        hosts.extend(
            served.charts.iter().flat_map(|chart| chart.name.split('/').next()).map(String::from),
        );
        hosts.extend(served.git.iter().flat_map(GitSpec::location).map(|url| url.host.to_string()));
        hosts.extend(served.hosts.iter().map(|host| host.name.clone()));
        inputs.hosts.retain(|host| !self.reads_real_hosts() && !hosts.contains(host));
        inputs.variables.retain(|name| !self.env.contains_key(name));
        inputs
    }

    fn reads_real_hosts(&self) -> bool {
        self.online.is_some() || self.record.is_some()
    }

    fn is_on_path(&self, name: &str) -> bool {
        let is_usable = |path: PathBuf| !path.with_file_name("").ends_with(SNAPS);
        // A lab cannot see this machine's programs.
        self.cluster != ClusterKind::Lab && which::which(name).is_ok_and(is_usable)
    }

    fn add_tool(&self, toolbox: &Toolbox, name: &str, tools: &mut Values) {
        let server = self.tools.get(KUBERNETES).map(String::as_str);
        let server = server.or(provider(self.cluster).default_kubernetes());
        let version = match name {
            // The lock's default is that of scenarios, whose snapshots depend on it.
            "helm" => toolbox.newest(name).ok(),
            _ => server.and_then(|server| client_for(toolbox, name, server)),
        };
        if let Some(version) = version.or_else(|| toolbox.resolve(name, None).ok()) {
            tools.entry(name.into()).or_insert(version);
        }
    }

    /// A registry has the very version that is asked for, so none is supplied where one can be read.
    fn add_provider(
        &self,
        toolbox: &Toolbox,
        provider: &RequiredProvider,
        required: &[RequiredProvider],
        tools: &mut Values,
    ) {
        let version = toolbox.provider_version(provider, required);
        if !self.reads_real_hosts()
            && let Some(version) = version
        {
            tools.entry(provider.program()).or_insert(version);
        }
    }
}

/// The `server`'s own version of a tool if that is pinned, or for a client with a limit on skew, the nearest.
fn client_for(toolbox: &Toolbox, name: &str, server: &str) -> Option<String> {
    toolbox.resolve(name, Some(server)).ok().or_else(|| {
        let versions = toolbox.versions(name).ok().filter(|_| TOOLS.max_skew.contains_key(name))?;
        nearest(toolbox.release_of(plan::program_for(KUBERNETES), server), &versions).cloned()
    })
}
