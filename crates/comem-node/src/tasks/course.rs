//! A task's state, as a pure function of its row.
//!
//! Of concurrent claims, the one that the sender confirmed wins; else one with a result, so that a
//! claim that surfaces late cannot undo finished work; else the earliest, and then the lowest key.

use std::collections::BTreeSet;
use std::time::Duration;

use comem_client::tasks::TaskState;
use comem_core::{AgentKey, Patch, Row, Time, Value, field};

pub const DEFAULT_ACK_TIMEOUT: Duration = Duration::from_secs(30);
pub const MIN_ACK_TIMEOUT: Duration = Duration::from_millis(100);
pub const DEFAULT_RETRIES: u32 = 3;
pub const MAX_RETRIES: u32 = 100;
const MAX_REPORT_RETRIES: u32 = 2;
const MAX_PERCENT: u8 = 100;

/// The names of a task's own fields. Times are by their writer's clock.
pub mod own {
    // The sender's.
    pub const SENT: &str = "sent";
    pub const TO: &str = "to";
    pub const REQUIREMENTS: &str = "requirements";
    pub const DEADLINE: &str = "deadline";
    /// Microseconds.
    pub const ACK_TIMEOUT: &str = "ack_timeout";
    pub const RETRIES: &str = "retries";
    /// The time of the last status that reached the sender's node.
    pub const SEEN: &str = "seen";
    /// Set once the deadline has passed.
    pub const LATE: &str = "late";
    /// The key whose result was accepted.
    pub const CONFIRMED: &str = "confirmed";
    pub const CANCELLED: &str = "cancelled";

    // The assignee's.
    pub const CLAIMED: &str = "claimed";
    pub const ACKED: &str = "acked";
    /// The time of the latest status.
    pub const REPORTED: &str = "reported";
    pub const STATUS: &str = "status";
    pub const PERCENT: &str = "percent";
    pub const ETA: &str = "eta";
    pub const DONE: &str = "done";
    pub const FAILED: &str = "failed";
    pub const RESULT: &str = "result";
    /// Followed by a path.
    pub const FILE: &str = "file/";

    // Either one's, about the last message that it sent.
    /// The time of the message that the three below are about.
    pub const CHASING: &str = "chasing";
    pub const RETRIED: &str = "retried";
    pub const RETRIED_AT: &str = "retried_at";
    /// The time of the message that went unanswered through all retries.
    pub const GAVE_UP: &str = "gave_up";
}

/// What one agent has said about an entry.
#[derive(Clone, Copy)]
pub struct Voice<'a> {
    pub key: AgentKey,
    row: &'a Row,
}

impl<'a> Voice<'a> {
    pub fn new(row: &'a Row, key: AgentKey) -> Self {
        Self { key, row }
    }

    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.row.fields.get(&field::own(self.key, name))
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        self.get(name)?.as_str()
    }

    pub fn time(self, name: &str) -> Option<Time> {
        self.get(name)?.as_time()
    }

    pub fn count(self, name: &str) -> Option<u32> {
        self.get(name)?.as_i64()?.try_into().ok()
    }

    pub fn percent(self) -> Option<u8> {
        percent(self.get(own::PERCENT)?)
    }

    pub fn files(self) -> Vec<String> {
        let prefix = field::own(self.key, own::FILE);
        self.row.under(&prefix).map(|(path, _)| path.to_owned()).collect()
    }

    /// How often the message of this time has been sent again.
    fn retries_of(self, message: Time) -> u32 {
        let count = self.count(own::RETRIED).filter(|_| self.time(own::CHASING) == Some(message));
        count.unwrap_or(0).min(MAX_RETRIES)
    }
}

pub fn percent(value: &Value) -> Option<u8> {
    u8::try_from(value.as_i64()?).ok().filter(|percent| *percent <= MAX_PERCENT)
}

/// A patch of one agent's own fields.
pub struct Saying {
    key: AgentKey,
    pub patch: Patch,
}

impl Saying {
    pub fn by(key: AgentKey) -> Self {
        Self { key, patch: Patch::new() }
    }

    #[must_use]
    pub fn set(self, name: &str, value: impl Into<Value>) -> Self {
        Self { patch: self.patch.set(field::own(self.key, name), value), ..self }
    }

    #[must_use]
    pub fn maybe(self, name: &str, value: Option<impl Into<Value>>) -> Self {
        value.into_iter().fold(self, |saying, value| saying.set(name, value))
    }
}

/// A message that still needs an answer.
pub struct Pending<'a> {
    /// `task`, `status` or `result`.
    pub what: &'static str,
    pub from: Voice<'a>,
    pub sent: Time,
    pub timeout: Duration,
    pub retries: u32,
}

impl Pending<'_> {
    pub fn retried(&self) -> u32 {
        self.from.retries_of(self.sent)
    }

    pub fn is_given_up(&self) -> bool {
        self.from.time(own::GAVE_UP) == Some(self.sent)
    }

    /// When to retry it or give up.
    pub fn due(&self) -> Time {
        let retried_at = self.from.time(own::RETRIED_AT).filter(|_| self.retried() > 0);
        retried_at.unwrap_or(self.sent).after(self.timeout)
    }
}

