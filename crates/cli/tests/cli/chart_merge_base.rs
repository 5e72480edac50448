//! Under `--since`, only a finding that the merge base lacks fails the run.

use std::io::{BufRead, BufReader};

use nix::sys::signal::Signal;

use crate::charts::{findings, repository, sh};
use crate::mess::{signal, start};
use crate::sandbox::Ran;

/// `leftover NAME` writes an object that outlives an uninstall.
const LEFTOVER: &str = "leftover() { object rbac.authorization.k8s.io/v1 ClusterRole $1 'annotations: {helm.sh/hook: pre-install}'; }";

const SLOW: &str = "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}";

#[test]
fn an_old_finding_passes_in_every_format_and_hides_no_new_one() {
    let old = format!(r#"{LEFTOVER}; chart web '' "$(leftover old)""#);
    let sandbox = repository(&old, "mkdir web/ci; touch web/ci/new-values.yaml");
    let line = "charts --since main --fault uninstall";
    let ran = sandbox.run(&format!("{line} -o a.md -o a.xml -o a.html")).exits(0);
    assert!(!ran.stderr.contains("new finding"), "{}", ran.stderr);
    ran.says("1 already there");
    for file in ["a.md", "a.xml", "a.html"] {
        assert!(
            sandbox.read(file).to_lowercase().contains("already there at the merge base"),
            "{file}"
        );
    }

    sh(&sandbox, &format!("{LEFTOVER}; leftover new >web/templates/b.yaml"));
    let found = findings(&sandbox.run(&format!("{line} --format json")).exits(1));
    assert_eq!(found.len(), 2);
    for (id, already_there) in found {
        assert_eq!(id.ends_with("/old"), already_there, "{id}");
    }
}

#[test]
fn a_failed_install_passes_only_if_another_values_file_installs() {
    let old = r#"chart web '' '{{ required "a" .Values.a | and "" }}'
        mkdir web/ci; touch web/ci/bad-values.yaml"#;
    let sandbox = repository(old, "touch web/README.md");
    let line = "charts --since main --fault crd-delay --format json";
    sandbox.run(line).exits(1);
    sandbox.write("web/ci/good-values.yaml", "a: 1");
    let found = findings(&sandbox.run(line).exits(0));
    assert!(matches!(found[..], [(_, true)]), "{found:?}");
}

#[test]
fn the_merge_base_has_its_own_copy_of_a_shared_values_file() {
    let old = r#"chart web '' "$(deploy web '{{ .Values.field }}: Never')"
        echo 'field: imagePullPolicy' >shared.yaml"#;
    let sandbox = repository(old, "echo 'field: typo' >shared.yaml");
    sandbox.run("charts --since main --fault unknown-field --helm 3.19.0 -f shared.yaml").exits(1);
}

#[test]
fn a_finding_is_not_new_until_the_merge_base_has_been_checked() {
    // The old chart takes minutes to render, so the signal comes before its result.
    let old = format!(
        r#"{LEFTOVER}; chart web '' "$(leftover old)"
        echo '{SLOW}' >web/templates/slow.yaml"#
    );
    let sandbox = repository(&old, "rm web/templates/slow.yaml");
    let mut run =
        start(&mut sandbox.command("charts --since main --fault uninstall --format json -o a.xml"));
    let mut progress = BufReader::new(run.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().contains("1 finding")));
    signal(run.id(), Signal::SIGINT);
    let ran = Ran::from(run.wait_with_output().unwrap()).exits(3);
    assert_eq!(findings(&ran), []);
    assert!(ran.listed("incomplete", "id")[0].ends_with("/old"), "{}", ran.stdout);
    assert!(!sandbox.read("a.xml").contains("<failure"));
}
