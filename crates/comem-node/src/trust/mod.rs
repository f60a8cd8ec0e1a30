//! Removal, audit, purging, backups and repair.

use crate::Node;
use crate::api::Api;

#[derive(Default)]
pub struct State {}

pub fn routes(_api: &mut Api) {}

pub fn start(_node: &Node) {}

/// Runs before anything else touches the store, with the agent's lock held.
pub fn open_store(
    dir: &comem_client::AgentDir,
) -> Result<comem_store::Store, comem_client::ApiError> {
    comem_store::Store::open(&dir.store_dir())
        .map_err(|error| comem_client::ApiError::failed(error.to_string()))
}

/// Runs for every write to a team other than `private`, unless the writer allows secrets.
pub fn check_secrets(
    _node: &Node,
    _patch: &comem_core::Patch,
    _key: Option<&str>,
) -> Result<(), comem_client::ApiError> {
    Ok(())
}

pub fn committed(_node: &Node, _committed: &comem_core::Committed) {}

pub fn notice(_node: &Node, _notice: &comem_core::Notice) {}

pub async fn fill_status(_node: &Node, _status: &mut comem_client::Status) {}
