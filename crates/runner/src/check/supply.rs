//! Gives a command the tools and the contexts that it turns out to want.

use std::path::PathBuf;
use std::sync::Arc;

use shakedown_cluster::provider;
use shakedown_judge::MissingInputs;
use shakedown_judge::tools::{Input, TOOLS};
use shakedown_model::cluster::{ClusterKind, KUBERNETES};
use shakedown_model::provider::RequiredProvider;
use shakedown_model::registry::FileUrl;
use shakedown_model::scalar::Values;
use shakedown_project::{Inputs, Project};
use shakedown_scenario::Case;
use shakedown_toolbox::Toolbox;

use super::Request;

/// A snap starts through a program that needs rights which no sandbox gives.
const SNAPS: &str = "snap/bin";

impl Request {
    /// The tools that its text names: the pinned ones to supply, and those that the user's PATH supplies.
    pub(super) fn named_tools(
        &self,
        toolbox: &Toolbox,
        project: &Project,
    ) -> (Values, Vec<String>) {
        let text = format!("{} {}", self.whole_text(), self.expected_tools.join(" "));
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
            "helm" => toolbox.newest(name),
            // A client that comes in the server's own version is taken in that one.
            _ => toolbox.resolve(name, server).or_else(|_| toolbox.resolve(name, None)),
        };
        if let Ok(version) = version {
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
