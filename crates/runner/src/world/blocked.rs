//! Puts into words what the sandbox has kept from a run, each with the next step.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use shakedown_judge::Blocked;
use shakedown_model::journal::{Answer, Entry};
use shakedown_model::pattern::regex;
use shakedown_project::{is_kubeconfig, read_text};
use shakedown_seal::{Destination, Report};

use super::World;

const MAX_LINES: usize = 5;
const MAX_FILES_IN_A_FOLDER: usize = 200;

/// A server that a kubeconfig names.
struct Server {
    kubeconfig: PathBuf,
    url: String,
    host: String,
    port: u16,
}

impl Server {
    fn is_at(&self, destination: &Destination) -> bool {
        match destination {
            Destination::Loopback(address) => {
                let is_local = ["localhost", "0.0.0.0", "[::1]", &address.ip().to_string()];
                self.port == address.port() && is_local.contains(&self.host.as_str())
            }
            _ => format!("{}:{}", self.host, self.port) == destination.to_string(),
        }
    }

    fn words(&self, address: &str) -> String {
        format!(
            "The command tried to reach the cluster at {address}, which the kubeconfig {} names, and the sandbox blocked it. \
             Make it use the kubeconfig in $KUBECONFIG, which points to the test cluster. Terraform's providers do so if they have no `config_path`.",
            self.kubeconfig.display()
        )
    }
}

fn words(destination: &Destination) -> String {
    let share = |port| format!("`--share-port {port}`, or `share-ports` in a scenario");
    let next_step = match destination {
        Destination::Loopback(address) => format!(
            "If that is a cluster, make the command use $KUBECONFIG instead. If it is a service that it may change, allow it with {}.",
            share(address.port())
        ),
        Destination::Webhook(port) => {
            return format!(
                "The command told the API server to call {destination}, where another program of this machine listens, and the sandbox blocked it. Use another port, or allow this one with {}.",
                share(*port)
            );
        }
        Destination::Socket(path) if path.to_string_lossy().contains("docker") => format!(
            "The sandbox hides your Docker engine. Use `--cluster lab`, which has its own, or let the command change yours with `--share {destination}`."
        ),
        Destination::Socket(_) => {
            format!("If it may use that socket, allow it with `--share {destination}`.")
        }
        Destination::Address(_) | Destination::Host(..) => {
            "Only the test cluster and the gateway can be reached. Serve what it needs with --url, --git, --image or --chart, \
             or start a mock server on your loopback and allow that with `--share-port PORT`."
                .into()
        }
    };
    format!("The command tried to reach {destination}, and the sandbox blocked it. {next_step}")
}

impl World {
    /// What the sandbox has kept its commands from reaching so far, in sentences that name the next step.
    pub fn blocked(&self) -> Vec<String> {
        let Blocked { certain, if_failed } = self.find_blocked();
        certain.into_iter().chain(if_failed).collect()
    }

    pub(crate) fn find_blocked(&self) -> Blocked {
        let mut blocked = Blocked::default();
        let output = self.output();
        let Some(report) = self.run_dir.seal.as_ref().map(|seal| seal.report()) else {
            return blocked;
        };
        let servers = self.foreign_servers(&report);
        for attempt in &report.attempts {
            let destination = &attempt.destination;
            match servers.iter().find(|server| server.is_at(destination)) {
                Some(server) => blocked.certain.insert(server.words(&destination.to_string())),
                None if attempt.may_be_open => blocked.certain.insert(words(destination)),
                None => blocked.if_failed.insert(words(destination)),
            };
        }
        // A client that obeys the proxy variables asks the gateway for a cluster that is not on loopback.
        let journal = self.journal.entries();
        let unknown = journal.iter().filter_map(Entry::registry);
        let unknown: Vec<_> =
            unknown.filter(|request| request.answer == Answer::UnknownHost).collect();
        for server in &servers {
            let address = format!("{}:{}", server.host, server.port);
            let is_told = report.attempts.iter().any(|attempt| server.is_at(&attempt.destination));
            if unknown.iter().any(|request| request.host == address || request.host == server.host)
            {
                blocked.certain.insert(server.words(&address));
            } else if !is_told && output.contains(&format!("\"{}/", server.url)) {
                blocked.if_failed.insert(server.words(&address));
            }
        }
        blocked.if_failed.extend(self.hidden_files(&output));
        let redactor = self.redactor();
        for lines in [&mut blocked.certain, &mut blocked.if_failed] {
            *lines = lines.iter().take(MAX_LINES).map(|line| redactor.hide_secrets(line)).collect();
        }
        blocked
    }

