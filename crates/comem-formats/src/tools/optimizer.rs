//! memory-optimizer-base's daily summaries, which it keeps in an OpenClaw workspace under `memory/private` and
//! `memory/public`. Publishing wraps a summary in a further header, and backing that up wraps it in a third.

use std::io;
use std::path::Path;

use serde_json::Map;

use crate::author::ORIGIN_AUTHOR;
use crate::folder::Role;
use crate::markdown::{Choice, Note, front_matter};
use crate::reading::{Reading, Source};
use crate::text::TextFile;

/// What the tool writes under a heading for which it found nothing.
const EMPTY_BUCKET: &str = "暂无";

pub(crate) fn recognises_folder(root: &Path) -> bool {
    ["memory/private", "memory/public"].iter().any(|part| root.join(part).is_dir())
}

pub(crate) fn recognises(head: &str) -> bool {
    front_matter::split_plain(head).is_some_and(|(fields, _)| {
        let has = |name| fields.contains_key(name);
        has("original_medium")
            || (has("agent") && has("date") && (has("sessions") || has("keywords")))
    })
}

pub(crate) fn role(path: &Path, parts: &[&str]) -> Role {
    match parts {
        ["config"] => Role::Ignore,
        _ if is_in_its_folders(path) => Role::Read,
        _ => super::openclaw::role(parts),
    }
}

pub(crate) fn read(source: &Source, file: &TextFile, reading: &mut Reading) -> io::Result<()> {
    let mut note = Note::open_plain(source, file)?;
    let mut fields = Map::new();
    let mut from = 0;
    while let Some((header, length)) = front_matter::split_plain(&note.text[from..]) {
        for (name, value) in header {
            fields.entry(name).or_insert(value);
        }
        note.body = from + length;
        from = note.body + wrapping(&note.text[note.body..]);
    }
    note.apply(fields, reading.dates);
    // A summary and its backup differ in title alone, and must give the same memories.
    note.title = None;
    note.template.fields.type_.get_or_insert_with(|| "summary".to_owned());
    let meta = std::mem::take(&mut note.template.fields.meta);
    for (name, value) in meta {
        let template = &mut note.template;
        let kept = if name == ORIGIN_AUTHOR {
            &mut template.fields.meta
        } else {
            &mut template.first_seen.meta
        };
        kept.insert(name, value);
    }
    note.read(reading, |piece, _| match piece.text.trim_matches(|c: char| !c.is_alphanumeric()) {
        EMPTY_BUCKET => Choice::Ignore,
        _ => Choice::Keep,
    });
    Ok(())
}

/// The length of the title, quote and rule that stand between one header and the next.
fn wrapping(text: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        let wraps = line.trim().is_empty() || line.starts_with("# ") || line.starts_with('>');
        let is_rule =
            line.trim_end() == "---" && front_matter::split_plain(&text[length..]).is_none();
        if !wraps && !is_rule {
            break;
        }
        length += line.len();
    }
    length
}

pub(crate) fn is_in_its_folders(file: &Path) -> bool {
    file.ancestors()
        .any(|folder| folder.ends_with("memory/private") || folder.ends_with("memory/public"))
}
