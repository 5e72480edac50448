//! `bisect` finds the changes that the reports name.

use crate::sandbox::Sandbox;

#[test]
fn helm_stops_waiting_for_crds_at_4_0_0() {
    let ran = Sandbox::new().run("bisect helm-crds-folder --tool helm").exits(0);
    ran.says("helm 3.19.0 -> 4.0.0: survives -> exposed")
        .says("verdict: survives")
        .says("verdict: exposed");
}

#[test]
fn kubeadm_changes_the_coredns_path_and_changes_it_back() {
    let ran = Sandbox::new().run("bisect coredns-flat-mirror --tool kubeadm").exits(0);
    ran.says("kubeadm 1.20.3 -> 1.21.0: survives -> exposed")
        .says("kubeadm 1.21.0 -> 1.21.2: exposed -> survives");
}

#[test]
fn bisects_versions_that_the_scenario_does_not_name() {
    let sandbox = Sandbox::new();
    let script = "matrix: [{crane: 0.21.6}]\nsteps: [sh: 'crane version; test ${{ word }}-${{ crane.version }} \\< storm-0.21.2']";
    sandbox.write("a.yaml", crate::sandbox::bare(script));
    sandbox.run("bisect a --dir . --tool crane").exits(0).says("first changes at crane 0.21.2");
    sandbox
        .run("bisect a --dir . --tool crane --from 0.21.3")
        .exits(1)
        .says("Each gives `exposed`");
}
