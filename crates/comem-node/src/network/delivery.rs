//! Which sets hold writes of this home that no other machine is known to have.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use comem_client::ApiError;
use comem_core::{AgentKey, Committed, PeerState, SetId, TeamKind, View};
use parking_lot::Mutex;

use super::home::share_home;
use super::plan::active_members;
use crate::errors::OrApiError;
use crate::{Node, Writer};

const TABLE: &str = "network/undelivered";

/// Changed only on the writer thread. The table follows it within one commit.
#[derive(Default)]
pub(super) struct Delivery(Mutex<BTreeSet<SetId>>);

impl Delivery {
    pub fn load(&self, view: &View) -> Result<(), ApiError> {
        let mut sets = self.0.lock();
        let read = |key: &[u8], _: &[u8]| {
            sets.extend(SetId::from_slice(key));
            ControlFlow::Continue(())
        };
        view.scan_local(TABLE, &[], read).api()
    }

    /// The undelivered sets that an agent on another machine may read.
    pub fn waiting(&self, view: &View) -> BTreeSet<SetId> {
        let has_taker = |id: &SetId| {
            let mut members = view
                .set(*id)
                .and_then(|set| view.team(set.team))
                .into_iter()
                .flat_map(active_members);
            members.any(|member| is_taker(view, *id, member.key))
        };
        let sets = self.0.lock().clone();
        sets.into_iter().filter(has_taker).collect()
    }
}

/// Whether `peer` is on another machine, and may hold this set.
pub(super) fn is_taker(view: &View, set: SetId, peer: AgentKey) -> bool {
    view.set(set).is_some_and(|set| {
        view.shares(peer, set.team, set.topic.as_ref())
            && view.team(set.team).is_some_and(|team| !share_home(&team.roster, view.me(), peer))
    })
}

pub(super) fn committed(node: &Node, committed: &Committed) {
    if committed.records.is_empty() {
        return;
    }
    let view = node.view();
    let written: BTreeSet<_> = (committed.records.iter())
        .map(|fresh| (fresh.record.team, fresh.record.topic.as_ref(), fresh.record.author))
        .collect();
    for (team, topic, author) in written {
        let is_ours = view.team(team).is_some_and(|team| {
            team.kind != TeamKind::Private && share_home(&team.roster, view.me(), author)
        });
        let set = SetId::of(team, topic);
        if is_ours && node.network().delivery.0.lock().insert(set) {
            node.submit(move |writer| save(writer, set));
        }
    }
}

pub(super) fn observe(writer: &mut Writer<'_>, states: &[PeerState]) {
    let delivery = &writer.node.network().delivery;
    for state in states {
        for (set, ours, theirs) in &state.sets {
            if ours == theirs
                && is_taker(writer.replica.view(), *set, state.key)
                && delivery.0.lock().remove(set)
            {
                save(writer, *set);
            }
        }
    }
}

fn save(writer: &mut Writer<'_>, set: SetId) {
    let is_undelivered = writer.node.network().delivery.0.lock().contains(&set);
    writer.replica.set_local(TABLE, &set.0, is_undelivered.then(Vec::new));
}
