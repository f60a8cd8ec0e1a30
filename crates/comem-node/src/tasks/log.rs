//! One day's messages about tasks, read from their signed changes.

use comem_client::tasks::{Exchange, GetTaskLog, Message, MessageKind, TaskLog};
use comem_client::{ApiError, Kind, build};
use comem_core::{Edit, Row, Time, Value, field};

use super::course::{self, own};
use super::read;
use crate::errors::OrApiError;
use crate::{Node, Reader, when};

/// The field that marks each kind of message, and whether it is the sender's.
const MARKS: [(&str, MessageKind, bool); 11] = [
    (own::SENT, MessageKind::Task, true),
    (own::CONFIRMED, MessageKind::Confirm, true),
    (own::CANCELLED, MessageKind::Cancel, true),
    (own::LATE, MessageKind::Overdue, true),
    (own::CLAIMED, MessageKind::Claim, false),
    (own::ACKED, MessageKind::Ack, false),
    (own::REPORTED, MessageKind::Status, false),
    (own::DONE, MessageKind::Result, false),
    (own::FAILED, MessageKind::Failure, false),
    (own::RETRIED_AT, MessageKind::Retry, false),
    (own::GAVE_UP, MessageKind::Overdue, false),
];

pub fn day(node: &Node, request: GetTaskLog) -> Result<TaskLog, ApiError> {
    let reader = node.reader();
    let day_of = |time: Time| when::civil(time).date();
    let date = request.date.as_deref().map_or(Ok(reader.now), |text| when::past(text, reader.now));
    let date = day_of(date?);
    let mut tasks = Vec::new();
    for row in read::rows(&reader, Kind::Task, request.team, request.topic)?.iter().rev() {
        // Clocks differ, so a day either way is allowed for.
        let is_outside = day_of(row.updated).tomorrow().is_ok_and(|after| after < date)
            || day_of(row.created).yesterday().is_ok_and(|before| before > date);
        if is_outside {
            continue;
        }
        let edits = reader.history(row.id).api()?;
        let of_day = edits.iter().filter(|edit| edit.counts && day_of(edit.time) == date);
        let messages: Vec<Message> =
            of_day.filter_map(|edit| message(&reader, row, edit)).collect();
        if !messages.is_empty() {
            tasks.push(build!(Exchange { task: read::present(&reader, row)?, messages }));
        }
    }
    Ok(build!(TaskLog { date, tasks }))
}

fn message(reader: &Reader, row: &Row, edit: &Edit) -> Option<Message> {
    let set = |name: &str| edit.fields.iter().find(|(field, _)| field == name)?.1.as_ref();
    let said = |name: &str| set(&field::own(edit.author, name));
    let is_marked = |(name, _, is_senders): &(&str, MessageKind, bool)| {
        said(name).is_some() && (!is_senders || edit.author == row.creator)
    };
    let (_, kind, _) = MARKS.into_iter().find(is_marked)?;
    let text = said(own::STATUS).or(said(own::RESULT)).or(set(field::CONTENT));
    let prefix = field::own(edit.author, own::FILE);
    let files = edit.fields.iter().filter_map(|(name, _)| name.strip_prefix(&prefix));
    Some(build!(Message {
        kind,
        author: reader.name_of(row.team, edit.author),
        time: when::timestamp(edit.time),
        text: text.and_then(Value::as_str).map(str::to_owned),
        percent: said(own::PERCENT).and_then(course::percent),
        eta: said(own::ETA).and_then(Value::as_time).map(when::timestamp),
        files: files.map(str::to_owned).collect(),
    }))
}
