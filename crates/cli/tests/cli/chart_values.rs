//! The search for values that break a chart.

use serde_json::Value;

use crate::charts::{repository, sh};
use crate::sandbox::Sandbox;

const VALUES: &str = "
helper: {enabled: false}
cache: false
auth: false
password:
legacy: false
port: 80
clusterDomain: cluster.local
securityContext: {privileged: false, allowPrivilegeEscalation: false}
unused: 1
";
const POD: &str = r#"apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers:
    - name: web
      image: example.com/web:1
      args: [web.{{ .Values.clusterDomain }}, db.svc.cluster.local]
      securityContext: {{ toJson .Values.securityContext }}
      {{- if .Values.cache }}
      volumeMounts: [{name: cache, mountPath: /cache}]
      {{- end }}
      {{- if .Values.auth }}
      env: [{name: PASSWORD, value: {{ b64enc .Values.password }}}]
      {{- end }}
    {{- with .Values.helper }}{{ if .enabled }}
    - {name: helper, image: {{ .Values.image }}}
    {{- end }}{{ end }}
{{ if .Values.legacy }}{{ fail "legacy is gone" }}{{ end }}
"#;
const NETWORK: &str = "apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: {{ .Values.port }}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
";

/// The id and the place of each finding that is not known, sorted.
fn new_findings(output: &str) -> Vec<String> {
    let results: Value = serde_json::from_str(output).unwrap();
    let new = results["findings"].as_array().unwrap().iter().filter(|found| found["known"] != true);
    let text = |found: &Value, key| found[key].as_str().unwrap().to_owned();
    let mut lines: Vec<_> =
        new.map(|found| text(found, "id") + " " + &text(found, "where")).collect();
    lines.sort();
    lines
}

#[test]
fn only_what_no_user_can_avoid_is_a_finding() {
    let sandbox = Sandbox::new();
    sh(&sandbox, "chart web '' ''");
    sandbox
        .write("web/values.yaml", VALUES)
        .write("web/templates/pod.yaml", POD)
        .write("web/templates/network.yaml", NETWORK);
    let ran = sandbox.run("charts --format json").exits(1);
    assert_eq!(
        new_findings(&ran.stdout),
        [
            "web/value-breaks-object/templates/pod.yaml/cache web/templates/pod.yaml:10",
            "web/value-breaks-reference/templates/network.yaml/port web/templates/network.yaml:4",
            "web/value-breaks-template/templates/pod.yaml/helper.enabled web/templates/pod.yaml:17",
        ]
    );
    ran.says("clusterDomain=cluster.example").says("unused");
    assert_eq!(sandbox.path("web/templates").read_dir().unwrap().count(), 3);
    let ran = sandbox.run("charts --skip values --fault twice --format json").exits(0);
    assert_eq!(ran.each("fault"), ["twice"]);
}

#[test]
fn a_change_is_blamed_only_for_the_values_that_it_breaks() {
    let broken = |name: &str| {
        format!(
            "echo '{name}: false' >>web/values.yaml; echo '{{{{ if .Values.{name} }}}}a: b: c{{{{ end }}}}' >web/templates/{name}.yaml"
        )
    };
    let sandbox = repository(&format!("chart web; {}", broken("old")), &broken("new"));
    let ran = sandbox.run("charts --since main --fault values --format json").exits(1);
    let expected = "web/value-breaks-template/templates/new.yaml/new web/templates/new.yaml:1";
    assert_eq!(new_findings(&ran.stdout), [expected]);
    ran.says("templates/old.yaml/old");
}
