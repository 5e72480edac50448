//! The shell text of a command: which line started a process, and what an edit makes of that line.

mod commands;
mod interpolate;
mod rewrite;
mod split;

use std::path::{Path, PathBuf};

use shakedown_model::edit::{Change, Edit};
use shakedown_model::journal::Sender;
use shakedown_model::pattern::regex;
use shakedown_model::shell;

use self::commands::Command;
pub use self::interpolate::interpolate;
pub use self::split::{arguments_in, mentioned_names};
use crate::Project;
use crate::project::repository_of;

const VENDOR_DIRS: [&str; 7] =
    ["3rdparty", "external", "node_modules", "third-party", "third_party", "upstream", "vendor"];

/// A command line, and the scripts in the project that it leads to.
pub struct Scripts {
    command: Vec<String>,
    /// The command line comes first.
    scripts: Vec<Script>,
}

struct Script {
    /// The path relative to the project. The command line has none.
    file: Option<PathBuf>,
    text: String,
    is_makefile: bool,
    /// Whether a run has its own copy of the script, which can be patched.
    is_private: bool,
    /// Whether it is someone else's script, whose next update would undo a patch.
    is_vendored: bool,
    commands: Vec<Command>,
}

/// A command and its scripts after some edits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    pub command: Vec<String>,
    /// The relative path and new text of each script that has changed.
    pub files: Vec<(PathBuf, String)>,
    /// The change for a reader: a unified diff of the files, and the command if that is new.
    pub shown: String,
}

impl Scripts {
    pub fn of(command: &[String], project: &Project) -> Self {
        let text = inline_script(command)
            .map_or_else(|| shell::join(command), |index| command[index].clone());
        let mut scripts = vec![Script::new(None, text, true)];
        for (path, text) in &project.sources().files {
            if is_makefile(path) || is_shell_script(path, text) {
                let is_private = path.starts_with(project.root())
                    && !project.shared().iter().any(|shared| path.starts_with(shared));
                let file = path_between(project.root(), path);
                let is_in_submodule = repository_of(path) != project.repository();
                let is_vendored = is_in_submodule
                    || file.iter().any(|part| VENDOR_DIRS.iter().any(|dir| part == *dir));
                scripts.push(Script {
                    is_vendored,
                    ..Script::new(Some(file), text.clone(), is_private)
                });
            }
        }
        Self { command: command.into(), scripts }
    }

    /// `FILE:LINE` of the line that started `sender`, or else one of its parent processes.
    ///
    /// `runs` list the processes of each run in order, which tells similar lines apart.
    pub fn place_of(&self, sender: &Sender, runs: &[Vec<&Sender>]) -> Option<String> {
        let (script, command) = self.find(sender, runs).or_else(|| self.callers(sender).next())?;
        Some(self.scripts[script].place_of(command))
    }

    /// `FILE:LINE` of the last error of a shell's own in `output`.
    pub fn place_of_shell_error(&self, output: &str) -> Option<String> {
        let pattern = regex(r"(?m)^(\S+): (?:line )?(\d+): ");
        let (_, [file, line]) = pattern.captures_iter(output).last()?.extract();
        let is_named = |script: &&Script| {
            script.file.as_ref().is_some_and(|own| own.file_name() == Path::new(file).file_name())
        };
        Some(self.scripts.iter().find(is_named)?.place(line.parse().ok()?))
    }

    /// `FILE:LINE` of the first command that has the argument `word`.
    pub fn place_of_word(&self, word: &str) -> Option<String> {
        self.scripts.iter().find_map(|script| {
            let has_word = |command: &&Command| {
                command.words.iter().any(|(_, own)| own.as_deref() == Some(word))
            };
            Some(script.place_of(script.commands.iter().find(has_word)?))
        })
    }

