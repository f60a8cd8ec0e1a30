//! Summaries as private drafts, and the one way from a private entry to a shared topic.

use std::path::Path;

use comem_client::knowledge::{ListDrafts, Publish, Summarize};
use comem_client::{ApiError, Entry, Filters, Kind, build};
use comem_core::{EntryId, Patch, Row, Target, TeamKind, Value, field};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use super::extract::{self, Note, Summary};
use crate::errors::OrApiError;
use crate::fields::{self, name};
use crate::{Node, PRIVATE, Place, Reader, when};

const TOPIC: &str = "summaries";
const KEY_PREFIX: &str = "summary/";
const TYPE: &str = "summary";

/// The hash of the text that was extracted, which tells an untouched draft from an edited one.
const EXTRACTED: &str = "extracted";
/// Where the entry was last published. A draft without it is waiting.
const PUBLISHED_TO: &str = "meta/published_to";

/// What a published copy takes over, beside the content and the tags. Links and `meta` may name
/// private entries and paths, so they stay behind.
const COPIED: [&str; 9] = [
    name::TITLE,
    name::TYPE,
    name::IMPORTANCE,
    name::PERSONA,
    name::CATEGORY,
    name::SCENE,
    field::PRIORITY,
    field::CONFIDENCE,
    field::SOURCE,
];

fn draft_target(reader: &Reader, date: Date) -> Result<Target, ApiError> {
    Ok(reader.target(Some(PRIVATE), Some(TOPIC))?.keyed(format!("{KEY_PREFIX}{date}")))
}

fn is_draft(row: &Row) -> bool {
    row.topic.as_str() == TOPIC
        && row.text(field::KEY).is_some_and(|key| key.starts_with(KEY_PREFIX))
}

fn hash(text: &str) -> Value {
    Sha256::digest(text)[..16].to_vec().into()
}

pub(super) fn summarize(node: &Node, request: Summarize) -> Result<Entry, ApiError> {
    let reader = node.reader();
    let moment =
        request.date.as_deref().map_or(Ok(reader.now), |date| when::past(date, reader.now))?;
    let date = TimeZone::system().to_datetime(when::timestamp(moment)).date();
    let notes = match &request.from {
        Some(path) => workspace_notes(path, date)?,
        None => private_notes(&reader, date)?,
    };
    let summary = extract::summarize(date, &notes).ok_or_else(|| {
        ApiError::not_found(match &request.from {
            Some(path) => format!("{} holds no notes from {date}; give another --date", path.display()),
            None => format!(
                "there are no private notes from {date}; add some with `comem add TEXT --topic private`, or give --date or --from"
            ),
        })
    })?;
    let draft = store(node, date, summary, request.from.is_none())?;
    node.reader().entry(&draft)
}

/// Drafts the day's summary for the daily job, and gives its id if that changed anything. A draft
/// that somebody edited, deleted, made from files or published by hand is left alone.
pub(super) fn redraft(
    node: &Node,
    date: Date,
    publishes: bool,
) -> Result<Option<EntryId>, ApiError> {
    let reader = node.reader();
    let Some(summary) = extract::summarize(date, &private_notes(&reader, date)?) else {
        return Ok(None);
    };
    if let (_, Some(old)) = reader.locate(&draft_target(&reader, date)?)? {
        // A summary whose copy was deleted has been taken back.
        if let Some(place) =
            old.text(PUBLISHED_TO).and_then(|to| reader.target(None, Some(to)).ok())
            && reader.locate(&place.seeded(old.id.0))?.1.is_some_and(|copy| copy.is_deleted())
        {
            return Ok(None);
        }
        let is_untouched =
            !old.is_deleted() && old.fields.get(EXTRACTED) == Some(&hash(old.content()));
        let is_published = old.fields.contains_key(PUBLISHED_TO);
        if old.content() == summary.text && is_untouched {
            return Ok((!is_published).then_some(old.id));
        }
        if !is_untouched || (is_published && !publishes) {
            return Ok(None);
        }
    }
    Ok(Some(store(node, date, summary, true)?.id))
}

fn private_notes(reader: &Reader, date: Date) -> Result<Vec<Note>, ApiError> {
    let day = Some(date.to_string());
    let filter = reader.filter(&build!(Filters {
        team: Some(PRIVATE.to_owned()),
        since: day.clone(),
        until: day
    }))?;
    let mut rows = reader.newest(&filter, usize::MAX)?;
    rows.retain(|row| !is_draft(row) && fields::kind(row) == Kind::Memory);
    rows.sort_by_key(|row| (row.created, row.first_cursor));
    let note = |row: &Row| {
        let labels =
            fields::tags(row).chain(row.text(name::CATEGORY)).chain([fields::type_of(row)]);
        Note {
            text: row.content().to_owned(),
            labels: labels.map(str::to_owned).collect(),
            importance: fields::importance(row),
        }
    };
    Ok(rows.iter().map(note).collect())
}

fn workspace_notes(path: &Path, date: Date) -> Result<Vec<Note>, ApiError> {
    if !path.is_absolute() {
        return Err(ApiError::invalid(format!(
            "{} is a relative path; give an absolute one",
            path.display()
        )));
    }
    let notes = comem_formats::openclaw::day(path, date)?.into_iter();
    Ok(notes.map(|note| Note { text: note.text, labels: note.headings, importance: 0 }).collect())
}

