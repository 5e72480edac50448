//! A DNS server that gives each host name its own address, so that the watcher can map it back to the name.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, ResourceRecord, TYPE};
use tokio::net::UdpSocket;

use super::network::Network;

/// The server's address inside a network namespace.
pub const SANDBOX_ADDRESS: SocketAddr =
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 53)), PORT);
pub const PORT: u16 = 53;
const TTL_SECONDS: u32 = 3600;

pub async fn serve(socket: UdpSocket, network: Arc<Mutex<Network>>) {
    let mut buffer = [0; 4096];
    while let Ok((length, client)) = socket.recv_from(&mut buffer).await {
        let reply = build_reply(&buffer[..length], &mut network.lock());
        if let Ok(reply) = reply {
            // The client may have gone.
            let _ = socket.send_to(&reply, client).await;
        }
    }
}

fn build_reply(query: &[u8], network: &mut Network) -> simple_dns::Result<Vec<u8>> {
    let query = Packet::parse(query)?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    for question in query.questions {
        if question.qtype == TYPE::A.into() {
            let data = RData::A(network.address_of(&question.qname.to_string()).into());
            let name = question.qname.clone();
            reply.answers.push(ResourceRecord::new(name, CLASS::IN, TTL_SECONDS, data));
        }
        reply.questions.push(question);
    }
    reply.build_bytes_vec()
}
