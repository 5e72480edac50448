//! Writes down in full what a snapshot only sums up.

use std::path::Path;

use anyhow::Result;
use shakedown_model::redact::Redactor;
use shakedown_process::{Log, write_private};

use crate::World;

/// All that the steps printed, and the whole request log.
pub fn write_run(file: &Path, world: &World) -> Result<()> {
    let mut log = String::new();
    for (label, output) in world.transcript() {
        log += &format!("$ {label}\n{}{}[{}]\n\n", output.stdout, output.stderr, output.ending);
    }
    log += "Journal, in milliseconds:\n";
    let journal = world.journal().entries();
    log.extend(journal.iter().map(|entry| format!("{:>7} {}\n", entry.millis, entry.event)));
    write_private(file, world.redactor().hide_secrets(&log))
}

/// The logs of the servers go into a directory beside the run's `file`, and named like it.
pub fn write_servers(file: &Path, logs: &[Log], redactor: &Redactor) -> Result<()> {
    logs.iter().try_for_each(|Log { name, text }| {
        write_private(
            &file.with_extension("").join(format!("{name}.log")),
            redactor.hide_secrets(text),
        )
    })
}
