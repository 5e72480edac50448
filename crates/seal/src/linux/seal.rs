//! One run's seal, and the starting of commands within it.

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
use super::helper::enter::{Confinement, Entrance};
use super::helper::keeper::Transport;
use super::namespaces::Namespaces;
use super::network::Network;
use super::watch::Watcher;
use super::{helper, listeners, relay, resolver, support};
use crate::{Destination, Report, SealSpec};

/// The seal of one run. Dropping it throws away all that its commands wrote to an overlay.
#[derive(Debug)]
pub struct Seal {
    /// Without them, Landlock is the seal.
    namespaces: Option<Arc<Namespaces>>,
    watcher: Arc<Watcher>,
    /// The ports that the API server is to call, and the ones among them that it can.
    webhooks: Mutex<(BTreeSet<u16>, BTreeSet<u16>)>,
    tasks: Mutex<JoinSet<()>>,
}

impl Seal {
    /// Makes the best seal that this machine has. It blocks, and needs a Tokio runtime.
    pub fn start(spec: SealSpec) -> Result<Self> {
        let namespaces = match support().kind {
            SealKind::Namespaces => {
                Some(Arc::new(Namespaces::start(&spec).context("cannot seal the run")?))
            }
            SealKind::Landlock => None,
            _ => bail!("this machine has no seal"),
        };
        let names = match &namespaces {
            Some(namespaces) => bound(namespaces.socket(Transport::Udp)?, resolver::INSIDE)?,
            None => bound(Transport::Udp.socket()?, (Ipv4Addr::LOCALHOST, 0).into())?,
        };
        let names = UdpSocket::from_std(names.into())?;
        let network = Arc::new(Mutex::new(Network::default()));
        let watcher = Watcher {
            network: network.clone(),
            senders: Mutex::default(),
            resolver: names.local_addr()?,
            writable: spec.writable,
            is_isolated: namespaces.is_some(),
        };
        let (webhooks, tasks) = Default::default();
        let seal = Self { namespaces, watcher: watcher.into(), webhooks, tasks };
        seal.tasks.lock().spawn(resolver::serve(names, network));
        for port in BTreeSet::from_iter(spec.shared_ports) {
            seal.share_port(port).with_context(|| format!("cannot share port {port}"))?;
        }
        Ok(seal)
    }

    /// Whether commands see the project where it is, and can write to it without changing it.
    pub fn has_overlay(&self) -> bool {
        self.namespaces.as_ref().is_some_and(|it| it.has_overlay)
    }

    /// Lets commands see `path` even if it is in /tmp or /run, which otherwise start empty.
    pub fn show(&self, path: &Path) -> Result<()> {
        self.namespaces.iter().try_for_each(|it| it.show(path))
    }

