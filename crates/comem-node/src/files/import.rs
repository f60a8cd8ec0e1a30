//! Writes drafts to the entries that their addresses name.

use std::cmp::Ordering;
use std::collections::HashMap;

use comem_client::files::{Address, Audience, Draft, DraftLink, ImportEntries, Imported, Skipped};
use comem_client::{ApiError, ErrorCode, Kind, Link, build};
use comem_core::{EntryId, Patch, Row, Target, TeamId, TeamKind, Time, Value, field};
use data_encoding::HEXLOWER;
use jiff::Timestamp;
use serde_json::{Map, Value as Json};
use sha2::{Digest, Sha256};

use super::export::is_shown;
use crate::errors::OrApiError;
use crate::fields::{self, name};
use crate::reader::{PERSONAL, PRIVATE};
use crate::{Node, Place, Reader, Writer, links, when};

/// A hash of what an agent last pushed as this entry.
const PUSHED: &str = "pushed";
/// A group is one synced commit, and other writers wait while it is made.
const GROUP_DRAFTS: usize = 250;
/// Holds what other agents signed in an exported task or decision, which nobody else can sign again.
const ORIGIN_FIELDS: &str = "meta/origin_fields";

/// A write that has been worked out, away from the writer thread.
struct Plan {
    /// The draft's `where`.
    source: String,
    /// `TEAM/NAME`.
    topic: String,
    target: Target,
    patch: Patch,
}

pub async fn import(node: Node, mut request: ImportEntries) -> Result<Imported, ApiError> {
    node.blocking(move |node| {
        let mut drafts = std::mem::take(&mut request.drafts).into_iter();
        let mut planner = Planner::new(node, &request)?;
        let (mut imported, mut writing) = (Imported::default(), None);
        // Each group is planned while the one before it is written.
        while drafts.len() > 0 || writing.is_some() {
            let plans = planner.plan_all(drafts.by_ref().take(GROUP_DRAFTS), &mut imported)?;
            if let Some(earlier) = writing.take() {
                imported.absorb(futures::executor::block_on(earlier)?);
            }
            writing = (!plans.is_empty()).then(|| node.write(move |writer| write(writer, plans)));
        }
        Ok(imported)
    })
    .await
}

fn write(writer: &mut Writer, plans: Vec<Plan>) -> Result<Imported, ApiError> {
    let mut imported = Imported::default();
    for Plan { source, topic, target, patch } in plans {
        // The planner has made the checks of `Writer::put`, which would keep other writers waiting here.
        match writer.replica.write(writer.now, target, &patch).api() {
            Ok(written) => count(&mut imported, topic, written.is_new, written.is_changed),
            Err(error) => skip(&mut imported, source, error)?,
        }
    }
    Ok(imported)
}

fn count(imported: &mut Imported, topic: String, is_new: bool, is_changed: bool) {
    match (is_new, is_changed) {
        (true, _) => imported.added += 1,
        (false, true) => imported.updated += 1,
        (false, false) => imported.unchanged += 1,
    }
    *imported.topics.entry(topic).or_default() += 1;
}

/// A fault of one draft costs only that draft. A fault of the node ends the import.
fn skip(imported: &mut Imported, source: String, error: ApiError) -> Result<(), ApiError> {
    if matches!(error.code, ErrorCode::Failed | ErrorCode::Unavailable) {
        return Err(error);
    }
    imported.skipped.push(Skipped::new(source, error.message));
    Ok(())
}

struct Planner<'a> {
    node: &'a Node,
    reader: Reader<'a>,
    request: &'a ImportEntries,
    /// By the parts of an address that do not name the entry itself.
    places: HashMap<(Option<String>, Option<String>, Audience), Place>,
}

