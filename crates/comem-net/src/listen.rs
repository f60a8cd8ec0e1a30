//! Choosing a port and keeping the listeners on it open.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};
use std::ops::Range;

use libp2p::Multiaddr;
use libp2p::core::transport::ListenerId;
use libp2p::multiaddr::Protocol;

use crate::address::{self, is_loopback};
use crate::behaviour::Swarm;
use crate::{Config, Reach};

/// Below the ranges that systems lend to outgoing connections, one of which
/// could otherwise take the port while the node is down.
const PORTS: Range<u16> = 20_000..32_768;
const PORT_ATTEMPTS: usize = 32;

/// Why the network could not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {address}: {source}")]
    Listen { address: Multiaddr, source: io::Error },
    #[error("cannot set up the network: {0}")]
    Setup(String),
}

impl StartError {
    pub(crate) fn setup(cause: impl ToString) -> Self {
        Self::Setup(cause.to_string())
    }
}

pub(crate) struct Listeners {
    configured: Vec<Multiaddr>,
    pub port: u16,
    open: Vec<(Multiaddr, ListenerId)>,
}

impl Listeners {
    /// Finds a port, and checks that every configured address is free.
    pub fn new(config: &Config) -> Result<Self, StartError> {
        let mut listeners = Self { configured: config.listen.clone(), port: 0, open: Vec::new() };
        let random = std::iter::repeat_with(|| fastrand::u16(PORTS)).take(PORT_ATTEMPTS);
        let mut outcome = Ok(());
        for port in config.port.into_iter().chain(random) {
            listeners.port = port;
            outcome = listeners.addresses(config.reach).into_iter().try_for_each(|address| {
                match probe(&address) {
                    // Many machines lack IPv6, and a default must work on them.
                    Err(e) if config.listen.is_empty() && e.kind() != io::ErrorKind::AddrInUse => {
                        Ok(())
                    }
                    other => other.map_err(|source| StartError::Listen { address, source }),
                }
            });
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map(|()| listeners)
    }

    fn addresses(&self, reach: Reach) -> Vec<Multiaddr> {
        let configured = self.configured.iter().map(|address| with_port(address, self.port));
        let mut addresses: Vec<_> = match reach {
            Reach::Off => return Vec::new(),
            Reach::Loopback => configured.filter_map(on_loopback).collect(),
            Reach::Wide if self.configured.is_empty() => {
                [Protocol::Ip4(Ipv4Addr::UNSPECIFIED), Protocol::Ip6(Ipv6Addr::UNSPECIFIED)]
                    .into_iter()
                    .flat_map(|any| {
                        [address::tcp(any.clone(), self.port), address::quic(any, self.port)]
                    })
                    .collect()
            }
            Reach::Wide => configured.collect(),
        };
        // The agents of one home always meet on loopback.
        let covers_loopback = |address: &Multiaddr| {
            address::ip(address).is_some_and(|ip| ip.is_loopback() || ip.is_unspecified())
        };
        if !addresses.iter().any(covers_loopback) {
            addresses.push(address::tcp(Protocol::Ip4(Ipv4Addr::LOCALHOST), self.port));
        }
        addresses
    }

    /// Opens what should be open and closes the rest. What fails is tried again next time.
    pub fn maintain(&mut self, swarm: &mut Swarm, reach: Reach) {
        let wanted = self.addresses(reach);
        for address in &wanted {
            if self.open.iter().all(|(open, _)| open != address) {
                match swarm.listen_on(address.clone()) {
                    Ok(id) => self.open.push((address.clone(), id)),
                    Err(error) => tracing::debug!(%address, ?error, "cannot listen"),
                }
            }
        }
        for (_, id) in self.open.extract_if(.., |(address, _)| !wanted.contains(address)) {
            swarm.remove_listener(id);
        }
    }

    pub fn closed(&mut self, id: ListenerId) {
        self.open.retain(|(_, open)| *open != id);
    }

    pub fn all_closed(&mut self) {
        self.open.clear();
    }
}

/// Checks that a node could listen on these addresses once it has given up those that it holds.
pub fn check_free(addresses: &[Multiaddr], held: &[Multiaddr]) -> Result<(), StartError> {
    let port = |address: &Multiaddr| address.iter().nth(1).map(Protocol::acquire);
    for address in addresses {
        match probe(address) {
            Err(error)
                if error.kind() == io::ErrorKind::AddrInUse
                    && held.iter().any(|own| port(own) == port(address)) => {}
            other => {
                other.map_err(|source| StartError::Listen { address: address.clone(), source })?
            }
        }
    }
    Ok(())
}

/// The part of a listening address that stays on this machine.
fn on_loopback(address: Multiaddr) -> Option<Multiaddr> {
    let loopback = match address::ip(&address)? {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Protocol::Ip4(Ipv4Addr::LOCALHOST),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Protocol::Ip6(Ipv6Addr::LOCALHOST),
        _ => return Some(address).filter(is_loopback),
    };
    address.replace(0, |_| Some(loopback))
}

fn with_port(address: &Multiaddr, port: u16) -> Multiaddr {
    let fill = |part| match part {
        Protocol::Tcp(0) => Protocol::Tcp(port),
        Protocol::Udp(0) => Protocol::Udp(port),
        other => other,
    };
    address.iter().map(fill).collect()
}

/// libp2p binds TCP with `SO_REUSEPORT`, so two nodes would silently share a
/// port. A plain socket is refused if anybody listens there.
fn probe(address: &Multiaddr) -> io::Result<()> {
    match (address::ip(address), address.iter().nth(1)) {
        (Some(ip), Some(Protocol::Tcp(port))) => TcpListener::bind((ip, port)).map(drop),
        (Some(ip), Some(Protocol::Udp(port))) => UdpSocket::bind((ip, port)).map(drop),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "it needs an IP address and a port")),
    }
}
