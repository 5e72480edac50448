//! Ten correct installers raise no alarm, and ten faulty ones are caught.

use rstest::rstest;

use crate::sandbox::Sandbox;

const APPLY: &str = "kubectl apply -f v1/crd.yaml";

/// Each as flags for `check`, and a script. `APPLY` stands for the CRD's apply.
pub const CORRECT: [(&str, &str); 10] = [
    ("", "APPLY; kubectl wait --for condition=Established -f v1/crd.yaml; kubectl apply -f widget.yaml"),
    ("", "APPLY; for _ in $(seq 20); do kubectl apply -f widget.yaml && exit; sleep 0.1; done; exit 1"),
    ("", "APPLY; for _ in $(seq 20); do kubectl get -f v1/crd.yaml -o yaml | grep -q InitialNamesAccepted && break; done; kubectl apply -f widget.yaml"),
    ("", "APPLY; for _ in $(seq 20); do kubectl api-resources | grep -q Widget && break; done; kubectl apply -f widget.yaml"),
    ("", "kubectl apply --server-side -f v1/crd.yaml; kubectl wait --for condition=Established crd --all
          sed 's/name: first/generateName: w-/' widget.yaml | kubectl create -f -; kubectl create configmap at-$(date +%s%N)"),
    ("--tool helm@3.19.0", "helm install app ./chart"),
    ("--tool helm@4.2.0", "helm install --generate-name ./chart --wait"),
    ("", "python3 client.py poll"),
    ("", "python3 client.py watch"),
    ("--tool terraform-provider-helm", "tofu init; tofu apply -auto-approve"),
];

const FAULTY: [(&str, &str, &str); 10] = [
    ("crd-delay", "", "APPLY; kubectl apply -f widget.yaml"),
    ("crd-delay", "", "APPLY; sleep 2; kubectl get crd; kubectl apply -f widget.yaml"),
    (
        "crd-delay",
        "",
        "APPLY; kubectl wait --for condition=NamesAccepted -f v1/crd.yaml; kubectl apply -f widget.yaml",
    ),
    (
        "crd-delay",
        "",
        "kubectl apply -f v1/release.yaml || true; kubectl apply -f v1/release.yaml || true",
    ),
    ("crd-delay", "--tool helm@4.2.0", "helm install app ./chart"),
    ("crd-delay", "", "python3 client.py hasty"),
    (
        "crd-delay",
        "--tool terraform-provider-kubernetes",
        "cd manifest; tofu init; tofu apply -auto-approve -target kubernetes_manifest.crd; tofu apply -auto-approve",
    ),
    (
        "service-account-delay",
        "",
        "kubectl create namespace team; kubectl run app -n team --image app",
    ),
    (
        "namespace-stuck",
        "",
        "kubectl create namespace team; kubectl delete namespace team --wait=false; kubectl create namespace team",
    ),
    (
        "stale-discovery",
        "--tool kubectl@1.24.3",
        "APPLY --cache-dir other; kubectl --cache-dir other wait --for condition=Established crd --all; kubectl get wd",
    ),
];

/// The faults that it is exposed to, or that it fails without.
pub fn alarms(flags: &str, script: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox
        .fixture(".", "manifests/widgets")
        .fixture("chart", "charts/crds-folder")
        .fixture(".", "terraform/release");
    sandbox
        .fixture("manifest", "terraform/manifest")
        .fixture("manifest/widgets", "manifests/widgets");
    sandbox
        .write("client.py", include_str!("client.py"))
        .write("install.sh", format!("#!/bin/sh\nset -e\n{}\n", script.replace("APPLY", APPLY)));
    let ran = sandbox.run(&format!("check {flags} --timeout 5m --format json -- ./install.sh"));
    let (faults, verdicts) = (ran.each("fault"), ran.each("verdict"));
    assert!(
        verdicts.iter().all(|it| ["survives", "exposed", "untouched"].contains(&&**it)),
        "{:?}",
        ran.each("reason")
    );
    assert!(verdicts.iter().any(|verdict| verdict != "untouched"), "no fault applied");
    faults
        .into_iter()
        .zip(verdicts)
        .filter(|(_, verdict)| verdict == "exposed")
        .map(|(fault, _)| fault)
        .collect()
}

#[rstest]
fn a_correct_installer_raises_no_alarm(#[values(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)] number: usize) {
    let (flags, script) = CORRECT[number];
    assert_eq!(alarms(flags, script), [""; 0], "{script}");
}

#[rstest]
fn a_faulty_installer_is_caught(#[values(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)] number: usize) {
    let (fault, flags, script) = FAULTY[number];
    assert_eq!(alarms(&format!("--fault {fault} {flags}"), script), [fault], "{script}");
}
