//! Internal to comem: other tools' memory files in and out.
