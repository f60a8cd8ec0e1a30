//! Invites, joining, syncing and peers.

mod hostile;
mod invites;
mod namespaces;
mod peers;
mod sync;
