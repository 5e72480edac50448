//! Shows a run the plugins that its user has installed, which its new HOME would hide.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use shakedown_judge::tools::{Plugins, TOOLS};

use super::RunDir;

/// The programs for which this user has plugins.
pub fn programs() -> Vec<String> {
    let with_plugins = TOOLS.plugins.iter().filter(|plugins| !installed(plugins).is_empty());
    with_plugins.map(|plugins| plugins.program.clone()).collect()
}

/// Each gets a link of its own, so that a command can still install and remove plugins.
pub fn link(run_dir: &RunDir, programs: &[String]) -> Result<()> {
    for plugins in TOOLS.plugins.iter().filter(|plugins| programs.contains(&plugins.program)) {
        let own = run_dir.home().join(plugins.places.get("HOME").context("it has no place")?);
        fs::create_dir_all(&own)?;
        for plugin in installed(plugins) {
            let link = own.join(plugin.file_name().unwrap_or_default());
            if !link.exists() {
                run_dir.show(&plugin)?;
                std::os::unix::fs::symlink(plugin, link)?;
            }
        }
    }
    Ok(())
}

fn installed(plugins: &Plugins) -> Vec<PathBuf> {
    let directories = plugins.places.iter().find_map(|(variable, below)| {
        let value = std::env::var_os(variable).filter(|value| !value.is_empty())?;
        Some(std::env::split_paths(&value).map(|path| path.join(below)).collect::<Vec<_>>())
    });
    let entries = directories.into_iter().flatten().flat_map(fs::read_dir).flatten().flatten();
    entries
        .flat_map(|entry| std::path::absolute(entry.path()))
        .filter(|path| path.is_dir())
        .collect()
}
