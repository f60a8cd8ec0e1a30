//! Being a relay, using one, and what hole punching needs to know.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use libp2p::multiaddr::Protocol;
use libp2p::swarm::{FromSwarm, NetworkBehaviour, NewExternalAddrCandidate};
use libp2p::{Multiaddr, PeerId, relay};

use super::Engine;
use crate::address::{self, is_link_local, is_loopback, is_relayed, relay_of};
use crate::peer::Peer;
use crate::{PeerKey, Reach};

/// With two, a node stays reachable while one relay restarts.
const RESERVATIONS: usize = 2;
const ADDRESSES_PER_RELAY: usize = 3;
/// How long a relay is kept connected after it was last needed for a dial.
const NEEDED_FOR: Duration = Duration::from_secs(30);

impl Engine {
    /// Whether this node carries traffic for a peer: a member, or the holder of a member's pass.
    pub(super) fn relays_for(&self, peer: &Peer) -> bool {
        let vouched_by = peer.session.as_ref().and_then(|session| session.vouched_by);
        let invited =
            vouched_by.and_then(|id| self.peers.get(&id)).is_some_and(|issuer| issuer.member);
        self.config.relay.is_some() && (peer.member || invited)
    }

    pub(super) fn on_relay_event(&mut self, event: relay::Event) {
        // A pass leads to its issuer alone. libp2p has no hook that sees a circuit's
        // destination earlier than this, which is before any handshake can finish.
        if let relay::Event::CircuitReqAccepted { src_peer_id, dst_peer_id } = event
            && let Some(caller) = self.peers.get(&src_peer_id)
            && !caller.member
            && caller.session.as_ref().is_none_or(|s| s.vouched_by != Some(dst_peer_id))
        {
            self.disconnect(src_peer_id);
        }
    }

    /// A relay grants reservations only for addresses that it counts as external.
    pub(super) fn refresh_relay_addresses(&mut self) {
        if self.config.relay.is_none() {
            return;
        }
        let stale: Vec<_> = self.swarm.external_addresses().cloned().collect();
        stale.iter().for_each(|address| self.swarm.remove_external_address(address));
        for address in self.public_addresses().into_iter().rev().filter(|a| !is_relayed(a)) {
            self.swarm.add_external_address(address);
        }
    }

    /// The relays that this node holds a reservation with, would like to, or has a circuit through.
    pub(super) fn relays_in_use(&self) -> Vec<PeerId> {
        let sessions = self.peers.values().filter_map(|peer| peer.session.as_ref());
        let carrying =
            sessions.flat_map(|session| session.connections.values().filter_map(|c| c.relay));
        let mut relays: Vec<_> = carrying.chain(self.reservations.keys().copied()).collect();
        if self.config.relay.is_none() {
            let mut offers = self.peer_ids(|peer| peer.member && peer.offers_relay);
            // Each node starts at a different place, which spreads the load.
            offers.sort_unstable_by_key(|id| (*id < self.me, *id));
            let mut missing = RESERVATIONS.saturating_sub(self.reservations.len());
            for id in offers.into_iter().filter(|id| !self.reservations.contains_key(id)) {
                if missing > 0 {
                    relays.push(id);
                    missing -= usize::from(!self.peers.get(&id).is_some_and(Peer::is_down));
                }
            }
        }
        relays
    }

    /// Asks connected relays to take calls for this node. Every node does, as
    /// none can tell from its own side whether others can reach it.
    pub(super) fn reserve(&mut self) {
        for (id, peer) in &self.peers {
            if self.config.relay.is_none()
                && self.reservations.len() < RESERVATIONS
                && !self.reservations.contains_key(id)
                && peer.is_mutual()
                && let Some(address) = peer.relaying_at()
            {
                let circuit = address.clone().with(Protocol::P2p(*id)).with(Protocol::P2pCircuit);
                match self.swarm.listen_on(circuit) {
                    Ok(listener) => drop(self.reservations.insert(*id, listener)),
                    Err(error) => tracing::debug!(?error, "cannot ask for a reservation"),
                }
            }
        }
    }

