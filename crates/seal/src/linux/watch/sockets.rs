//! Decides each `connect`, and learns from `listen` which servers the command started.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use procfs::process::Process;
use rustix::io::Errno;
use rustix::net::AddressFamily;

use super::caller::{Caller, path_until_nul};
use super::{Decision, Watcher};
use crate::Destination;
use crate::system::network::{Route, is_local};
use crate::system::{listeners, resolver};

/// libc tries these sockets on its own, and works without them.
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
const MAX_NAMED_FILES: usize = 1000;
const REFUSED: Decision = Decision::Return(Err(Errno::CONNREFUSED));
const UNREACHABLE: Decision = Decision::Return(Err(Errno::NETUNREACH));

#[derive(Debug, PartialEq)]
enum Peer {
    Internet(SocketAddr),
    Path(PathBuf),
    /// A Unix socket with no file. Its name starts with a NUL byte.
    Abstract(PathBuf),
    Other,
}

impl Peer {
    /// Parses a `struct sockaddr`.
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
            AddressFamily::UNIX => Some(Self::Path(path_until_nul(rest))),
            _ => Some(Self::Other),
        }
    }
}

impl Watcher {
    pub(super) fn connect(&self, caller: &Caller) -> Decision {
        let length = (caller.args[2] as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        let decision = caller.bytes(1, length).and_then(|bytes| match Peer::parse(&bytes) {
            Some(Peer::Internet(address)) => self.connect_to_address(caller, address),
            Some(Peer::Path(path)) => Ok(self.connect_to_path(caller.resolve(&path)?)),
            Some(Peer::Abstract(name))
                if !self.is_isolated && !self.network.lock().own_sockets.contains(&name) =>
            {
                Ok(REFUSED)
            }
            _ => Ok(Decision::Proceed),
        });
        // A process may block inspection. The kernel then still guards ports, but not always Unix sockets.
        let internet = [size_of::<libc::sockaddr_in>(), size_of::<libc::sockaddr_in6>()];
        decision.unwrap_or(if internet.contains(&length) { Decision::Proceed } else { REFUSED })
    }

    fn connect_to_address(&self, caller: &Caller, address: SocketAddr) -> Result<Decision> {
        let connect = |address| caller.connect(address).map(Decision::Return);
        if !caller.protocol()?.contains("TCP") {
            // Resolvers connect a datagram socket just to learn a route, so this is not recorded as an attempt.
            return match address.port() {
                _ if self.is_isolated => Ok(Decision::Proceed),
                resolver::PORT => connect(self.resolver),
                _ if is_local(address.ip()) => Ok(Decision::Proceed),
                _ => Ok(UNREACHABLE),
            };
        }
        self.record_named_files(caller);
        self.find_own_ports(&caller.process()?);
        if self.senders.lock().port == Some(address.port()) {
            self.senders.lock().record(caller.socket_inode()?, &caller.process()?);
        }
        let route = self.network.lock().route(address);
        match route {
            Route::Direct => Ok(Decision::Proceed),
            Route::OwnServer if self.is_isolated => Ok(Decision::Proceed),
            // Landlock's ports were fixed before the server started, but they do not restrict the watcher.
            Route::OwnServer => connect(address),
            Route::Gateway(port) => connect((Ipv4Addr::LOCALHOST, port).into()),
            Route::Blocked(destination) => {
                let is_loopback = matches!(destination, Destination::Loopback(_));
                let may_be_open = !is_loopback || listeners::is_open(address.port());
                self.network.lock().record(destination, may_be_open);
                Ok(match (is_loopback, self.is_isolated) {
                    (true, true) => Decision::Proceed,
                    (true, false) => REFUSED,
                    (false, _) => UNREACHABLE,
                })
            }
        }
    }

    fn connect_to_path(&self, path: PathBuf) -> Decision {
        let mut network = self.network.lock();
        let is_user_socket = path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
            && !self.writable.iter().any(|allowed| path.starts_with(allowed))
            && !network.own_sockets.contains(&path);
        if !is_user_socket {
            return Decision::Proceed;
        }
        if !SYSTEM_SOCKETS.iter().any(|system| path.starts_with(system)) {
            network.record(Destination::Socket(path), true);
        }
        REFUSED
    }

    pub(super) fn listen(&self, caller: &Caller) -> Result<Decision> {
        let inode = caller.socket_inode()?;
        if caller.protocol()?.contains("TCP") {
            // The kernel lists its port only once it listens.
            self.network.lock().new_listeners.insert(inode);
        } else if let Some(socket) =
            caller.process()?.unix()?.into_iter().find(|socket| socket.inode == inode)
        {
            let path = socket.path.unwrap_or_default();
            let name = match path.as_os_str().as_bytes().strip_prefix(b"@") {
                Some(name) => OsStr::from_bytes(&[&[0], name].concat()).into(),
                None => caller.resolve(&path)?,
            };
            self.network.lock().own_sockets.insert(name);
        }
        Ok(Decision::Proceed)
    }

    /// Finds the ports of the command's new listeners. `neighbour` is any process in the same network namespace.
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

    /// Records the paths that may be the caller's kubeconfig, since the caller will have exited by report time.
    fn record_named_files(&self, caller: &Caller) {
        let (Ok(process), Ok(cwd)) = (caller.process(), caller.cwd()) else { return };
        let env = process.environ().unwrap_or_default();
        let args = process.cmdline();
        let lists = KUBECONFIG_VARIABLES.iter().filter_map(|name| env.get(OsStr::new(name)));
        let mut files: Vec<_> = lists.flat_map(std::env::split_paths).collect();
        if let Some(home) = env.get(OsStr::new("HOME")) {
            files.push(Path::new(home).join(".kube/config"));
        }
        let values = args.iter().flatten().skip(1).filter_map(|arg| arg.rsplit('=').next());
        files.extend(values.map(PathBuf::from));
        let mut network = self.network.lock();
        if network.named_files.len() < MAX_NAMED_FILES {
            network.named_files.extend(files.iter().map(|file| cwd.join(file)));
            network.working_dirs.insert(cwd);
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
    fn parses_sockaddr(#[case] family: i32, #[case] rest: &[u8], #[case] peer: Option<Peer>) {
        assert_eq!(Peer::parse(&[&(family as u16).to_ne_bytes(), rest].concat()), peer);
    }
}
