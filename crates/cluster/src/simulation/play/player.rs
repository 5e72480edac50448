//! One Pod whose container is played: its folder, its process and its probe.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use http::Request;
use hyper_util::rt::TokioIo;
use kube::config::AuthInfo;
use serde_json::Value;
use shakedown_process::{Command, write_atomically, write_private};
use shakedown_tls::{Authority, full};
use tempfile::TempDir;

use super::container::{ACCOUNT_FOLDER, Container, expand};
use super::process::Process;
use super::{Connect, PlaySpec};
use crate::access::kubeconfig;
use crate::items;
use crate::simulation::object::{meta, text};

const PROBE_LIMIT: Duration = Duration::from_secs(2);

pub struct Player {
    /// The Pod as it was when it started.
    pub pod: Value,
    pub process: Process,
    /// Whether it has been Ready since its process last started.
    pub has_been_ready: bool,
    /// The port of a readiness probe that has failed.
    pub failed_probe: Option<u16>,
    folder: TempDir,
}

impl Player {
    pub async fn start(
        container: &Container<'_>,
        pod: &Value,
        command: &Command,
        token: &str,
        spec: &PlaySpec,
    ) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("pod").tempdir_in(&spec.folder)?;
        let (root, home) = (folder.path().join("root"), folder.path().join("home"));
        let (authority, namespace) =
            (Authority::shared()?.certificate_pem(), meta(pod, "namespace"));
        let account = [("token", token), ("ca.crt", &authority), ("namespace", namespace)];
        let mut files = container.stand_in_files().await?;
        files.extend(
            account.map(|(name, text)| (Path::new(ACCOUNT_FOLDER).join(name), text.into())),
        );
        files.extend(container.files().await?);
        write(&root, files)?;

        let user = AuthInfo { token: Some(token.into()), ..AuthInfo::default() };
        let mut config = kubeconfig(spec.tap, &authority, user);
        let contexts = config.contexts.iter_mut().flat_map(|it| &mut it.context);
        contexts.for_each(|it| it.namespace = Some(namespace.into()));
        let file = home.join(".kube/config");
        write_private(&file, serde_json::to_vec(&config)?)?;

        let mut variables = container.variables().await?;
        let args =
            Vec::from_iter(items(&container.spec["args"]).map(|it| expand(text(it), &variables)));
        // These are of an image that is not there.
        variables.retain(|name, _| !["PATH", "HOME"].contains(&name.as_str()));
        let mut command = command.clone().args(args).envs(variables);
        command =
            command.env("HOME", home).env("POD_ROOT", &root).env("HOSTNAME", meta(pod, "name"));
        command = command.env("KUBECONFIG", &file).env("KUBE_CONFIG_PATH", &file);
        command = command.env("KUBERNETES_SERVICE_HOST", spec.tap.ip().to_string());
        command = command.env("KUBERNETES_SERVICE_PORT", spec.tap.port().to_string());
        for point in container.mount_points() {
            let source = below(&root, &point);
            if !source.exists() {
                fs::create_dir_all(&source)?;
            }
            command.mounts.push((source, point));
        }
        let process = Process::start(command, folder.path().join("output.log"))?;
        Ok(Self { pod: pod.clone(), process, has_been_ready: false, failed_probe: None, folder })
    }

    /// Brings its volumes up to date, since an operator may wait to see the certificate that it has stored.
    pub fn update(&mut self, files: BTreeMap<PathBuf, Vec<u8>>) -> Result<()> {
        if write(&self.folder.path().join("root"), files)? {
            self.process.wake();
        }
        Ok(())
    }
}

fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// Returns whether one has changed.
fn write(root: &Path, files: BTreeMap<PathBuf, Vec<u8>>) -> Result<bool> {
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

/// The port of its readiness probe, if that fails. Only plain HTTP is asked for more than a connection.
pub async fn failed_probe(container: &Container<'_>, connect: &Connect) -> Option<u16> {
    let probe = &container.spec["readinessProbe"];
    let port = ["httpGet", "tcpSocket", "grpc"]
        .iter()
        .find_map(|it| container.port(&probe[it]["port"]))?;
    let passes = async {
        let stream = connect(port).await?;
        if probe["httpGet"]["scheme"] != "HTTP" {
            return anyhow::Ok(true);
        }
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let path = format!("/{}", text(&probe["httpGet"]["path"]).trim_start_matches('/'));
        let request = Request::get(path).header("host", "localhost").body(full(""))?;
        Ok(sender.send_request(request).await?.status().as_u16() < 400)
    };
    (!matches!(tokio::time::timeout(PROBE_LIMIT, passes).await, Ok(Ok(true)))).then_some(port)
}
