//! Messages in and out, within each peer's limits.

use bytes::Bytes;
use libp2p::PeerId;
use libp2p::request_response::{self, Message, ResponseChannel};

use super::Engine;
use crate::lane::{self, Held, Receipt, RequestEvent, WINDOW};
use crate::{Event, Lane, PeerKey};

/// The most that one peer, or all strangers together, can have delivered and
/// not yet released: a full window on the sync lane.
const MAX_HELD: usize = WINDOW * Lane::Sync.max_message();
/// The least that a request counts for, so that tiny ones are bounded too.
const MIN_COST: usize = 32 << 10;
/// Saying hello takes a handful of requests.
const MAX_STRANGER_REQUESTS: u32 = 64;

impl Engine {
    pub(super) fn send(&mut self, to: PeerKey, lane: Lane, message: Bytes) {
        let id = self.ids.get(&to).copied();
        let queued =
            id.and_then(|id| self.session(id)).is_some_and(|s| s.outbox(lane).push(message));
        match id {
            Some(id) if queued => self.flush(id, lane),
            _ => self.traffic.dropped += 1,
        }
    }

    pub(super) fn flush(&mut self, id: PeerId, lane: Lane) {
        let requests = self.swarm.behaviour_mut().lane(lane);
        // Given no connection, request-response would dial by itself.
        if let Some(peer) = self.peers.get_mut(&id)
            && (lane == Lane::Hello || peer.is_mutual())
            && let Some(session) = &mut peer.session
            && requests.is_connected(&id)
        {
            self.traffic.sent += session.outbox(lane).flush(&id, requests) as u64;
        }
    }

    pub(super) fn on_lane_event(&mut self, lane: Lane, event: RequestEvent) {
        use request_response::Event;
        match event {
            Event::Message { peer, message: Message::Request { request, channel, .. }, .. } => {
                self.receive(peer, lane, request, channel);
            }
            Event::Message { peer, message: Message::Response { request_id, .. }, .. } => {
                if let Some(session) = self.session(peer) {
                    session.outbox(lane).acknowledged(request_id);
                }
                self.flush(peer, lane);
            }
            Event::OutboundFailure { peer, request_id, error, .. } => {
                tracing::debug!(%peer, ?lane, %error, "request failed");
                if let Some(session) =
                    self.peers.get_mut(&peer).and_then(|peer| peer.session.as_mut())
                {
                    let requests = self.swarm.behaviour_mut().lane(lane);
                    self.traffic.dropped +=
                        session.outbox(lane).failed(request_id, &peer, requests) as u64;
                }
                self.flush(peer, lane);
            }
            Event::InboundFailure { .. } | Event::ResponseSent { .. } => {}
        }
    }

    /// Counts a request against a stranger's allowance.
    pub(super) fn within_allowance(&mut self, id: PeerId) -> bool {
        let Some(peer) = self.peers.get_mut(&id) else { return false };
        let Some(session) = &mut peer.session else { return false };
        if !peer.admitted {
            session.stranger_requests = session.stranger_requests.saturating_add(1);
        }
        peer.admitted || session.stranger_requests <= MAX_STRANGER_REQUESTS
    }

    fn receive(
        &mut self,
        id: PeerId,
        lane: Lane,
        messages: Vec<Bytes>,
        response: ResponseChannel<()>,
    ) {
        if !self.within_allowance(id) {
            return self.disconnect(id);
        }
        let Some(peer) = self.peers.get_mut(&id) else { return };
        let size = lane::size(&messages);
        let (cost, stranger) = (size.max(MIN_COST), !peer.admitted);
        let held = if stranger { peer.held.max(self.held_for_strangers) } else { peer.held };
        // The peer may have been removed since it opened the stream.
        if held + cost > MAX_HELD || (stranger && lane == Lane::Sync) {
            return;
        }
        peer.held += cost;
        if stranger {
            self.held_for_strangers += cost;
        }
        self.traffic.received += size as u64;
        let from = peer.key;
        let receipt =
            Receipt::new(Held { from: id, lane, cost, stranger, response }, self.commands.clone());
        self.emit(Event::Messages { from, lane, messages, receipt });
    }

    pub(super) fn release(&mut self, held: Held) {
        if let Some(peer) = self.peers.get_mut(&held.from) {
            peer.held -= held.cost;
        }
        if held.stranger {
            self.held_for_strangers -= held.cost;
        }
        // The sender may have gone since.
        self.swarm.behaviour_mut().lane(held.lane).send_response(held.response, ()).ok();
    }
}
