//! What a mirror remembers across restarts: its topic, and for each file the version that it was last level with.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use comem_client::ApiError;
use comem_core::{EntryId, Replica, TeamId, Version, View};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::errors::OrApiError;
use crate::files::document::Hash;

const FOLDERS: &str = "folders";
const FILES: &str = "folder-files";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub team: TeamId,
    pub topic: String,
    /// Of the folder in which the files were last seen.
    pub identity: Option<String>,
}

/// A version of an entry, and the hash of the file that shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub version: Version,
    pub hash: Hash,
}

/// A file with another hash than `level`'s has been edited, starting from that version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
    pub entry: EntryId,
    pub level: Level,
    /// What was about to be written to the file. After a crash, this tells the mirror's write from the user's.
    pub next: Option<Level>,
}

pub fn folders(view: &View) -> Result<BTreeMap<String, Settings>, ApiError> {
    load(view, FOLDERS, "")
}

pub fn files(view: &View, folder: &str) -> Result<BTreeMap<String, Tracked>, ApiError> {
    load(view, FILES, &format!("{folder}\0"))
}

pub fn save_folder(
    replica: &mut Replica,
    folder: &str,
    settings: Option<&Settings>,
) -> Result<(), ApiError> {
    save(replica, FOLDERS, folder, settings)
}

pub fn save_file(
    replica: &mut Replica,
    folder: &str,
    path: &str,
    tracked: Option<&Tracked>,
) -> Result<(), ApiError> {
    save(replica, FILES, &format!("{folder}\0{path}"), tracked)
}

fn save(
    replica: &mut Replica,
    table: &str,
    key: &str,
    value: Option<&impl Serialize>,
) -> Result<(), ApiError> {
    let value = value
        .map(serde_json::to_vec)
        .transpose()
        .map_err(|error| ApiError::failed(error.to_string()))?;
    replica.set_local(table, key.as_bytes(), value);
    Ok(())
}

/// A value that cannot be read is left out. Its file then counts as new, which loses nothing.
fn load<T: DeserializeOwned>(
    view: &View,
    table: &str,
    prefix: &str,
) -> Result<BTreeMap<String, T>, ApiError> {
    let mut found = BTreeMap::new();
    view.scan_local(table, prefix.as_bytes(), |key, value| {
        let Some(rest) = key.strip_prefix(prefix.as_bytes()) else { return ControlFlow::Break(()) };
        found.extend(
            serde_json::from_slice(value)
                .ok()
                .map(|value| (String::from_utf8_lossy(rest).into_owned(), value)),
        );
        ControlFlow::Continue(())
    })
    .api()?;
    Ok(found)
}
