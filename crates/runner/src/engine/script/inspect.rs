//! Asks a tool that keeps a state of its own whether that state agrees with the cluster.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexSet;
use regex::Regex;
use shakedown_judge::inventory::Complaint;
use shakedown_judge::tools::{Inspection, TOOLS};
use shakedown_model::step::Step;
use shakedown_model::vars::escaped;
use shakedown_process::Ending;
use shakedown_project::read_text;
use walkdir::WalkDir;

use super::stage::Stage;
use super::step;

const DEEPEST_FOLDER: usize = 5;

pub async fn all(stage: &Stage<'_>) -> Result<BTreeMap<String, Option<Complaint>>> {
    let work = &stage.world.run_dir.work_outside()?;
    let mut complaints = BTreeMap::new();
    for inspection in &TOOLS.inspections {
        for dir in dirs_with(&inspection.marker, work) {
            let below = Path::new(".").join(dir.strip_prefix(work)?);
            let label = format!("{} in {}", inspection.shown_as, below.display());
            complaints.insert(label, complaint(inspection, &below, stage).await?);
        }
    }
    Ok(complaints)
}

fn dirs_with(marker: &str, work: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(work).max_depth(DEEPEST_FOLDER).into_iter().flatten();
    let markers = entries.filter(|entry| entry.file_name() == marker);
    markers.filter_map(|entry| Some(entry.path().parent()?.into())).collect()
}

async fn complaint(
    inspection: &Inspection,
    dir: &Path,
    stage: &Stage<'_>,
) -> Result<Option<Complaint>> {
    let world = stage.world;
    let text = commands(stage);
    let pattern = Regex::new(&inspection.passes_on)?;
    let flags: IndexSet<_> = pattern.find_iter(&text).map(|flag| flag.as_str()).collect();
    let is_there = |program: &&String| world.run_dir.tools().join("bin").join(program).exists();
    for program in inspection.programs.iter().filter(is_there) {
        let line = format!(
            "cd {} && {program} {} {}",
            shlex::try_quote(&dir.to_string_lossy())?,
            inspection.arguments,
            flags.iter().copied().collect::<Vec<_>>().join(" ")
        );
        let step = Step { sh: Some(escaped(&line)), ..Step::default() };
        let done = step::prepare(&step, stage.script, world, &stage.vars)?.run(world).await?;
        match done.output.ending {
            Ending::Exited(0) => return Ok(None),
            Ending::Exited(status) if status == inspection.status => {
                let names = Regex::new(&inspection.names)?;
                let redactor = world.redactor();
                let changes = names
                    .captures_iter(&done.output.stdout)
                    .map(|found| redactor.redact(&found[1]))
                    .collect();
                let is_meant = Regex::new(&inspection.partial)?.is_match(&text);
                return Ok(Some(Complaint {
                    message: inspection.message.clone(),
                    changes: (!is_meant).then_some(changes),
                }));
            }
            // The directory may be another program's.
            _ => {}
        }
    }
    Ok(Some(Complaint { message: "fails".into(), changes: None }))
}

/// The steps that were taken, and the scripts that they name. The set-up is left out, since it may install an old version.
fn commands(stage: &Stage<'_>) -> String {
    let labels = || stage.done.iter().skip(stage.script.setup.len()).map(|done| done.label.clone());
    let words = labels().flat_map(|label| shakedown_project::script::arguments_in(&label));
    let files = words.map(|word| stage.world.run_dir.resolve(&word));
    let scripts = files.flatten().filter_map(|file| read_text(&file));
    labels().chain(scripts).collect::<Vec<_>>().join("\n")
}
