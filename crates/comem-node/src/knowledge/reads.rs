//! How often each entry was read on this node. The counts never leave it, and a crash may lose the
//! last few, since a read must not wait for the disk.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

use comem_client::ApiError;
use comem_core::{EntryId, Time};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::errors::OrApiError;
use crate::{Node, when};

const TABLE: &str = "reads";
const SAVE_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Default)]
pub(super) struct Reads {
    pub count: u32,
    pub last: Time,
}

impl Reads {
    fn encode(self) -> Vec<u8> {
        [&self.count.to_be_bytes()[..], &self.last.micros().to_be_bytes()].concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (count, last) = bytes.split_first_chunk()?;
        let last = Time::from_micros(u64::from_be_bytes(last.try_into().ok()?));
        Some(Self { count: u32::from_be_bytes(*count), last })
    }
}

/// The totals of the entries that were read since the last save.
#[derive(Default)]
pub(super) struct Unsaved {
    totals: Mutex<HashMap<EntryId, Reads>>,
    grew: Notify,
}

pub fn count_read(node: &Node, id: EntryId) {
    let unsaved = &node.knowledge().reads;
    let saved = || Reads::decode(&node.reader().local(TABLE, &id.0).ok()??);
    let mut totals = unsaved.totals.lock();
    let reads = totals.entry(id).or_insert_with(|| saved().unwrap_or_default());
    *reads = Reads { count: reads.count.saturating_add(1), last: when::now() };
    unsaved.grew.notify_one();
}

/// Every entry that was ever read here.
pub(super) fn all(node: &Node) -> Result<HashMap<EntryId, Reads>, ApiError> {
    let mut all = node.knowledge().reads.totals.lock().clone();
    let visit = |id: &[u8], bytes: &[u8]| {
        if let Some((id, reads)) = EntryId::from_slice(id).zip(Reads::decode(bytes)) {
            all.entry(id).or_insert(reads);
        }
        ControlFlow::Continue(())
    };
    node.reader().scan_local(TABLE, &[], visit).api()?;
    Ok(all)
}

pub(super) async fn run(node: Node) {
    loop {
        node.knowledge().reads.grew.notified().await;
        tokio::time::sleep(SAVE_AFTER).await;
        save(&node).await;
    }
}

pub(super) async fn save(node: &Node) {
    let totals = &node.knowledge().reads.totals;
    let batch = totals.lock().clone();
    if batch.is_empty() {
        return;
    }
    let saving = node.write(move |w| {
        batch
            .iter()
            .for_each(|(id, reads)| w.replica.set_local(TABLE, &id.0, Some(reads.encode())));
        Ok(batch)
    });
    match saving.await {
        Ok(saved) => totals
            .lock()
            .retain(|id, reads| saved.get(id).is_none_or(|saved| saved.count != reads.count)),
        Err(error) => tracing::warn!(%error, "cannot save the read counts"),
    }
}
