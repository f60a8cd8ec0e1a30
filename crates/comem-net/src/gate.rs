//! Hides protocols from peers that may not use them.
//!
//! A [`Gated`] behaviour's handlers offer no protocol, and do nothing, until
//! their peer has the right [`Standing`]. Standing is read afresh for every
//! stream, so a stranger becomes a member on the connection that it has.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use libp2p::core::transport::PortUse;
use libp2p::core::{Endpoint, InboundUpgrade, UpgradeInfo};
use libp2p::swarm::handler::{
    ConnectionEvent, FullyNegotiatedInbound, InboundUpgradeSend, ListenUpgradeError,
};
use libp2p::swarm::{
    ConnectionDenied, ConnectionHandler, ConnectionHandlerEvent, ConnectionId, FromSwarm,
    NetworkBehaviour, SubstreamProtocol, THandler, THandlerInEvent, THandlerOutEvent, ToSwarm,
};
use libp2p::{Multiaddr, PeerId, Stream};
use parking_lot::Mutex;

/// What one peer may do here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Standing {
    /// This node admits the peer.
    pub admitted: bool,
    /// Each admits the other.
    pub mutual: bool,
    /// This node relays for the peer.
    pub relayed: bool,
}

#[derive(Default)]
struct Access {
    standing: Standing,
    dormant: Vec<Waker>,
}

/// Every peer's standing, shared with the connections' tasks.
#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<Mutex<HashMap<PeerId, Arc<Mutex<Access>>>>>);

impl Gate {
    fn access(&self, peer: PeerId) -> Arc<Mutex<Access>> {
        self.0.lock().entry(peer).or_default().clone()
    }

    pub fn standing(&self, peer: PeerId) -> Standing {
        self.access(peer).lock().standing
    }

    pub fn set(&self, peer: PeerId, standing: Standing) {
        let access = self.access(peer);
        let mut access = access.lock();
        if access.standing != standing {
            access.standing = standing;
            access.dormant.drain(..).for_each(Waker::wake);
        }
    }

    /// Forgets what is only kept for connections that have closed.
    pub fn sweep(&self) {
        self.0.lock().retain(|_, shared| {
            let mut access = shared.lock();
            let connected = Arc::strong_count(shared) > 1;
            if !connected {
                access.dormant.clear();
            }
            connected || access.standing != Standing::default()
        });
    }
}

/// When a protocol is available.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    /// Whether the peer may open streams.
    pub accepts: fn(Standing) -> bool,
    /// Whether the handler runs. Gossipsub, ping and DCUtR give up for good if
    /// their first stream is refused, so they wait until the peer would accept it.
    pub runs: fn(Standing) -> bool,
}

pub(crate) struct Gated<B> {
    inner: B,
    gate: Gate,
    rule: Rule,
}

impl<B> Gated<B> {
    pub fn new(inner: B, gate: &Gate, rule: Rule) -> Self {
        Self { inner, gate: gate.clone(), rule }
    }

    fn wrap<H>(&self, peer: PeerId, inner: H) -> Handler<H> {
        Handler { inner, access: self.gate.access(peer), rule: self.rule }
    }
}

impl<B> Deref for Gated<B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.inner
    }
}

impl<B> DerefMut for Gated<B> {
    fn deref_mut(&mut self) -> &mut B {
        &mut self.inner
    }
}

impl<B: NetworkBehaviour> NetworkBehaviour for Gated<B> {
    type ConnectionHandler = Handler<B::ConnectionHandler>;
    type ToSwarm = B::ToSwarm;