    /// The servers, other than the test cluster, in the kubeconfigs that its processes may have used.
    fn foreign_servers(&self, report: &Report) -> Vec<Server> {
        static SERVER: LazyLock<Regex> = LazyLock::new(|| {
            regex(r#"\bserver"?:\s*["']?((https?)://(\[[^\]]+\]|[\w.-]+)(?::(\d+))?)"#)
        });
        let mut files: IndexSet<_> = report.named_files.iter().cloned().collect();
        files.extend(report.directories.iter().flat_map(|dir| self.files_near(dir)));
        let tap =
            self.cluster.as_ref().map(|attached| format!("https://{}", attached.tap.address()));
        let mut servers = Vec::new();
        for file in files {
            let Some(text) = self.read(&file).filter(|text| is_kubeconfig(text)) else { continue };
            let kubeconfig = file.strip_prefix(&self.run_dir.work).unwrap_or(&file);
            for found in
                SERVER.captures_iter(&text).filter(|found| Some(&found[1]) != tap.as_deref())
            {
                let default = if &found[2] == "https" { 443 } else { 80 };
                servers.push(Server {
                    kubeconfig: kubeconfig.into(),
                    url: found[1].into(),
                    host: found[3].to_lowercase(),
                    port: found
                        .get(4)
                        .and_then(|port| port.as_str().parse().ok())
                        .unwrap_or(default),
                });
            }
        }
        servers
    }

    /// The files that the Terraform code in `folder` names, and those there that are named like a kubeconfig.
    fn files_near(&self, dir: &Path) -> Vec<PathBuf> {
        static QUOTED: LazyLock<Regex> =
            LazyLock::new(|| regex(r#""(?:\$\{path\.\w+\}/)?([^"\s$]+)""#));
        static LIKELY: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)kube|conf|k3s|rke2"));
        let entries = self.run_dir.locate(dir).into_iter().flat_map(fs::read_dir).flatten();
        let mut files = Vec::new();
        for entry in entries.flatten().take(MAX_FILES_IN_A_FOLDER) {
            let path = dir.join(entry.file_name());
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if name.ends_with(".tf") || name.ends_with(".tfvars") {
                let code = self.read(&path).unwrap_or_default();
                files.extend(QUOTED.captures_iter(&code).map(|found| dir.join(&found[1])));
            } else if LIKELY.is_match(&name) {
                files.push(path);
            }
        }
        files
    }

    fn read(&self, path: &Path) -> Option<String> {
        read_text(&self.run_dir.locate(path).ok()?)
    }

    /// The paths in `output` that the machine has, and the run's own /tmp lacks.
    fn hidden_files(&self, output: &str) -> Vec<String> {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| regex(r#"(?:^|[\s"'‘])(/(?:tmp|var/tmp|run)/[^\s"'’:,;)]+)"#));
        let named: IndexSet<_> =
            PATH.captures_iter(output).map(|found| found.extract::<1>().1[0]).collect();
        let is_hidden = |path: &&str| {
            let path = Path::new(path);
            path.exists()
                && !path.starts_with(self.run_dir.root())
                && !path.starts_with(&self.run_dir.work)
                && self.run_dir.locate(path).is_ok_and(|inside| !inside.exists())
        };
        let words = |path| {
            format!(
                "The command cannot see {path}, because each run has its own /tmp and /run. Move that, or allow it with `--share {path}`."
            )
        };
        named.into_iter().take(MAX_FILES_IN_A_FOLDER).filter(is_hidden).map(words).collect()
    }
}
