//! `shakedown review`

use std::io::IsTerminal;
use std::path::PathBuf;

use crate::pending::{self, Pending, SnapshotFile};
use anyhow::Context;
use clap::Args;
use console::style;
use shakedown_report::terminal;
use shakedown_report::text::{counted, one_line};
use shakedown_runner::suite::Suite;
use shakedown_scenario::Overrides;

use crate::exit::{Exit, Result};
use crate::output::print;

#[derive(Args, Debug)]
pub struct ReviewArgs {
    /// Only the cases whose id contains one of these strings
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// The directory of the scenarios
    #[arg(long, value_name = "DIR", default_value = ".")]
    dir: PathBuf,
    /// Accept every change without asking
    #[arg(long, conflicts_with = "reject")]
    accept: bool,
    /// Accept the changes that keep the same verdict, and leave the others pending
    #[arg(long, conflicts_with_all = ["accept", "reject"])]
    accept_same_verdict: bool,
    /// Reject every change without asking
    #[arg(long)]
    reject: bool,
    /// Delete the snapshots that belong to no case
    #[arg(long)]
    prune: bool,
}

impl ReviewArgs {
    pub fn execute(self) -> Result {
        let entries = Suite::read(&self.dir)?.cases(&Overrides::default())?;
        let dir = if self.dir.is_file() { self.dir.with_file_name(".") } else { self.dir.clone() };
        let mut pending = pending::all(&dir)?;
        pending.retain(|change| self.selects(&change.after.id));
        for change in &pending {
            print(&format!("{}\n", heading(change)))?;
        }
        let mut left = 0;
        for change in &pending {
            match self.decide(change)? {
                Some(true) => change.accept()?,
                Some(false) => change.reject()?,
                None => left += 1,
            }
        }
        let done = pending.len() - left;
        print(&match (done, left) {
            (0, 0) => "No snapshots to review.\n".into(),
            (_, 0) => format!("\nReviewed {}.\n", counted(done, "snapshot")),
            _ => format!(
                "\nLeft for review: {}. Add --accept or --reject{}.\n",
                counted(left, "snapshot"),
                if is_interactive() { "" } else { ", or run this on a terminal" }
            ),
        })?;

        // A single scenario file does not show which cases own the other snapshots in its directory.
        let mut orphans =
            if self.dir.is_file() { Vec::new() } else { pending::orphans(&dir, &entries)? };
        orphans.retain(|orphan| self.selects(&orphan.id));
        for SnapshotFile { path: orphan, .. } in &orphans {
            if self.prune {
                std::fs::remove_file(orphan)
                    .with_context(|| format!("cannot remove {}", orphan.display()))?;
            }
            print(&format!(
                "Unreferenced snapshot {}: {}\n",
                orphan.display(),
                if self.prune { "deleted" } else { "--prune deletes it" }
            ))?;
        }
        Ok(if left > 0 { Exit::Found } else { Exit::AsExpected })
    }

    fn selects(&self, id: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| id.contains(filter))
    }

    fn decide(&self, change: &Pending) -> anyhow::Result<Option<bool>> {
        if self.accept_same_verdict {
            return Ok(change.keeps_verdict().then_some(true));
        }
        if self.accept || self.reject {
            return Ok(Some(self.accept));
        }
        print(&format!(
            "\n{}\n{}",
            style(heading(change)).bold(),
            terminal::diff(change.before.as_deref().unwrap_or_default(), &change.after.body)
        ))?;
        if !is_interactive() {
            return Ok(None);
        }
        loop {
            print("[a]ccept, [r]eject or [s]kip? ")?;
            let mut choice = String::new();
            std::io::stdin().read_line(&mut choice)?;
            match choice.trim() {
                "a" | "accept" => return Ok(Some(true)),
                "r" | "reject" => return Ok(Some(false)),
                "" | "s" | "skip" => return Ok(None),
                _ => print(
                    "Accept saves the new outcome as the snapshot, reject discards it, and skip leaves it pending.\n",
                )?,
            }
        }
    }
}

fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// Such as `helm 4.2.0: survives -> exposed`, then the id.
fn heading(change: &Pending) -> String {
    let SnapshotFile { id, verdict, .. } = &change.after;
    let tools = id.split('/').find(|part| part.contains('@'));
    let tools = tools.map(|tools| format!("{}: ", tools.replace('@', " ").replace('+', ", ")));
    let what = match change.old_verdict() {
        None => format!("new, {verdict}"),
        Some(before) if before == *verdict => format!("snapshot changed, still {verdict}"),
        Some(before) => format!("{before} -> {verdict}"),
    };
    one_line(&format!("{}{what} ({id})", tools.unwrap_or_default()))
}
