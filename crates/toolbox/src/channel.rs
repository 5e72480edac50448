//! Downloads from conda-forge, or from a mirror of it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rattler_conda_types::ChannelConfig;
use reqwest::{Client, StatusCode, Url};
use shakedown_model::pattern::regex;
use tokio::io::AsyncWriteExt;

use crate::Task;

const MAX_ATTEMPTS: u32 = 3;
const INITIAL_BACKOFF: Duration = Duration::from_millis(200);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Channel {
    base: Url,
}

impl Channel {
    pub fn conda_forge() -> Result<Self> {
        // The library supplies the channel's address, which is all that it is used for.
        let server = ChannelConfig::default_with_root_dir("/".into()).channel_alias;
        Ok(Self { base: server.join("conda-forge/")? })
    }

    pub fn mirror(address: &str) -> Result<Self> {
        match Url::parse(&format!("{}/", address.trim_end_matches('/'))) {
            Ok(base) if matches!(base.scheme(), "http" | "https") => Ok(Self { base }),
            _ => bail!(
                "the mirror must be an http or https address, such as https://mirror.example.com/conda-forge"
            ),
        }
    }

    /// Returns the base URL, which also keys the channel's cached index.
    pub fn address(&self) -> &str {
        self.base.as_str()
    }

    /// Downloads `path`, which is relative to the channel or a full URL, to `target`.
    /// Retries if the transfer fails or `accept` rejects the file.
    pub async fn download<F>(
        &self,
        path: &str,
        target: &Path,
        task: &Task,
        accept: impl Fn() -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        let url = self.base.join(path)?;
        let mut attempt = 1;
        loop {
            let result = match transfer(&url, target, task).await {
                Ok(()) => accept().await,
                failed => failed,
            };
            match result {
                Err(error) if attempt < MAX_ATTEMPTS && !is_permanent(&error) => {
                    tokio::time::sleep(INITIAL_BACKOFF * attempt * attempt).await;
                    attempt += 1;
                }
                result => {
                    return result.with_context(|| failure_message(url, !path.contains("://")));
                }
            }
        }
    }
}

async fn transfer(url: &Url, target: &Path, task: &Task) -> Result<()> {
    shakedown_tls::install_provider();
    let client = Client::builder()
        .user_agent(concat!("shakedown/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(READ_TIMEOUT / 4)
        .read_timeout(READ_TIMEOUT)
        .build()?;
    let sent = client.get(url.clone()).send().await;
    let mut response = sent
        .and_then(|response| response.error_for_status())
        .map_err(reqwest::Error::without_url)?;
    let total = response.content_length();
    let mut done = 0;
    let cannot_write = || format!("cannot write {}", target.display());
    let mut file = tokio::fs::File::create(target).await.with_context(cannot_write)?;
    while let Some(chunk) = response.chunk().await.context("the download was cut short")? {
        file.write_all(&chunk).await.with_context(cannot_write)?;
        done += chunk.len() as u64;
        task.bytes(done, total);
    }
    file.flush().await.with_context(cannot_write)
}

fn is_permanent(error: &anyhow::Error) -> bool {
    let status = error.downcast_ref().and_then(reqwest::Error::status);
    status.is_some_and(|status| status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS)
}

fn failure_message(mut url: Url, is_in_channel: bool) -> String {
    // A mirror's address may hold a login, or a token in its query or after `/t/`.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.set_query(None);
    let url = regex("/t/[^/]+/").replace(url.as_str(), "/t/[SECRET]/");
    let hint =
        if is_in_channel { "set SHAKEDOWN_MIRROR for a mirror" } else { "check the version" };
    format!("cannot download {url} ({hint}, or use `shakedown tools import` offline)")
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("https://mirror.example.com/t/CANARY/channel/helm.conda")]
    #[case("https://mirror.example.com/helm.conda?token=CANARY")]
    fn a_token_in_an_address_is_not_shown(#[case] url: &str) {
        let message = super::failure_message(url.parse().unwrap(), true);
        assert!(message.contains("helm.conda") && !message.contains("CANARY"), "{message}");
    }
}
