//! The faults are what decides a verdict, they look like the real thing, and a world is private.

mod faults;
mod fidelity;
mod library;
mod parity;
mod worlds;

use shakedown_runner::{Harness, World, WorldSpec};

/// A world with kubectl and the widget manifests.
async fn with_widgets(harness: &Harness, spec: WorldSpec) -> World {
    let world = World::start(harness, &spec.tool("kubectl", "1.34.3")).await.unwrap();
    for file in shakedown_fixtures::files("manifests/widgets") {
        shakedown_process::write_atomically(&world.work_dir().join(file.path), file.contents)
            .unwrap();
    }
    world
}

/// All that a script prints, and how it ended.
async fn shell(world: &World, script: &str) -> String {
    let output = world.command("sh").args(["-c", script]).output().await.unwrap();
    format!("{}{}{}", output.stdout, output.stderr, output.ending)
}
