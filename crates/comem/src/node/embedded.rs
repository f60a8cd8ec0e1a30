//! What this program does as the node, and not through the API.

use comem_client::{AgentDir, ApiError, Home};

pub fn init(home: &Home, name: Option<&str>) -> Result<AgentDir, ApiError> {
    comem_node::create_home(home, name)
}

pub async fn run(agent: AgentDir, _detached: bool) -> Result<(), ApiError> {
    let ended = tokio::task::spawn_blocking(|| comem_node::run(agent)).await;
    ended.unwrap_or_else(|_| Err(comem_node::errors::bug()))
}
