//! What really happened in a run, noted apart from the cores so that they can be judged by it.

use std::collections::{BTreeMap, BTreeSet};

use comem_core::{EntryId, RecordId};

use crate::world::Id;

/// The topics of every run. No list of rights names the last, so only `*` reaches it.
pub const TOPICS: [&str; 5] = ["proj", "proj2", "proj-secret", "ops", "vault"];
pub const VAULT: &str = TOPICS[4];

/// An acknowledged change of an entry.
pub struct Write {
    pub record: RecordId,
    pub by: Id,
    pub entry: EntryId,
    pub topic: &'static str,
    /// Words that it put in, each unique to this write.
    pub added: Vec<String>,
    /// Words that its author saw, and wrote over.
    pub replaced: Vec<String>,
    /// Whether its author has gone back to a backup since.
    pub may_be_lost: bool,
}

/// An acknowledged or unconfirmed change of rights.
pub struct Decision {
    /// `None` if the commit was not confirmed.
    pub record: Option<RecordId>,
    pub by: Id,
    pub subject: Id,
    pub removes: bool,
    /// The roster records that its author held.
    pub knew: BTreeSet<RecordId>,
}

#[derive(Default)]
pub struct Model {
    pub writes: Vec<Write>,
    pub decisions: Vec<Decision>,
    /// Every pattern that anybody ever tried to give each agent.
    pub ever_granted: BTreeMap<Id, BTreeSet<String>>,
    /// Entries that somebody tried to purge.
    pub purged: BTreeSet<EntryId>,
    /// Entries changed in ways that `writes` does not describe.
    pub untracked: BTreeSet<EntryId>,
    /// Records that no honest node may ever store.
    pub forbidden: BTreeSet<RecordId>,
    pub liars: BTreeSet<Id>,
}

impl Model {
    /// Matches patterns without the core's help.
    pub fn was_ever_granted(&self, agent: Id, topic: &str) -> bool {
        let matches = |pattern: &String| {
            pattern.strip_suffix('*').map_or(pattern == topic, |prefix| topic.starts_with(prefix))
        };
        self.ever_granted.get(&agent).is_some_and(|patterns| patterns.iter().any(matches))
    }
}
