//! The commands that the README and the tutorial show print what is shown below them.

use std::path::Path;
use std::process::Command;

use crate::sandbox::{BINARY, ROOT, Ran, Sandbox};

/// Times differ from run to run.
fn without_times(line: &str) -> String {
    let is_kept =
        |word: &&str| word.strip_suffix('s').is_none_or(|number| number.parse::<f64>().is_err());
    line.split_whitespace().filter(is_kept).collect::<Vec<_>>().join(" ")
}

/// Takes the fenced blocks of a page in order, and returns how many commands it ran.
///
/// A block whose first line is `# NAME` is the file NAME. In a `console` block, `$ ` starts a command.
fn follow(page: &str, sandbox: &Sandbox) -> usize {
    let text = std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let mut commands = 0;
    for block in text.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        if let Some(name) = body.lines().next().and_then(|line| line.strip_prefix("# ")) {
            sandbox.write(name, body);
        }
        for example in format!("\n{body}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let bin_dir = Path::new(BINARY).parent().unwrap();
            let path = std::env::var("PATH").unwrap();
            let template = sandbox.command("");
            let mut shell = Command::new("sh");
            shell.args(["-c", line]).current_dir(sandbox.path(""));
            shell.envs(template.get_envs().map(|(name, value)| (name, value.unwrap())));
            let ran = Ran::of(shell.env("PATH", format!("{}:{path}", bin_dir.display())));
            let all = format!("{}{}", ran.stdout, ran.stderr);
            assert!(ran.status < 2, "`{line}` exits {}:\n{all}", ran.status);
            let printed: Vec<_> = all.lines().map(without_times).collect();
            for line in shown.lines().filter(|line| !["...", ""].contains(&line.trim())) {
                let wanted = without_times(line);
                let fits = |printed: &String| {
                    wanted
                        .strip_suffix("...")
                        .map_or(*printed == wanted, |start| printed.starts_with(start))
                };
                assert!(printed.iter().any(fits), "`{line}` is not in:\n{all}");
            }
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_readme() {
    assert!(follow("README.md", &Sandbox::new()) > 0);
}

#[test]
fn the_tutorial() {
    assert!(follow("docs/tutorial.md", &Sandbox::new()) > 3);
}
