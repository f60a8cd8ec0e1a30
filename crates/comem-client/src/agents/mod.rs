//! What an agent is told, and how others' text is handed to it.

pub mod quote;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operation;

/// Says what this agent should know now: pinned entries, its open tasks, what matches its task or
/// topic, what is recent, and where it may write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct GetContext {
    /// What the agent is about to do.
    pub task: Option<String>,
    /// The most characters to give: 4,000 by default, and at least 100.
    pub budget: Option<usize>,
    /// One team; all by default.
    pub team: Option<String>,
    /// The topic that the agent works in. Its entries come first.
    pub topic: Option<String>,
}
operation!(Post "/v1/context", GetContext => Briefing);

/// What an agent should know now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Briefing {
    /// Markdown for a model, in which every entry's text is a quoted string beside its author.
    pub text: String,
    /// The ids of the entries in the text.
    pub entries: Vec<String>,
    /// How many more would have been given under a larger budget.
    pub omitted: usize,
}
