//! The things that set-up puts into a client, and how each is put in and taken out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::disk::{self, Disk, Spot};
use super::{json, skill, toml};

/// The words by which a whole file is known as set-up's own.
pub const SIGNATURE: &str = "Written by `comem setup`";
/// The words by which a hook's command is known as set-up's own.
const HOOK_WORDS: [&str; 3] = [" context --hook ", " --agent ", " --home "];
const EMPTY_JSON: &str = "{}\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    /// An MCP server. Keys that the user has added to its entry are kept.
    Server { spot: Spot, entry: Value },
    /// An item in a list of hooks. `blank` is the text of a file that has none.
    Hook { spot: Spot, item: Value, blank: String },
    /// A value, unless the user has set one.
    Setting { spot: Spot, value: Value },
    /// A string in a list.
    Word { spot: Spot, word: String },
    /// A whole file.
    File { path: PathBuf, text: String },
    /// The skill's folder, as a link to `source` if possible.
    Skill { path: PathBuf, source: PathBuf },
}

impl Piece {
    pub fn path(&self) -> &Path {
        match self {
            Self::Server { spot, .. }
            | Self::Hook { spot, .. }
            | Self::Setting { spot, .. }
            | Self::Word { spot, .. } => &spot.path,
            Self::File { path, .. } | Self::Skill { path, .. } => path,
        }
    }

    /// What it is, for people.
    pub fn part(&self) -> &'static str {
        match self {
            Self::Server { .. } => "server",
            Self::Hook { .. } | Self::File { .. } | Self::Setting { .. } => "hook",
            Self::Word { .. } => "tool rule",
            Self::Skill { .. } => "skill",
        }
    }

    /// Whether installing one replaces the other.
    pub fn takes_place_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Server { spot, .. }, Self::Server { spot: other, .. })
            | (Self::Hook { spot, .. }, Self::Hook { spot: other, .. }) => spot == other,
            (Self::File { path, .. }, Self::File { path: other, .. }) => path == other,
            _ => self == other,
        }
    }

    /// Says whether anything had to change.
    pub fn install(&self, disk: &mut Disk) -> Result<bool> {
        match self {
            Self::Server { spot, entry } => {
                disk.edit(&spot.path, |old, made| put_server(spot, entry, old, made).map(Some))
            }
            Self::Hook { spot, item, blank } => edit_json(disk, spot, blank, |document, made| {
                document.put_item(spot, item, is_own_hook, made)
            }),
            Self::Setting { spot, value } => edit_json(disk, spot, EMPTY_JSON, |document, made| {
                if document.get(&spot.keys).is_some() {
                    Ok(())
                } else {
                    document.set(spot, value, made)
                }
            }),
            Self::Word { spot, word } => edit_json(disk, spot, EMPTY_JSON, |document, made| {
                let listed = document.get(&spot.keys);
                let listed = listed.as_ref().and_then(Value::as_array);
                if !listed.is_some_and(|listed| listed.iter().any(|item| item == word)) {
                    document.put_item(spot, &word.as_str().into(), |_| false, made)?;
                    made.insert(spot.under(word));
                }
                Ok(())
            }),
            Self::File { path, text } => put_file(disk, path, text),
            Self::Skill { path, source } => skill::install(disk, path, source),
        }
    }

    /// Says whether anything had to change. What the user has put in its place stays.
    pub fn remove(&self, disk: &mut Disk) -> Result<bool> {
        match self {
            Self::Server { spot, entry } => {
                let is_own =
                    |found: Value| home_of(&found).is_some_and(|it| Some(it) == home_of(entry));
                if !registered(spot)?.is_some_and(is_own) {
                    return Ok(false);
                }
                if !is_toml(&spot.path) {
                    return undo_json(disk, spot, EMPTY_JSON, |document, made| {
                        document.remove(spot, made)
                    });
                }
                disk.edit(&spot.path, |old, made| {
                    let mut document = toml::Document::parse(&spot.path, old.unwrap_or_default())?;
                    document.remove(spot, made);
                    Ok(unless_blank(document.text(), "", spot, made))
                })
            }
            Self::Hook { spot, item, blank } => undo_json(disk, spot, blank, |document, made| {
                let home =
                    |item: &Value| Some(hook_command(item)?.rsplit_once(" --home ")?.1.to_owned());
                document.remove_items(
                    spot,
                    |found| is_own_hook(found) && home(found) == home(item),
                    made,
                );
            }),
            Self::Setting { spot, .. } => undo_json(disk, spot, EMPTY_JSON, |document, made| {
                if made.contains(spot) {
                    document.remove(spot, made);
                }
            }),
            Self::Word { spot, word } => undo_json(disk, spot, EMPTY_JSON, |document, made| {
                if made.remove(&spot.under(word)) {
                    document.remove_items(spot, |item| item == word, made);
                }
            }),
            Self::File { path, .. } => remove_file(disk, path),
            Self::Skill { path, source } => skill::remove(disk, path, source),
        }
    }

    /// What to put into the file by hand, if it is not one that set-up writes whole.
    pub fn snippet(&self) -> Result<Option<String>> {
        let nested = |spot: &Spot, value: Value| {
            let whole = spot.keys.iter().rfold(value, |value, key| serde_json::json!({key: value}));
            Ok(Some(serde_json::to_string_pretty(&whole)?))
        };
        match self {
            Self::Server { spot, entry } if is_toml(&spot.path) => {
                Ok(Some(put_server(spot, entry, None, &mut BTreeSet::new())?.trim().to_owned()))
            }
            Self::Server { spot, entry } => nested(spot, entry.clone()),
            Self::Hook { spot, item, .. } => nested(spot, vec![item.clone()].into()),
            _ => Ok(None),
        }
    }
}

