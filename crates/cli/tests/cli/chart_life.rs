//! The variants of a release's life, as `shakedown charts` reports them.

use shakedown_lab::Images;
use shakedown_toolbox::Toolbox;

use crate::charts::repository;
use crate::sandbox::{Ran, Sandbox};

/// Each file has the defect of one variant.
const DEFECTS: &str = r#"
chart web
echo 'size: 1' >web/values.yaml
echo '{apiVersion: v1, kind: Service, metadata: {name: "{{ .Release.Name }}-metrics-headless"}, spec: {clusterIP: None} }' >web/templates/service.yaml
echo '{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: viewer} }' >web/templates/role.yaml
cat >web/templates/key.yaml <<'END'
apiVersion: v1
kind: Secret
metadata: {name: key}
data: {key: {{ lookup "v1" "Secret" .Release.Namespace "key" | dig "data" "key" (randAlphaNum 24 | b64enc) }} }
END
"#;
const NEW_MAP: &str = "echo 'metrics: {enabled: false}' >>web/values.yaml
echo '{{ if .Values.metrics.enabled }}{{ end }}' >web/templates/metrics.yaml";

fn verdict_of(ran: &Ran, fault: &str) -> Option<String> {
    let mut cases = ran.each("fault").into_iter().zip(ran.each("verdict"));
    cases.find(|(name, _)| name == fault).map(|(_, verdict)| verdict)
}

#[test]
fn each_defect_is_a_note_at_its_template_until_its_variant_is_named() {
    let sandbox = repository(DEFECTS, NEW_MAP);
    let ran = sandbox.run("charts --since main --format json").exits(0);
    let places = ran.listed("notes", "where");
    for file in ["key", "metrics", "role", "service"] {
        let path = format!("web/templates/{file}.yaml:");
        assert!(places.iter().any(|place| place.starts_with(&path)), "{places:?}");
    }
    assert_eq!(verdict_of(&ran, "reuse-values").as_deref(), Some("exposed"));
    for fault in ["twice", "upgrade", "rollback", "uninstall"] {
        assert_eq!(verdict_of(&ran, fault).as_deref(), Some("survives"), "{fault}");
    }
    ran.has("notes", "cause", "long-name-fails").says("has 46 characters");

    let flags = "--also long-name --skip gitops,twice,rollback,uninstall";
    let ran = sandbox.run(&format!("charts {flags} --format json")).exits(1);
    assert_eq!(ran.listed("findings", "cause"), ["long-name-fails"]);
    assert_eq!(verdict_of(&ran, "gitops"), None);
    assert_eq!(verdict_of(&ran, "reuse-values"), None);
}

mod docker {
    use super::*;

    const TESTED: &str = r#"
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers: [{name: web, image: "registry.example.com/web:1", readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: {{ .Values.port }} }]}
---
apiVersion: v1
kind: Pod
metadata: {name: web-test, annotations: {helm.sh/hook: test}}
spec:
  restartPolicy: Never
  containers:
    - name: fetch
      image: registry.example.com/web:1
      command: [sh, -c, "for try in $(seq {{ .Values.tries }}); do timeout 2 wget -qO- http://$WEB_SERVICE_HOST/hostname && exit; sleep 1; done; exit 1"]
"#;

    #[tokio::test]
    #[ignore = "needs Docker"]
    async fn a_charts_test_fails_on_kind_until_its_service_reaches_the_container() {
        let images = Images::new(Toolbox::open().unwrap());
        let image = images.archive("web", Images::KUBERNETES).await.unwrap();
        let sandbox = Sandbox::new();
        sandbox
            .write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
            .write("web/templates/all.yaml", TESTED)
            .write("web/ci/broken-values.yaml", "{port: 8080, tries: 3}")
            .write("web/ci/fixed-values.yaml", "{port: 80, tries: 60}");
        let mut command = sandbox.with_docker(
            "charts --cluster kind --fault helm-test --timeout 5m --format json --image",
        );
        let ran = Ran::of(command.arg(format!("registry.example.com/web:1={}", image.display())))
            .exits(1);
        assert_eq!(ran.each("verdict"), ["exposed", "survives"]);
        assert_eq!(ran.listed("findings", "cause"), ["helm-test-fails"]);
    }
}