impl<'a> Planner<'a> {
    /// Refuses at once a team or topic that no draft could be written to.
    fn new(node: &'a Node, request: &'a ImportEntries) -> Result<Self, ApiError> {
        let mut planner = Self { node, reader: node.reader(), request, places: HashMap::new() };
        if request.topic.is_some() || request.team.is_some() {
            let place = planner.place(&Address::default())?;
            if request.topic.is_some() {
                planner.reader.check_writable(&place)?;
            }
        }
        Ok(planner)
    }

    fn plan_all(
        &mut self,
        drafts: impl Iterator<Item = Draft>,
        imported: &mut Imported,
    ) -> Result<Vec<Plan>, ApiError> {
        let mut plans = Vec::new();
        for draft in drafts {
            let source = draft.place.clone();
            match self.plan(draft, imported) {
                Ok(plan) => plans.extend(plan),
                Err(error) => skip(imported, source, error)?,
            }
        }
        Ok(plans)
    }

    /// Gives the write that a draft needs, or counts the draft if nothing is to be written.
    fn plan(
        &mut self,
        mut draft: Draft,
        imported: &mut Imported,
    ) -> Result<Option<Plan>, ApiError> {
        let source = std::mem::take(&mut draft.place);
        let place = self.place(&draft.address)?;
        let (id, target) = self.entry(&draft.address, &place)?;
        let old = self.reader.row(id).api()?;
        if let Some(exported) =
            draft.address.id.as_deref().and_then(|id| id.parse::<EntryId>().ok())
        {
            let team = self.reader.team(place.team);
            if team.is_some_and(|team| team.roster.purged().contains(&exported)) {
                return Err(ApiError::invalid("it has been purged since it was exported"));
            }
            // An older export must not undo what has been edited or deleted since.
            if old
                .as_ref()
                .zip(draft.updated)
                .is_some_and(|(old, then)| when::time(then) < old.updated)
            {
                count(imported, self.reader.place_name(&place), false, false);
                return Ok(None);
            }
        }
        let pushed =
            draft.stored.get(PUSHED).and_then(Json::as_str).filter(|_| draft.address.id.is_none());
        if pushed.is_some() && old.as_ref().and_then(|old| old.text(PUSHED)) == pushed {
            count(imported, self.reader.place_name(&place), false, false);
            return Ok(None);
        }
        let patch = self.patch(draft, &place, old.as_ref())?;
        let is_changed = old.as_ref().is_none_or(|old| changes(&patch, old));
        let topic = self.reader.place_name(&place);
        if is_changed {
            self.reader.check_put(self.node, &target, &patch, self.request.allow_secret)?;
            if !self.request.dry_run {
                return Ok(Some(Plan { source, topic, target, patch }));
            }
        }
        count(imported, topic, old.is_none(), is_changed);
        Ok(None)
    }

    fn place(&mut self, address: &Address) -> Result<Place, ApiError> {
        let known = (address.team.clone(), address.topic.clone(), address.audience);
        if let Some(place) = self.places.get(&known) {
            return Ok(place.clone());
        }
        let (reader, request) = (&self.reader, self.request);
        let topic =
            request.topic.as_ref().or(address.topic.as_ref()).or(request.default_topic.as_ref());
        let topic = topic.map_or("general", String::as_str);
        let exported = address.team.as_deref().filter(|_| request.topic.is_none());
        let is_mine = |team: &&str| {
            let membership = reader.team_named(team).and_then(|team| reader.membership(team.id));
            membership.is_some_and(|member| member.is_active())
        };
        let mut place = match reader.split_topic(request.team.as_deref(), topic)? {
            // In an export, `private` is the name of a topic like any other.
            _ if exported.is_some() && request.team.is_none() && !topic.contains('/') => {
                let team = reader.find_team(exported.filter(is_mine).unwrap_or(PERSONAL))?.id;
                Place { team, topic: topic.parse().api()? }
            }
            (Some(_), _) => reader.target(request.team.as_deref(), Some(topic))?,
            (None, _) => reader.target(Some(PERSONAL), Some(topic))?,
        };
        let is_shared = reader.team(place.team).is_some_and(|team| team.kind == TeamKind::Shared);
        match address.audience {
            Audience::Any => {}
            Audience::Personal if is_shared => place.team = reader.find_team(PERSONAL)?.id,
            Audience::Personal => {}
            _ => place.team = reader.find_team(PRIVATE)?.id,
        }
        self.places.insert(known, place.clone());
        Ok(place)
    }

