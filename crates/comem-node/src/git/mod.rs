//! Git as a carrier of records.

use crate::Node;
use crate::api::Api;

#[derive(Default)]
pub struct State {}

pub fn routes(_api: &mut Api) {}

pub fn start(_node: &Node) {}

pub async fn sync(
    _node: &Node,
    _team: Option<comem_core::TeamId>,
) -> Result<Vec<comem_core::SetId>, comem_client::ApiError> {
    Ok(Vec::new())
}

pub fn problems(_node: &Node) -> Vec<String> {
    Vec::new()
}
