//! The variables that a subject gets, in place of the user's own.

use std::path::Path;

use shakedown_model::scalar::Values;

use super::RunDir;

pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// For a step anywhere but on a node.
pub fn common(run_dir: &RunDir, of_tools: Vec<(String, String)>) -> Values {
    let mut env: Values = of_tools.into_iter().collect();
    let fixed = [("LANG", "C.UTF-8"), ("TZ", "UTC"), ("NO_COLOR", "1"), ("USER", "shakedown")];
    env.extend(fixed.map(|(name, value)| (name.into(), value.into())));
    env.extend([
        ("HOME".into(), text(&run_dir.home())),
        ("TMPDIR".into(), text(&run_dir.root().join("tmp"))),
        ("PATH".into(), text(&run_dir.tools().join("bin"))),
    ]);
    env
}

/// What a process of this machine needs beyond that.
pub fn on_host(run_dir: &RunDir) -> Values {
    Values::from([
        ("PATH".into(), format!("{}:{SYSTEM_PATH}", text(&run_dir.tools().join("bin")))),
        // The user's engine is no part of a case.
        ("DOCKER_HOST".into(), format!("unix://{}", text(&run_dir.root().join("no-docker.sock")))),
    ])
}

/// Terraform's providers read only the second.
pub fn kubeconfig(file: &Path) -> Values {
    ["KUBECONFIG", "KUBE_CONFIG_PATH"].map(|name| (name.into(), text(file))).into()
}

pub fn text(path: &Path) -> String {
    path.display().to_string()
}