    /// An exported entry is itself where it came from. Elsewhere its old id seeds its new one.
    fn entry(&self, address: &Address, place: &Place) -> Result<(EntryId, Target), ApiError> {
        let exported = address.id.as_deref().and_then(|id| id.parse::<EntryId>().ok());
        if let Some(id) = exported
            && self.reader.row(id).api()?.is_some_and(|row| Place::of(&row) == *place)
        {
            return Ok((id, Target::Id(id)));
        }
        match (address.key.as_ref(), exported) {
            (None, Some(id)) => {
                Ok((self.reader.id_for_seed(place.team, &place.topic, id.0), place.seeded(id.0)))
            }
            (key, _) => {
                let key = key
                    .or(address.id.as_ref())
                    .ok_or_else(|| ApiError::invalid("it has neither key nor id"))?;
                Ok((self.reader.id_for_key(place.team, &place.topic, key), place.keyed(key)))
            }
        }
    }

    fn patch(
        &mut self,
        mut draft: Draft,
        place: &Place,
        old: Option<&Row>,
    ) -> Result<Patch, ApiError> {
        let is_document = draft.kind == Kind::Document;
        if draft.content.trim().is_empty() && !is_document {
            return Err(ApiError::invalid("its content is empty"));
        }
        if old.is_none() {
            self.add_origin(&mut draft, place);
        }
        let mut patch = fields::patch(&draft.fields, old, self.reader.now)?;
        if old.is_none() || !draft.keyed_by_content {
            patch = patch.set(field::CONTENT, draft.content);
        }
        if old.is_none() && !matches!(draft.kind, Kind::Memory | Kind::Other) {
            patch = patch.set(field::KIND, draft.kind.as_str());
        }
        if let Some(deleted) =
            draft.deleted.filter(|deleted| *deleted != old.is_some_and(Row::is_deleted))
        {
            patch = patch.set(field::DELETED, deleted);
        }
        let created = draft.created.map(stored_time).transpose()?;
        if let Some(created) =
            created.filter(|created| old.is_none_or(|old| old.created != *created))
        {
            patch = patch.set(field::CREATED, created);
        }
        if let Some(updated) = draft.updated.map(stored_time).transpose()? {
            patch = patch.set(field::UPDATED, updated);
        }
        self.add_links(&mut patch, &draft.links, place, old)?;
        self.add_stored(&mut patch, draft.stored, old.is_none());
        Ok(patch)
    }

    /// What is said only once, when the entry is made.
    fn add_origin(&self, draft: &mut Draft, place: &Place) {
        let meta = &mut draft.fields.meta;
        for (key, value) in std::mem::take(&mut draft.first_seen.meta) {
            meta.entry(key).or_insert(value);
        }
        let me = || self.reader.name_of(place.team, self.reader.me());
        if let Some(author) = draft.author.take().filter(|author| *author != me()) {
            meta.entry(&name::ORIGIN_AUTHOR[field::META.len()..]).or_insert(author.into());
        }
        // Files from archives and package stores often carry a time of zero, or one in the future.
        let is_plausible =
            |time: &Timestamp| time.as_second() > 1 && when::time(*time) <= self.reader.now;
        draft.created = draft.created.or(draft.first_seen.time.filter(is_plausible));
    }

