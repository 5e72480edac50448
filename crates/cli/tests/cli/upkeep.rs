//! `tools`, `doctor` and `completions`.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn tools_can_be_carried_to_a_machine_with_no_network_and_pruned_there() {
    let sandbox = Sandbox::new();
    sandbox.run("tools export tools.tar crane").exits(0);
    // Nothing listens on port 1.
    let offline = |line| {
        Ran::of(
            sandbox
                .command(line)
                .env("SHAKEDOWN_CACHE_DIR", sandbox.path("cold"))
                .env("SHAKEDOWN_MIRROR", "http://127.0.0.1:1"),
        )
    };
    let case = "run forms-crane-catalog/host-path/ --strict";
    offline(case).exits(3).says("shakedown tools import");
    offline("tools import tools.tar").exits(0);
    offline(case).exits(0);
    offline("tools").says("0.21.6*");
    offline("tools prune").says("Removed 0 packages");
    offline("tools prune --all").says("Removed 1 package");
    offline(case).exits(3);
}

#[test]
fn doctor_says_what_is_missing_and_how_to_get_it() {
    Sandbox::new()
        .run("doctor")
        .exits(0)
        .says("no  Docker")
        .says("install and start Docker")
        .says("--tool rke2=PATH")
        .says("can run here");
}

#[test]
fn doctor_tells_a_script_by_its_exit_status_whether_labs_can_run() {
    Sandbox::new().run("doctor --docker").exits(3).says("install and start Docker");
}

#[test]
fn completions_know_the_flags() {
    Sandbox::new().run("completions bash").exits(0).says("--keep-failed");
}
