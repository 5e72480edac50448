//! One Pod whose container is played: its directory, its process and its probe.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::BoxFuture;
use http::{Method, Request};
use hyper_util::rt::TokioIo;
use kube::config::AuthInfo;
use serde_json::json;
use shakedown_model::limits;
use shakedown_model::play::Workload;
use shakedown_process::{Command, Ending, write_atomically, write_private};
use shakedown_tls::{Authority, full};
use tempfile::TempDir;
use tokio::net::TcpStream;

use super::process::Process;
use crate::Api;
use crate::access::kubeconfig;
use crate::fetch::{self, core_path};
use crate::simulation::decide::container::{
    ACCOUNT_DIR, Entries, Files, Objects, PlayedContainer, expand, object_of,
};
use crate::simulation::decide::lifecycle::Played;
use crate::views::{Data, Pod, SECRETS, Service, Source, view, views};

views! {
    struct TokenRequest { status: TokenStatus }
    struct TokenStatus { token: String }
}

/// Connects to a port of the loopback on which the commands listen.
pub type Connect = dyn Fn(u16) -> BoxFuture<'static, Result<TcpStream>> + Send + Sync;

/// The commands, and where they run.
pub struct PlaySpec {
    pub commands: Vec<(Workload, Command)>,
    pub tap: SocketAddr,
    /// A directory that the commands can write to.
    pub directory: PathBuf,
    pub connect: Box<Connect>,
}

/// The outcome of a played workload.
#[derive(Clone, Debug, Default)]
pub struct PlayReport {
    /// The output of its latest process.
    pub output: String,
    pub ending: Option<Ending>,
    /// How each crashed process ended, and its output.
    pub crashes: Vec<(Ending, String)>,
    /// The port of a readiness probe that it fails.
    pub failed_probe: Option<u16>,
    /// The required objects and keys that did not exist when its latest process started.
    pub missing: Vec<String>,
}

pub struct Player {
    /// The Pod as it was when it started.
    pub pod: Pod,
    pub process: Process,
    /// Whether the Pod has been Ready since its process last started.
    has_been_ready: bool,
    /// The port of a readiness probe that has failed.
    failed_probe: Option<u16>,
    missing: Vec<String>,
    dir: TempDir,
}

impl Player {
    pub async fn start(
        api: &Api,
        pod: &Pod,
        command: &Command,
        token: &str,
        spec: &PlaySpec,
    ) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("pod").tempdir_in(&spec.directory)?;
        let [root, home] = ["root", "home"].map(|name| dir.path().join(name));
        let authority = Authority::shared()?.certificate_pem();
        let namespace = &*pod.metadata.namespace;
        let container = PlayedContainer::of(pod);
        let files = container.file_sources().into_iter().map(|(_, source)| source);
        let sources = files.chain(container.spec.env_sources());
        let objects = read_objects(api, pod, sources.collect()).await?;

        let mut files = fake_certificates(api, pod, container.missing_secrets(&objects)).await?;
        for (name, text) in [("token", token), ("ca.crt", &authority), ("namespace", namespace)] {
            files.insert(Path::new(ACCOUNT_DIR).join(name), text.into());
        }
        files.extend(read_files(api, pod).await?);
        write(&root, files)?;

        let user = AuthInfo { token: Some(token.into()), ..AuthInfo::default() };
        let mut config = kubeconfig(spec.tap, &authority, user);
        for context in config.contexts.iter_mut().flat_map(|named| &mut named.context) {
            context.namespace = Some(namespace.into());
        }
        let file = home.join(".kube/config");
        write_private(&file, serde_json::to_vec(&config)?)?;

        let mut variables = container.variables(&objects);
        let args: Vec<_> = container.spec.args.iter().map(|arg| expand(arg, &variables)).collect();
        // These variables name paths in the container's image, which is not available.
        variables.retain(|name, _| !["PATH", "HOME"].contains(&name.as_str()));
        let mut command = command.clone().args(args).envs(variables);
        command =
            command.env("HOME", home).env("POD_ROOT", &root).env("HOSTNAME", &pod.metadata.name);
        command = command.env("KUBECONFIG", &file).env("KUBE_CONFIG_PATH", &file);
        command = command.env("KUBERNETES_SERVICE_HOST", spec.tap.ip().to_string());
        command = command.env("KUBERNETES_SERVICE_PORT", spec.tap.port().to_string());
        for point in container.mount_points(Path::exists) {
            let source = below(&root, &point);
            if !source.exists() {
                fs::create_dir_all(&source)?;
            }
            command.mounts.push((source, point));
        }
        let process = Process::start(command, dir.path().join("output.log"))?;
        Ok(Self {
            pod: pod.clone(),
            process,
            has_been_ready: false,
            failed_probe: None,
            missing: container.missing(&objects),
            dir,
        })
    }

    /// Also updates the volumes, since an operator may wait to see the certificate that it has stored.
    pub fn poll(
        &mut self,
        files: Files,
        failed_probe: Option<u16>,
        completes: bool,
        is_in_flight: bool,
    ) -> Result<Played> {
        if write(&self.dir.path().join("root"), files)? {
            self.process.wake();
        }
        if !completes && self.process.is_due_for_a_restart() {
            self.process.restart()?;
            self.has_been_ready = false;
        }
        let state = match self.process.ending() {
            Some(Ending::Exited(code)) => Played::Ended(code),
            Some(_) => Played::Ended(1),
            None if !self.has_been_ready && self.process.is_busy(is_in_flight) => Played::Starting,
            None if failed_probe.is_some() => Played::Unready,
            None => Played::Ready,
        };
        self.has_been_ready = state == Played::Ready && !completes;
        self.failed_probe = if state == Played::Unready { failed_probe } else { None };
        Ok(state)
    }

    pub fn report(&mut self, past: Option<&PlayReport>) -> PlayReport {
        let ending = self.process.ending();
        let earlier = past.into_iter().flat_map(|past| &past.crashes);
        PlayReport {
            output: self.process.output(),
            ending,
            crashes: earlier.chain(&self.process.crashes).cloned().collect(),
            failed_probe: self.failed_probe,
            missing: self.missing.clone(),
        }
    }
}

