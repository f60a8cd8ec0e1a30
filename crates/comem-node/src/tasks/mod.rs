//! Tasks and decisions.
//!
//! Both are ordinary entries. All that an agent says about one goes into its own fields, which no
//! other key can write, and the state is worked out from those alone. So nodes that hold the same
//! records show the same assignee and winner, whatever their clocks say.

mod course;
mod decisions;
mod log;
mod moves;
mod poll;
mod read;
mod reminders;
mod send;

use comem_client::{ApiError, Kind};
use comem_core::{Patch, Row, field};

pub(crate) use self::course::Course;
use self::course::{Saying, own};
pub(crate) use self::poll::Poll;
use crate::api::Api;
use crate::{Node, Reader, fields};

pub fn routes(api: &mut Api) {
    api.route(send::send).route(moves::make).route(read::get).read(read::list).read(log::day);
    api.route(decisions::propose).route(decisions::vote).route(decisions::close);
    api.read(decisions::get).read(decisions::list);
}

pub fn start(node: &Node) {
    node.spawn(reminders::run(node.clone()));
}

/// What this agent writes into its copy of a task or decision, given the names of the other agents' own fields, which
/// it cannot copy. Without their words, finished work would be open again, and be done twice.
pub fn ending_of_copy<'a>(reader: &Reader, foreign: impl Iterator<Item = &'a str>) -> Patch {
    let said = foreign.filter_map(|name| name.strip_prefix(field::BY)?.split_once('/'));
    let ending = said.fold(Saying::by(reader.me()), |saying, (_, name)| match name {
        own::CONFIRMED | own::CANCELLED | own::DONE | own::FAILED => {
            saying.set(own::CANCELLED, reader.now)
        }
        poll::CLOSED => saying.set(poll::CLOSED, true),
        _ => saying,
    });
    ending.patch
}

/// The entry with this id, which must be of this kind.
fn find(reader: &Reader, id: &str, kind: Kind) -> Result<Row, ApiError> {
    let row = reader.find(id)?;
    if fields::kind(&row) == kind {
        return Ok(row);
    }
    let command = if kind == Kind::Task { "task" } else { "decide" };
    Err(ApiError::not_found(format!(
        "{:.8} is a {}, not a {}; see `comem {command} list`",
        row.id.to_string(),
        fields::kind(&row).as_str(),
        kind.as_str(),
    )))
}

/// The same, if it can still be acted on.
fn find_live(reader: &Reader, id: &str, kind: Kind) -> Result<Row, ApiError> {
    let row = find(reader, id, kind)?;
    if row.is_deleted() {
        let (kind, id) = (kind.as_str(), row.id.to_string());
        return Err(ApiError::conflict(format!(
            "the {kind} was deleted; `comem rm {id:.8} --undo` brings it back"
        )));
    }
    Ok(row)
}

/// A text that must say something.
fn filled(text: &str, what: &str) -> Result<(), ApiError> {
    if text.trim().is_empty() {
        return Err(ApiError::invalid(format!("{what} is empty; give some text")));
    }
    Ok(())
}
