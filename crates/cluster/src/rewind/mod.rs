//! Takes a control plane back to its first state, by undoing in etcd every key that has changed.

mod etcd;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use shakedown_model::limits;
use shakedown_process::Daemon;

use self::etcd::{Change, Etcd, Keys};
use crate::{Api, until};

/// A controller may still be reacting, so the state must stay as it is for some looks in a row.
const QUIET_LOOKS: usize = 3;
const MOST_LOOKS: usize = 200;
const DISCOVERY_LIMIT: Duration = Duration::from_secs(10);
/// A server takes longer to forget more CRDs than this than a new one takes to start.
const MOST_CRDS: usize = 100;
const CRD_KEYS: &str = "/registry/apiextensions.k8s.io/";
/// The server renews these by itself.
const THE_SERVERS_OWN: [&str; 2] =
    ["/registry/masterleases/", "/registry/leases/kube-system/apiserver-"];

pub struct FirstState {
    socket: PathBuf,
    keys: Keys,
    groups: Vec<String>,
}

impl FirstState {
    /// Waits until the new cluster has come to rest.
    pub async fn take(socket: &Path, api: &Api, controllers: &[Daemon]) -> Result<Self> {
        let mut etcd = Etcd::connect(socket).await?;
        let (mut keys, mut quiet) = (Keys::new(), 0);
        for _ in 0..MOST_LOOKS {
            let is_asleep = controllers.iter().all(Daemon::is_asleep);
            let now = etcd.read().await?;
            quiet =
                if changes(&now, &keys).is_empty() { quiet + usize::from(is_asleep) } else { 0 };
            keys = now;
            if quiet == QUIET_LOOKS {
                break;
            }
            tokio::time::sleep(limits::REWIND_POLL).await;
        }
        Ok(Self { socket: socket.into(), keys, groups: groups(api).await? })
    }

    /// After an error the cluster must not be used again.
    ///
    /// On a busy machine a controller may only be waiting for its turn, so a look counts only if it sleeps.
    pub async fn restore(&self, api: &Api, controllers: &[Daemon]) -> Result<()> {
        let (mut etcd, mut undone) = (Etcd::connect(&self.socket).await?, Vec::new());
        let (mut quiet, enough) = (0, if controllers.is_empty() { 1 } else { QUIET_LOOKS });
        for _ in 0..MOST_LOOKS {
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
            ensure!(crds <= MOST_CRDS, "it has {crds} CRDs");
            quiet = 0;
            undone.extend(changes.iter().map(|(key, _)| key.clone()));
            etcd.write(changes).await?;
            let is_forgotten = || async {
                // A group is registered anew for as long as the server remembers a CRD of it.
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
    let keys =
        new.chain(changed).filter(|key| !THE_SERVERS_OWN.iter().any(|it| key.starts_with(it)));
    keys.map(|key| (key.clone(), wanted.get(key).cloned())).collect()
}

pub(crate) async fn groups(api: &Api) -> Result<Vec<String>> {
    let plain = api.client().list_api_groups().await?.groups.into_iter().map(|it| it.name);
    Ok(plain.chain(api.catalog().await?.groups().map(Into::into)).collect())
}
