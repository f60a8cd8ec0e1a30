//! sled itself, with commits that reach the disk.

use std::{
    fs::File,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    time::Duration,
};

use comem_core::DiskError;

use crate::OpenError;

/// sled counts only serialised bytes against this, so the cache takes a few times as much. It is
/// split 256 ways, and with much less a share cannot hold an inner page of the tree.
const CACHE_BYTES: u64 = 32 << 20;
/// Every commit syncs. The background flush only gathers garbage.
const TIDY_EVERY_MS: u64 = 2000;
/// sled writes whole segments of half a megabyte, and a snapshot when it opens.
const SPARE_BYTES: u64 = 2 << 20;
/// At worst, sled writes a value again and again as its page fills and splits.
const COPIES_WRITTEN: usize = 4;
/// Changing a key writes its whole pack.
const BYTES_PER_KEY: usize = 512;
const KEYS_PER_COLLECTION: usize = 32;
const TREE: &str = "packs";
/// Below the key of every pack.
const COMMITS_KEY: &[u8] = b"\x01commits";
/// Holds the count of commits from before a batch that was applied in part.
const TORN_KEY: &[u8] = b"\x01torn";

pub(crate) struct Engine {
    pub tree: sled::Tree,
    log: File,
    _db: sled::Db,
}

fn failure(error: sled::Error) -> DiskError {
    match error {
        sled::Error::Io(error) if error.kind() != io::ErrorKind::UnexpectedEof => refused(&error),
        other => DiskError::Damaged(describe(&other)),
    }
}

fn describe(error: &sled::Error) -> String {
    match error {
        sled::Error::Corruption { .. } => "some of its bytes are not the ones written".into(),
        other => other.to_string(),
    }
}

pub(crate) fn refused(error: &io::Error) -> DiskError {
    DiskError::Io(format!(
        "the disk refused: {error}; free some space or make the home writable, then try again"
    ))
}

/// sled panics on some damaged pages.
pub(crate) fn guarded<T>(work: impl FnOnce() -> sled::Result<T>) -> Result<T, DiskError> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| DiskError::Damaged("a page cannot be read".into()))?
        .map_err(failure)
}

impl Engine {
    pub fn open(dir: &Path) -> Result<Self, OpenError> {
        let failed = |source| OpenError::Io { dir: dir.into(), source };
        let damaged = |why| OpenError::Damaged { dir: dir.into(), why };
        let config = sled::Config::new()
            .path(dir)
            .cache_capacity(CACHE_BYTES)
            .flush_every_ms(Some(TIDY_EVERY_MS));
        let mut tries_left = 50;
        let db = loop {
            match catch_unwind(AssertUnwindSafe(|| config.open()))
                .map_err(|_| damaged("its log cannot be replayed".into()))?
            {
                Ok(db) => break db,
                // sled's own threads hold the lock for a moment after it is dropped.
                Err(sled::Error::Io(error))
                    if tries_left > 0 && error.to_string().contains("lock") =>
                {
                    tries_left -= 1
                }
                Err(sled::Error::Io(error)) if error.kind() != io::ErrorKind::UnexpectedEof => {
                    return Err(failed(error));
                }
                Err(other) => return Err(damaged(describe(&other))),
            }
            std::thread::sleep(Duration::from_millis(20));
        };
        let tree = guarded(|| db.open_tree(TREE)).map_err(|error| OpenError::of(dir, error))?;
        let log = File::options().write(true).open(dir.join("db")).map_err(failed)?;
        // A killed node may have left a commit that is not on the disk yet.
        log.sync_data().map_err(failed)?;
        Ok(Self { tree, log, _db: db })
    }

    /// How many commits it holds whole.
    pub fn commits(&self) -> Result<u64, DiskError> {
        let stored = guarded(|| self.tree.get(TORN_KEY))?;
        let stored =
            stored.map_or_else(|| guarded(|| self.tree.get(COMMITS_KEY)), |torn| Ok(Some(torn)))?;
        Ok(stored.and_then(|bytes| bytes.first_chunk().copied()).map_or(0, u64::from_be_bytes))
    }

    /// Whether it also holds part of a later one.
    pub fn is_torn(&self) -> Result<bool, DiskError> {
        guarded(|| self.tree.contains_key(TORN_KEY))
    }

    /// Fails unless the disk has room for so many keys, with so many bytes of keys and values.
    pub fn check_room(&self, keys: usize, bytes: usize) -> Result<(), DiskError> {
        let Ok(disk) = rustix::fs::fstatvfs(&self.log) else { return Ok(()) };
        let needed = SPARE_BYTES + (COPIES_WRITTEN * bytes + BYTES_PER_KEY * keys) as u64;
        // Some network file systems report no size at all.
        let is_full = disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < needed;
        if is_full {
            Err(refused(&io::Error::new(io::ErrorKind::StorageFull, "no space left on the device")))
        } else {
            Ok(())
        }
    }

    /// Adds empty packs at the end of a table, where they hide nothing from a reader. sled writes a
    /// whole page again to split it, so it is best split before its large values arrive. Those that
    /// a crash leaves empty stay so.
    ///
    /// Keep the guard until the next [`Self::sync`] is over. Outside a batch, sled would reuse a
    /// segment as soon as it had moved that segment's pages, before they were on the disk. It frees
    /// nothing on the strength of writes made since a guard was taken.
    pub fn reserve(&self, keys: Vec<sled::IVec>) -> Result<sled::Guard, DiskError> {
        let guard = sled::pin();
        keys.into_iter().try_for_each(|key| guarded(|| self.tree.insert(key, &[])).map(drop))?;
        Ok(guard)
    }

    /// Applies the writes, and with them the count of commits. A crash or a failed write leaves all
    /// or none of them.
    pub fn apply(&self, mut writes: sled::Batch, commits: u64) -> Result<(), DiskError> {
        let before = self.commits()?;
        writes.insert(COMMITS_KEY, &commits.to_be_bytes());
        guarded(|| self.tree.apply_batch(writes)).inspect_err(|_| self.note_torn(before))
    }

    /// When sled cannot read a page in the course of a batch, it keeps the writes made so far. After
    /// a failed write it takes nothing more, so then this note fails too, as it should.
    pub fn note_torn(&self, commits: u64) {
        let _ = guarded(|| self.tree.insert(TORN_KEY, &commits.to_be_bytes()))
            .and_then(|_| self.sync());
    }

    /// Makes what has been applied durable.
    pub fn sync(&self) -> Result<(), DiskError> {
        guarded(|| self.tree.flush())?;
        self.log.sync_data().map_err(|error| refused(&error))
    }
}

/// Frees the memory that a batch of so many keys has left. sled copies a page for each key, and frees
/// the old copies a few at a time during later calls. After the last large batch there would be none.
pub(crate) fn collect(keys: usize) {
    (0..keys / KEYS_PER_COLLECTION).for_each(|_| sled::pin().flush());
}
