//! Keeps the index level with the store, and searches it.

use crate::Node;
use crate::api::Api;

#[derive(Default)]
pub struct State {}

pub fn routes(_api: &mut Api) {}

pub fn start(_node: &Node) {}

pub async fn stop(_node: &Node) {}

pub fn similar(
    _node: &Node,
    _reader: &crate::Reader,
    _row: &comem_core::Row,
) -> Vec<comem_client::Similar> {
    Vec::new()
}
