//! Internal to comem: durable storage on sled. Programs should use `comem-client`.
//!
//! sled alone is not enough for an acknowledged write: its `flush` does not reach the disk, it puts
//! large values in files that it never syncs, one failed write poisons it, and it opens a damaged
//! file by silently going back in time. [`Store`] makes up for each.

mod chunks;
mod engine;
mod marker;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use comem_core::{Batch, Disk, DiskError, Order, Visit};
use engine::Engine;
use marker::Marker;
use parking_lot::Mutex;

/// The version of the layout that this build writes. Raising it needs a migration in [`Store::open`].
pub const FORMAT_VERSION: u32 = 1;

/// Why a store does not open.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// A later version of comem wrote it. Nothing was touched.
    #[error("the store in {} has format {found}, and this comem reads up to {FORMAT_VERSION}; upgrade comem", dir.display())]
    Newer {
        /// The store's folder.
        dir: PathBuf,
        /// Its format.
        found: u32,
    },
    /// It cannot be read, or has lost commits. [`Store::salvage`] may still read some of it.
    #[error("the store in {} is damaged ({why}); run `comem doctor --repair`", dir.display())]
    Damaged {
        /// The store's folder.
        dir: PathBuf,
        /// What is wrong.
        why: String,
    },
    /// The system refused.
    #[error("cannot open the store in {}: {source}; check the folder's rights and free space, and that no other node uses it", dir.display())]
    Io {
        /// The store's folder.
        dir: PathBuf,
        /// The system's error.
        source: io::Error,
    },
}

/// One agent's store, in a folder of its own.
pub struct Store {
    dir: PathBuf,
    /// `None` after a failed commit, until sled can be opened again.
    engine: Mutex<Option<Arc<Engine>>>,
    marker: Mutex<Marker>,
}

impl Store {
    /// Opens the store in `dir`, or makes one.
    pub fn open(dir: &Path) -> Result<Self, OpenError> {
        let store = Self::salvage(dir)?;
        let commits = store
            .with(Engine::commits)
            .map_err(|error| OpenError::Damaged { dir: dir.into(), why: error.to_string() })?;
        let lost = store.marker.lock().commits.saturating_sub(commits);
        if lost > 0 {
            return Err(OpenError::Damaged {
                dir: dir.into(),
                why: format!("its last {lost} commits are missing"),
            });
        }
        Ok(store)
    }

    /// Opens whatever is left of a store, to read it. sled repairs files as it opens them, so keep a
    /// copy if the damaged bytes matter.
    pub fn salvage(dir: &Path) -> Result<Self, OpenError> {
        let marker = Marker::open(dir)?;
        Ok(Self {
            dir: dir.into(),
            engine: Mutex::new(Some(Arc::new(Engine::open(dir)?))),
            marker: Mutex::new(marker),
        })
    }

    /// The store's folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn with<T>(&self, work: impl FnOnce(&Engine) -> Result<T, DiskError>) -> Result<T, DiskError> {
        // The lock is not held during the work, since a scan's visitor may read again.
        let mut slot = self.engine.lock();
        let engine = match &*slot {
            Some(engine) => engine.clone(),
            None => slot
                .insert(Arc::new(
                    Engine::open(&self.dir).map_err(|error| DiskError::Io(error.to_string()))?,
                ))
                .clone(),
        };
        drop(slot);
        work(&engine)
    }
}

impl Disk for Store {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, DiskError> {
        self.with(|engine| chunks::get(engine, key))
    }

    fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        order: Order,
        visit: &mut Visit<'_>,
    ) -> Result<(), DiskError> {
        self.with(|engine| chunks::scan(engine, start, end, order, visit))
    }

    fn commit(&self, batch: Batch) -> Result<(), DiskError> {
        let mut marker = self.marker.lock();
        let bytes =
            batch.iter().map(|(key, value)| key.len() + value.as_ref().map_or(0, Vec::len)).sum();
        let count = batch.len();
        let writes = self.with(|engine| {
            engine.check_room(bytes)?;
            chunks::encode(engine, batch)
        })?;
        match self.with(|engine| engine.commit(writes, count)) {
            Ok(commits) => {
                marker.note(commits);
                Ok(())
            }
            Err(error) => {
                tracing::error!(%error, "a commit failed; the store will be opened again");
                *self.engine.lock() = None;
                Err(error)
            }
        }
    }
}

#[cfg(test)]
mod tests;
