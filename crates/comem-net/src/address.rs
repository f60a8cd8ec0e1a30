//! Reading, classifying and remembering multiaddresses.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use libp2p::multiaddr::Protocol;
use libp2p::{Multiaddr, PeerId};

use crate::PeerKey;

/// The most addresses that a node hands out, or accepts from one source.
pub(crate) const MAX_ADDRESSES: usize = 16;
/// Keeps a full list of addresses within a presence message.
const MAX_ADDRESS_BYTES: usize = 240;
/// How many addresses that a peer does not itself declare outlive its next declaration.
const MAX_UNDECLARED: usize = 4;

/// Text that is not an address that comem can use.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not an address; give HOST:PORT, or a multiaddress such as /ip4/192.0.2.7/tcp/4001 or /dns/hub.example/udp/4001/quic-v1"
)]
pub struct AddressError(String);

/// Where to find one peer, as a user gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerAddress {
    /// Who must answer, if the address says so.
    pub key: Option<PeerKey>,
    pub addresses: Vec<Multiaddr>,
}

impl PeerAddress {
    /// The form that names the peer, which [`FromStr`] reads back.
    pub fn format(address: &Multiaddr, key: PeerKey) -> String {
        match key.peer_id() {
            Some(id) => address.clone().with(Protocol::P2p(id)).to_string(),
            None => address.to_string(),
        }
    }
}

impl FromStr for PeerAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let invalid = || AddressError(text.to_owned());
        let text = text.trim();
        let (key, addresses) = if text.starts_with('/') {
            let address: Multiaddr = text.parse().map_err(|_| invalid())?;
            let key = match address.iter().last() {
                Some(Protocol::P2p(id)) => Some(PeerKey::of(&id).ok_or_else(invalid)?),
                _ => None,
            };
            (key, vec![without_peer(address)])
        } else {
            let (host, port) = host_and_port(text).ok_or_else(invalid)?;
            (None, vec![tcp(host.clone(), port), quic(host, port)])
        };
        if !addresses.iter().all(is_supported) {
            return Err(invalid());
        }
        Ok(Self { key, addresses })
    }
}

/// Reads the items of a setting. `HOST:PORT` stands for both TCP and QUIC.
pub fn parse_addresses<'a>(
    items: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<Multiaddr>, AddressError> {
    let mut addresses = Vec::new();
    for item in items {
        addresses.extend(item.parse::<PeerAddress>()?.addresses);
    }
    Ok(addresses)
}

fn host_and_port(text: &str) -> Option<(Protocol<'_>, u16)> {
    if let Ok(socket) = text.parse::<SocketAddr>() {
        return Some((socket.ip().into(), socket.port()));
    }
    let (host, port) = text.rsplit_once(':')?;
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    let host = match host {
        "localhost" => Protocol::Ip4(std::net::Ipv4Addr::LOCALHOST),
        _ if !host.is_empty() && host.chars().all(is_name) => Protocol::Dns(host.into()),
        _ => return None,
    };
    Some((host, port.parse().ok()?))
}

pub(crate) fn tcp(host: Protocol<'_>, port: u16) -> Multiaddr {
    Multiaddr::empty().with(host).with(Protocol::Tcp(port))
}

pub(crate) fn quic(host: Protocol<'_>, port: u16) -> Multiaddr {
    Multiaddr::empty().with(host).with(Protocol::Udp(port)).with(Protocol::QuicV1)
}

/// Whether this is TCP or QUIC to a host, possibly followed by one relay hop.
fn is_supported(address: &Multiaddr) -> bool {
    use Protocol::{Dns, Dns4, Dns6, Ip4, Ip6, P2p, P2pCircuit, QuicV1, Tcp, Udp};
    let parts: Vec<_> = address.iter().collect();
    let direct = match parts.as_slice() {
        [direct @ .., P2p(_), P2pCircuit] | direct => direct,
    };
    address.len() <= MAX_ADDRESS_BYTES
        && matches!(direct.first(), Some(Ip4(_) | Ip6(_) | Dns(_) | Dns4(_) | Dns6(_)))
        && matches!(direct, [_, Tcp(_)] | [_, Udp(_), QuicV1])
}

pub(crate) fn ip(address: &Multiaddr) -> Option<IpAddr> {
    match address.iter().next()? {
        Protocol::Ip4(ip) => Some(ip.into()),
        Protocol::Ip6(ip) => Some(ip.into()),
        _ => None,
    }
}

