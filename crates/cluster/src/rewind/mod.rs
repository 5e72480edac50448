//! Takes a control plane back to its first state, by undoing in etcd every key that has changed.

mod etcd;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;

use self::etcd::{Etcd, Keys};
use crate::{Api, until};

/// A controller may still be reacting, so the state must stay as it is for some looks in a row.
const QUIET_LOOKS: usize = 3;
const BETWEEN_LOOKS: Duration = Duration::from_millis(60);
const MOST_LOOKS: usize = 100;
const DISCOVERY_LIMIT: Duration = Duration::from_secs(10);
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
    pub async fn take(socket: &Path, api: &Api) -> Result<Self> {
        let mut etcd = Etcd::connect(socket).await?;
        let (mut keys, mut quiet) = (Keys::new(), 0);
        for _ in 0..MOST_LOOKS {
            let now = etcd.read().await?;
            quiet = if changes(&now, &keys).is_empty() { quiet + 1 } else { 0 };
            keys = now;
            if quiet == QUIET_LOOKS {
                break;
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
        Ok(Self { socket: socket.into(), keys, groups: groups(api).await? })
    }

    /// After an error the cluster must not be used again.
    pub async fn restore(&self, api: &Api) -> Result<()> {
        let (mut etcd, mut quiet) = (Etcd::connect(&self.socket).await?, 0);
        let mut left = Vec::new();
        for _ in 0..MOST_LOOKS / QUIET_LOOKS {
            let changes = changes(&etcd.read().await?, &self.keys);
            if changes.is_empty() {
                quiet += 1;
            } else {
                (quiet, left) = (0, changes.iter().map(|(key, _)| key.clone()).collect());
                etcd.write(changes).await?;
            }
            if quiet == QUIET_LOOKS {
                let is_forgotten = || async { Ok(groups(api).await? == self.groups) };
                return until("discovery", DISCOVERY_LIMIT, is_forgotten).await;
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
        bail!("the cluster keeps writing {}", left.join(", "))
    }
}

/// What turns `now` into `wanted`.
fn changes(now: &Keys, wanted: &Keys) -> Vec<(String, Option<Bytes>)> {
    let new = now.keys().filter(|key| !wanted.contains_key(*key));
    let changed = wanted.keys().filter(|key| now.get(*key) != wanted.get(*key));
    let keys =
        new.chain(changed).filter(|key| !THE_SERVERS_OWN.iter().any(|it| key.starts_with(it)));
    keys.map(|key| (key.clone(), wanted.get(key).cloned())).collect()
}

async fn groups(api: &Api) -> Result<Vec<String>> {
    let plain = api.client().list_api_groups().await?.groups.into_iter().map(|it| it.name);
    Ok(plain.chain(api.catalog().await?.groups().map(Into::into)).collect())
}
