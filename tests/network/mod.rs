//! Invites, joining, syncing and peers.
