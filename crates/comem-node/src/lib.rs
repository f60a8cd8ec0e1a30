//! Internal to comem: the node and its control API.
