//! Rules on `connect`, and learns from `listen` which servers are the command's own.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use procfs::process::Process;
use rustix::io::Errno;
use rustix::net::AddressFamily;

use super::caller::{Caller, until_zero};
use super::{Ruling, Watcher};
use crate::Destination;
use crate::system::network::{Route, is_local};
use crate::system::{listeners, resolver};

/// The C library tries these by itself, and does without them.
const SYSTEM_SOCKETS: [&str; 8] = [
    "/dev/log",
    "/run/avahi-daemon",
    "/run/dbus",
    "/run/nscd",
    "/run/nslcd",
    "/run/samba",
    "/run/systemd",
    "/var/lib/sss",
];
const KUBECONFIG_VARIABLES: [&str; 3] = ["KUBECONFIG", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"];
const MOST_NAMED_FILES: usize = 1000;
const REFUSED: Ruling = Ruling::Return(Err(Errno::CONNREFUSED));
const UNREACHABLE: Ruling = Ruling::Return(Err(Errno::NETUNREACH));

#[derive(Debug, PartialEq)]
enum Peer {
    Internet(SocketAddr),
    Path(PathBuf),
    /// A Unix socket with no file. Its name starts with a zero.
    Abstract(PathBuf),
    Other,
}

impl Peer {
    /// Reads a `struct sockaddr`.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let internet = |ip: IpAddr| {
            Some(Self::Internet((ip, u16::from_be_bytes(*rest.first_chunk()?)).into()))
        };
        match AddressFamily::from_raw(u16::from_ne_bytes(*family)) {
            AddressFamily::INET => internet((*rest.get(2..)?.first_chunk::<4>()?).into()),
            AddressFamily::INET6 => internet((*rest.get(6..)?.first_chunk::<16>()?).into()),
            AddressFamily::UNIX if *rest.first()? == 0 => {
                Some(Self::Abstract(OsStr::from_bytes(rest).into()))
            }
            AddressFamily::UNIX => Some(Self::Path(until_zero(rest))),
            _ => Some(Self::Other),
        }
    }
}

