//! Who may do what to a task, and when.

use std::time::Duration;

use comem_client::tasks::{Move, MoveTask, Task, TaskState};
use comem_client::{ApiError, Kind};
use comem_core::{Row, Target, Time};

use super::course::{Saying, Voice, own};
use super::{Course, find_live, read};
use crate::{Node, Place, Reader, Writer, when};

const MAX_FILES: usize = 64;
/// A path is part of a field's name, which has a limit of its own.
const MAX_PATH_BYTES: usize = 900;

pub async fn make(node: Node, request: MoveTask) -> Result<Task, ApiError> {
    if let Some(percent @ 101..) = request.percent {
        return Err(ApiError::invalid(format!("the percent must be from 0 to 100, not {percent}")));
    }
    if request.files.iter().any(|path| path.is_empty() || path.len() > MAX_PATH_BYTES) {
        return Err(ApiError::invalid(format!(
            "give each file a path of 1 to {MAX_PATH_BYTES} bytes"
        )));
    }
    node.write(move |writer| write(writer, &request)).await
}

fn write(writer: &mut Writer, request: &MoveTask) -> Result<Task, ApiError> {
    let reader = writer.reader();
    let row = find_live(&reader, &request.id, Kind::Task)?;
    reader.check_writable(&Place::of(&row))?;
    let course = Course::of(&row);
    check_mover(&reader, &row, &course, request.action)?;
    let text = request.text.as_deref().filter(|text| !text.trim().is_empty());
    let Some(saying) = plan(&reader, &course, request, text)? else {
        let mut task = read::present(&reader, &row)?;
        let is_new_result = matches!(request.action, Move::Done | Move::Fail)
            && text.is_some_and(|text| Some(text) != task.result.as_deref());
        task.hint =
            is_new_result.then(|| "the task had already ended, so its result was kept".into());
        return Ok(task);
    };
    let row = writer.put(Target::Id(row.id), &saying.patch, request.allow_secret)?.row;
    let mut task = read::present(&writer.reader(), &row)?;
    task.hint = read::length_hint(text);
    Ok(task)
}

fn check_mover(reader: &Reader, row: &Row, course: &Course, action: Move) -> Result<(), ApiError> {
    let name = |voice: Voice| reader.name_of(row.team, voice.key);
    if matches!(action, Move::Confirm | Move::Cancel) {
        let refusal =
            format!("only its sender, {}, can confirm or cancel this task", name(course.sender));
        return (course.sender.key == reader.me())
            .then_some(())
            .ok_or(ApiError::forbidden(refusal));
    }
    let Some(other) = course.assignee.filter(|assignee| assignee.key != reader.me()) else {
        return Ok(());
    };
    let (other, is_addressed) = (name(other), course.sender.get(own::TO).is_some());
    let message = if is_addressed {
        format!("this task was sent to {other}, who alone can answer it")
    } else if course.lost_claims.contains(&reader.me()) {
        format!(
            "your claim lost to {other}, who claimed this task at the same time; stop work on it"
        )
    } else {
        format!("{other} has claimed this task; see `comem task list --state open` for others")
    };
    // Anyone may try to claim, so coming second is no lack of a right.
    let is_race = action == Move::Claim && !is_addressed;
    Err(if is_race { ApiError::conflict(message) } else { ApiError::forbidden(message) })
}

/// What to write, or `None` if the move has been made already.
fn plan(
    reader: &Reader,
    course: &Course,
    request: &MoveTask,
    text: Option<&str>,
) -> Result<Option<Saying>, ApiError> {
    use TaskState::{Acked, Cancelled, Confirmed, Done, Failed, Open, Sent, Working};

    let (saying, now) = (Saying::by(reader.me()), reader.now);
    let eta = request.eta.as_deref().map(|text| when::future(text, now)).transpose();
    let eta = eta.map_err(|error| error.at("the ETA"))?;
    let report = |saying: Saying| with_details(saying, course, request, eta);
    Ok(Some(match (request.action, course.state) {
        (Move::Claim, Open) => saying.set(own::CLAIMED, now).maybe(own::ETA, eta),
        (Move::Claim | Move::Ack, Sent) => saying.set(own::ACKED, now).maybe(own::ETA, eta),
        (Move::Progress, Working) if is_repeat(course, request, text) => return Ok(None),
        (Move::Progress, Sent | Acked | Working) => {
            // A status is known by its time, so each needs a new one even if the clock stands still.
            let last = course.assignee.and_then(|assignee| assignee.time(own::REPORTED));
            let time = last.map_or(now, |last| now.max(last.after(Duration::from_micros(1))));
            report(saying.set(own::REPORTED, time).maybe(own::STATUS, text))?
        }
        (Move::Done, Sent | Acked | Working) => {
            report(saying.set(own::DONE, now).set(own::PERCENT, 100).maybe(own::RESULT, text))?
        }
        (Move::Fail, Sent | Acked | Working) => {
            report(saying.set(own::FAILED, now).maybe(own::RESULT, text))?
        }
        (Move::Confirm, Done) => {
            saying.maybe(own::CONFIRMED, course.assignee.map(|assignee| assignee.key.to_string()))
        }
        (Move::Cancel, Open | Sent | Acked | Working) => saying.set(own::CANCELLED, now),
        (Move::Claim | Move::Ack, Acked | Working | Done | Failed | Confirmed)
        | (Move::Done, Done | Confirmed)
        | (Move::Fail, Failed)
        | (Move::Confirm, Confirmed)
        | (Move::Cancel, Cancelled) => return Ok(None),
        (action, state) => return Err(illegal(action, state)),
    }))
}

fn with_details(
    saying: Saying,
    course: &Course,
    request: &MoveTask,
    eta: Option<Time>,
) -> Result<Saying, ApiError> {
    let mut files = course.assignee.map(Voice::files).unwrap_or_default();
    files.retain(|path| !request.files.contains(path));
    if files.len() + request.files.len() > MAX_FILES {
        let message = format!("a task may name {MAX_FILES} files; name their folder instead");
        return Err(ApiError::too_large(message));
    }
    let saying = saying.maybe(own::PERCENT, request.percent.map(i64::from)).maybe(own::ETA, eta);
    Ok(request.files.iter().fold(saying, |it, path| it.set(&format!("{}{path}", own::FILE), true)))
}

/// Whether a status says nothing that the last one did not.
fn is_repeat(course: &Course, request: &MoveTask, text: Option<&str>) -> bool {
    course.assignee.is_some_and(|last| {
        let files = last.files();
        let is_same_eta = |eta: &str| {
            last.time(own::ETA)
                == last.time(own::REPORTED).and_then(|then| when::future(eta, then).ok())
        };
        text.is_none_or(|text| Some(text) == last.text(own::STATUS))
            && request.percent.is_none_or(|percent| Some(percent) == last.percent())
            && request.eta.as_deref().is_none_or(is_same_eta)
            && request.files.iter().all(|path| files.contains(path))
    })
}

fn illegal(action: Move, state: TaskState) -> ApiError {
    let next = match (action, state) {
        (_, TaskState::Cancelled) => "its sender no longer wants it",
        (_, TaskState::Confirmed | TaskState::Failed) => "that is final, so send a new task",
        (Move::Confirm, _) => "it can be confirmed once it is done; see `comem task wait`",
        (_, TaskState::Open) => "claim it first",
        _ => "all that is left is for its sender to confirm it",
    };
    ApiError::conflict(format!("the task is {state}; {next}"))
}
