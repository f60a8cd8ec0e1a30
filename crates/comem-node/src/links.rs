//! Links between entries.
//!
//! A link is a field of its more private end, so that the readers of the other end never learn of it. It is shown from
//! both ends, on the nodes that hold both.

use comem_client::{ApiError, Link, build};
use comem_core::{EntryId, Patch, Row, Target, TeamId, TeamKind, Value, field, limits};

use crate::errors::{OrApiError, quoted};
use crate::{Place, Reader, Writer};

const DEFAULT_RELATION: &str = "related";
/// Starts the stored relation of a link that points at the entry that holds it.
const INCOMING: char = '<';

/// A checked link, seen from the entry that is being written.
#[derive(Clone, Debug)]
pub struct PlannedLink {
    other: EntryId,
    relation: String,
    incoming: bool,
    /// Whether this end holds the field.
    is_here: bool,
}

impl PlannedLink {
    /// Adds the link to this end's patch, if it belongs there. [`Writer::link_back`] stores the others.
    pub fn add_to(&self, patch: &mut Patch) {
        if self.is_here {
            patch
                .fields
                .insert(field::link(self.other), Some(stored(&self.relation, self.incoming)));
        }
    }
}

/// Trims a relation, and gives the default for an empty one.
pub(crate) fn check_relation(text: &str) -> Result<&str, ApiError> {
    let relation = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or(DEFAULT_RELATION);
    if relation.len() > limits::NAME || relation.starts_with(INCOMING) {
        return Err(ApiError::invalid(format!(
            "the relation {} must be at most {} bytes, and not start with {INCOMING}",
            quoted(relation),
            limits::NAME
        )));
    }
    Ok(relation)
}

pub(crate) fn stored(relation: &str, incoming: bool) -> Value {
    if incoming { format!("{INCOMING}{relation}").into() } else { relation.into() }
}

/// The link as it is seen from the entry that holds the field, or from the other one.
fn shown(other: EntryId, value: &Value, is_here: bool) -> Link {
    let text = value.as_str().unwrap_or(DEFAULT_RELATION);
    let relation = text.strip_prefix(INCOMING).unwrap_or(text).to_owned();
    build!(Link {
        id: other.to_string(),
        relation,
        incoming: text.starts_with(INCOMING) == is_here
    })
}

impl Reader<'_> {
    /// The links from and to a row whose other end is here and not deleted.
    pub fn links(&self, row: &Row) -> Result<Vec<Link>, ApiError> {
        let present =
            |id| self.row(id).api().map(|other| other.filter(|other| !other.is_deleted()));
        let mut links = Vec::new();
        for (id, value) in row.links() {
            links.extend(present(id)?.map(|_| shown(id, value, true)));
        }
        for id in self.backlinks(row.id).api()? {
            let link = present(id)?
                .and_then(|other| Some(shown(id, other.fields.get(&field::link(row.id))?, false)));
            links.extend(link.filter(|link| !links.contains(link)));
        }
        Ok(links)
    }

    /// Checks a link of an entry in `place`, and chooses the end that will hold it.
    pub fn plan_link(&self, place: &Place, link: &Link) -> Result<PlannedLink, ApiError> {
        let relation = check_relation(&link.relation)?;
        let other = self.find(&link.id)?;
        let there = Place::of(&other);
        let is_here = match self.audience(place.team).cmp(&self.audience(there.team)) {
            std::cmp::Ordering::Equal => {
                self.may_write(place) && !(link.incoming && self.may_write(&there))
            }
            order => order.is_lt(),
        };
        self.check_writable(if is_here { place } else { &there })?;
        Ok(PlannedLink {
            other: other.id,
            relation: relation.to_owned(),
            incoming: link.incoming,
            is_here,
        })
    }

    /// Lower is more private.
    pub(crate) fn audience(&self, team: TeamId) -> u8 {
        match self.team(team).map(|team| team.kind) {
            Some(TeamKind::Private) => 0,
            Some(TeamKind::Personal) => 1,
            _ => 2,
        }
    }
}

impl Writer<'_> {
    /// Stores those of the entry's links that belong on their other end.
    pub fn link_back(&mut self, id: EntryId, links: &[PlannedLink]) -> Result<(), ApiError> {
        for link in links.iter().filter(|link| !link.is_here) {
            let patch = Patch::new().set(field::link(id), stored(&link.relation, !link.incoming));
            self.put(Target::Id(link.other), &patch, true)?;
        }
        Ok(())
    }
}

/// Refuses a link from an entry to itself.
pub fn check_distinct(id: EntryId, links: &[PlannedLink]) -> Result<(), ApiError> {
    if links.iter().any(|link| link.other == id) {
        return Err(ApiError::invalid("an entry cannot link to itself; give two different ids"));
    }
    Ok(())
}