    fn handle_established_inbound_connection(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        local: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<THandler<Self>, ConnectionDenied> {
        let inner = self.inner.handle_established_inbound_connection(id, peer, local, remote)?;
        Ok(self.wrap(peer, inner))
    }

    fn handle_established_outbound_connection(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        address: &Multiaddr,
        role: Endpoint,
        port: PortUse,
    ) -> Result<THandler<Self>, ConnectionDenied> {
        let inner =
            self.inner.handle_established_outbound_connection(id, peer, address, role, port)?;
        Ok(self.wrap(peer, inner))
    }

    fn on_swarm_event(&mut self, event: FromSwarm) {
        self.inner.on_swarm_event(event);
    }

    fn on_connection_handler_event(
        &mut self,
        peer: PeerId,
        id: ConnectionId,
        event: THandlerOutEvent<Self>,
    ) {
        self.inner.on_connection_handler_event(peer, id, event);
    }

    fn poll(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<ToSwarm<Self::ToSwarm, THandlerInEvent<Self>>> {
        self.inner.poll(cx)
    }
}

pub(crate) struct Handler<H> {
    inner: H,
    access: Arc<Mutex<Access>>,
    rule: Rule,
}

impl<H: ConnectionHandler> ConnectionHandler for Handler<H> {
    type FromBehaviour = H::FromBehaviour;
    type ToBehaviour = H::ToBehaviour;
    type InboundProtocol = Offer<H::InboundProtocol>;
    type OutboundProtocol = H::OutboundProtocol;
    type InboundOpenInfo = H::InboundOpenInfo;
    type OutboundOpenInfo = H::OutboundOpenInfo;

    fn listen_protocol(&self) -> SubstreamProtocol<Self::InboundProtocol, Self::InboundOpenInfo> {
        let open = (self.rule.accepts)(self.access.lock().standing);
        self.inner.listen_protocol().map_upgrade(|inner| Offer { inner, open })
    }

    /// The engine alone decides when a connection has served its purpose.
    fn connection_keep_alive(&self) -> bool {
        true
    }

    fn poll(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<
        ConnectionHandlerEvent<Self::OutboundProtocol, Self::OutboundOpenInfo, Self::ToBehaviour>,
    > {
        let mut access = self.access.lock();
        if (self.rule.runs)(access.standing) {
            drop(access);
            return self.inner.poll(cx);
        }
        if !access.dormant.iter().any(|waker| waker.will_wake(cx.waker())) {
            access.dormant.push(cx.waker().clone());
        }
        Poll::Pending
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Option<Self::ToBehaviour>> {
        self.inner.poll_close(cx)
    }

    fn on_behaviour_event(&mut self, event: Self::FromBehaviour) {
        self.inner.on_behaviour_event(event);
    }

    fn on_connection_event(
        &mut self,
        event: ConnectionEvent<
            Self::InboundProtocol,
            Self::OutboundProtocol,
            Self::InboundOpenInfo,
            Self::OutboundOpenInfo,
        >,
    ) {
        use ConnectionEvent as E;
        self.inner.on_connection_event(match event {
            E::FullyNegotiatedInbound(FullyNegotiatedInbound { protocol, info }) => {
                E::FullyNegotiatedInbound(FullyNegotiatedInbound { protocol, info })
            }
            E::ListenUpgradeError(ListenUpgradeError { info, error }) => {
                E::ListenUpgradeError(ListenUpgradeError { info, error })
            }
            E::FullyNegotiatedOutbound(event) => E::FullyNegotiatedOutbound(event),
            E::DialUpgradeError(event) => E::DialUpgradeError(event),
            E::AddressChange(event) => E::AddressChange(event),
            E::LocalProtocolsChange(event) => E::LocalProtocolsChange(event),
            E::RemoteProtocolsChange(event) => E::RemoteProtocolsChange(event),
            _ => return,
        });
    }
}

/// An inbound upgrade that names its protocols only when it is open.
pub(crate) struct Offer<U> {
    inner: U,
    open: bool,
}

impl<U: InboundUpgradeSend> UpgradeInfo for Offer<U> {
    type Info = U::Info;
    type InfoIter = std::iter::Take<U::InfoIter>;

    fn protocol_info(&self) -> Self::InfoIter {
        self.inner.protocol_info().take(if self.open { usize::MAX } else { 0 })
    }
}

impl<U: InboundUpgradeSend> InboundUpgrade<Stream> for Offer<U> {
    type Output = U::Output;
    type Error = U::Error;
    type Future = U::Future;

    fn upgrade_inbound(self, stream: Stream, info: Self::Info) -> Self::Future {
        self.inner.upgrade_inbound(stream, info)
    }
}
