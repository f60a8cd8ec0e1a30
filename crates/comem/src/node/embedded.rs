//! What this program does as the node, and not through the API.

use comem_client::{AgentDir, ApiError, Home};

pub fn init(_home: &Home, _name: Option<&str>) -> Result<AgentDir, ApiError> {
    Err(ApiError::failed("this build has no node"))
}

pub async fn run(_agent: AgentDir, _detached: bool) -> Result<(), ApiError> {
    Err(ApiError::failed("this build has no node"))
}