impl Watcher {
    pub(super) fn connect(&self, caller: &Caller) -> Ruling {
        let length = (caller.args[2] as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        let ruling = caller.bytes(1, length).and_then(|bytes| match Peer::parse(&bytes) {
            Some(Peer::Internet(address)) => self.connect_to_address(caller, address),
            Some(Peer::Path(path)) => Ok(self.connect_to_path(caller.resolve(&path)?)),
            Some(Peer::Abstract(name))
                if !self.is_isolated && !self.network.lock().own_sockets.contains(&name) =>
            {
                Ok(REFUSED)
            }
            _ => Ok(Ruling::Proceed),
        });
        // A process may keep us from looking. The kernel still guards the ports, but not always the sockets.
        let internet = [size_of::<libc::sockaddr_in>(), size_of::<libc::sockaddr_in6>()];
        ruling.unwrap_or(if internet.contains(&length) { Ruling::Proceed } else { REFUSED })
    }

    fn connect_to_address(&self, caller: &Caller, address: SocketAddr) -> Result<Ruling> {
        let connect = |address| caller.connect(address).map(Ruling::Return);
        if !caller.protocol()?.contains("TCP") {
            // Resolvers connect a datagram socket just to learn a route, so this is no attempt.
            return match address.port() {
                _ if self.is_isolated => Ok(Ruling::Proceed),
                resolver::PORT => connect(self.resolver),
                _ if is_local(address.ip()) => Ok(Ruling::Proceed),
                _ => Ok(UNREACHABLE),
            };
        }
        self.note_named_files(caller);
        self.find_own_ports(&caller.process()?);
        if self.senders.lock().port == Some(address.port()) {
            self.senders.lock().note(caller.socket_inode()?, &caller.process()?);
        }
        let route = self.network.lock().route(address);
        match route {
            Route::Direct => Ok(Ruling::Proceed),
            Route::OwnServer if self.is_isolated => Ok(Ruling::Proceed),
            // Landlock's ports were fixed before the server started, but they do not bind us.
            Route::OwnServer => connect(address),
            Route::Gateway(port) => connect((Ipv4Addr::LOCALHOST, port).into()),
            Route::Stopped(destination) => {
                let is_loopback = matches!(destination, Destination::Loopback(_));
                let may_be_open = !is_loopback || listeners::is_open(address.port());
                self.network.lock().note(destination, may_be_open);
                Ok(match (is_loopback, self.is_isolated) {
                    (true, true) => Ruling::Proceed,
                    (true, false) => REFUSED,
                    (false, _) => UNREACHABLE,
                })
            }
        }
    }

    fn connect_to_path(&self, path: PathBuf) -> Ruling {
        let mut network = self.network.lock();
        let is_users = path.metadata().is_ok_and(|found| found.file_type().is_socket())
            && !self.writable.iter().any(|allowed| path.starts_with(allowed))
            && !network.own_sockets.contains(&path);
        if !is_users {
            return Ruling::Proceed;
        }
        if !SYSTEM_SOCKETS.iter().any(|system| path.starts_with(system)) {
            network.note(Destination::Socket(path), true);
        }
        REFUSED
    }

    pub(super) fn listen(&self, caller: &Caller) -> Result<Ruling> {
        let inode = caller.socket_inode()?;
        if caller.protocol()?.contains("TCP") {
            // The kernel lists its port only once it listens.
            self.network.lock().new_listeners.insert(inode);
        } else if let Some(socket) =
            caller.process()?.unix()?.into_iter().find(|it| it.inode == inode)
        {
            let path = socket.path.unwrap_or_default();
            let name = match path.as_os_str().as_bytes().strip_prefix(b"@") {
                Some(name) => OsStr::from_bytes(&[&[0], name].concat()).into(),
                None => caller.resolve(&path)?,
            };
            self.network.lock().own_sockets.insert(name);
        }
        Ok(Ruling::Proceed)
    }

    /// Learns the ports of the command's newest servers, from the sockets that `neighbour` sees.
    pub fn find_own_ports(&self, neighbour: &Process) {
        let mut network = self.network.lock();
        if network.new_listeners.is_empty() {
            return;
        }
        for socket in neighbour.tcp().into_iter().chain(neighbour.tcp6()).flatten() {
            if network.new_listeners.remove(&socket.inode) {
                network.own_ports.insert(socket.local_address.port());
            }
        }
    }

    /// Keeps what may tell which kubeconfig sent the caller, since it will be gone by the time we ask.
    fn note_named_files(&self, caller: &Caller) {
        let (Ok(process), Ok(folder)) = (caller.process(), caller.folder()) else { return };
        let (env, args) = (process.environ().unwrap_or_default(), process.cmdline());
        let lists = KUBECONFIG_VARIABLES.iter().filter_map(|name| env.get(OsStr::new(name)));
        let mut files = Vec::from_iter(lists.flat_map(std::env::split_paths));
        files.extend(env.get(OsStr::new("HOME")).map(|home| Path::new(home).join(".kube/config")));
        let values = args.iter().flatten().skip(1).filter_map(|arg| arg.rsplit('=').next());
        files.extend(values.map(PathBuf::from));
        let mut network = self.network.lock();
        if network.named_files.len() < MOST_NAMED_FILES {
            network.named_files.extend(files.iter().map(|file| folder.join(file)));
            network.folders.insert(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn internet(address: &str) -> Option<Peer> {
        Some(Peer::Internet(address.parse().unwrap()))
    }

    #[rstest::rstest]
    #[case(libc::AF_INET, b"\x19\x2b\x7f\0\0\x01\0\0\0\0\0\0\0\0", internet("127.0.0.1:6443"))]
    #[case(
        libc::AF_INET6,
        b"\0\x50\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01",
        internet("[::1]:80")
    )]
    #[case(libc::AF_UNIX, b"/a.sock\0junk", Some(Peer::Path("/a.sock".into())))]
    #[case(libc::AF_UNIX, b"\0name", Some(Peer::Abstract("\0name".into())))]
    #[case(libc::AF_NETLINK, b"", Some(Peer::Other))]
    #[case(libc::AF_INET, b"\0\x50\x7f", None)]
    fn an_address_is_read(#[case] family: i32, #[case] rest: &[u8], #[case] peer: Option<Peer>) {
        assert_eq!(Peer::parse(&[&(family as u16).to_ne_bytes(), rest].concat()), peer);
    }
}
