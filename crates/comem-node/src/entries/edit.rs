//! Editing, deleting and restoring entries, and resolving their conflicts.

use comem_client::{
    ApiError, EditEntry, Entry, RemoveEntries, RemoveEntry, ResolveConflict, RestoreEntry,
};
use comem_core::{EntryId, Patch, Row, Target, Time, field};

use crate::errors::OrApiError;
use crate::links::{self, PlannedLink};
use crate::{Node, Place, Reader, Writer, fields};

const DELETIONS_PER_JOB: usize = 512;

struct Plan {
    id: EntryId,
    patch: Patch,
    links: Vec<PlannedLink>,
    /// The entries that hold a link to be removed.
    unlinked: Vec<EntryId>,
}

fn plan(reader: &Reader, request: EditEntry) -> Result<Plan, ApiError> {
    let old = reader.find(&request.id)?;
    if old.is_deleted() {
        let id = old.id;
        return Err(ApiError::not_found(format!(
            "the entry {id:.8} is deleted; restore it with `comem rm --undo {id}`"
        )));
    }
    let is_blank = |text: &Option<String>| text.as_ref().is_some_and(|text| text.trim().is_empty());
    if is_blank(&request.content) && old.text(field::KIND) != Some(field::DOCUMENT) {
        return Err(ApiError::invalid("the content is empty; to delete the entry, use `comem rm`"));
    }
    let mut patch = fields::patch(&request.fields, Some(&old), reader.now)?;
    fields::remove_tags(&mut patch, &request.remove_tags, &old);
    fields::add_tags(&mut patch, &request.add_tags)?;
    patch
        .fields
        .extend(request.content.map(|content| (field::CONTENT.to_owned(), Some(content.into()))));
    patch.append = request.append.filter(|line| !line.is_empty());

    let mut unlinked = Vec::new();
    for id in &request.remove_links {
        let other = reader.find(id)?;
        if old.fields.contains_key(&field::link(other.id)) {
            patch = patch.clear(field::link(other.id));
        }
        if other.fields.contains_key(&field::link(old.id)) {
            reader.check_writable(&Place::of(&other))?;
            unlinked.push(other.id);
        }
    }
    let place = Place::of(&old);
    let links = request
        .add_links
        .iter()
        .map(|link| reader.plan_link(&place, link))
        .collect::<Result<Vec<_>, _>>()?;
    links::check_distinct(old.id, &links)?;
    links.iter().for_each(|link| link.add_to(&mut patch));
    Ok(Plan { id: old.id, patch, links, unlinked })
}

pub async fn edit(node: Node, request: EditEntry) -> Result<Entry, ApiError> {
    node.write(move |writer| {
        let allow_secret = request.allow_secret;
        let Plan { id, patch, links, unlinked } = plan(&writer.reader(), request)?;
        // A link that is held by its other end needs no right to this one.
        let is_elsewhere =
            patch.fields.is_empty() && patch.append.is_none() && links.len() + unlinked.len() > 0;
        if !is_elsewhere {
            writer.put(Target::Id(id), &patch, allow_secret)?;
        }
        for other in unlinked {
            writer.put(Target::Id(other), &Patch::new().clear(field::link(id)), true)?;
        }
        writer.link_back(id, &links)?;
        let reader = writer.reader();
        reader.entry(&reader.find(&id.to_string())?)
    })
    .await
}

fn delete(writer: &mut Writer<'_>, id: EntryId) -> Result<Row, ApiError> {
    Ok(writer.put(Target::Id(id), &Patch::new().set(field::DELETED, true), true)?.row)
}

pub async fn remove(node: Node, request: RemoveEntry) -> Result<Entry, ApiError> {
    node.write(move |writer| {
        let id = writer.reader().find_id(&request.id, false)?;
        let row = delete(writer, id)?;
        writer.reader().entry(&row)
    })
    .await
}

/// Makes the patch bring a deleted or expired entry back into view, unless it sets an expiry of its own.
pub(super) fn revive(patch: &mut Patch, old: &Row, now: Time) {
    if old.is_deleted() {
        patch.fields.insert(field::DELETED.into(), None);
    }
    if fields::expires(old).is_some_and(|expires| expires <= now) {
        patch.fields.entry(field::EXPIRES.into()).or_insert(None);
    }
}

pub async fn restore(node: Node, request: RestoreEntry) -> Result<Entry, ApiError> {
    node.write(move |writer| {
        let (old, mut patch) = (writer.reader().find(&request.id)?, Patch::new());
        revive(&mut patch, &old, writer.now);
        let row = writer.put(Target::Id(old.id), &patch, true)?.row;
        writer.reader().entry(&row)
    })
    .await
}

pub fn remove_many(node: &Node, request: RemoveEntries) -> Result<Vec<Entry>, ApiError> {
    let reader = node.reader();
    let filter = reader.filter(&request.filters)?;
    if filter.is_empty() {
        return Err(ApiError::invalid(
            "this would delete everything; give an id, or a filter such as --topic",
        ));
    }
    let rows = reader.newest(&filter, filter.limit_or(0))?;
    for row in &rows {
        reader.check_writable(&Place::of(row))?;
    }
    if request.dry_run {
        return reader.entries(&rows);
    }
    let mut deleted = Vec::with_capacity(rows.len());
    for part in rows.chunks(DELETIONS_PER_JOB) {
        let ids: Vec<EntryId> = part.iter().map(|row| row.id).collect();
        let rows: Vec<Row> =
            node.write_blocking(|writer| ids.into_iter().map(|id| delete(writer, id)).collect())?;
        deleted.extend(reader.entries(&rows)?);
    }
    Ok(deleted)
}

/// Needs no search for secrets, since every value to choose from has been shared already.
pub async fn resolve(node: Node, request: ResolveConflict) -> Result<Entry, ApiError> {
    node.write(move |writer| {
        let id = writer.reader().find_id(&request.id, false)?;
        let row = writer.replica.resolve(writer.now, id, request.take).api()?.row;
        writer.reader().entry(&row)
    })
    .await
}
