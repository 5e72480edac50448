//! Resolving names and versions, and reading a user's own lock.

use anyhow::Result;
use rstest::rstest;
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;

fn with_lock(text: &str) -> Result<Toolbox> {
    let dir = TempDir::new()?;
    let path = dir.path().join("shakedown.lock");
    std::fs::write(&path, text)?;
    Toolbox::at(dir.path())?.with_lock_file(path)
}

fn built_in() -> Toolbox {
    with_lock("version: 1").unwrap()
}

#[rstest]
#[case("helm", None, "3.19.0")]
#[case("helm", Some("3"), "3.19.0")]
#[case("helm", Some("v4.0.0"), "4.0.0")]
#[case("kubeadm", Some("1.21"), "1.21.2")]
#[case("kubectl", Some("1.15"), "1.15.4")]
fn resolves(#[case] name: &str, #[case] wanted: Option<&str>, #[case] version: &str) {
    assert_eq!(built_in().resolve(name, wanted).unwrap(), version);
}

#[rstest]
#[case("hlem", None, "did you mean `helm`?")]
#[case("argocd", None, "unknown tool `argocd`; use your own with `--tool argocd=PATH`")]
#[case("rke2", None, "name one as rke2@VERSION, or use your own with `--tool rke2=PATH`")]
#[case("helm", Some("3.1"), "helm 3.1 is not locked (locked versions: 3.9.0, 3.14.4,")]
#[case("kubeadm", Some("1.15.4"), "`shakedown tools lock kubeadm@1.15.4`")]
#[case("terraform-provider-minikube", None, "has no locked version")]
fn an_unavailable_tool_error_suggests_a_fix(
    #[case] name: &str,
    #[case] wanted: Option<&str>,
    #[case] advice: &str,
) {
    let error = built_in().resolve(name, wanted).unwrap_err().to_string();
    assert!(error.contains(advice), "{error}");
}

#[test]
fn every_default_is_locked() {
    let toolbox = built_in();
    for name in toolbox.names().filter(|name| toolbox.versions(name).is_ok()) {
        toolbox.resolve(name, None).unwrap();
    }
}

#[test]
fn a_lock_with_bom_and_crlf_overrides_only_what_it_names() {
    let text = "\u{feff}# ours\r\nversion: 1\r\ntools:\r\n  kubectl:\r\n    default: 1.30\r\n";
    let toolbox = with_lock(text).unwrap();
    assert_eq!(toolbox.resolve("kubectl", None).unwrap(), "1.30.3");
    assert_eq!(toolbox.versions("kubectl"), built_in().versions("kubectl"));
}

#[rstest]
#[case("version: 2", "upgrade Shakedown")]
#[case("version: 1\ntool: {}", "unknown field `tool`")]
#[case("version: 1\ntools: {a: {}, a: {}}", "duplicate")]
#[case("version: 1\ntools: {../a: {}}", "not a plain name")]
#[case("version: 1\ntools: {a: {provider: ../b}}", "not a plain name")]
#[case("version: 1\npackages: {p: {a: {v1: {file: ../a.conda, sha256: ab}}}}", "not a plain name")]
#[case("version: 1\npackages: {p: {a: {v1: {file: a.conda, sha256: ab}}}}", "64 lower-case hex")]
fn a_bad_lock_is_refused(#[case] text: &str, #[case] cause: &str) {
    let error = format!("{:#}", with_lock(text).unwrap_err());
    assert!(error.contains("shakedown.lock") && error.contains(cause), "{error}");
}

#[rstest]
#[case("helm", "/no/such/file", "No such file")]
#[case("helm", env!("CARGO_MANIFEST_DIR"), "not an executable file")]
#[case("helm", env!("CARGO_MANIFEST_PATH"), "not an executable file")]
#[case("../helm", "/bin/sh", "not a plain name")]
fn a_bad_user_binary_is_refused(#[case] name: &str, #[case] path: &str, #[case] cause: &str) {
    let error = format!("{:#}", built_in().with_own(name, path).unwrap_err());
    assert!(error.contains(cause), "{error}");
}
