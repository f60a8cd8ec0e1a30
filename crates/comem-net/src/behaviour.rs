//! The libp2p protocols that a node speaks, their settings, and who may use each.

use std::time::{Duration, Instant};

use libp2p::connection_limits::{self, ConnectionLimits};
use libp2p::core::upgrade::Version;
use libp2p::identity::Keypair;
use libp2p::swarm::behaviour::toggle::Toggle;
use libp2p::swarm::{self, NetworkBehaviour};
use libp2p::{Multiaddr, PeerId, dcutr, gossipsub, mdns, ping, relay};

use crate::gate::{Gate, Gated, Rule};
use crate::lane::{Requests, requests};
use crate::{Lane, StartError, transport};

const MAX_CONNECTIONS: u32 = 512;
/// A relayed connection, and the direct ones that hole punching may open at once.
const MAX_CONNECTIONS_PER_PEER: u32 = 4;
const MAX_HANDSHAKES: u32 = 64;
const MAX_LINK_BYTES: usize = 8 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// A connection is closed after two pings in a row take longer than this.
const PING_TIMEOUT: Duration = Duration::from_secs(6);
const MDNS_INTERVAL: Duration = Duration::from_secs(5);
const MDNS_TTL: Duration = Duration::from_secs(20);
const GOSSIP_HEARTBEAT: Duration = Duration::from_secs(2);
const GOSSIP_QUEUE: usize = 512;
const GOSSIP_CONTROL_BYTES: usize = 64 << 10;
const MAX_CIRCUITS: usize = 2048;
const MAX_CIRCUITS_PER_PEER: usize = 64;
const MAX_CIRCUIT_AGE: Duration = Duration::from_secs(365 * 24 * 60 * 60);

const ADMITTED: Rule = Rule { accepts: |peer| peer.admitted, runs: |_| true };
const MUTUAL: Rule = Rule { accepts: |peer| peer.admitted, runs: |peer| peer.mutual };
const RELAYED: Rule = Rule { accepts: |peer| peer.relayed, runs: |_| true };

pub(crate) type Swarm = libp2p::Swarm<Behaviour>;

#[derive(NetworkBehaviour)]
pub(crate) struct Behaviour {
    // First, so that a connection it denies leaves no trace in the others.
    limits: connection_limits::Behaviour,
    pub link: Requests,
    pub hello: Requests,
    pub sync: Gated<Requests>,
    pub gossip: Gated<gossipsub::Behaviour>,
    ping: Gated<ping::Behaviour>,
    pub mdns: Toggle<mdns::tokio::Behaviour>,
    relay: Gated<relay::Behaviour>,
    circuits: Gated<relay::client::Behaviour>,
    pub dcutr: Gated<dcutr::Behaviour>,
}

impl Behaviour {
    pub fn lane(&mut self, lane: Lane) -> &mut Requests {
        match lane {
            Lane::Hello => &mut self.hello,
            Lane::Sync => &mut self.sync,
        }
    }

    /// Call this before listening: mDNS announces only the addresses that appear after it.
    pub fn start_mdns(&mut self, me: PeerId) {
        let config =
            mdns::Config { ttl: MDNS_TTL, query_interval: MDNS_INTERVAL, enable_ipv6: false };
        let mdns = mdns::tokio::Behaviour::new(config, me);
        self.mdns = mdns.inspect_err(|error| tracing::warn!(%error, "no mDNS")).ok().into();
    }
}

pub(crate) fn swarm(keypair: &Keypair, gate: &Gate) -> Result<Swarm, StartError> {
    let me = keypair.public().to_peer_id();
    let (circuit_transport, circuits) = relay::client::new(me);
    let limits = ConnectionLimits::default()
        .with_max_pending_incoming(Some(MAX_HANDSHAKES))
        .with_max_established(Some(MAX_CONNECTIONS))
        .with_max_established_per_peer(Some(MAX_CONNECTIONS_PER_PEER));
    let ping = ping::Config::new().with_interval(PING_INTERVAL).with_timeout(PING_TIMEOUT);
    let behaviour = Behaviour {
        limits: connection_limits::Behaviour::new(limits),
        link: requests("/comem/link/1", MAX_LINK_BYTES),
        hello: requests("/comem/hello/1", Lane::Hello.max_message()),
        sync: Gated::new(requests("/comem/sync/1", Lane::Sync.max_message()), gate, ADMITTED),
        gossip: Gated::new(gossip(keypair)?, gate, MUTUAL),
        ping: Gated::new(ping::Behaviour::new(ping), gate, MUTUAL),
        mdns: None.into(),
        relay: Gated::new(relay(me, gate.clone()), gate, RELAYED),
        circuits: Gated::new(circuits, gate, ADMITTED),
        dcutr: Gated::new(dcutr::Behaviour::new(me), gate, MUTUAL),
    };
    let config = swarm::Config::with_tokio_executor()
        .with_substream_upgrade_protocol_override(Version::V1Lazy)
        .with_smart_dial();
    Ok(Swarm::new(transport::build(keypair, circuit_transport)?, behaviour, me, config))
}

fn gossip(keypair: &Keypair) -> Result<gossipsub::Behaviour, StartError> {
    let config = gossipsub::ConfigBuilder::default()
        .validate_messages()
        .heartbeat_initial_delay(GOSSIP_HEARTBEAT)
        .heartbeat_interval(GOSSIP_HEARTBEAT)
        .connection_handler_queue_len(GOSSIP_QUEUE)
        .max_control_message_size(GOSSIP_CONTROL_BYTES)
        .build()
        .map_err(StartError::setup)?;
    let signed = gossipsub::MessageAuthenticity::Signed(keypair.clone());
    gossipsub::Behaviour::new(signed, config).map_err(StartError::setup)
}

/// The stock limits suit a public relay. This one is gated, and carries whole syncs.
fn relay(me: PeerId, gate: Gate) -> relay::Behaviour {
    // The holder of a pass may call through the relay, but not be called through it.
    let members_only = move |peer: PeerId, _: &Multiaddr, _: Instant| gate.standing(peer).admitted;
    let config = relay::Config {
        max_reservations: MAX_CONNECTIONS as usize,
        reservation_rate_limiters: vec![Box::new(members_only)],
        max_circuits: MAX_CIRCUITS,
        max_circuits_per_peer: MAX_CIRCUITS_PER_PEER,
        max_circuit_duration: MAX_CIRCUIT_AGE,
        max_circuit_bytes: 0,
        circuit_src_rate_limiters: Vec::new(),
        ..relay::Config::default()
    };
    let mut relay = relay::Behaviour::new(me, config);
    relay.set_status(Some(relay::Status::Enable));
    relay
}
