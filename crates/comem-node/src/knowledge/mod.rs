//! Statistics, reflection, summaries and publishing.

use crate::Node;
use crate::api::Api;

#[derive(Default)]
pub struct State {}

pub fn routes(_api: &mut Api) {}

pub fn start(_node: &Node) {}

pub async fn stop(_node: &Node) {}

pub fn count_read(_node: &Node, _id: comem_core::EntryId) {}

pub async fn measures(
    _node: &Node,
) -> Result<comem_client::knowledge::Measures, comem_client::ApiError> {
    Ok(Default::default())
}