/// How a task has gone so far.
pub struct Course<'a> {
    pub state: TaskState,
    pub sender: Voice<'a>,
    pub assignee: Option<Voice<'a>>,
    pub lost_claims: Vec<AgentKey>,
    sent: Time,
}

impl<'a> Course<'a> {
    pub fn of(row: &'a Row) -> Self {
        let sender = Voice::new(row, row.creator);
        let key_in = |name| sender.text(name)?.parse::<AgentKey>().ok();
        let (to, confirmed) = (key_in(own::TO), key_in(own::CONFIRMED));
        let claims = row.own_fields().filter(|(_, name, _)| *name == own::CLAIMED && to.is_none());
        let ranked = claims.filter_map(|(key, _, time)| {
            let has_result = Voice::new(row, key).time(own::DONE).is_some();
            Some((confirmed != Some(key), !has_result, time.as_time()?, key))
        });
        let mut claimers = ranked.collect::<BTreeSet<_>>().into_iter().map(|(.., key)| key);
        let assignee = to.or_else(|| claimers.next()).map(|key| Voice::new(row, key));
        let has = |name| assignee.is_some_and(|assignee| assignee.time(name).is_some());
        let state = match assignee {
            _ if confirmed.is_some() => TaskState::Confirmed,
            _ if sender.time(own::CANCELLED).is_some() => TaskState::Cancelled,
            None => TaskState::Open,
            _ if has(own::DONE) => TaskState::Done,
            _ if has(own::FAILED) => TaskState::Failed,
            _ if has(own::REPORTED) => TaskState::Working,
            _ if has(own::ACKED) || has(own::CLAIMED) => TaskState::Acked,
            _ => TaskState::Sent,
        };
        let sent = sender.time(own::SENT).unwrap_or(row.created);
        Self { state, sender, assignee, lost_claims: claimers.collect(), sent }
    }

    pub fn is_assignee(&self, key: AgentKey) -> bool {
        self.assignee.is_some_and(|assignee| assignee.key == key)
    }

    pub fn deadline(&self) -> Option<Time> {
        self.sender.time(own::DEADLINE)
    }

    pub fn attempts(&self) -> u32 {
        1 + self.sender.retries_of(self.sent)
    }

    pub fn report_attempts(&self) -> u32 {
        let attempts = |assignee: Voice| {
            let latest = assignee.time(own::DONE).or(assignee.time(own::REPORTED))?;
            Some(1 + assignee.retries_of(latest))
        };
        self.assignee.and_then(attempts).unwrap_or(0)
    }

    /// The time of the assignee's status, if the sender's node has yet to acknowledge it.
    pub fn unseen_status(&self) -> Option<Time> {
        let assignee = self.assignee.filter(|assignee| assignee.key != self.sender.key)?;
        let reported = assignee.time(own::REPORTED).filter(|_| self.state == TaskState::Working);
        reported.filter(|time| self.sender.time(own::SEEN) != Some(*time))
    }

    pub fn pending(&self) -> Option<Pending<'a>> {
        let chosen =
            self.sender.time(own::ACK_TIMEOUT).map(|it| Duration::from_micros(it.micros()));
        // The sender's word sets the pace of the assignee's retries, so it is kept within bounds.
        let timeout = chosen.unwrap_or(DEFAULT_ACK_TIMEOUT).max(MIN_ACK_TIMEOUT);
        let retries = self.sender.count(own::RETRIES).unwrap_or(DEFAULT_RETRIES).min(MAX_RETRIES);
        let task = Pending { what: "task", from: self.sender, sent: self.sent, timeout, retries };
        let report = |what, sent, slower| {
            let (timeout, retries) =
                (timeout.saturating_mul(slower), retries.min(MAX_REPORT_RETRIES));
            Some(Pending { what, from: self.assignee?, sent, timeout, retries })
        };
        match self.state {
            _ if self.is_assignee(self.sender.key) => None,
            // Nobody owes an answer to an open task, unless its sender asked for one.
            TaskState::Open => chosen.map(|_| task),
            TaskState::Sent => Some(task),
            TaskState::Working => report("status", self.unseen_status()?, 2),
            TaskState::Done => report("result", self.assignee?.time(own::DONE)?, 4),
            _ => None,
        }
    }

    /// Why it is overdue, if it is.
    pub fn overdue(&self) -> Option<String> {
        if let Some(pending) = self.pending().filter(Pending::is_given_up) {
            let answer = if pending.what == "result" { "confirmed" } else { "acknowledged" };
            let tries = match pending.retried() {
                0 => "1 attempt".to_owned(),
                retried => format!("{} attempts", retried + 1),
            };
            return Some(format!("the {} was not {answer} after {tries}", pending.what));
        }
        let is_late = self.state.is_unfinished() && self.sender.get(own::LATE).is_some();
        is_late.then(|| "its deadline has passed".to_owned())
    }
}
