//! Gets Debian's packages without installing them, through the scripts in `fixtures/scripts/debian`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use shakedown_process::{Command, Lease, write_atomically};

const TIMEOUT: Duration = Duration::from_secs(1800);

/// Writes all the scripts to `dir`, and returns a command that runs the one called `name`.
pub(crate) fn script(name: &str, dir: &Path) -> Result<Command> {
    for file in shakedown_fixtures::files("scripts/debian") {
        write_atomically(&dir.join(file.path), file.contents)?;
    }
    Ok(Command::new("/bin/sh").arg(name).dir(dir).inherit_env().timeout(TIMEOUT))
}

/// Whether [`provide`] can get `program` where the machine lacks it.
pub fn can_provide(program: &str) -> bool {
    // Our own scenarios need no other, and a user's must not start a download by naming one.
    program == "python3" && which::which("apt-get").is_ok()
}

/// The path of `program`. If the machine lacks it, it is unpacked below `cache`.
pub async fn provide(program: &str, cache: &Path) -> Result<PathBuf> {
    if let Ok(installed) = which::which(program) {
        return Ok(installed);
    }
    let dir = cache.join("programs");
    let scratch = Lease::current()?.scratch("programs")?;
    script("provide-programs", scratch.path())?.arg(&dir).arg(program).checked().await?;
    Ok(dir.join("bin").join(program))
}
