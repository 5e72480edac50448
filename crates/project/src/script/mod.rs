//! The shell text of a command: which line started a process, and what an edit makes of that line.

mod commands;
mod interpolate;
mod rewrite;
mod split;

use std::path::{Path, PathBuf};

use shakedown_model::edit::Edit;
use shakedown_model::journal::Sender;
use shakedown_model::pattern::regex;
use shakedown_model::shell;

use self::commands::Command;
pub use self::interpolate::interpolate;
pub use self::split::{arguments_in, mentioned_names};
use crate::Project;

/// A command line, and the scripts in its folder that it leads to.
pub struct Scripts {
    command: Vec<String>,
    /// The command line comes first.
    scripts: Vec<Script>,
}

struct Script {
    /// By its path from the folder. The command line has none.
    file: Option<PathBuf>,
    text: String,
    is_makefile: bool,
    /// Whether a run has a copy of its own, which it may be given another text of.
    is_private: bool,
    commands: Vec<Command>,
}

/// A command and its scripts, with some edits made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    pub command: Vec<String>,
    /// The new text of each script that has changed, by its path from the folder.
    pub files: Vec<(PathBuf, String)>,
    /// The change for a reader: a unified diff of the files, and the command if that is new.
    pub shown: String,
}

impl Scripts {
    pub fn of(command: &[String], project: &Project) -> Self {
        let text =
            inline_script(command).map_or_else(|| shell::join(command), |at| command[at].clone());
        let mut scripts = vec![Script::new(None, text, true)];
        for (path, text) in &project.sources().files {
            if is_makefile(path) || is_shell_script(path, text) {
                let is_private = path.starts_with(project.root())
                    && !project.shared().iter().any(|it| path.starts_with(it));
                scripts.push(Script::new(
                    Some(path_between(project.root(), path)),
                    text.clone(),
                    is_private,
                ));
            }
        }
        Self { command: command.into(), scripts }
    }

    /// `FILE:LINE` for the line that started `sender`, or else one of the processes above it.
    ///
    /// `runs` have the processes of its run in order, which tells like lines apart.
    pub fn place_of(&self, sender: &Sender, runs: &[Vec<&Sender>]) -> Option<String> {
        let mut above = sender
            .parents
            .iter()
            .map(|(_, args)| Sender { args: args.clone(), ..Sender::default() });
        let (script, command) =
            self.find(sender, runs).or_else(|| above.find_map(|it| self.find(&it, &[])))?;
        let script = &self.scripts[script];
        let line = script.text[..command.span.start].matches('\n').count() + 1;
        let file = script.file.as_ref().map_or("command".into(), |file| file.display().to_string());
        Some(format!("{file}:{line}"))
    }

    /// Missing unless each edit finds its line, in a script that a run has its own copy of.
    ///
    /// `runs` have the processes of each run that an edit may stem from, in order.
    pub fn patch(&self, edits: &[Edit], runs: &[Vec<&Sender>]) -> Option<Patch> {
        let mut splices = vec![Vec::new(); self.scripts.len()];
        for Edit { sender, change } in edits {
            let (index, command) = self.find(sender, runs)?;
            let script = Some(&self.scripts[index]).filter(|it| it.is_private)?;
            for splice in rewrite::splices(script, command, change)? {
                if !splices[index].contains(&splice) {
                    splices[index].push(splice);
                }
            }
        }
        let mut patch = Patch { command: self.command.clone(), ..Patch::default() };
        for (script, splices) in self.scripts.iter().zip(splices).filter(|(_, it)| !it.is_empty()) {
            let text = rewrite::apply(&script.text, splices)?;
            match (&script.file, inline_script(&self.command)) {
                (Some(file), _) => {
                    let [old, new] = ["a", "b"].map(|side| format!("{side}/{}", file.display()));
                    let diff = similar::TextDiff::from_lines(&script.text, &text);
                    patch.shown +=
                        &diff.unified_diff().context_radius(1).header(&old, &new).to_string();
                    patch.files.push((file.clone(), text));
                }
                (None, Some(at)) => patch.command[at] = text,
                (None, None) if commands::is_one_command(&text) => {
                    patch.command = shlex::split(&text)?
                }
                (None, None) => patch.command = vec!["sh".into(), "-ec".into(), text],
            }
        }
        if patch.command != self.command {
            patch.shown += &shell::join(&patch.command);
        }
        Some(patch)
    }

    fn find(&self, sender: &Sender, runs: &[Vec<&Sender>]) -> Option<(usize, &Command)> {
        let best = self.best_for(sender);
        let first =
            |best: &[(usize, &Command)]| best.first().map(|(index, it)| (*index, it.span.start));
        let earlier =
            runs.iter().find_map(|run| Some(&run[..run.iter().position(|it| it.id == sender.id)?]));
        let alike = earlier
            .unwrap_or_default()
            .iter()
            .filter(|it| first(&self.best_for(it)) == first(&best));
        best.get(alike.count().checked_rem(best.len())?).copied()
    }

    /// The commands that have the most words in common with a process, in the script that is nearest to it.
    fn best_for(&self, sender: &Sender) -> Vec<(usize, &Command)> {
        let words = sender.words();
        let mut ranked = Vec::new();
        for (index, script) in self.scripts.iter().enumerate() {
            let name = script.file.as_ref().and_then(|it| it.file_name());
            let is_above = sender
                .parents
                .iter()
                .flat_map(|(_, args)| args)
                .any(|it| Path::new(it).file_name() == name);
            ranked.extend(
                script
                    .commands
                    .iter()
                    .filter_map(|it| Some(((it.likeness(&words)?, is_above), index, it))),
            );
        }
        let best = ranked.iter().map(|(rank, index, _)| (*rank, std::cmp::Reverse(*index))).max();
        ranked.retain(|(rank, index, _)| Some((*rank, std::cmp::Reverse(*index))) == best);
        ranked.into_iter().map(|(_, index, command)| (index, command)).collect()
    }
}

impl Script {
    fn new(file: Option<PathBuf>, text: String, is_private: bool) -> Self {
        let is_makefile = file.as_deref().is_some_and(is_makefile);
        let commands = if is_makefile { commands::in_recipes(&text) } else { commands::all(&text) };
        Self { file, text, is_makefile, is_private, commands }
    }
}

/// Which word is the script, in a command such as `sh -ec SCRIPT`.
fn inline_script(command: &[String]) -> Option<usize> {
    let program = command.first()?.rsplit('/').next()?;
    let flag = command.iter().position(|word| regex("^-[a-z]*c[a-z]*$").is_match(word))?;
    (["sh", "bash", "dash", "ash", "ksh", "zsh"].contains(&program) && flag + 1 < command.len())
        .then_some(flag + 1)
}

fn is_makefile(path: &Path) -> bool {
    path.file_name().is_some_and(|it| it.eq_ignore_ascii_case("makefile"))
        || path.extension() == Some("mk".as_ref())
}

fn is_shell_script(path: &Path, text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    match first.starts_with("#!") {
        true => first.split(['/', ' ']).any(|word| word.ends_with("sh")),
        false => path.extension().is_some_and(|it| it == "sh" || it == "bash"),
    }
}

/// The relative path from one real folder to another path.
pub fn path_between(from: &Path, to: &Path) -> PathBuf {
    let common = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(common).map(|_| "..".as_ref());
    up.chain(to.iter().skip(common)).collect()
}

#[cfg(test)]
mod tests;
