//! What the sandbox costs, and that the size of the user's directory does not matter.

use anyhow::Result;
use shakedown_process::write_atomically;
use tempfile::TempDir;

use crate::kernels::Kernel;
use crate::measure::{at_most, median, shakedown, verdict};

const ROUNDS: usize = 5;
const RUNS: usize = 20;
const MAX_ADDED_SECONDS: f64 = 0.15;
const FILES: usize = 100_000;

/// A run with no cluster, so that little but the sandbox is measured.
pub fn one_run() -> Result<()> {
    let dir = TempDir::new()?;
    write_atomically(&dir.path().join("installer/a"), "")?;
    let scenario = "version: 1\ntitle: It\ncluster: none\nfolder: ../installer\nsteps: ['true']";
    write_atomically(&dir.path().join("s/a.yaml"), scenario)?;
    shakedown(dir.path(), "run --dir s", 1)?;
    shakedown(dir.path(), "review --dir s --accept", 0)?;
    let line = format!("run --dir s --unsealed --repeat {RUNS}");
    let kernels = [Kernel::NoSeal, Kernel::Whole, Kernel::NoNamespaces];
    let mut samples = kernels.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (kernel, samples) in kernels.iter().zip(&mut samples) {
            samples.push(kernel.within(|| shakedown(dir.path(), &line, 0))?.seconds / RUNS as f64);
        }
    }
    let medians = samples.map(median);
    for (kernel, sealed) in kernels.iter().zip(medians).skip(1) {
        let seal = kernel.seal();
        let unsealed = medians[0];
        println!(
            "a run sealed by {seal}: {sealed:.3} s against {unsealed:.3} s, {:.3} s more; target {MAX_ADDED_SECONDS}: {}",
            sealed - unsealed,
            verdict(sealed - unsealed <= MAX_ADDED_SECONDS)
        );
    }
    Ok(())
}

pub fn large_directory() -> Result<()> {
    let empty = TempDir::new()?;
    let large = TempDir::new()?;
    let contents = vec![b'x'; (1usize << 30).div_ceil(FILES)];
    for number in 0..FILES {
        let dir = large.path().join(format!("part-{}", number % 100));
        std::fs::create_dir_all(&dir)?;
        std::fs::write(dir.join(format!("{number}.yaml")), &contents)?;
    }
    // The disk would otherwise be busy with those while the checks run.
    nix::unistd::syncfs(std::fs::File::open(large.path())?)?;
    for file in shakedown_fixtures::files("manifests/widgets") {
        for dir in [&empty, &large] {
            write_atomically(&dir.path().join(file.path), file.contents)?;
        }
    }
    let line = "check --fault crd-delay -- sh -ec 'kubectl apply -f v1/crd.yaml; kubectl apply -f widget.yaml'";
    shakedown(empty.path(), line, 1)?;
    let mut in_empty = Vec::new();
    let mut in_large = Vec::new();
    for _ in 0..ROUNDS {
        in_empty.push(shakedown(empty.path(), line, 1)?.seconds);
        in_large.push(shakedown(large.path(), line, 1)?.seconds);
    }
    let what = "`check` in a folder of 1 GiB and 100,000 files, against an empty one";
    at_most(what, "s", median(in_large), median(in_empty), 1.2);
    Ok(())
}
