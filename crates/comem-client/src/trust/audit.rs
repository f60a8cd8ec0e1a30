//! The trail of changes, alerts, and undoing.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Filters, HistoryItem, operation};

/// Lists changes of content and rights, newest first. `author`, `since` and `until` apply to the change itself.
///
/// Besides those of content, the actions are `found`, `grant`, `remove`, `leave`, `keep`, `policy`, `purge` and
/// `unknown`. For a change of rights, `fields` has `member`, `member_key`, `rank`, `read` and `write`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[serde(default)]
pub struct Audit {
    /// What to list.
    #[serde(flatten)]
    pub filters: Filters,
    /// Lists only the records that are stored but do not count, with no limit unless one is given.
    pub held: bool,
}
operation!(Get "/v1/audit", Audit => Vec<HistoryItem>);

/// Lists the open alerts, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[serde(default)]
pub struct ListAlerts {
    /// One team; all by default.
    pub team: Option<String>,
    /// One author; all by default.
    pub author: Option<String>,
}
operation!(Get "/v1/alerts", ListAlerts => Vec<Alert>);

/// Closes alerts on this node, and answers with them. One opens again if its count grows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[serde(default)]
pub struct DismissAlerts {
    /// Their ids, or prefixes; all that pass `which` by default.
    pub ids: Vec<String>,
    /// Narrows the alerts.
    #[serde(flatten)]
    pub which: ListAlerts,
}
operation!(Post "/v1/alerts/dismiss", DismissAlerts => Vec<Alert>);

/// Something that a person should look at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Alert {
    /// Its id on this node.
    pub id: String,
    /// `mass_deletion`, `mass_rewrite`, `burst`, `clock_ahead`, `refused`, `after_removal` or `adopted`.
    pub kind: String,
    /// Who did it.
    pub author: String,
    /// That agent's public key.
    pub author_key: String,
    /// The team, unless it is about refused records.
    pub team: Option<String>,
    /// The entry, for `adopted`.
    pub entry: Option<String>,
    /// The time of the first record that it covers.
    #[schemars(with = "String")]
    pub since: Timestamp,
    /// How many records it covers.
    pub count: u64,
    /// What happened, and the next step.
    pub message: String,
}

/// Makes held records count again, with the held changes that they build on, and answers with them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Keep {
    /// Records' ids or unique prefixes. An entry's id stands for all of its held records.
    pub records: Vec<String>,
}
operation!(Post "/v1/keep", Keep => Vec<HistoryItem>);

/// Undoes one author's changes by new records, and leaves others' later edits alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Revert {
    /// A name, `sponsor/name` or key.
    pub author: String,
    /// The time, date or duration ago of the first change to undo.
    pub since: String,
    /// One team; all by default.
    pub team: Option<String>,
    /// `NAME` in any team, or `TEAM/NAME`. The name may end in `*`.
    pub topic: Option<String>,
    /// One entry; all by default.
    pub entry: Option<String>,
    /// Only says what would happen.
    #[serde(default)]
    pub dry_run: bool,
}
operation!(Post "/v1/revert", Revert => Vec<Reverted>);

/// What undoing does to one entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reverted {
    /// The entry's id.
    pub entry: String,
    /// Its team.
    pub team: String,
    /// Its topic.
    pub topic: String,
    /// `delete`, `restore` or `edit`; `skip` where this agent may not write.
    pub action: String,
    /// Its content before the undoing.
    pub content: String,
    /// The values that are set; `null` removes one.
    pub fields: Map<String, Value>,
}

/// Erases an entry and its history on every node, for good. For admins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Purge {
    /// A full id or a unique prefix, also of a deleted or held entry.
    pub id: String,
    /// Only says what would happen.
    #[serde(default)]
    pub dry_run: bool,
}
operation!(Post "/v1/entries/{id}/purge", Purge => Purged);

/// An entry that was erased.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Purged {
    /// Its id.
    pub id: String,
    /// Its team.
    pub team: String,
    /// Its topic.
    pub topic: String,
    /// How many of its records this node held.
    pub records: u64,
}
