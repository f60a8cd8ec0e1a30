//! Internal to comem: the node and its control API. Programs should use `comem-client`.
//!
//! One [`Node`] serves one agent. Its writer thread owns the replica and the syncer, and groups writes into durable
//! commits. Every other thread reads through a [`Reader`]. Each feature is a module that `slices` wires in.

pub mod api;
pub mod config;
pub mod entries;
pub mod errors;
mod events;
pub mod fields;
pub mod filter;
mod heap;
pub mod home;
pub mod http;
pub mod links;
mod logging;
pub mod members;
mod node;
mod present;
pub mod private_files;
mod reader;
mod run;
mod slices;
pub mod sponsoring;
mod status;
pub mod teams;
pub mod when;
mod writer;

pub mod agents;
pub mod files;
pub mod git;
pub mod knowledge;
pub mod network;
pub mod search;
pub mod tasks;
pub mod trust;
pub mod web;

pub use filter::Filter;
pub use home::{create_home, is_running};
pub use node::Node;
pub use reader::{PERSONAL, PRIVATE, Place, Reader};
pub use run::run;
pub use writer::Writer;

/// Bytes from the operating system's generator, fit for keys and tokens.
pub fn random_bytes<const N: usize>() -> Result<[u8; N], comem_client::ApiError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        comem_client::ApiError::failed(format!("the system gives no random bytes: {error}"))
    })?;
    Ok(bytes)
}