/// Whether the address stays on this machine.
pub fn is_loopback(address: &Multiaddr) -> bool {
    ip(address).is_some_and(|ip| ip.is_loopback())
}

/// An IPv6 link-local address means nothing without the interface, which a multiaddr lacks.
pub(crate) fn is_link_local(address: &Multiaddr) -> bool {
    matches!(ip(address), Some(IpAddr::V6(ip)) if ip.is_unicast_link_local())
}

/// Whether the address leads through a relay.
pub fn is_relayed(address: &Multiaddr) -> bool {
    address.iter().any(|part| part == Protocol::P2pCircuit)
}

/// The relay that an address leads through, and that relay's own address.
pub(crate) fn relay_of(address: &Multiaddr) -> Option<(PeerId, Multiaddr)> {
    if !is_relayed(address) {
        return None;
    }
    let mut relay: Multiaddr = address.iter().take_while(|p| *p != Protocol::P2pCircuit).collect();
    match relay.pop()? {
        Protocol::P2p(id) => Some((id, relay)),
        _ => None,
    }
}

pub(crate) fn without_peer(mut address: Multiaddr) -> Multiaddr {
    if matches!(address.iter().last(), Some(Protocol::P2p(_))) {
        address.pop();
    }
    address
}

/// The usable ones among addresses that a peer sent.
pub(crate) fn decode(addresses: &[Vec<u8>]) -> Vec<Multiaddr> {
    let parsed = addresses.iter().take(MAX_ADDRESSES).map(|bytes| bytes.clone().try_into());
    parsed.flatten().filter(is_supported).collect()
}

pub(crate) fn encode(addresses: &[Multiaddr]) -> Vec<Vec<u8>> {
    addresses.iter().map(Multiaddr::to_vec).collect()
}

/// What is known of where one peer is.
#[derive(Debug, Default)]
pub(crate) struct AddressBook {
    /// What the peer last said itself.
    declared: Vec<Multiaddr>,
    /// From tickets, mDNS, users and earlier runs; the latest first.
    found: Vec<Multiaddr>,
    worked: Option<Multiaddr>,
}

impl AddressBook {
    pub fn all(&self) -> Vec<Multiaddr> {
        let mut all = Vec::new();
        for address in self.worked.iter().chain(&self.declared).chain(&self.found) {
            if !all.contains(address) {
                all.push(address.clone());
            }
        }
        all
    }

    pub fn suggest(&mut self, addresses: Vec<Multiaddr>) {
        let mut addresses: Vec<_> =
            addresses.into_iter().map(without_peer).filter(is_supported).collect();
        self.found.retain(|old| !addresses.contains(old));
        addresses.append(&mut self.found);
        addresses.truncate(MAX_ADDRESSES);
        self.found = addresses;
    }

    /// The peer's own word replaces hearsay, but for the kinds that it cannot know of.
    pub fn declare(&mut self, addresses: Vec<Multiaddr>) {
        self.declared = addresses;
        self.found.retain(|address| is_loopback(address) || ip(address).is_none());
        self.found.truncate(MAX_UNDECLARED);
    }

    pub fn worked(&mut self, address: Multiaddr) {
        self.worked = Some(without_peer(address));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Vec<String> {
        parse_addresses([text]).unwrap().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn host_and_port_means_tcp_and_quic() {
        assert_eq!(parse("192.0.2.7:9"), ["/ip4/192.0.2.7/tcp/9", "/ip4/192.0.2.7/udp/9/quic-v1"]);
        assert_eq!(parse("[::1]:9")[0], "/ip6/::1/tcp/9");
        assert_eq!(parse("hub.example:9")[0], "/dns/hub.example/tcp/9");
    }

    #[test]
    fn what_cannot_be_dialled_is_refused() {
        for text in ["", "hub", "hub:x", ":9", "a/b:9", "/ip4/192.0.2.7", "/ip4/192.0.2.7/udp/9"] {
            assert!(text.parse::<PeerAddress>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_declaration_replaces_old_addresses_but_keeps_names() {
        let [old, name, new] =
            ["/ip4/192.0.2.1/tcp/1", "/dns/a.example/tcp/1", "/ip4/192.0.2.2/tcp/1"]
                .map(|text| text.parse::<Multiaddr>().unwrap());
        let mut book = AddressBook::default();
        book.suggest(vec![old, name.clone()]);
        book.declare(vec![new.clone()]);
        assert_eq!(book.all(), [new, name]);
    }
}
