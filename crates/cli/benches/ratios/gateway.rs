//! A large blob through the gateway, against the same registry program serving TLS itself.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use shakedown_model::journal::Journal;
use shakedown_model::registry::{ImageSpec, RegistrySpec};
use shakedown_process::{Command, Lease, write_private};
use shakedown_registry::{Gateway, Storage};
use shakedown_tls::{Authority, bind_loopback};
use shakedown_toolbox::Toolbox;

use crate::measure::{at_most, median, peak_megabytes, seconds, verdict};

const IMAGE: &str = "registry.example.com/large:1";
const MEGABYTES: u32 = 200;
const ROUNDS: usize = 9;

/// Needs Debian's `docker-registry` and `curl` on PATH.
pub async fn blob() -> Result<()> {
    let toolbox = Toolbox::open()?;
    let dir = Lease::current()?.scratch("bench")?;
    let storage = Storage::new(toolbox.clone(), Some(shakedown_lab::Images::new(toolbox.clone())));
    let images = vec![ImageSpec {
        name: IMAGE.into(),
        padding_kib: MEGABYTES << 10,
        ..ImageSpec::default()
    }];
    let gateway = Gateway::start(
        &storage,
        &RegistrySpec { images, ..RegistrySpec::default() },
        dir.path(),
        Journal::default(),
    )
    .await?;
    let run = |program: &Path| {
        Command::new(program)
            .envs(gateway.env())
            .env("HOME", dir.path())
            .env("PATH", "/usr/bin:/bin")
    };

    let address = bind_loopback().await?.local_addr()?;
    let identity = Authority::shared()?.server(&["127.0.0.1"])?;
    write_private(&dir.path().join("both.pem"), identity.certificate_pem + &identity.key_pem)?;
    let http =
        format!("http: {{addr: '{address}', tls: {{certificate: both.pem, key: both.pem}}}}");
    write_private(
        &dir.path().join("config.yml"),
        format!("version: 0.1\n{http}\nstorage: {{filesystem: {{rootdirectory: data}}}}\n"),
    )?;
    let _direct = run("docker-registry".as_ref())
        .args(["serve", "config.yml"])
        .dir(dir.path())
        .daemon(&dir.path().join("log"))?;
    let is_up = || async { Ok(tokio::net::TcpStream::connect(address).await.is_ok()) };
    shakedown_cluster::until("the registry", Duration::from_secs(30), is_up).await?;
    let crane = run(toolbox.fetch_default("crane").await?.path());
    crane.clone().args(["copy", IMAGE, &format!("{address}/large:1")]).checked().await?;
    let manifest: serde_json::Value =
        serde_json::from_str(&crane.args(["manifest", IMAGE]).checked().await?.stdout)?;

    let digest = manifest["layers"][1]["digest"].as_str().unwrap_or_default();
    let download = async |host: &str| {
        let curl = run("curl".as_ref()).args([
            "--fail",
            "--http1.1",
            "--output",
            "/dev/null",
            &format!("https://{host}/v2/large/blobs/{digest}"),
        ]);
        seconds(async { curl.checked().await.map(drop) }).await
    };
    let mut proxied = Vec::new();
    let mut direct = Vec::new();
    for _ in 0..ROUNDS {
        proxied.push(download("registry.example.com").await?);
        direct.push(download(&address.to_string()).await?);
    }
    at_most(
        "a 200 MB blob through the gateway, against straight from the registry",
        "s",
        median(proxied),
        median(direct),
        1.3,
    );
    let peak = peak_megabytes("self").unwrap_or(f64::NAN);
    println!(
        "the gateway's process held {peak:.0} MB at most; target 50: {}",
        verdict(peak < 50.0)
    );
    storage.stop().await
}
