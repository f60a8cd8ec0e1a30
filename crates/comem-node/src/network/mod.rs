//! Peers: connections, invites and syncing.

use crate::Node;
use crate::api::Api;

#[derive(Default)]
pub struct State {}

pub fn routes(_api: &mut Api) {}

pub async fn start(_node: &Node) -> Result<(), comem_client::ApiError> {
    Ok(())
}

pub async fn stop(_node: &Node) {}

/// Runs before each request.
pub async fn caught_up(_node: &Node) {}

/// Takes in what reachable peers hold of the team, waiting only briefly, before somebody's rights are narrowed.
pub async fn sync_briefly(_node: &Node, _team: comem_core::TeamId) {}

/// Checks a new value of `listen` or `announce`. The node may or may not be running.
pub fn check_setting(
    _dir: &comem_client::AgentDir,
    _name: &str,
    _value: &str,
) -> Result<(), comem_client::ApiError> {
    Ok(())
}

pub fn committed(_node: &Node, _committed: &comem_core::Committed) {}

pub fn notice(_node: &Node, _notice: &comem_core::Notice) {}

pub fn last_seen(_node: &Node, _key: comem_core::AgentKey) -> Option<comem_core::Time> {
    None
}

pub async fn fill_status(_node: &Node, _status: &mut comem_client::Status) {}
