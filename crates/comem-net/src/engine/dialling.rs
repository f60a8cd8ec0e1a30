//! Deciding whom to dial, where and when.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use libp2p::core::Endpoint;
use libp2p::swarm::dial_opts::{DialOpts, PeerCondition};
use libp2p::swarm::{ConnectionId, DialError, NetworkBehaviour};
use libp2p::{Multiaddr, PeerId};

use super::{Engine, Identified};
use crate::address::{AddressBook, is_loopback, is_relayed};
use crate::peer::Peer;
use crate::{DialFailure, Event, Reach};

const MAX_DIALS: usize = 32;
/// How often a peer that is connected through a relay is tried directly.
const DIRECT_RETRY: Duration = Duration::from_secs(60);
/// mDNS reports a peer once, so one that stays visible is not left to a long backoff.
const VISIBLE_RETRY: Duration = Duration::from_secs(5);

impl Engine {
    pub(super) fn dial_soon(&mut self) {
        self.next_dial = Some(Instant::now());
    }

    /// Cancels the backoff of some peers. A dial that is under way may be
    /// waiting on an old address, so it does not hold up a new one.
    pub(super) fn hurry(&mut self, which: impl Fn(&Peer) -> bool) {
        let now = Instant::now();
        for peer in self.peers.values_mut().filter(|peer| peer.session.is_none() && which(peer)) {
            if peer.backoff.failure.is_some() {
                peer.dial = None;
            }
            peer.backoff.hurry(now);
        }
        self.dial_soon();
    }

    /// Changes what is known of a peer's addresses, and tries any new ones at once.
    pub(super) fn learn(&mut self, id: PeerId, change: impl FnOnce(&mut AddressBook)) {
        let Some(peer) = self.peers.get_mut(&id) else { return };
        let before = peer.addresses.all();
        change(&mut peer.addresses);
        let addresses = peer.addresses.all();
        let gained = addresses.iter().any(|address| !before.contains(address));
        if gained && peer.session.is_none() {
            peer.dial = None;
            peer.backoff.hurry(Instant::now());
            self.next_dial = Some(Instant::now());
        }
        if peer.admitted && (gained || addresses.len() != before.len()) {
            let peer = peer.key;
            self.emit(Event::Learned { peer, addresses });
            if self.reservations.contains_key(&id) {
                self.refresh_addresses();
            }
        }
    }

    pub(super) fn dial_due(&mut self) {
        let now = Instant::now();
        self.next_dial = None;
        self.choose_wanted(now);
        let mut dials = self.peers.values().filter(|peer| peer.dial.is_some()).count();
        let lacks_direct = |peer: &Peer| peer.session.as_ref().is_none_or(|s| s.direct().is_none());
        let mut waiting: Vec<_> = (self.peers.iter())
            .filter(|(_, peer)| peer.wanted && peer.dial.is_none() && lacks_direct(peer))
            .map(|(id, peer)| (peer.backoff.due, *id))
            .collect();
        waiting.sort_unstable();
        for (due, id) in waiting {
            if due > now {
                self.next_dial = Some(self.next_dial.map_or(due, |next| next.min(due)));
                break;
            }
            if dials >= MAX_DIALS {
                break;
            }
            match self.dial(id, now) {
                Ok(()) => dials += 1,
                Err(failure) => self.dial_failed(id, failure),
            }
        }
    }

    fn choose_wanted(&mut self, now: Instant) {
        let is_down = |id: PeerId| self.peers.get(&id).is_none_or(Peer::is_down);
        let mut wanted: HashSet<PeerId> =
            self.rings.iter().flat_map(|ring| ring.neighbours(is_down)).collect();
        wanted.extend(self.plan.pinned.iter().filter_map(|key| self.ids.get(key)));
        wanted.extend(self.relays_in_use());
        let mut changed = Vec::new();
        for (id, peer) in &mut self.peers {
            peer.needed = peer.needed.filter(|until| *until > now);
            let is_wanted = wanted.contains(id) || peer.needed.is_some();
            if std::mem::replace(&mut peer.wanted, is_wanted) != is_wanted {
                changed.push(*id);
            }
        }
        changed.into_iter().for_each(|id| self.refresh(id));
    }

    fn may_dial(&self, address: &Multiaddr) -> bool {
        match self.config.reach {
            Reach::Off => false,
            Reach::Loopback => is_loopback(address),
            Reach::Wide => true,
        }
    }