pub async fn request_token(api: &Api, pod: &Pod) -> Result<String> {
    let account = &pod.spec.service_account_name;
    let path = core_path("serviceaccounts", &pod.metadata.namespace, account) + "/token";
    let request = json!({"spec": {"expirationSeconds": 86400}});
    let response = api.checked(Method::POST, &path, Some(&request)).await?;
    let response = response.context("its ServiceAccount was deleted")?;
    Ok(view::<TokenRequest>(&response).status.token)
}

/// What the volumes of a Pod's played container hold now.
pub async fn read_files(api: &Api, pod: &Pod) -> Result<Files> {
    let container = PlayedContainer::of(pod);
    let sources = container.file_sources().into_iter().map(|(_, source)| source).collect();
    Ok(container.files(&read_objects(api, pod, sources).await?))
}

async fn read_objects<'a>(api: &Api, pod: &Pod, sources: Vec<&'a Source>) -> Result<Objects<'a>> {
    let mut objects = Objects::new();
    for source in sources {
        let Some((resource, name)) = object_of(source) else { continue };
        let path = core_path(resource, &pod.metadata.namespace, name);
        let Some(object) = fetch::get::<Data>(api, &path).await? else { continue };
        let mut entries = Entries::new();
        for (map, is_base64) in [(object.data, resource == SECRETS), (object.binary_data, true)] {
            for (key, text) in map {
                let text = text.unwrap_or_default();
                let value = if is_base64 { BASE64_STANDARD.decode(text)? } else { text.into() };
                entries.insert(key, value);
            }
        }
        objects.insert((resource, name), entries);
    }
    Ok(objects)
}

/// A certificate for the Services of `pod`, in each of these directories.
async fn fake_certificates(api: &Api, pod: &Pod, dirs: Vec<PathBuf>) -> Result<Files> {
    let namespace = &pod.metadata.namespace;
    let mut files = Files::new();
    for dir in dirs {
        let services: Vec<Service> =
            fetch::list(api, &core_path("services", namespace, "")).await?;
        let own = services.iter().filter(|service| service.selects(pod));
        let hosts: Vec<_> =
            own.map(|own| format!("{}.{namespace}.svc", own.metadata.name)).collect();
        let authority = Authority::shared()?;
        let identity = authority.server(&hosts.iter().map(String::as_str).collect::<Vec<_>>())?;
        files.insert(dir.join("tls.crt"), identity.certificate_pem.into());
        files.insert(dir.join("tls.key"), identity.key_pem.into());
        files.insert(dir.join("ca.crt"), authority.certificate_pem().into());
    }
    Ok(files)
}

fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// Returns whether a file has changed.
fn write(root: &Path, files: Files) -> Result<bool> {
    let mut has_changed = false;
    for (path, contents) in files {
        let file = below(root, &path);
        if fs::read(&file).ok().as_ref() != Some(&contents) {
            write_atomically(&file, contents)?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// The port of the readiness probe, if that fails. Only a plain HTTP probe needs more than a connection.
pub async fn failed_probe(pod: &Pod, connect: &Connect) -> Option<u16> {
    let container = PlayedContainer::of(pod);
    let port = container.probe_port()?;
    let http_get = &container.spec.readiness_probe.http_get;
    let passes = async {
        let stream = connect(port).await?;
        if http_get.scheme != "HTTP" {
            return anyhow::Ok(true);
        }
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let path = format!("/{}", http_get.path.trim_start_matches('/'));
        let request = Request::get(path).header("host", "localhost").body(full(""))?;
        Ok(sender.send_request(request).await?.status().as_u16() < 400)
    };
    (!matches!(tokio::time::timeout(limits::PLAYED_PROBE, passes).await, Ok(Ok(true))))
        .then_some(port)
}