/// The entry that a client's file has for a server.
pub fn registered(spot: &Spot) -> Result<Option<Value>> {
    let Some(text) = disk::read(&spot.path)? else { return Ok(None) };
    Ok(if is_toml(&spot.path) {
        toml::Document::parse(&spot.path, &text)?.get(&spot.keys)
    } else {
        json::Document::parse(&spot.path, &text)?.get(&spot.keys)
    })
}

/// The program and arguments of a server's entry, in any client's shape.
pub fn command_of(entry: &Value) -> Vec<&str> {
    let parts = [&entry["command"], &entry["args"]].into_iter();
    let words =
        parts.flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
    words.filter_map(Value::as_str).collect()
}

/// The agent and home that a server serves, if its command is one that set-up writes.
fn served(entry: &Value) -> Option<(&str, &str)> {
    match command_of(entry)[..] {
        [_, "mcp", "--agent", agent, "--home", home] => Some((agent, home)),
        _ => None,
    }
}

pub fn agent_of(entry: &Value) -> Option<&str> {
    served(entry).map(|(agent, _)| agent)
}

fn home_of(entry: &Value) -> Option<&str> {
    served(entry).map(|(_, home)| home)
}

fn hook_command(item: &Value) -> Option<&str> {
    match item["hooks"].as_array().map(Vec::as_slice) {
        Some([only]) => only["command"].as_str(),
        _ => item["command"].as_str(),
    }
}

fn is_own_hook(item: &Value) -> bool {
    hook_command(item).is_some_and(|command| HOOK_WORDS.iter().all(|words| command.contains(words)))
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "toml")
}

fn put_server(
    spot: &Spot,
    entry: &Value,
    old: Option<&str>,
    made: &mut BTreeSet<Spot>,
) -> Result<String> {
    // Only the keys that differ are written, so a file that is right keeps its every byte.
    let differences = |found: Option<Value>| {
        if found.as_ref().is_some_and(|found| home_of(found).is_none()) {
            let (name, file) = (spot.keys.join("."), spot.path.display());
            bail!(
                "`{name}` in {file} was not written by set-up, so it was left alone; remove it to have it replaced"
            );
        }
        let wanted = entry.as_object().into_iter().flatten();
        let differs = |(key, value): &(&String, &Value)| {
            found.as_ref().and_then(|it| it.get(key)) != Some(value)
        };
        Ok(wanted.filter(differs).collect::<Vec<_>>())
    };
    if !is_toml(&spot.path) {
        let document = json::Document::parse(&spot.path, old.unwrap_or(EMPTY_JSON))?;
        for (key, value) in differences(document.get(&spot.keys))? {
            document.set(&spot.under(key), value, made)?;
        }
        return Ok(document.text());
    }
    let old = old.unwrap_or_default();
    let mut document = toml::Document::parse(&spot.path, old)?;
    let changes = differences(document.get(&spot.keys))?;
    for (key, value) in &changes {
        document.set(&spot.under(key), value, made)?;
    }
    Ok(if changes.is_empty() { old.to_owned() } else { document.text() })
}

fn edit_json(
    disk: &mut Disk,
    spot: &Spot,
    blank: &str,
    change: impl Fn(&json::Document, &mut BTreeSet<Spot>) -> Result<()>,
) -> Result<bool> {
    disk.edit(&spot.path, |old, made| {
        let document = json::Document::parse(&spot.path, old.unwrap_or(blank))?;
        change(&document, made)?;
        Ok(Some(document.text()))
    })
}

fn undo_json(
    disk: &mut Disk,
    spot: &Spot,
    blank: &str,
    change: impl Fn(&json::Document, &mut BTreeSet<Spot>),
) -> Result<bool> {
    disk.edit(&spot.path, |old, made| {
        let Some(old) = old else { return Ok(None) };
        let document = json::Document::parse(&spot.path, old)?;
        change(&document, made);
        Ok(unless_blank(document.text(), blank, spot, made))
    })
}

/// `None` if set-up made the file, and it holds no more than it began with.
fn unless_blank(text: String, blank: &str, spot: &Spot, made: &BTreeSet<Spot>) -> Option<String> {
    let dense = |text: &str| text.split_whitespace().collect::<String>();
    (!made.contains(&Spot::whole(&spot.path)) || dense(&text) != dense(blank)).then_some(text)
}

pub fn put_file(disk: &mut Disk, path: &Path, text: &str) -> Result<bool> {
    disk.edit(path, |old, _| {
        if old.is_some_and(|old| !old.contains(SIGNATURE)) {
            bail!("{} was not written by set-up, so it was left alone", path.display());
        }
        Ok(Some(text.to_owned()))
    })
}

pub fn remove_file(disk: &mut Disk, path: &Path) -> Result<bool> {
    disk.edit(path, |old, _| Ok(old.filter(|old| !old.contains(SIGNATURE)).map(str::to_owned)))
}
