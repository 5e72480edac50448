//! The discovery cache that kubectl and helm share is filled with the server's answers of now.

use std::path::Path;
use std::sync::{Arc, Once};

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::json;
use shakedown_cluster::items;
use shakedown_cluster::tap::{Call, Observer};
use shakedown_model::journal::Journal;
use shakedown_process::write_atomically;

use crate::{Armed, Scene};

struct NewCrds {
    fault: &'static str,
    journal: Journal,
    fired: Once,
}

pub async fn arm(home: &Path, scene: Scene<'_>) -> Result<Box<dyn Armed>> {
    let api = scene.cluster.api();
    let folder =
        home.join(".kube/cache/discovery").join(scene.tap.address().to_string().replace(':', "_"));
    let mut listed = api.get("/apis").await?.context("the server lists no groups")?;
    let core = json!({"groupVersion": "v1", "version": "v1"});
    let core = json!({"name": "", "versions": [core], "preferredVersion": core});
    listed["groups"] = std::iter::once(&core).chain(items(&listed["groups"])).cloned().collect();
    for version in items(&listed["groups"]).flat_map(|group| items(&group["versions"])) {
        let name = version["groupVersion"].as_str().unwrap_or_default();
        let path = if name == "v1" { "/api/v1".into() } else { format!("/apis/{name}") };
        if let Ok(Some(mut resources)) = api.get(&path).await {
            resources["apiVersion"] = "v1".into();
            write_atomically(
                &folder.join(name).join("serverresources.json"),
                resources.to_string(),
            )?;
        }
    }
    write_atomically(&folder.join("servergroups.json"), listed.to_string())?;
    scene.tap.observe(Arc::new(NewCrds {
        fault: scene.fault,
        journal: scene.journal.clone(),
        fired: Once::new(),
    }));
    Ok(Box::new(()))
}

#[async_trait]
impl Observer for NewCrds {
    /// A read of a file can't be seen from here, so it fires with the first change that the cache lacks.
    async fn after(&self, Call { request, .. }: &Call) -> Result<()> {
        if request.makes_crd() {
            self.fired.call_once(|| {
                self.journal.fired(self.fault, "~/.kube/cache", "filled before a CRD was added")
            });
        }
        Ok(())
    }
}
