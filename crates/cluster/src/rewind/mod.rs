//! Restores a control plane to its initial state, by reverting every changed key in etcd.

mod etcd;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use shakedown_model::limits;
use shakedown_process::Daemon;

use self::etcd::{Change, Etcd, Keys};
use crate::{Api, until};

/// A controller may still be reacting, so the state must be unchanged for this many polls in a row.
const QUIET_POLLS: usize = 3;
const MAX_POLLS: usize = 200;
const DISCOVERY_LIMIT: Duration = Duration::from_secs(10);
/// A server takes longer to forget more CRDs than this than a new one takes to start.
const MAX_CRDS: usize = 100;
const CRD_KEYS: &str = "/registry/apiextensions.k8s.io/";
/// The server renews these by itself.
const SERVER_LEASES: [&str; 3] = [
    "/registry/masterleases/",
    "/registry/peerserverleases/",
    "/registry/leases/kube-system/apiserver-",
];

pub struct FirstState {
    socket: PathBuf,
    keys: Keys,
    groups: Vec<String>,
}

impl FirstState {
    /// Waits until the new cluster is idle.
    pub async fn take(socket: &Path, api: &Api, controllers: &[Daemon]) -> Result<Self> {
        let mut etcd = Etcd::connect(socket).await?;
        let mut keys = Keys::new();
        let mut quiet = 0;
        for _ in 0..MAX_POLLS {
            let is_asleep = controllers.iter().all(Daemon::is_asleep);
            let now = etcd.read().await?;
            quiet =
                if changes(&now, &keys).is_empty() { quiet + usize::from(is_asleep) } else { 0 };
            keys = now;
            if quiet == QUIET_POLLS {
                break;
            }
            tokio::time::sleep(limits::REWIND_POLL).await;
        }
        Ok(Self { socket: socket.into(), keys, groups: groups(api).await? })
    }

    /// After an error the cluster must not be reused.
    ///
    /// On a busy machine a controller may only be waiting for the CPU, so a poll counts only if every controller is asleep.
    pub async fn restore(&self, api: &Api, controllers: &[Daemon]) -> Result<()> {
        let mut etcd = Etcd::connect(&self.socket).await?;
        let mut undone = Vec::new();
        let mut quiet = 0;
        let enough = if controllers.is_empty() { 1 } else { QUIET_POLLS };
        for _ in 0..MAX_POLLS {
            let is_asleep = controllers.iter().all(Daemon::is_asleep);
            let changes = changes(&etcd.read().await?, &self.keys);
            if changes.is_empty() {
                quiet += usize::from(is_asleep);
                if quiet == enough {
                    return Ok(());
                }
                tokio::time::sleep(limits::REWIND_POLL).await;
                continue;
            }
            let crds = changes.iter().filter(|(key, _)| key.starts_with(CRD_KEYS)).count();
            ensure!(crds <= MAX_CRDS, "it has {crds} CRDs");
            quiet = 0;
            undone.extend(changes.iter().map(|(key, _)| key.clone()));
            etcd.write(changes).await?;
            let is_forgotten = || async {
                // The server registers a group again for as long as it remembers one of the group's CRDs.
                let mut etcd = Etcd::connect(&self.socket).await?;
                let again = self::changes(&etcd.read().await?, &self.keys);
                etcd.write(again).await?;
                Ok(groups(api).await? == self.groups)
            };
            if undone.iter().any(|key| key.starts_with("/registry/api")) {
                until("discovery", DISCOVERY_LIMIT, is_forgotten).await?;
            }
        }
        bail!("the cluster keeps writing {}", undone.last().map_or("", String::as_str))
    }
}

/// What turns `now` into `wanted`.
fn changes(now: &Keys, wanted: &Keys) -> Vec<Change> {
    let new = now.keys().filter(|key| !wanted.contains_key(*key));
    let changed = wanted.keys().filter(|key| now.get(*key) != wanted.get(*key));
    let keys = new
        .chain(changed)
        .filter(|key| !SERVER_LEASES.iter().any(|prefix| key.starts_with(prefix)));
    keys.map(|key| (key.clone(), wanted.get(key).cloned())).collect()
}

pub(crate) async fn groups(api: &Api) -> Result<Vec<String>> {
    let plain = api.client().list_api_groups().await?.groups.into_iter().map(|group| group.name);
    Ok(plain.chain(api.catalog().await?.groups().map(Into::into)).collect())
}
