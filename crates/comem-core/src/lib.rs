//! Internal to comem: records, rosters, merging and sync.
