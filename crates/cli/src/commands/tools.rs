//! `shakedown tools`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use shakedown_model::cluster::KUBERNETES;
use shakedown_report::text::counted;
use shakedown_runner::{Harness, Settings};
use shakedown_scenario::Overrides;
use shakedown_toolbox::{LOCK_FILE, Toolbox};

use crate::exit::{Exit, OrUsage, Result};
use crate::output::{Reporters, print};
use crate::selection::SuiteFlag;
use crate::tool_flags::ETCD;

const KUBERNETES_PROGRAMS: [&str; 7] = [
    "kube-apiserver",
    "kube-controller-manager",
    "kube-proxy",
    "kube-scheduler",
    "kubeadm",
    "kubectl",
    "kubelet",
];

#[derive(Args, Debug)]
pub struct ToolsArgs {
    /// The directory of your own scenarios and their shakedown.lock
    #[arg(long, global = true, value_name = "DIR")]
    dir: Option<PathBuf>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// List the locked versions; `*` marks those in the cache
    List,
    /// Download tools now, and print their paths [default: all that the scenarios need]
    Fetch {
        #[arg(value_name = "NAME[@VERSION]")]
        tools: Vec<String>,
    },
    /// Pin versions in DIR/shakedown.lock, from the package channel or else from upstream
    Lock {
        /// `kubernetes` stands for all its programs, and `latest` for the channel's newest version
        #[arg(required = true, value_name = "NAME@VERSION")]
        tools: Vec<String>,
        /// Use the upstream release, even if the package channel has the version
        #[arg(long)]
        release: bool,
        /// Pin the upstream release for this platform, such as linux-aarch64
        #[arg(long = "platform", value_name = "NAME")]
        platforms: Vec<String>,
    },
    /// Remove the cached tools that no scenario needs
    Prune {
        /// Remove all cached tools
        #[arg(long)]
        all: bool,
    },
    /// Write tools to a file for a machine with no network [default: all that the scenarios need]
    Export {
        file: PathBuf,
        #[arg(value_name = "NAME[@VERSION]")]
        tools: Vec<String>,
    },
    /// Import an exported file, verifying each tool against the lock file
    Import { file: PathBuf },
}

impl ToolsArgs {
    pub async fn execute(self) -> Result {
        let source = SuiteFlag { dir: self.dir };
        let reporters = Reporters::default();
        let toolbox = reporters.watching(source.toolbox()?);
        match self.action.unwrap_or(Action::List) {
            Action::List => list(&toolbox)?,
            Action::Fetch { tools } => {
                for (name, version) in named_or_needed(&tools, &source, &toolbox)? {
                    print(&format!(
                        "{}\n",
                        toolbox.fetch(&name, &version).await?.path().display()
                    ))?;
                }
            }
            Action::Lock { tools, release, platforms } => {
                let wanted: Vec<_> = tools.iter().flat_map(|tool| programs_of(tool)).collect();
                let file = source.dir.as_deref().unwrap_or(Path::new(".")).join(LOCK_FILE);
                let versions = if release || !platforms.is_empty() {
                    toolbox.add_releases_to_lock(&file, &wanted, &platforms).await
                } else {
                    toolbox.add_to_lock(&file, &wanted).await
                };
                for ((name, _), version) in wanted.iter().zip(versions.or_usage()?) {
                    print(&format!("{name}@{version}\n"))?;
                    // A server from upstream runs on a current etcd.
                    if *name == KUBERNETES_PROGRAMS[0]
                        && toolbox.clone().with_lock_file(&file)?.is_from_upstream(name, &version)
                        && let Some(etcd) = toolbox.upstream_default(ETCD)
                    {
                        let pinning =
                            toolbox.add_releases_to_lock(&file, &[(ETCD, etcd)], &platforms).await;
                        print(&format!("{ETCD}@{}\n", pinning.or_usage()?[0]))?;
                    }
                }
            }
            Action::Prune { all } => {
                let pruned = toolbox.prune(&if all {
                    Vec::new()
                } else {
                    named_or_needed(&[], &source, &toolbox)?
                })?;
                print(&format!(
                    "Removed {} ({} MB). {} more are in use.\n",
                    counted(pruned.removed, "package"),
                    pruned.bytes >> 20,
                    pruned.in_use
                ))?;
            }
            Action::Export { file, tools } => {
                let count =
                    toolbox.export(&named_or_needed(&tools, &source, &toolbox)?, &file).await?;
                print(&format!(
                    "Wrote {} to {}. Import it with `shakedown tools import`.\n",
                    counted(count, "package"),
                    file.display()
                ))?;
            }
            Action::Import { file } => print(&format!(
                "Imported {}.\n",
                counted(toolbox.import(&file).await.or_usage()?, "package")
            ))?,
        }
        Ok(Exit::AsExpected)
    }
}

/// The programs that `NAME@VERSION` stands for, each with the version.
fn programs_of(tool: &str) -> Vec<(&str, &str)> {
    match tool.split_once('@').unwrap_or((tool, "latest")) {
        (KUBERNETES, version) => KUBERNETES_PROGRAMS.map(|name| (name, version)).into(),
        one => vec![one],
    }
}

fn list(toolbox: &Toolbox) -> anyhow::Result<()> {
    let width = toolbox.names().map(str::len).max().unwrap_or_default();
    for name in toolbox.names() {
        let marked = |version: &String| {
            format!("{version}{}", if toolbox.is_cached(name, version) { "*" } else { "" })
        };
        let versions = toolbox
            .versions(name)
            .map(|versions| versions.iter().map(marked).collect::<Vec<_>>().join(" "));
        print(&format!(
            "{name:width$}  {}\n",
            versions.unwrap_or_else(|missing| missing.to_string())
        ))?;
    }
    print(&format!("\n* cached in {}\n", toolbox.cache_dir().display()))
}

fn named_or_needed(
    named: &[String],
    source: &SuiteFlag,
    toolbox: &Toolbox,
) -> Result<Vec<(String, String)>> {
    if named.is_empty() {
        let harness = Harness::new(toolbox.clone(), Settings::default());
        let entries = source.matching(&[], &Overrides::default())?;
        let programs: BTreeSet<_> =
            entries.iter().flat_map(|entry| harness.programs_for(&entry.case)).collect();
        return Ok(programs.into_iter().collect());
    }
    let resolve = |flag: &String| {
        let (name, version) =
            flag.split_once('@').map_or((&**flag, None), |(name, version)| (name, Some(version)));
        Ok((name.into(), toolbox.resolve(name, version).or_usage()?))
    };
    named.iter().map(resolve).collect()
}
