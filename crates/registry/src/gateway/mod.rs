//! One loopback port that serves every registry host of a run.

mod auth;
mod connection;
mod damage;
mod dispatch;
mod faults;
mod git;
mod harbor;
mod online;
mod policy;
mod pulls;
mod pushes;
mod request;
mod responses;
mod service;
mod sites;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use shakedown_model::journal::Journal;
use shakedown_model::registry::{GatewayAction, GatewayFault, RegistrySpec};
use shakedown_process::Lease;
use shakedown_tls::{Authority, Server, bind_loopback};
use tempfile::TempDir;

use self::request::Scheme;
use self::service::Service;
use self::sites::Site;
use crate::content::{Content, Sources};
use crate::storage::{Namespace, Repository, Storage};

const CERTIFICATE_FILE: &str = "ca.crt";

/// The registries of one run. Dropping it closes the port and every connection.
///
/// The port takes an HTTP proxy's requests, TLS with a server name, and plain HTTP alike.
/// It forwards to [`Storage`] and to recordings, if there are any. It has no control endpoint.
pub struct Gateway {
    server: Server,
    shared: Arc<Service>,
    scratch: TempDir,
    git_env: BTreeMap<String, String>,
}

impl Gateway {
    /// Stores the spec's content and starts to listen. Paths in the spec are relative to
    /// `work_dir`.
    ///
    /// Storage is started only when there is an image or a chart to keep.
    pub async fn start(
        storage: &Storage,
        spec: &RegistrySpec,
        work_dir: &Path,
        journal: Journal,
    ) -> Result<Self> {
        let problems = spec.problems();
        ensure!(problems.is_empty(), "{}", problems.join("; "));
        let scratch = Lease::current()?.scratch("gateway")?;
        std::fs::write(
            scratch.path().join(CERTIFICATE_FILE),
            Authority::shared()?.certificate_pem(),
        )?;

        let mut sources = Sources {
            work_dir: work_dir.into(),
            built: BTreeMap::new(),
            scratch: scratch.path().into(),
        };
        for name in spec.images.iter().filter_map(|image| image.built.as_ref()) {
            sources.built.insert(name.clone(), storage.built_archive(name).await?);
        }
        let owned_spec = spec.clone();
        let content =
            tokio::task::spawn_blocking(move || Content::load(&owned_spec, &sources)).await??;
        let namespace = Namespace::new(storage);
        for (name, artifact) in &content.artifacts {
            let repository = Repository { host: name.host.clone(), name: name.repository.clone() };
            let stored = namespace.put(&repository, name.tag.as_deref(), artifact).await;
            stored.with_context(|| format!("cannot store {name}"))?;
        }

        for repository in &spec.git {
            git::ensure_git_repository(&work_dir.join(&repository.from)).await?;
        }
        let sites = sites::sites(spec, &content, work_dir)?
            .into_iter()
            .map(|(host, site)| (host, Arc::new(site)));
        let shared = Arc::new(Service {
            sites: Mutex::new(sites.collect()),
            tls_configs: Mutex::default(),
            content,
            namespace,
            uploads: pushes::Uploads::new(scratch.path().into()),
            tokens: auth::Tokens::default(),
            faults: faults::Faults::new(journal.clone()),
            journal,
            recordings: OnceLock::new(),
            tap: OnceLock::new(),
            failure: OnceLock::new(),
        });
        let for_server = shared.clone();
        let server = Server::spawn(bind_loopback().await?, move |stream| {
            let shared = for_server.clone();
            async move { drop(connection::serve(&shared, stream).await) }
        })?;
        tracing::debug!(address = %server.address(), "the gateway listens");
        Ok(Self { server, shared, scratch, git_env: git::env(&spec.git) })
    }

    /// From now on, serves reads of missing content from `recordings`.
    pub fn set_recordings(&self, recordings: Arc<crate::Recordings>) {
        self.shared.recordings.get_or_init(|| recordings);
    }

    /// Lets a client that ignores `NO_PROXY` reach the run's own cluster through this proxy.
    pub fn forward_to_api_proxy(&self, tap: SocketAddr) {
        self.shared.tap.get_or_init(|| tap);
    }

    /// The address at which the gateway listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Also serves the clients of `listener`.
    pub fn add_listener(&self, listener: tokio::net::TcpListener) {
        self.server.add_listener(listener);
    }

    /// The ports at which its hosts would listen if they were real.
    pub fn served_ports(&self) -> Vec<u16> {
        let sites = self.shared.sites.lock();
        let own = sites.keys().filter_map(|host| host.as_str().rsplit_once(':')?.1.parse().ok());
        own.chain([80, 443]).collect()
    }

    /// The environment variables that send a local process through the gateway, and make it trust
    /// the gateway's CA.
    pub fn env(&self) -> BTreeMap<String, String> {
        let proxy = format!("http://{}", self.address());
        let routes = [
            ("HTTPS_PROXY", &*proxy),
            ("HTTP_PROXY", &proxy),
            ("NO_PROXY", "localhost,127.0.0.1,::1"),
        ];
        let routes = routes.into_iter().flat_map(|(name, value)| {
            [(name.into(), value.into()), (name.to_lowercase(), value.into())]
        });
        let file = self.scratch.path().join(CERTIFICATE_FILE).display().to_string();
        let trust = [
            "SSL_CERT_FILE",
            "CURL_CA_BUNDLE",
            "REQUESTS_CA_BUNDLE",
            "GIT_SSL_CAINFO",
            "NODE_EXTRA_CA_CERTS",
        ];
        routes
            .chain(trust.map(|name| (name.into(), file.clone())))
            .chain(self.git_env.clone())
            .collect()
    }

    /// The variable `digest.ID` for each piece of content that has an `id`.
    pub fn vars(&self) -> BTreeMap<String, String> {
        self.shared.content.vars.clone()
    }

    /// Adds a fault to those that are armed. Returns an error if it could never fire.
    pub fn arm(&self, fault: &GatewayFault) -> Result<()> {
        let problems = fault.problems();
        ensure!(problems.is_empty(), "{}", problems.join("; "));
        let mut sites = self.shared.sites.lock();
        if let Some(pattern) = &fault.host {
            let covered: Vec<_> =
                sites.values().filter(|site| faults::covers(fault, &site.host)).collect();
            ensure!(
                !covered.is_empty(),
                "no host matches `{pattern}`; give it content, or list it under `registry.hosts`"
            );
            ensure!(
                fault.action != GatewayAction::ExpireToken
                    || covered.iter().any(|site| site.policy.uses_tokens()),
                "`{pattern}` issues no tokens; set `tokens: true` for it under `registry.hosts`"
            );
        }
        match &fault.action {
            GatewayAction::MoveTag(image)
                if !self.shared.content.artifacts.contains_key(&image.parse()?) =>
            {
                bail!("the tag cannot move to `{image}`; list that under `registry.images`");
            }
            GatewayAction::Redirect(target) => {
                let site =
                    Site { is_redirect_target: true, ..Site::new(target.parse()?, Scheme::Https) };
                sites.entry(site.host.clone()).or_insert(site.into());
            }
            _ => {}
        }
        self.shared.faults.arm(fault.clone());
        Ok(())
    }

    /// Ends all faults, and responds to the requests that they have stalled.
    pub fn lift(&self) {
        self.shared.faults.lift();
    }

    /// Returns an error if storage failed a request, in which case the run says nothing about its
    /// subject.
    pub fn ensure_healthy(&self) -> Result<()> {
        if let Some(failure) = self.shared.failure.get() {
            bail!("the gateway could not respond to {failure}");
        }
        Ok(())
    }
}
