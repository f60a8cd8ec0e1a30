//! The API on the control socket and over TCP.