    /// The path at which the harness finds what a command sees at `path`.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        match &self.namespaces {
            Some(namespaces) => namespaces.locate(path),
            None => Ok(path.into()),
        }
    }

    /// Lets commands reach a server of the harness at `port`.
    /// If they have a loopback of their own, that server must also accept from the listener that is returned.
    pub fn open_port(&self, port: u16) -> Result<Option<TcpListener>> {
        self.watcher.network.lock().open_ports.insert(port);
        let address = (Ipv4Addr::LOCALHOST, port).into();
        self.namespaces.as_ref().map(|it| listen(it, address)).transpose()
    }

    /// Has it remember which process makes each connection to `port`.
    pub fn note_senders_to(&self, port: u16) {
        self.watcher.senders.lock().port = Some(port);
    }

    /// The process behind a connection to that port, which has just been accepted from the port `source`.
    pub fn sender_from(&self, source: u16) -> Option<Arc<Sender>> {
        self.watcher.senders.lock().take(source)
    }

    /// The real paths of up to `most` files in the project that its overlay has caught writes to.
    /// Hidden folders are passed over.
    pub fn written_files(&self, most: usize) -> Result<Vec<PathBuf>> {
        self.namespaces.as_ref().map_or(Ok(Vec::new()), |it| it.written_files(most))
    }

    /// Sends every connection to a named host, at one of the `served` ports, to the port `gateway`.
    pub fn lead_names_to(&self, gateway: u16, served: Vec<u16>) {
        self.watcher.network.lock().gateway = Some((gateway, served));
    }

    /// Whether the API server, which is outside the seal, may be told to call this port of loopback.
    pub fn admit_webhook(&self, port: u16) -> bool {
        self.find_own_ports();
        let mut network = self.watcher.network.lock();
        let is_own = self.namespaces.is_none() && network.own_ports.contains(&port);
        if is_own || network.open_ports.contains(&port) {
            return true;
        }
        if listeners::is_foreign(port) {
            network.note(Destination::Webhook(port), true);
            return false;
        }
        self.webhooks.lock().0.insert(port);
        true
    }

    /// Lets the API server reach each admitted webhook whose server has started within the seal.
    pub fn publish_webhooks(&self) {
        let Some(namespaces) = &self.namespaces else { return };
        // This is asked before every request, and most commands have no such webhook.
        if self.webhooks.lock().0.is_empty() {
            return;
        }
        self.find_own_ports();
        let mut network = self.watcher.network.lock();
        let (admitted, published) = &mut *self.webhooks.lock();
        let is_up = |port: &u16| !support().can_watch || network.own_ports.contains(port);
        for port in Vec::from_iter((&*admitted - &*published).into_iter().filter(is_up)) {
            let outside = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port));
            let outside = outside.and_then(|listener| {
                listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
            });
            let Ok(outside) = outside else {
                network.note(Destination::Webhook(port), true);
                continue;
            };
            published.insert(port);
            let namespaces = Arc::downgrade(namespaces);
            self.tasks.lock().spawn(relay::serve(outside, move || {
                let socket = namespaces.upgrade().map(|it| it.socket(Transport::Tcp));
                async move {
                    let socket = socket.context("the run is over")??;
                    let socket = TcpSocket::from_std_stream(socket.into());
                    Ok(socket.connect((Ipv4Addr::LOCALHOST, port).into()).await?)
                }
            }));
        }
    }

    /// Connects to a server of a command's own.
    pub async fn connect(&self, port: u16) -> Result<TcpStream> {
        let address = (Ipv4Addr::LOCALHOST, port).into();
        if let Some(namespaces) = &self.namespaces {
            let socket = TcpSocket::from_std_stream(namespaces.socket(Transport::Tcp)?.into());
            return Ok(socket.connect(address).await?);
        }
        // The loopback is the machine's, and a service of the user's may have that port.
        self.find_own_ports();
        ensure!(self.watcher.network.lock().own_ports.contains(&port), "no command listens there");
        Ok(TcpStream::connect(address).await?)
    }

    /// What its commands have tried so far.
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
        let neighbour = self.namespaces.as_ref().map_or(std::process::id(), |it| it.keeper);
        if let Ok(neighbour) = Process::new(neighbour.cast_signed()) {
            self.watcher.find_own_ports(&neighbour);
        }
    }

    fn share_port(&self, port: u16) -> Result<()> {
        let Some(inside) = self.open_port(port)? else { return Ok(()) };
        // A machine may have no IPv6.
        let inside6 = self.namespaces.iter().flat_map(|it| listen(it, relay::loopback(port)[1]));
        for listener in inside6.chain([inside]) {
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
        named_paths(command).iter().try_for_each(|path| namespaces.show(path))?;
        Ok(Confinement::Namespaces { keeper: namespaces.keeper, mounts: command.mounts.clone() })
    }
}

impl Launcher for Seal {
    fn prepare(&self, command: &Command, stdin: OwnedFd) -> Result<Launch> {
        let entrance = Entrance {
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
            channel.send(&entrance, Some(stdin.as_fd()))?;
            if let ((), Some(listener)) = channel.await_answer()? {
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

/// What a command is given by name must be there for it, even in /tmp. So must the programs on its PATH.
fn named_paths(command: &Command) -> BTreeSet<PathBuf> {
    let words = [&command.program].into_iter().chain(&command.args).chain(command.env.values());
    let mut paths = BTreeSet::from_iter(command.dir.clone());
    for word in words.filter_map(|word| word.to_str()) {
        let parts = word.split(['=', ':', ',']).chain([word]);
        paths.extend(parts.filter(|part| part.starts_with('/')).map(PathBuf::from));
    }
    paths
}

fn bound(socket: OwnedFd, address: SocketAddr) -> Result<OwnedFd> {
    rustix::net::bind(&socket, &address)?;
    Ok(socket)
}

fn listen(namespaces: &Namespaces, address: SocketAddr) -> Result<TcpListener> {
    let transport = if address.is_ipv4() { Transport::Tcp } else { Transport::Tcp6 };
    let socket = bound(namespaces.socket(transport)?, address)?;
    Ok(TcpSocket::from_std_stream(socket.into()).listen(1024)?)
}
