//! The sandbox of one run, and the launching of commands in it.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use procfs::process::Process;
use shakedown_model::journal::Sender;
use shakedown_model::seal::SealKind;
use shakedown_process::{Command, Launch, Launcher};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use tokio::task::JoinSet;

use super::channel::Channel;
use super::helper::enter::{Confinement, EnterRequest};
use super::helper::keeper::Transport;
use super::namespaces::Namespaces;
use super::network::Network;
use super::watch::Watcher;
use super::{helper, listeners, relay, resolver, support};
use crate::{Destination, Report, SealSpec};

/// The sandbox of one run. Dropping it discards everything that its commands wrote to an overlay.
#[derive(Debug)]
pub struct Seal {
    /// `None` if the sandbox uses Landlock.
    namespaces: Option<Arc<Namespaces>>,
    watcher: Arc<Watcher>,
    /// The admitted webhook ports, and those of them that are published to the API server.
    webhooks: Mutex<(BTreeSet<u16>, BTreeSet<u16>)>,
    tasks: Mutex<JoinSet<()>>,
}

impl Seal {
    /// Creates the strongest sandbox that this machine supports. Blocks, and needs a Tokio runtime.
    pub fn start(spec: SealSpec) -> Result<Self> {
        let namespaces = match support().kind {
            SealKind::Namespaces => {
                Some(Arc::new(Namespaces::start(&spec).context("cannot sandbox the run")?))
            }
            SealKind::Landlock => None,
            _ => bail!("this machine has no sandbox"),
        };
        let dns_socket = match &namespaces {
            Some(namespaces) => {
                bind_socket(namespaces.socket(Transport::Udp)?, resolver::SANDBOX_ADDRESS)?
            }
            None => bind_socket(Transport::Udp.socket()?, (Ipv4Addr::LOCALHOST, 0).into())?,
        };
        let dns_socket = UdpSocket::from_std(dns_socket.into())?;
        let network = Arc::new(Mutex::new(Network::default()));
        let watcher = Watcher {
            network: network.clone(),
            senders: Mutex::default(),
            resolver: dns_socket.local_addr()?,
            writable: spec.writable,
            is_isolated: namespaces.is_some(),
        };
        let seal = Self {
            namespaces,
            watcher: watcher.into(),
            webhooks: Mutex::default(),
            tasks: Mutex::default(),
        };
        seal.tasks.lock().spawn(resolver::serve(dns_socket, network));
        for port in spec.shared_ports.into_iter().collect::<BTreeSet<_>>() {
            seal.share_port(port).with_context(|| format!("cannot share port {port}"))?;
        }
        Ok(seal)
    }

    /// Whether commands see the project at its own path, and can write to it without changing the original.
    pub fn has_overlay(&self) -> bool {
        self.namespaces.as_ref().is_some_and(|namespaces| namespaces.has_overlay)
    }

    /// Lets commands see `path` even if it is in /tmp or /run, which otherwise start empty.
    pub fn show(&self, path: &Path) -> Result<()> {
        match &self.namespaces {
            Some(namespaces) => namespaces.show(path),
            None => Ok(()),
        }
    }

