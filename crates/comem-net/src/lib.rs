//! Internal to comem: discovery, gating and transport on libp2p.
