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
const KEYS_PER_COLLECTION: usize = 32;
/// Below every key of the core's, which are letters.
const COMMITS_KEY: &[u8] = b"\x01commits";

pub(crate) struct Engine {
    pub db: sled::Db,
    log: File,
}

pub(crate) fn failure(error: sled::Error) -> DiskError {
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

fn refused(error: &io::Error) -> DiskError {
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
        // Make the new files' names, and the folder's own, as lasting as their bytes.
        for folder in dir.ancestors().take(2).filter(|folder| !folder.as_os_str().is_empty()) {
            File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)?;
        }
        Ok(Self { db, log: File::options().write(true).open(dir.join("db")).map_err(failed)? })
    }

    pub fn commits(&self) -> Result<u64, DiskError> {
        let stored = guarded(|| self.db.get(COMMITS_KEY))?;
        Ok(stored.and_then(|bytes| bytes.first_chunk().copied()).map_or(0, u64::from_be_bytes))
    }

    /// Refuses a write that would fill the disk while sled is still healthy, so that reads go on.
    pub fn check_room(&self, bytes: usize) -> Result<(), DiskError> {
        let Ok(disk) = rustix::fs::fstatvfs(&self.log) else { return Ok(()) };
        // Some network file systems report no size at all.
        let is_full = disk.f_blocks > 0
            && disk.f_bavail.saturating_mul(disk.f_frsize) < SPARE_BYTES + 4 * bytes as u64;
        if is_full {
            Err(refused(&io::Error::new(io::ErrorKind::StorageFull, "no space left on the device")))
        } else {
            Ok(())
        }
    }

    /// Applies and syncs `count` writes, and gives the count of commits.
    pub fn commit(&self, mut writes: sled::Batch, count: usize) -> Result<u64, DiskError> {
        let commits = self.commits()? + 1;
        writes.insert(COMMITS_KEY, &commits.to_be_bytes());
        guarded(|| {
            self.db.apply_batch(writes)?;
            self.db.flush()
        })?;
        self.log.sync_data().map_err(|error| refused(&error))?;
        // sled copies a page for each key, and frees the old copies a few at a time during later
        // calls. After the last large batch there would be no such calls.
        (0..count / KEYS_PER_COLLECTION).for_each(|_| sled::pin().flush());
        Ok(commits)
    }
}
