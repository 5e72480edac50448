//! `shakedown clean`

use shakedown_report::text::counted;
use shakedown_runner::Harness;

use crate::exit::{Exit, Result};
use crate::output::print;

pub async fn execute() -> Result {
    let (runs, in_docker) = Harness::open()?.remove_leftovers().await?;
    print(&format!(
        "Cleaned up after {}, and removed {} from Docker.\n",
        counted(runs, "killed run"),
        counted(in_docker, "object")
    ))?;
    Ok(Exit::AsExpected)
}
