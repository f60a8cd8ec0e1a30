//! Internal to comem: tokenising, indexing and ranking.
