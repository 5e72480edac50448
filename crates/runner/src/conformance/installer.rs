//! Any installer, from a short file that says how it installs a folder of manifests.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use shakedown_model::conformance::INSTALLER;
use shakedown_model::shell;
use shakedown_scenario::{LoadError, read_file};
use shakedown_toolbox::Toolbox;

use crate::suite::{Suite, SuiteCase};

const PROGRAM: &str = "installer-program";

static CASES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/conformance/cases");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Installer {
    version: u32,
    pub name: String,
    /// For `sh -e`, with the manifests in `$FOLDER`.
    install: String,
    uninstall: Option<String>,
    /// The program that the scorecard names. The default is `name`.
    program: Option<String>,
    show_version: Option<String>,
    /// Pinned tools that it runs.
    #[serde(default)]
    tools: Vec<String>,
}

impl Installer {
    pub fn read(file: &Path) -> Result<Self, Vec<LoadError>> {
        let (installer, _) = read_file::<Self>(file).map_err(|error| vec![error])?;
        let problem = if installer.version != 1 {
            "this release reads `version: 1`; upgrade Shakedown, or write `version: 1`".into()
        } else if !installer.install.contains("FOLDER") {
            "`install` never uses \"$FOLDER\", which holds the manifests to install".into()
        } else if installer.program().is_none() {
            let name = installer.program.as_ref().unwrap_or(&installer.name);
            format!(
                "`{name}` is not on PATH; install it, or name the installer's own file with `program`"
            )
        } else {
            return Ok(installer);
        };
        Err(vec![LoadError::new(file, problem)])
    }

    pub fn program(&self) -> Option<PathBuf> {
        std::path::absolute(which::which(self.program.as_ref().unwrap_or(&self.name)).ok()?).ok()
    }

    /// The tools that each of its runs is given. Its own program is one, so that the seal shows it wherever it lies.
    pub fn tools(&self) -> Vec<String> {
        [&self.tools[..], &[PROGRAM.into()]].concat()
    }

    /// `toolbox` with its program, and with its script, which is written to `dir`.
    pub fn add_to(&self, toolbox: Toolbox, dir: &Path) -> Result<Toolbox> {
        toolbox
            .with_own(PROGRAM, self.program().unwrap_or_default())?
            .with_own(INSTALLER, self.write_script(dir)?)
    }

    /// Writes the script that cases run as `installer install FOLDER` or `installer uninstall FOLDER`.
    fn write_script(&self, dir: &Path) -> Result<PathBuf> {
        let quote = |text: &str| shell::join([text]);
        let or_fail = |line: &Option<String>| quote(line.as_deref().unwrap_or("false"));
        let script = [
            "#!/bin/sh".into(),
            format!(
                "export FOLDER=\"$PWD/$2\" PROGRAM={}",
                quote(&self.program().unwrap_or_default().to_string_lossy())
            ),
            // The first folder has the pinned tools, which come before the user's own.
            format!("PATH=\"${{PATH%%:*}}\":{}", quote(&std::env::var("PATH").unwrap_or_default())),
            format!("[ \"$1\" != install ] || exec sh -ec {}", quote(&self.install)),
            format!("[ \"$1\" != uninstall ] || exec sh -ec {}", or_fail(&self.uninstall)),
            format!("exec sh -ec {}\n", or_fail(&self.show_version)),
        ]
        .join("\n");
        let path = dir.join(INSTALLER);
        shakedown_process::write_atomically(&path, script)?;
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755))?;
        Ok(path)
    }

    pub fn suite() -> Result<Suite, Vec<LoadError>> {
        Suite::embedded(&[&CASES])
    }

    /// Gives its tools to each of `entries`, and drops those that need an uninstall if it has none.
    pub fn fit(&self, entries: &mut Vec<SuiteCase>) {
        let uninstalls = |entry: &SuiteCase| {
            entry.case.script.command_lines().any(|line| line.contains("installer uninstall"))
        };
        entries.retain(|entry| self.uninstall.is_some() || !uninstalls(entry));
        for entry in entries {
            let requires = Arc::make_mut(&mut entry.case.script).requires.get_or_insert_default();
            requires.tools.splice(..0, self.tools());
        }
    }
}
