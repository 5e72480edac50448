//! Placeholders for the pinned tools that a run has not been given. Each notes that it was wanted.

use anyhow::Result;
use shakedown_process::files_below;

use super::RunDir;

const WANTED: &str = "wanted";
/// A script may put a copy of its own further down its PATH. A snap cannot start in the sandbox.
const PLACEHOLDER: &str = r#"#!/bin/sh
name=${0##*/} IFS=:
for folder in $PATH; do
  case $folder in */snap/bin) continue; esac
  if [ -f "$folder/$name" ] && [ -x "$folder/$name" ] && ! [ "$folder/$name" -ef "$0" ]; then exec "$folder/$name" "$@"; fi
done
: >MARK
exit 127
"#;

pub fn offer(run_dir: &RunDir, tools: &[String]) -> Result<()> {
    let wanted = run_dir.root().join(WANTED);
    std::fs::create_dir_all(&wanted)?;
    for tool in tools {
        let mark = shakedown_model::shell::join([super::text(&wanted.join(tool))]);
        run_dir.add_program(tool, &PLACEHOLDER.replace("MARK", &mark))?;
    }
    Ok(())
}

/// The tools whose placeholders have run.
pub fn wanted(run_dir: &RunDir) -> Vec<String> {
    files_below(&run_dir.root().join(WANTED)).map(|name| super::text(&name)).collect()
}
