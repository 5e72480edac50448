//! `shakedown charts` gives a chart the CRDs and the server that it expects.

use rstest::rstest;

use crate::charts::{findings, repository};

const INSTALL: &str = "charts --fault crd-delay --format json";
const SUPPLIED: &str = "servicemonitors.monitoring.coreos.com got a CRD";
const FUNCTIONS: &str = r#"
monitor() { object monitoring.coreos.com/v1 ServiceMonitor a; }
HAS='.Capabilities.APIVersions.Has "monitoring.coreos.com/v1"'
"#;

#[rstest]
#[case::guarded(r#"chart web '' "{{ if $HAS }}$(monitor){{ end }}""#)]
#[case::demanded(r#"chart web '' "{{ if not ($HAS) }}{{ fail \"no CRDs\" }}{{ end }}$(monitor)""#)]
#[case::with_a_secret_of_an_operator(
    r#"chart web '' "$(monitor; object cert-manager.io/v1 Certificate a '' 'spec: {secretName: tls}'
    deploy web 'env: [{name: A, valueFrom: {secretKeyRef: {name: tls, key: ca.crt} } }]')""#
)]
fn a_well_known_crd_is_supplied(#[case] files: &str) {
    repository(&format!("{FUNCTIONS}{files}"), "").run(INSTALL).exits(0).says(SUPPLIED);
}

#[test]
fn a_crd_that_the_chart_owns_is_not_supplied() {
    let files =
        r#"chart web '' "$(monitor; crd ServiceMonitor servicemonitors monitoring.coreos.com)""#;
    let ran = repository(&format!("{FUNCTIONS}{files}"), "").run(INSTALL).exits(1);
    assert_eq!(findings(&ran), [("web/unknown-kind/ServiceMonitor".into(), false)]);
}

#[rstest]
#[case::none_is_pinned(">=1.99.0-0", "")]
#[case::another_was_named("<1.34.0-0", "--kubernetes 1.34.3")]
fn a_kube_version_that_we_lack_is_no_finding(#[case] range: &str, #[case] flags: &str) {
    let sandbox = repository(&format!("chart web 'kubeVersion: \"{range}\"'"), "");
    sandbox.run(&format!("{INSTALL} {flags}")).exits(3).has_verdict("not-run").says("--kubernetes");
}

#[test]
fn the_newest_server_that_fits_the_kube_version_is_used() {
    let ran = repository("chart web 'kubeVersion: \"<1.34.0-0\"'", "").run(INSTALL).exits(0);
    assert_eq!(ran.cases()[0]["tools"]["kubernetes"], "1.33.4");
}
