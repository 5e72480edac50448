//! Removes what killed runs left in the engine.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use bollard::query_parameters::{
    ListContainersOptionsBuilder, ListVolumesOptionsBuilder, RemoveVolumeOptions,
};
use shakedown_process::Lease;

use crate::engine::{connect, status_of};

/// Removes the containers and volumes of this user's dead runs. Returns how many it removed.
pub async fn sweep() -> Result<usize> {
    remove_where(|lock_file| !Lease::is_held(lock_file)).await
}

/// Removes the containers and volumes of this process, and waits until they have gone.
pub async fn remove_own() -> Result<usize> {
    let own = Lease::current()?.lock_file();
    remove_where(|lock_file| lock_file == own).await
}

async fn remove_where(chosen: impl Fn(&Path) -> bool) -> Result<usize> {
    let is_chosen = |labels: &HashMap<String, String>| {
        labels.get(Lease::LABEL).is_some_and(|lock_file| chosen(Path::new(lock_file)))
    };
    let docker = connect().await?;
    let ours =
        HashMap::from([("label", vec![format!("{}={}", Lease::OWNER_LABEL, Lease::owner())])]);
    let mut removed = 0;

    let containers = ListContainersOptionsBuilder::new().all(true).filters(&ours).build();
    for container in docker.list_containers(Some(containers)).await? {
        if let Some(id) = container.id
            && container.labels.as_ref().is_some_and(is_chosen)
        {
            crate::container::remove(&docker, &id).await?;
            removed += 1;
        }
    }

    let volumes = ListVolumesOptionsBuilder::new().filters(&ours).build();
    let volumes = docker.list_volumes(Some(volumes)).await?.volumes.unwrap_or_default();
    for volume in volumes.iter().filter(|volume| is_chosen(&volume.labels)) {
        match docker.remove_volume(&volume.name, None::<RemoveVolumeOptions>).await {
            Ok(()) => removed += 1,
            // The volume was removed with its container, or is about to be.
            Err(error) if matches!(status_of(&error), Some(404 | 409)) => {}
            Err(error) => {
                return Err(error)
                    .with_context(|| format!("cannot remove the volume {}", volume.name));
            }
        }
    }
    Ok(removed)
}
