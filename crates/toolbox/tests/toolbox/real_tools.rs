//! The real tofu and terraform install their providers from the mirror, offline.

use std::fs;

use rstest::rstest;
use shakedown_process::Command;
use shakedown_toolbox::Toolbox;
use tempfile::TempDir;

const PROVIDER: &str = "terraform-provider-external";
const MODULE: &str = r#"
data "external" "echo" {
  program = ["/bin/cat"]
  query   = { word = "mirrored" }
}

output "word" {
  value = data.external.echo.result.word
}
"#;

#[rstest]
#[tokio::test]
async fn a_module_applies(
    #[values("tofu", "terraform")] name: &str,
    #[values(false, true)] own: bool,
) {
    let mut toolbox = Toolbox::open().unwrap();
    let locked = toolbox.fetch_default(PROVIDER).await.unwrap();
    if own {
        toolbox = toolbox.with_own(PROVIDER, locked.path()).unwrap();
    }
    let tools = [
        toolbox.fetch_default(name).await.unwrap(),
        toolbox.fetch_default(PROVIDER).await.unwrap(),
    ];
    let dir = TempDir::new().unwrap();
    let env = toolbox.install(&tools, &[], dir.path().join("my tools é")).unwrap();
    fs::write(dir.path().join("main.tf"), MODULE).unwrap();
    let nowhere = shakedown_tls::bind_loopback().await.unwrap().local_addr().unwrap();
    let command = Command::new(tools[0].path()).envs(env).env("HOME", dir.path()).dir(dir.path());
    let command = command.env("HTTPS_PROXY", format!("http://{nowhere}"));

    let init = command.clone().args(["init", "-no-color"]).checked().await.unwrap();
    let apply = command.args(["apply", "-auto-approve", "-no-color"]).checked().await.unwrap();

    assert!(init.stdout.contains(&format!("hashicorp/external v{}", locked.version())), "{init:?}");
    assert!(apply.stdout.contains(r#"word = "mirrored""#), "{apply:?}");
}