    /// Adds the links that this end is to hold: those to less private entries, and among equals those that start here.
    fn add_links(
        &mut self,
        patch: &mut Patch,
        links: &[DraftLink],
        place: &Place,
        old: Option<&Row>,
    ) -> Result<(), ApiError> {
        let shown = old
            .filter(|_| !links.is_empty())
            .map(|old| self.reader.links(old))
            .transpose()?
            .unwrap_or_default();
        for DraftLink { to, relation, incoming, .. } in links {
            let relation = links::check_relation(relation)?;
            let Some((id, team)) = self.other_end(to, place)? else { continue };
            let is_held_here =
                match self.reader.audience(place.team).cmp(&self.reader.audience(team)) {
                    Ordering::Equal => !incoming,
                    order => order.is_lt(),
                };
            if is_held_here
                && !shown.contains(&build!(Link {
                    id: id.to_string(),
                    relation: relation.to_owned(),
                    incoming: *incoming
                }))
            {
                patch.fields.insert(field::link(id), Some(links::stored(relation, *incoming)));
            }
        }
        Ok(())
    }

    /// `None` for an entry that cannot be written, which is reported by itself.
    fn other_end(
        &mut self,
        to: &Address,
        here: &Place,
    ) -> Result<Option<(EntryId, TeamId)>, ApiError> {
        if let (None, None, Some(id)) = (&to.topic, &to.key, &to.id) {
            // The export did not hold the other end. It is here already, or may come to this topic later.
            let Ok(id) = id.parse::<EntryId>() else { return Ok(None) };
            let seeded = || (self.reader.id_for_seed(here.team, &here.topic, id.0), here.team);
            return Ok(Some(self.reader.row(id).api()?.map_or_else(seeded, |row| (id, row.team))));
        }
        let Ok(place) = self.place(to) else { return Ok(None) };
        Ok(Some((self.entry(to, &place)?.0, place.team)))
    }

    fn add_stored(&self, patch: &mut Patch, stored: Map<String, Json>, is_new: bool) {
        let own = field::own(self.reader.me(), "");
        let (foreign, writable): (Map<_, _>, Map<_, _>) = stored
            .into_iter()
            .partition(|(name, _)| name.starts_with(field::BY) && !name.starts_with(&own));
        let hidden = writable.into_iter().filter(|(name, _)| !is_shown(name));
        patch.fields.extend(hidden.map(|(name, value)| (name, fields::from_json(&value))));
        if is_new && !foreign.is_empty() {
            // Without the others' words, finished work would be open again, and be done twice.
            let (me, said) =
                (self.reader.me(), |end: &str| foreign.keys().any(|name| name.ends_with(end)));
            if ["/confirmed", "/cancelled", "/done", "/failed"].into_iter().any(said) {
                patch.fields.insert(field::own(me, "cancelled"), Some(self.reader.now.into()));
            }
            if said("/closed") {
                patch.fields.insert(field::own(me, "closed"), Some(true.into()));
            }
            patch.fields.insert(ORIGIN_FIELDS.to_owned(), fields::from_json(&foreign.into()));
        }
    }
}

/// Agents push their whole memory again and again. With this note, a push that says the same as the
/// last one leaves alone whatever somebody has corrected since.
pub fn note_push(draft: &mut Draft) {
    if draft.address.id.is_none() {
        let said = serde_json::json!([draft.content, draft.fields, draft.deleted]).to_string();
        draft.stored.insert(PUSHED.into(), HEXLOWER.encode(&Sha256::digest(said)[..8]).into());
    }
}

fn stored_time(time: Timestamp) -> Result<Time, ApiError> {
    if time < Timestamp::UNIX_EPOCH {
        return Err(ApiError::invalid(format!(
            "its date {time} is before 1970, the earliest that an entry can have"
        )));
    }
    Ok(when::time(time))
}

/// A time of update is no change by itself.
fn changes(patch: &Patch, old: &Row) -> bool {
    let differs = |(name, value): (&String, &Option<Value>)| old.fields.get(name) != value.as_ref();
    patch.fields.iter().filter(|(name, _)| *name != field::UPDATED).any(differs)
}
