//! Internal to comem: durable storage on sled.
