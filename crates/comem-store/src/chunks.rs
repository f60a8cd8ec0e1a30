//! Splitting large values, so that no page of sled's grows into a file that it does not sync.
//!
//! A stored value starts with one byte. After [`WHOLE`] comes the value. After [`SPLIT`] comes the
//! number of chunks and a stamp, and the chunks lie under keys of their own, in order of commit.
//!
//! Records are stored that way whatever their size. Their keys are hashes, so each would land in
//! another page, and sled rewrites a whole page to add to it or even to read it.

use comem_core::{Batch, DiskError, Order, Visit, is_record_key};

use crate::engine::{Engine, guarded};

const CHUNK_BYTES: usize = 3 << 10;
const WHOLE: u8 = 0;
const SPLIT: u8 = 1;
/// Below every key of the core's, which are letters.
const CHUNKS: u8 = 2;
/// How often a reader starts again when a value is replaced while it reads the chunks.
const READ_TRIES: usize = 64;

/// The stamp is the number of the commit, so a reader never mixes chunks of two values.
fn chunk_keys<'a>(key: &'a [u8], head: &'a [u8]) -> impl Iterator<Item = Vec<u8>> + 'a {
    let split = head.strip_prefix(&[SPLIT]).and_then(<[u8]>::split_first_chunk);
    let (count, stamp) =
        split.map_or((0, &[][..]), |(count, stamp)| (u32::from_be_bytes(*count), stamp));
    (0..count).map(move |index| [&[CHUNKS], stamp, key, &index.to_be_bytes()].concat())
}

pub(crate) fn encode(engine: &Engine, batch: Batch) -> Result<sled::Batch, DiskError> {
    let (mut writes, stamp) = (sled::Batch::default(), engine.commits()?.to_be_bytes());
    for (key, value) in batch {
        if let Some(old) = guarded(|| engine.db.get(&key))? {
            chunk_keys(&key, &old).for_each(|chunk| writes.remove(chunk));
        }
        match value {
            None => writes.remove(key),
            Some(value) if value.len() <= CHUNK_BYTES && !is_record_key(&key) => {
                writes.insert(key, [&[WHOLE], &value[..]].concat())
            }
            Some(value) => {
                let head = [
                    &[SPLIT][..],
                    &(value.len().div_ceil(CHUNK_BYTES) as u32).to_be_bytes(),
                    &stamp,
                ]
                .concat();
                chunk_keys(&key, &head)
                    .zip(value.chunks(CHUNK_BYTES))
                    .for_each(|(key, chunk)| writes.insert(key, chunk));
                writes.insert(key, head);
            }
        }
    }
    Ok(writes)
}

pub(crate) fn get(engine: &Engine, key: &[u8]) -> Result<Option<Vec<u8>>, DiskError> {
    for _ in 0..READ_TRIES {
        let Some(head) = guarded(|| engine.db.get(key))? else { return Ok(None) };
        if let Some(value) = head.strip_prefix(&[WHOLE]) {
            return Ok(Some(value.to_vec()));
        }
        let chunks =
            chunk_keys(key, &head).map(|chunk| guarded(|| engine.db.get(chunk)).transpose());
        if let Some(chunks) =
            chunks.collect::<Option<Result<Vec<_>, _>>>().filter(|_| head.starts_with(&[SPLIT]))
        {
            return Ok(Some(chunks?.concat()));
        }
    }
    Err(DiskError::Damaged("part of a value is missing".into()))
}

pub(crate) fn scan(
    engine: &Engine,
    start: &[u8],
    end: &[u8],
    order: Order,
    visit: &mut Visit<'_>,
) -> Result<(), DiskError> {
    if start >= end {
        return Ok(());
    }
    let mut range = engine.db.range(start..end);
    while let Some((key, stored)) = guarded(|| {
        if order == Order::Ascending { range.next() } else { range.next_back() }.transpose()
    })? {
        let flow = match stored.strip_prefix(&[WHOLE]) {
            Some(value) => Some(visit(&key, value)),
            None => get(engine, &key)?.map(|value| visit(&key, &value)),
        };
        if flow.is_some_and(|flow| flow.is_break()) {
            break;
        }
    }
    Ok(())
}
