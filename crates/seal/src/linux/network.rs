//! Routes each TCP connection of a run, and records the blocked ones.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use indexmap::IndexSet;

use crate::{Attempt, Destination, Report};

/// Host names get consecutive addresses from here. They are loopback, so no traffic can leave the machine.
const FIRST_HOST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);
/// Bounds the report when a command scans ports.
const MAX_ATTEMPTS: usize = 100;

/// Where a connection goes.
#[derive(Debug, PartialEq)]
pub enum Route {
    /// To its original destination, which the kernel's rules allow.
    Direct,
    /// To a server that the command started.
    OwnServer,
    /// Redirected to this loopback port.
    Gateway(u16),
    Blocked(Destination),
}

#[derive(Debug, Default)]
pub struct Network {
    /// The ports of the API proxy and the gateway, and the shared ports.
    pub open_ports: BTreeSet<u16>,
    /// The gateway's port, and the ports that it serves for named hosts.
    pub gateway: Option<(u16, Vec<u16>)>,
    /// The ports on which the command has listened.
    pub own_ports: BTreeSet<u16>,
    /// The inodes of the command's listening sockets whose ports are not yet known.
    pub new_listeners: BTreeSet<u64>,
    /// The Unix sockets on which the command has listened. An abstract name starts with a NUL byte.
    pub own_sockets: BTreeSet<PathBuf>,
    pub named_files: BTreeSet<PathBuf>,
    pub working_dirs: BTreeSet<PathBuf>,
    names: IndexSet<String>,
    attempts: IndexSet<Attempt>,
}

impl Network {
    pub fn address_of(&mut self, name: &str) -> Ipv4Addr {
        let name = name.to_ascii_lowercase();
        if name == "localhost" || name.ends_with(".localhost") {
            return Ipv4Addr::LOCALHOST;
        }
        Ipv4Addr::from_bits(FIRST_HOST_ADDRESS.to_bits() + self.names.insert_full(name).0 as u32)
    }

    fn name_at(&self, address: IpAddr) -> Option<&String> {
        let IpAddr::V4(address) = address else { return None };
        self.names.get_index(address.to_bits().checked_sub(FIRST_HOST_ADDRESS.to_bits())? as usize)
    }

    pub fn route(&self, to: SocketAddr) -> Route {
        let ip = to.ip().to_canonical();
        let port = to.port();
        if let Some(name) = self.name_at(ip) {
            return match &self.gateway {
                Some((gateway, served)) if served.contains(&port) => Route::Gateway(*gateway),
                _ => Route::Blocked(Destination::Host(name.clone(), port)),
            };
        }
        if !is_local(ip) {
            Route::Blocked(Destination::Address((ip, port).into()))
        } else if self.open_ports.contains(&port) {
            Route::Direct
        } else if self.own_ports.contains(&port) {
            Route::OwnServer
        } else {
            Route::Blocked(Destination::Loopback((ip, port).into()))
        }
    }

    pub fn record(&mut self, destination: Destination, may_be_open: bool) {
        if self.attempts.len() < MAX_ATTEMPTS {
            self.attempts.insert(Attempt { destination, may_be_open });
        }
    }

    pub fn report(&self) -> Report {
        // A script that starts a server polls it until it responds.
        let was_awaited = |attempt: &&Attempt| match &attempt.destination {
            Destination::Loopback(address) => self.own_ports.contains(&address.port()),
            Destination::Socket(path) => self.own_sockets.contains(path),
            _ => false,
        };
        Report {
            attempts: self
                .attempts
                .iter()
                .filter(|attempt| !was_awaited(attempt))
                .cloned()
                .collect(),
            named_files: self.named_files.clone(),
            directories: self.working_dirs.clone(),
            takes_ports: false,
        }
    }
}

/// Linux treats the unspecified address as loopback, and k3d writes it into its kubeconfigs.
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
        assert_eq!(network.address_of("Example.com"), FIRST_HOST_ADDRESS);
        network
    }

    fn loopback(address: &str) -> Route {
        Route::Blocked(Destination::Loopback(address.parse().unwrap()))
    }

    #[rstest::rstest]
    #[case("127.0.0.1:4000", Route::Direct)]
    #[case("[::1]:8080", Route::OwnServer)]
    #[case("127.77.0.1:443", Route::Gateway(4000))]
    #[case("[::ffff:127.77.0.1]:443", Route::Gateway(4000))]
    #[case("127.77.0.1:5432", Route::Blocked(Destination::Host("example.com".into(), 5432)))]
    #[case("127.0.0.1:6443", loopback("127.0.0.1:6443"))]
    #[case("0.0.0.0:6443", loopback("0.0.0.0:6443"))]
    #[case("127.77.0.2:443", loopback("127.77.0.2:443"))]
    #[case("192.0.2.1:4000", Route::Blocked(Destination::Address(([192, 0, 2, 1], 4000).into())))]
    fn routes_connection(#[case] address: SocketAddr, #[case] route: Route) {
        assert_eq!(network().route(address), route);
    }

    #[test]
    fn polling_own_server_is_not_reported() {
        let mut network = network();
        for port in [9000, 9001] {
            network.record(Destination::Loopback(([127, 0, 0, 1], port).into()), true);
        }
        network.own_ports.insert(9000);
        let reported: Vec<_> = network
            .report()
            .attempts
            .iter()
            .map(|attempt| attempt.destination.to_string())
            .collect();
        assert_eq!(reported, ["127.0.0.1:9001"]);
    }
}
