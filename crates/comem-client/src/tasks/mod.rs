//! Tasks and decisions.
