//! What a mirror remembers across restarts: its topic, and for each file the version that it was last level with.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use comem_client::{AgentDir, ApiError};
use comem_core::{EntryId, Replica, TeamId, Version, View};
use serde::{Deserialize, Serialize};

use crate::errors::OrApiError;
use crate::files::document::Hash;
use crate::private_files;

/// A file, unlike the store, can be read by the home's other agents.
const FOLDERS_FILE: &str = "folders.json";
const FILES: &str = "folder-files";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub team: TeamId,
    /// The team is this person's own, which joining another device replaces.
    pub is_personal: bool,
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

/// An agent's folders, by path.
pub fn folders(agent: &AgentDir) -> Result<BTreeMap<String, Settings>, ApiError> {
    private_files::read_json(&agent.path().join(FOLDERS_FILE))
}

pub fn save_folder(
    agent: &AgentDir,
    folder: &str,
    settings: Option<&Settings>,
) -> Result<(), ApiError> {
    let mut folders = folders(agent)?;
    folders.remove(folder);
    folders.extend(settings.map(|settings| (folder.to_owned(), settings.clone())));
    private_files::write_json(&agent.path().join(FOLDERS_FILE), &folders)
}

/// A line that cannot be read is left out. Its file then counts as new, which loses nothing.
pub fn files(view: &View, folder: &str) -> Result<BTreeMap<String, Tracked>, ApiError> {
    let (prefix, mut found) = (format!("{folder}\0"), BTreeMap::new());
    view.scan_local(FILES, prefix.as_bytes(), |key, value| {
        let Some(path) = key.strip_prefix(prefix.as_bytes()) else { return ControlFlow::Break(()) };
        let path = String::from_utf8_lossy(path).into_owned();
        found.extend(serde_json::from_slice(value).ok().map(|tracked| (path, tracked)));
        ControlFlow::Continue(())
    })
    .api()?;
    Ok(found)
}

pub fn save_file(
    replica: &mut Replica,
    folder: &str,
    path: &str,
    tracked: Option<&Tracked>,
) -> Result<(), ApiError> {
    let value = tracked
        .map(serde_json::to_vec)
        .transpose()
        .map_err(|error| ApiError::failed(error.to_string()))?;
    replica.set_local(FILES, format!("{folder}\0{path}").as_bytes(), value);
    Ok(())
}
