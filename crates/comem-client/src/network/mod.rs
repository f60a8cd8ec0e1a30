//! Invites, joining, peers and syncing.
