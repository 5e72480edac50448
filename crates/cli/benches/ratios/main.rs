//! Each speed figure as a ratio of two measurements in one run. `docs/performance.md` has the method.

mod charts;
mod clusters;
mod default_check;
mod gateway;
#[expect(dead_code, reason = "the tests use the other kernels")]
#[path = "../../tests/cli/kernels.rs"]
mod kernels;
mod measure;
mod scaling;
mod seal;
mod sweeps;

use anyhow::Result;

#[tokio::main]
async fn main() -> Result<()> {
    let filters: Vec<_> =
        std::env::args().skip(1).filter(|filter| !filter.starts_with('-')).collect();
    let is_wanted =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    // Tools and images are fetched by a first, unmeasured, use within each benchmark.
    if is_wanted("lint") {
        scaling::scenarios()?;
    }
    if is_wanted("seal") {
        seal::one_run()?;
    }
    if is_wanted("folder") {
        seal::large_directory()?;
    }
    if is_wanted("gateway") {
        gateway::blob().await?;
    }
    if is_wanted("check") {
        scaling::crds()?;
    }
    if is_wanted("default") {
        default_check::times().await?;
    }
    if is_wanted("charts") {
        charts::against_chart_testing().await?;
    }
    if is_wanted("values") {
        charts::values()?;
    }
    if is_wanted("memory") {
        default_check::memory()?;
    }
    if is_wanted("start") {
        clusters::start().await?;
    }
    if is_wanted("rewind") {
        sweeps::rewind().await?;
    }
    if is_wanted("sweep-chart") {
        sweeps::chart()?;
    }
    if is_wanted("sweep-growth") {
        sweeps::config_maps()?;
    }
    if is_wanted("suite") {
        clusters::crd_race()?;
    }
    if is_wanted("reset") {
        clusters::clean_kind().await?;
    }
    Ok(())
}
