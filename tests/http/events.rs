//! Changes as they arrive, through `curl` and through the client library.

use comem_client::{AddEntry, Client, ErrorCode, EventKind, GetChanges, RemoveEntry, Watch, build};
use serde_json::Value;

use super::get;
use crate::support::*;

#[test]
fn server_sent_events_resume_after_the_last_event_id() {
    let li = Home::new("li");
    li.add("deploy", "seen");
    let cursor = text(&get(&li, "/v1/changes"), "cursor");
    li.add("other", "unwanted");
    li.add("deploy", "missed");
    li.ok("down");
    li.ok("up");

    let mut curl = li.program("curl");
    curl.args(["-sN", "-H", &format!("Last-Event-ID: {cursor}"), "--unix-socket"])
        .arg(li.dir().socket());
    let mut stream = Running::start(curl.arg("http://localhost/v1/events?topic=deploy"));
    let lines = stream.lines();
    let next = || loop {
        if let Some(data) = lines.line().strip_prefix("data: ") {
            let event: Value = serde_json::from_str(data).unwrap();
            return format!("{} {}", text(&event, "event"), text(&event["entry"], "content"));
        }
    };
    assert_eq!(next(), "added missed");
    let id = li.add("deploy", "live");
    assert_eq!(next(), "added live");
    li.ok(format!("edit {id} --content changed"));
    assert_eq!(next(), "updated changed");
}

#[tokio::test]
async fn one_client_calls_streams_and_outlives_a_restart() {
    let li = Home::new("li");
    let client = Client::new(li.dir().socket());
    let mut events = client.events(&Watch::default()).await.unwrap();
    let id = client.call(&AddEntry::new("two\nlines")).await.unwrap().entry.id;
    let added = events.next().await.unwrap().unwrap();
    assert_eq!((added.event, added.entry.content.as_str()), (EventKind::Added, "two\nlines"));

    let stopping = (*li).clone();
    tokio::task::spawn_blocking(move || stopping.ok("down")).await.unwrap();
    assert_eq!(events.next().await.unwrap(), None);
    assert_eq!(client.call(&AddEntry::new("lost")).await.unwrap_err().code, ErrorCode::Unreachable);

    li.ok("up");
    let poll = build!(GetChanges { after: Some(events.cursor().into()), wait: Some(60.0) });
    let remove = build!(RemoveEntry { id });
    let (changes, _) = tokio::try_join!(client.call(&poll), client.call(&remove)).unwrap();
    assert_eq!(
        changes.events.iter().map(|event| event.event).collect::<Vec<_>>(),
        [EventKind::Deleted]
    );

    // The runtime is blocked all through this restart, so it cannot have seen its connections close.
    li.kill();
    li.ok("up");
    assert_eq!(client.call(&AddEntry::new("again")).await.unwrap().entry.content, "again");
}
