//! Invites, joining, syncing and peers.

mod invites;
mod namespaces;
mod peers;
mod sync;