fn store(node: &Node, date: Date, summary: Summary, from_entries: bool) -> Result<Row, ApiError> {
    let life = node.setting("summary.expires").filter(|life| life != "never");
    node.write_blocking(move |w| {
        let reader = w.reader();
        let target = draft_target(&reader, date)?;
        let (_, old) = reader.locate(&target)?;
        let mut patch = Patch::new()
            .set(name::TITLE, summary.title)
            .set(name::TYPE, TYPE)
            .clear(field::DELETED);
        patch.fields.insert(EXTRACTED.to_owned(), from_entries.then(|| hash(&summary.text)));
        if old.as_ref().is_some_and(|old| old.content() != summary.text) {
            patch = patch.clear(PUBLISHED_TO);
        }
        // A draft that was made to last, by publishing or by hand, stays so.
        if old.is_none_or(|old| fields::expires(&old).is_some()) {
            let expires = life.map(|life| when::future(&life, w.now)).transpose()?;
            patch.fields.insert(field::EXPIRES.to_owned(), expires.map(Value::from));
        }
        Ok(w.put(target, &patch.set(field::CONTENT, summary.text), false)?.row)
    })
}

pub(super) fn list(node: &Node, _: ListDrafts) -> Result<Vec<Entry>, ApiError> {
    let reader = node.reader();
    let filter = reader.filter(&build!(Filters { topic: Some(format!("{PRIVATE}/{TOPIC}")) }))?;
    let mut rows = reader.newest(&filter, usize::MAX)?;
    rows.retain(|row| is_draft(row) && !row.fields.contains_key(PUBLISHED_TO));
    rows.sort_by(|a, b| a.text(field::KEY).cmp(&b.text(field::KEY)));
    reader.entries(&rows)
}

/// A publication that has passed every check.
struct Plan {
    original: Row,
    place: Place,
    target: Target,
    patch: Patch,
}

fn plan(node: &Node, reader: &Reader, request: &Publish) -> Result<Plan, ApiError> {
    let original = reader.find(&request.id)?;
    let id = original.id;
    if !reader.is_private(&original) {
        let place = reader.place_name(&Place::of(&original));
        return Err(ApiError::invalid(format!(
            "{id:.8} is already shared, in {place}; only a private entry can be published"
        )));
    }
    if !fields::is_live(&original, reader.now) {
        return Err(ApiError::not_found(format!(
            "{id:.8} is deleted or has expired; bring it back with `comem rm --undo` or `comem edit --expires never`"
        )));
    }
    if !matches!(fields::kind(&original), Kind::Memory | Kind::Document) {
        return Err(ApiError::invalid(format!(
            "{id:.8} is no memory or document; make it anew in the shared topic"
        )));
    }
    let place = reader.target(request.team.as_deref(), request.topic.as_deref())?;
    if reader.team(place.team).is_some_and(|team| team.kind == TeamKind::Private) {
        return Err(ApiError::invalid(
            "the team private is shared with nobody; name a topic such as acme/daily",
        ));
    }

    // Seeding by the original's id, which cannot be told from the copy's, makes a second publication an update.
    let target = place.seeded(id.0);
    let (_, earlier) = reader.locate(&target)?;
    let mut patch = Patch::new().clear(field::DELETED);
    let earlier_tags = earlier
        .iter()
        .flat_map(|earlier| earlier.fields.keys())
        .filter(|name| name.starts_with(field::TAG));
    let tags =
        original.fields.keys().filter(|name| name.starts_with(field::TAG)).chain(earlier_tags);
    for name in tags.map(String::as_str).chain(COPIED).chain([field::KIND, field::CONTENT]) {
        patch.fields.insert(name.to_owned(), original.fields.get(name).cloned());
    }
    if let Some(title) = &request.title {
        patch.fields.insert(
            name::TITLE.to_owned(),
            (!title.trim().is_empty()).then(|| title.as_str().into()),
        );
    }
    reader.check_put(node, &target, &patch, request.allow_secret)?;
    Ok(Plan { original, place, target, patch })
}

pub(super) fn publish(node: &Node, request: Publish) -> Result<Entry, ApiError> {
    let reader = node.reader();
    let copy = if request.dry_run {
        let Plan { original, place, patch, .. } = plan(node, &reader, &request)?;
        Row {
            id: reader.id_for_seed(place.team, &place.topic, original.id.0),
            team: place.team,
            topic: place.topic,
            fields: patch
                .fields
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?)))
                .collect(),
            conflicts: Vec::new(),
            created: reader.now,
            updated: reader.now,
            ..original
        }
    } else {
        node.write_blocking(move |w| {
            let reader = w.reader();
            let Plan { original, place, target, patch } = plan(w.node, &reader, &request)?;
            let copy = w.replica.write(w.now, target, &patch).api()?.row;
            let lasting =
                Patch::new().clear(field::EXPIRES).set(PUBLISHED_TO, reader.place_name(&place));
            w.put(Target::Id(original.id), &lasting, false)?;
            Ok(copy)
        })?
    };
    node.reader().entry(&copy)
}
