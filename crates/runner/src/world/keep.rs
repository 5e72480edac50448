//! Leaves a world up for a person to look into.

use anyhow::Result;
use shakedown_process::write_private;

use super::{World, text};

impl World {
    /// Gives up ending the world. Returns lines that say how to get in.
    pub(crate) fn keep(self) -> Result<String> {
        let mut lines = vec![
            format!("cd {}", text(&self.folder.work)),
            format!("export PATH={}:$PATH", text(&self.folder.tools().join("bin"))),
        ];
        // The tap and the relays end with this process, so the ways in must not need them.
        match (self.lab(), self.cluster()) {
            (Some(lab), cluster) => {
                let lab = format!("docker exec -it {:.12}", lab.id());
                let node = cluster.ok().and_then(|cluster| cluster.node());
                lines.extend(node.map(|node| {
                    format!(
                        "{lab} docker exec -it -e KUBECONFIG=/etc/kubernetes/admin.conf {} bash",
                        node.container
                    )
                }));
                lines.push(format!("{lab} bash"));
            }
            (None, Ok(cluster)) => {
                write_private(&self.kubeconfig(), cluster.access().kubeconfig().to_string())?;
                lines.push(format!("export KUBECONFIG={}", text(&self.kubeconfig())));
            }
            (None, Err(_)) => {}
        }
        std::mem::forget(self);
        Ok(lines.iter().map(|line| format!("  {line}\n")).collect())
    }
}