    /// Returns the path at which the harness finds what a command sees at `path`.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        match &self.namespaces {
            Some(namespaces) => namespaces.locate(path),
            None => Ok(path.into()),
        }
    }

    /// Lets commands reach a harness server on `port`.
    /// If the sandbox has its own loopback, that server must also accept from the returned listener.
    pub fn open_port(&self, port: u16) -> Result<Option<TcpListener>> {
        self.watcher.network.lock().open_ports.insert(port);
        let address = (Ipv4Addr::LOCALHOST, port).into();
        self.namespaces.as_ref().map(|namespaces| listen(namespaces, address)).transpose()
    }

    /// Starts recording which process makes each connection to `port`.
    pub fn record_senders_to(&self, port: u16) {
        self.watcher.senders.lock().port = Some(port);
    }

    /// Returns the process behind a connection to the recorded port, just accepted from the port `source`.
    pub fn sender_from(&self, source: u16) -> Option<Arc<Sender>> {
        self.watcher.senders.lock().take(source)
    }

    /// Returns the canonical paths of at most `limit` project files that were written to the overlay.
    /// Hidden directories are skipped.
    pub fn written_files(&self, limit: usize) -> Result<Vec<PathBuf>> {
        match &self.namespaces {
            Some(namespaces) => namespaces.written_files(limit),
            None => Ok(Vec::new()),
        }
    }

    /// Redirects each connection to a named host on one of the `served` ports to the port `gateway`.
    pub fn route_hosts_to(&self, gateway: u16, served: Vec<u16>) {
        self.watcher.network.lock().gateway = Some((gateway, served));
    }

    /// Whether the API server, which is outside the sandbox, may be told to call this loopback port.
    pub fn admit_webhook(&self, port: u16) -> bool {
        self.find_own_ports();
        let mut network = self.watcher.network.lock();
        let is_own = self.namespaces.is_none() && network.own_ports.contains(&port);
        if is_own || network.open_ports.contains(&port) {
            return true;
        }
        if listeners::is_foreign(port) {
            network.record(Destination::Webhook(port), true);
            return false;
        }
        self.webhooks.lock().0.insert(port);
        true
    }

    /// Lets the API server reach each admitted webhook whose server has started in the sandbox.
    pub fn publish_webhooks(&self) {
        let Some(namespaces) = &self.namespaces else { return };
        // This runs before every request, and most commands have no such webhook.
        if self.webhooks.lock().0.is_empty() {
            return;
        }
        self.find_own_ports();
        let mut network = self.watcher.network.lock();
        let (admitted, published) = &mut *self.webhooks.lock();
        let is_up = |port: &u16| !support().can_watch || network.own_ports.contains(port);
        let ready: Vec<_> = admitted.difference(published).copied().filter(is_up).collect();
        for port in ready {
            let outside = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port));
            let outside = outside.and_then(|listener| {
                listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
            });
            let Ok(outside) = outside else {
                network.record(Destination::Webhook(port), true);
                continue;
            };
            published.insert(port);
            let namespaces = Arc::downgrade(namespaces);
            self.tasks.lock().spawn(relay::serve(outside, move || {
                let socket =
                    namespaces.upgrade().map(|namespaces| namespaces.socket(Transport::Tcp));
                async move {
                    let socket = socket.context("the run is over")??;
                    let socket = TcpSocket::from_std_stream(socket.into());
                    Ok(socket.connect((Ipv4Addr::LOCALHOST, port).into()).await?)
                }
            }));
        }
    }

    /// Connects to a server that a sandboxed command started.
    pub async fn connect(&self, port: u16) -> Result<TcpStream> {
        let address = (Ipv4Addr::LOCALHOST, port).into();
        if let Some(namespaces) = &self.namespaces {
            let socket = TcpSocket::from_std_stream(namespaces.socket(Transport::Tcp)?.into());
            return Ok(socket.connect(address).await?);
        }
        // Under Landlock the loopback is the host's, so one of the user's services may own that port.
        self.find_own_ports();
        ensure!(self.watcher.network.lock().own_ports.contains(&port), "no command listens there");
        Ok(TcpStream::connect(address).await?)
    }

    /// Returns what the sandboxed commands have attempted so far.
    pub fn report(&self) -> Report {
        self.find_own_ports();
        let network = self.watcher.network.lock();
        let takes_ports = match self.namespaces {
            Some(_) => !self.webhooks.lock().1.is_empty(),
            None => !network.own_ports.is_empty(),
        };
        Report { takes_ports, ..network.report() }
    }

    fn find_own_ports(&self) {
        let neighbour =
            self.namespaces.as_ref().map_or(std::process::id(), |namespaces| namespaces.keeper);
        if let Ok(neighbour) = Process::new(neighbour.cast_signed()) {
            self.watcher.find_own_ports(&neighbour);
        }
    }

    fn share_port(&self, port: u16) -> Result<()> {
        let Some(inside) = self.open_port(port)? else { return Ok(()) };
        // The machine may have no IPv6.
        let inside6 = self
            .namespaces
            .as_ref()
            .and_then(|namespaces| listen(namespaces, relay::loopback(port)[1]).ok());
        for listener in inside6.into_iter().chain([inside]) {
            self.tasks.lock().spawn(relay::serve(listener, move || async move {
                Ok(TcpStream::connect(&relay::loopback(port)[..]).await?)
            }));
        }
        Ok(())
    }

    fn confinement_for(&self, command: &Command) -> Result<Confinement> {
        let Some(namespaces) = &self.namespaces else {
            let ports = self.watcher.network.lock().open_ports.iter().copied().collect();
            return Ok(Confinement::Landlock { writable: self.watcher.writable.clone(), ports });
        };
        for path in named_paths(command) {
            namespaces.show(&path)?;
        }
        Ok(Confinement::Namespaces { keeper: namespaces.keeper, mounts: command.mounts.clone() })
    }
}

impl Launcher for Seal {
    fn prepare(&self, command: &Command, stdin: OwnedFd) -> Result<Launch> {
        let request = EnterRequest {
            program: command.program.clone(),
            args: command.args.clone(),
            env: command.env.clone().into_iter().collect(),
            dir: command.dir.clone().map(Into::into),
            confinement: self.confinement_for(command)?,
            is_watched: support().can_watch,
        };
        let (channel, theirs) = Channel::pair()?;
        let mut process = std::process::Command::new(helper::PROGRAM);
        process
            .arg(helper::FLAG)
            .env_clear()
            .envs(helper::environment(helper::ENTER))
            .stdin(theirs);
        let watcher = self.watcher.clone();
        let finish = move || {
            channel.send(&request, Some(stdin.as_fd()))?;
            if let ((), Some(listener)) = channel.await_response()? {
                std::thread::Builder::new().spawn(move || watcher.watch(listener))?;
            }
            match channel.receive::<Result<(), String>>()? {
                Some((Err(error), _)) => Err(anyhow!(error)),
                _ => Ok(()),
            }
        };
        Ok(Launch { process, finish: Box::new(finish) })
    }
}

/// Returns the paths in a command's program, arguments and environment, including PATH. They must be visible even in /tmp.
fn named_paths(command: &Command) -> BTreeSet<PathBuf> {
    let words = [&command.program].into_iter().chain(&command.args).chain(command.env.values());
    let mut paths: BTreeSet<_> = command.dir.iter().cloned().collect();
    for word in words.filter_map(|word| word.to_str()) {
        let parts = word.split(['=', ':', ',']).chain([word]);
        paths.extend(parts.filter(|part| part.starts_with('/')).map(PathBuf::from));
    }
    paths
}

fn bind_socket(socket: OwnedFd, address: SocketAddr) -> Result<OwnedFd> {
    rustix::net::bind(&socket, &address)?;
    Ok(socket)
}

fn listen(namespaces: &Namespaces, address: SocketAddr) -> Result<TcpListener> {
    let transport = if address.is_ipv4() { Transport::Tcp } else { Transport::Tcp6 };
    let socket = bind_socket(namespaces.socket(transport)?, address)?;
    Ok(TcpSocket::from_std_stream(socket.into()).listen(1024)?)
}
