//! Changes as they arrive.

use futures::Stream;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::Incoming;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::client::interrupted;
use crate::{ApiError, Entry, Filters, operation};

/// A change to an entry, made on this node or taken in from another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// Pass this as `after` to go on from here. It means nothing to another node.
    pub cursor: String,
    /// What happened.
    pub event: EventKind,
    /// The entry as it is now.
    pub entry: Entry,
}

/// What happened to an entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// It is new.
    Added,
    /// It was deleted.
    Deleted,
    /// It was purged or is held. Only its id is given, and only to those who set no filter.
    Removed,
    /// It changed in any other way.
    #[default]
    #[serde(other)]
    Updated,
}

/// Streams changes as server-sent events, for [`Client::events`](crate::Client::events).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Watch {
    /// Which entries to tell of. The limit is ignored.
    #[serde(flatten)]
    pub filters: Filters,
    /// A cursor to start after; now by default. The header `Last-Event-ID` overrides it.
    pub after: Option<String>,
}

impl Watch {
    /// The route.
    pub const PATH: &str = "/v1/events";
    /// The answer's header that holds the cursor at which the stream starts.
    pub const CURSOR_HEADER: &str = "comem-cursor";
}

/// Gives the changes after a cursor, waiting for one if asked to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct GetChanges {
    /// Which entries to tell of, and the most events to give.
    #[serde(flatten)]
    pub filters: Filters,
    /// A cursor to start after; now by default. `0` is the beginning.
    pub after: Option<String>,
    /// How many seconds to wait if nothing has changed, up to 600.
    pub wait: Option<f64>,
}
operation!(Get "/v1/changes", GetChanges => Changes);

/// Some changes, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Changes {
    /// The changes.
    pub events: Vec<Event>,
    /// What to pass as `after` next time.
    pub cursor: String,
}

/// A subscription to a node's changes.
#[derive(Debug)]
pub struct EventStream {
    body: Incoming,
    unread: Vec<u8>,
    cursor: String,
}

impl EventStream {
    pub(crate) fn new(response: Response<Incoming>) -> Self {
        let cursor =
            response.headers().get(Watch::CURSOR_HEADER).and_then(|value| value.to_str().ok());
        Self {
            cursor: cursor.unwrap_or_default().to_owned(),
            body: response.into_body(),
            unread: Vec::new(),
        }
    }

    /// Where to resume, as [`Watch::after`], so that nothing is missed if the node stops.
    pub fn cursor(&self) -> &str {
        &self.cursor
    }

    /// Waits for the next event. `None` means that the node has stopped. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Result<Option<Event>, ApiError> {
        loop {
            while let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                // The node writes each event's JSON on one line.
                if let Some(data) = line.strip_prefix(b"data:") {
                    let event: Event = serde_json::from_slice(data).map_err(|error| {
                        ApiError::failed(format!("cannot read the node's event: {error}"))
                    })?;
                    self.cursor.clone_from(&event.cursor);
                    return Ok(Some(event));
                }
            }
            let Some(frame) = self.body.frame().await else { return Ok(None) };
            if let Some(data) = frame.map_err(interrupted)?.data_ref() {
                self.unread.extend_from_slice(data);
            }
        }
    }

    /// The same events as a [`Stream`], which ends after an error.
    pub fn into_stream(self) -> impl Stream<Item = Result<Event, ApiError>> {
        futures::stream::try_unfold(self, |mut events| async {
            Ok(events.next().await?.map(|event| (event, events)))
        })
    }
}