    /// Where this node can be called through its relays. They are built from where it finds each
    /// relay, since one behind a cloud's address translation does not know that itself.
    pub(super) fn relayed_addresses(&self) -> Vec<Multiaddr> {
        let granted: BTreeSet<PeerId> =
            self.swarm.listeners().filter_map(relay_of).map(|(id, _)| id).collect();
        let mut circuits = Vec::new();
        for (id, relay) in granted.into_iter().filter_map(|id| Some((id, self.peers.get(&id)?))) {
            let mut known = relay.addresses.all();
            known.retain(|address| !is_relayed(address));
            if !known.iter().all(is_loopback) {
                known.retain(|address| !is_loopback(address));
            }
            let circuit =
                |address: Multiaddr| address.with(Protocol::P2p(id)).with(Protocol::P2pCircuit);
            circuits.extend(known.into_iter().take(ADDRESSES_PER_RELAY).map(circuit));
        }
        circuits
    }

    /// Of a peer's relayed addresses, one for each relay that is ready to carry
    /// a call. The other relays are dialled, and [`Self::on_relay_ready`] follows.
    pub(super) fn open_circuits(
        &mut self,
        circuits: Vec<Multiaddr>,
        now: Instant,
    ) -> Vec<Multiaddr> {
        let mut ready: Vec<(PeerId, Multiaddr)> = Vec::new();
        for circuit in circuits {
            let Some((id, address)) = relay_of(&circuit) else { continue };
            PeerKey::of(&id).and_then(|key| self.enrol(key));
            let Some(relay) = self.peers.get_mut(&id) else { continue };
            let newly_needed = relay.needed.replace(now + NEEDED_FOR).is_none();
            if relay.relaying_at().is_some() {
                if ready.iter().all(|(other, _)| *other != id) {
                    ready.push((id, circuit));
                }
            } else if relay.session.is_none() {
                self.learn(id, |book| book.suggest(vec![address]));
            }
            if newly_needed {
                self.refresh(id);
                self.dial_soon();
            }
        }
        ready.into_iter().map(|(_, circuit)| circuit).collect()
    }

    pub(super) fn on_relay_ready(&mut self, relay: PeerId) {
        self.reserve();
        let leads_through =
            |address: &Multiaddr| relay_of(address).is_some_and(|(id, _)| id == relay);
        let behind = self.peer_ids(|peer| peer.addresses.all().iter().any(leads_through));
        for id in behind {
            if let Some(peer) = self.peers.get_mut(&id).filter(|peer| peer.session.is_none()) {
                peer.dial = None;
                peer.backoff.hurry(Instant::now());
            }
        }
        self.dial_soon();
    }

    /// A peer said where it sees this node. QUIC leaves from the listening
    /// port, so that mapping is exact; for the rest the guess is that the NAT keeps ports.
    pub(super) fn on_observed(&mut self, observed: &[u8]) {
        let Some(observed) = address::decode(&[observed.to_vec()]).pop() else { return };
        let Some(ip) = address::ip(&observed) else { return };
        let same_family = |own: &&Multiaddr| {
            !is_relayed(own) && address::ip(own).is_some_and(|own| own.is_ipv4() == ip.is_ipv4())
        };
        let own = self.swarm.listeners().filter(same_family);
        let mut candidates: Vec<_> =
            own.filter_map(|own| own.replace(0, |_| Some(ip.into()))).collect();
        if observed.iter().any(|part| part == Protocol::QuicV1) {
            candidates.push(observed);
        }
        candidates.iter().for_each(|candidate| self.offer_for_hole_punching(candidate));
    }

    pub(super) fn offer_for_hole_punching(&mut self, addr: &Multiaddr) {
        if self.config.reach == Reach::Wide && !is_loopback(addr) && !is_link_local(addr) {
            let candidate = FromSwarm::NewExternalAddrCandidate(NewExternalAddrCandidate { addr });
            self.swarm.behaviour_mut().dcutr.on_swarm_event(candidate);
        }
    }
}
