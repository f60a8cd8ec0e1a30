//! What agents are told.

use crate::Node;
use crate::api::Api;

#[derive(Default)]
pub struct State {}

pub fn routes(_api: &mut Api) {}

pub fn start(_node: &Node) {}