    fn dial(&mut self, id: PeerId, now: Instant) -> Result<(), DialFailure> {
        // mDNS reports an address once, which may have been before the peer was a member.
        let mdns = &mut self.swarm.behaviour_mut().mdns;
        let seen = mdns.handle_pending_outbound_connection(
            ConnectionId::new_unchecked(0),
            Some(id),
            &[],
            Endpoint::Dialer,
        );
        let peer = self.peers.get_mut(&id).ok_or(DialFailure::NoAddress)?;
        peer.addresses.suggest(seen.unwrap_or_default());
        let (connected, beyond_loopback) = (peer.session.is_some(), peer.backoff.beyond_loopback);
        let known = peer.addresses.all();
        let allowed: Vec<_> =
            known.iter().filter(|address| self.may_dial(address)).cloned().collect();
        if allowed.is_empty() && !known.is_empty() {
            return Err(DialFailure::OutOfReach);
        }
        let (circuits, direct): (Vec<_>, Vec<_>) = allowed.into_iter().partition(is_relayed);
        let (near, mut far): (Vec<_>, Vec<_>) = direct.into_iter().partition(is_loopback);

        // Loopback is cheapest and outlasts any change of network, so it gets a try of its own.
        let more_to_try = !far.is_empty() || !circuits.is_empty();
        let near_only = !near.is_empty() && !beyond_loopback;
        let options = DialOpts::peer_id(id).condition(PeerCondition::Always).allocate_new_port();
        let options = if near_only {
            options.addresses(near).build()
        } else {
            let has_circuits = !circuits.is_empty();
            if !connected {
                far.extend(self.open_circuits(circuits, now));
            }
            if far.is_empty() && has_circuits {
                return Err(DialFailure::NoRelay);
            }
            options.addresses(far).build()
        };
        let attempt = options.connection_id();
        self.swarm.dial(options).map_err(|error| DialFailure::from(&error))?;
        if let Some(peer) = self.peers.get_mut(&id) {
            peer.dial = Some(attempt);
            peer.backoff.beyond_loopback = near_only && more_to_try;
        }
        Ok(())
    }

    fn dial_failed(&mut self, id: PeerId, failure: DialFailure) {
        let now = Instant::now();
        let mdns = self.swarm.behaviour().mdns.as_ref();
        let visible = mdns.is_some_and(|mdns| mdns.discovered_nodes().any(|seen| *seen == id));
        let Some(peer) = self.peers.get_mut(&id) else { return };
        if peer.session.is_some() {
            peer.backoff.due = now + DIRECT_RETRY;
            peer.backoff.beyond_loopback = false;
            return;
        }
        let was_down = peer.is_down();
        if !was_down {
            tracing::debug!(peer = ?peer.key, %failure, "cannot reach peer");
        }
        peer.backoff.failed(failure, now);
        if visible {
            peer.backoff.due = peer.backoff.due.min(now + VISIBLE_RETRY);
        }
        // A newly failed peer changes who its ring's neighbours are.
        let due = if was_down { peer.backoff.due } else { now };
        self.next_dial = Some(self.next_dial.map_or(due, |next| next.min(due)));
    }

    pub(super) fn on_dial_error(
        &mut self,
        id: Option<PeerId>,
        attempt: ConnectionId,
        error: &DialError,
    ) {
        if let Some(reply) = self.identifying.remove(&attempt) {
            reply.send(Err(error.into())).ok();
        }
        let Some((id, peer)) = id.and_then(|id| Some((id, self.peers.get_mut(&id)?))) else {
            return;
        };
        if peer.dial.take_if(|dial| *dial == attempt).is_none() {
            return;
        }
        if peer.backoff.beyond_loopback {
            self.dial_due();
        } else {
            self.dial_failed(id, error.into());
        }
    }

    pub(super) fn identify(&mut self, address: Multiaddr, reply: Identified) {
        if !self.may_dial(&address) {
            reply.send(Err(DialFailure::OutOfReach)).ok();
            return;
        }
        let options = DialOpts::unknown_peer_id().address(address).allocate_new_port().build();
        let attempt = options.connection_id();
        match self.swarm.dial(options) {
            Ok(()) => drop(self.identifying.insert(attempt, reply)),
            Err(error) => drop(reply.send(Err((&error).into()))),
        }
    }
}
