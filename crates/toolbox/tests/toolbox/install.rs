//! The tools that a case finds on its `PATH`.

use std::fs;

use shakedown_model::cluster::OWN;
use shakedown_process::Command;

use crate::channel::Channel;

#[tokio::test]
async fn only_the_chosen_programs_are_linked() {
    let channel = Channel::with(&["1.0"]).await;
    let toolbox = channel.toolbox().with_own("my-shell", "/bin/sh").unwrap();
    let own = toolbox.fetch("my-shell", "9.9").await.unwrap();
    assert_eq!(own.version(), OWN);
    let tools = [toolbox.fetch("widgetctl", "1.0").await.unwrap(), own];
    let dir = channel.dir.path().join("a case");

    let env = toolbox.install(&tools, &[], &dir).unwrap();

    assert_eq!(env, [("WIDGET_UPDATES".into(), "never".into())]);
    assert_eq!(fs::read_dir(dir.join("bin")).unwrap().count(), 2);
    let command = Command::new(dir.join("bin/my-shell"))
        .args(["-c", "widgetctl"])
        .env("PATH", dir.join("bin"));
    assert_eq!(command.checked().await.unwrap().stdout, "1.0\n");
}