    /// A shell script that the command or another script runs, and that has CRLF line ends.
    pub fn with_crlf(&self) -> Option<&Path> {
        let scripts = self.scripts.iter().filter(|script| script.text.contains("\r\n"));
        scripts.filter_map(|script| script.file.as_deref()).find(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            self.scripts
                .iter()
                .any(|other| other.file.as_deref() != Some(file) && other.text.contains(&*name))
        })
    }

    /// `None` unless the line of each edit is found, in a script that is not shared.
    ///
    /// `runs` list, in order, the processes of each run that an edit may come from.
    pub fn patch(&self, edits: &[Edit], runs: &[Vec<&Sender>]) -> Option<Patch> {
        let mut splices = vec![Vec::new(); self.scripts.len()];
        for Edit { sender, change } in edits {
            let (mut index, mut command) = self.find(sender, runs)?;
            if self.scripts[index].is_vendored {
                // A wait can come before the user's call of that script. No other change can be made from outside.
                let Change::RunBefore(_) = change else { return None };
                (index, command) =
                    self.callers(sender).find(|(index, _)| !self.scripts[*index].is_vendored)?;
            }
            let script = &self.scripts[index];
            if !script.is_private {
                return None;
            }
            for splice in rewrite::splices(script, command, change)? {
                if !splices[index].contains(&splice) {
                    splices[index].push(splice);
                }
            }
        }
        let mut patch = Patch { command: self.command.clone(), ..Patch::default() };
        for (script, splices) in
            self.scripts.iter().zip(splices).filter(|(_, splices)| !splices.is_empty())
        {
            let text = rewrite::apply(&script.text, splices)?;
            match (&script.file, inline_script(&self.command)) {
                (Some(file), _) => {
                    let [old, new] = ["a", "b"].map(|side| format!("{side}/{}", file.display()));
                    let diff = similar::TextDiff::from_lines(&script.text, &text);
                    patch.shown +=
                        &diff.unified_diff().context_radius(1).header(&old, &new).to_string();
                    patch.files.push((file.clone(), text));
                }
                (None, Some(index)) => patch.command[index] = text,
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

    /// The commands that started the parent processes of `sender`, nearest first.
    fn callers(&self, sender: &Sender) -> impl Iterator<Item = (usize, &Command)> {
        sender.parents.iter().filter_map(|(_, args)| {
            // The kernel puts the interpreter in front of a script that is run by its name.
            let find = |args: &[String]| {
                self.find(&Sender { args: args.into(), ..Sender::default() }, &[])
            };
            find(args).or_else(|| find(args.get(1..)?))
        })
    }

    fn find(&self, sender: &Sender, runs: &[Vec<&Sender>]) -> Option<(usize, &Command)> {
        let best = self.best_matches(sender);
        let first = |best: &[(usize, &Command)]| {
            best.first().map(|(index, command)| (*index, command.span.start))
        };
        let earlier = runs
            .iter()
            .find_map(|run| Some(&run[..run.iter().position(|other| other.id == sender.id)?]));
        let alike = earlier
            .unwrap_or_default()
            .iter()
            .filter(|other| first(&self.best_matches(other)) == first(&best));
        best.get(alike.count().checked_rem(best.len())?).copied()
    }

    /// The commands that share the most words with a process, preferring a script that one of its parents runs.
    fn best_matches(&self, sender: &Sender) -> Vec<(usize, &Command)> {
        let words = sender.words();
        let mut ranked = Vec::new();
        for (index, script) in self.scripts.iter().enumerate() {
            let name = script.file.as_ref().and_then(|file| file.file_name());
            let is_parent = sender
                .parents
                .iter()
                .flat_map(|(_, args)| args)
                .any(|arg| Path::new(arg).file_name() == name);
            for command in &script.commands {
                if let Some(similarity) = command.similarity(&words) {
                    ranked.push(((similarity, is_parent), index, command));
                }
            }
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
        Self { file, text, is_makefile, is_private, is_vendored: false, commands }
    }

    fn place(&self, line: usize) -> String {
        let file = self.file.as_ref().map_or("command".into(), |file| file.display().to_string());
        format!("{file}:{line}")
    }

    fn place_of(&self, command: &Command) -> String {
        self.place(self.text[..command.span.start].matches('\n').count() + 1)
    }
}

/// The index of the script in a command such as `sh -ec SCRIPT`.
fn inline_script(command: &[String]) -> Option<usize> {
    let program = command.first()?.rsplit('/').next()?;
    let flag = command.iter().position(|word| regex("^-[a-z]*c[a-z]*$").is_match(word))?;
    (["sh", "bash", "dash", "ash", "ksh", "zsh"].contains(&program) && flag + 1 < command.len())
        .then_some(flag + 1)
}

fn is_makefile(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("makefile"))
        || path.extension() == Some("mk".as_ref())
}

fn is_shell_script(path: &Path, text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    if first.starts_with("#!") {
        first.split(['/', ' ']).any(|word| word.ends_with("sh"))
    } else {
        path.extension().is_some_and(|extension| extension == "sh" || extension == "bash")
    }
}

/// The relative path from one real directory to another path.
pub fn path_between(from: &Path, to: &Path) -> PathBuf {
    let common = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(common).map(|_| "..".as_ref());
    up.chain(to.iter().skip(common)).collect()
}

#[cfg(test)]
mod tests;
