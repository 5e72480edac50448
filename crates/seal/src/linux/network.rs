//! Decides where each TCP connection of a run may go, and remembers those that were stopped.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use indexmap::IndexSet;

use crate::{Attempt, Destination, Report};

/// Each host name gets the next address from here. Being loopback, none can leave the machine.
const FIRST_NAMED: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);
/// A scan of ports says no more with its thousandth attempt.
const MOST_ATTEMPTS: usize = 100;

/// What becomes of a connection.
#[derive(Debug, PartialEq)]
pub enum Route {
    /// It goes where it was sent, and the kernel's own rules allow that.
    Direct,
    /// It goes to a server of the command's own.
    OwnServer,
    /// It goes to this port of loopback instead.
    Gateway(u16),
    Stopped(Destination),
}

#[derive(Debug, Default)]
pub struct Network {
    /// The ports of the tap and the gateway, and the shared ones.
    pub open_ports: BTreeSet<u16>,
    /// The gateway's port, and the ports at which it answers for a named host.
    pub gateway: Option<(u16, Vec<u16>)>,
    /// The ports at which the command has listened.
    pub own_ports: BTreeSet<u16>,
    /// The inodes of its listening sockets whose ports are not yet known.
    pub new_listeners: BTreeSet<u64>,
    /// The Unix sockets at which it has listened. An abstract name starts with a zero.
    pub own_sockets: BTreeSet<PathBuf>,
    pub named_files: BTreeSet<PathBuf>,
    pub folders: BTreeSet<PathBuf>,
    names: IndexSet<String>,
    attempts: IndexSet<Attempt>,
}

impl Network {
    pub fn address_of(&mut self, name: &str) -> Ipv4Addr {
        let name = name.to_ascii_lowercase();
        if name == "localhost" || name.ends_with(".localhost") {
            return Ipv4Addr::LOCALHOST;
        }
        Ipv4Addr::from_bits(FIRST_NAMED.to_bits() + self.names.insert_full(name).0 as u32)
    }

    fn name_at(&self, address: IpAddr) -> Option<&String> {
        let IpAddr::V4(address) = address else { return None };
        self.names.get_index(address.to_bits().checked_sub(FIRST_NAMED.to_bits())? as usize)
    }

    pub fn route(&self, to: SocketAddr) -> Route {
        let (ip, port) = (to.ip().to_canonical(), to.port());
        if let Some(name) = self.name_at(ip) {
            return match &self.gateway {
                Some((gateway, served)) if served.contains(&port) => Route::Gateway(*gateway),
                _ => Route::Stopped(Destination::Host(name.clone(), port)),
            };
        }
        if !is_local(ip) {
            Route::Stopped(Destination::Address((ip, port).into()))
        } else if self.open_ports.contains(&port) {
            Route::Direct
        } else if self.own_ports.contains(&port) {
            Route::OwnServer
        } else {
            Route::Stopped(Destination::Loopback((ip, port).into()))
        }
    }

    pub fn note(&mut self, destination: Destination, may_be_open: bool) {
        if self.attempts.len() < MOST_ATTEMPTS {
            self.attempts.insert(Attempt { destination, may_be_open });
        }
    }

    pub fn report(&self) -> Report {
        // A script that starts a server tries it until it answers.
        let was_awaited = |attempt: &&Attempt| match &attempt.destination {
            Destination::Loopback(address) => self.own_ports.contains(&address.port()),
            Destination::Socket(path) => self.own_sockets.contains(path),
            _ => false,
        };
        Report {
            attempts: self.attempts.iter().filter(|it| !was_awaited(it)).cloned().collect(),
            named_files: self.named_files.clone(),
            folders: self.folders.clone(),
            takes_ports: false,
        }
    }
}

/// Linux takes the unspecified address for loopback, and k3d writes it into its kubeconfigs.
pub fn is_local(ip: IpAddr) -> bool {
    ip.to_canonical().is_loopback() || ip.to_canonical().is_unspecified()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn network() -> Network {
        let mut network = Network {
            open_ports: [4000].into(),
            gateway: Some((4000, vec![443])),
            own_ports: [8080].into(),
            ..Network::default()
        };
        assert_eq!(network.address_of("Example.com"), FIRST_NAMED);
        network
    }

    fn loopback(address: &str) -> Route {
        Route::Stopped(Destination::Loopback(address.parse().unwrap()))
    }

    #[rstest::rstest]
    #[case("127.0.0.1:4000", Route::Direct)]
    #[case("[::1]:8080", Route::OwnServer)]
    #[case("127.77.0.1:443", Route::Gateway(4000))]
    #[case("[::ffff:127.77.0.1]:443", Route::Gateway(4000))]
    #[case("127.77.0.1:5432", Route::Stopped(Destination::Host("example.com".into(), 5432)))]
    #[case("127.0.0.1:6443", loopback("127.0.0.1:6443"))]
    #[case("0.0.0.0:6443", loopback("0.0.0.0:6443"))]
    #[case("127.77.0.2:443", loopback("127.77.0.2:443"))]
    #[case("192.0.2.1:4000", Route::Stopped(Destination::Address(([192, 0, 2, 1], 4000).into())))]
    fn a_connection_to(#[case] address: SocketAddr, #[case] route: Route) {
        assert_eq!(network().route(address), route);
    }

    #[test]
    fn waiting_for_a_server_of_its_own_is_no_attempt() {
        let mut network = network();
        for port in [9000, 9001] {
            network.note(Destination::Loopback(([127, 0, 0, 1], port).into()), true);
        }
        network.own_ports.insert(9000);
        let left =
            Vec::from_iter(network.report().attempts.iter().map(|it| it.destination.to_string()));
        assert_eq!(left, ["127.0.0.1:9001"]);
    }
}
