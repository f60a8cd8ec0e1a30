//! `openclaw.memory.v1` over HTTP, with `curl`.

use serde_json::{Value, json};

use super::{Served, refused};
use crate::support::*;

fn document(agent: &str, content: &str) -> String {
    let entry = json!({
        "id": "mem-001", "type": "fact", "priority": "P0", "content": content, "source": "agent-inferred",
        "confidence": 0.7, "tags": ["launch"],
    });
    let timestamp = "2020-01-01T00:00:00Z";
    json!({"schema": "openclaw.memory.v1", "agentId": agent, "timestamp": timestamp, "version": "1.2.3", "entries": [entry]})
        .to_string()
}

fn push(node: &Served, document: &str) -> [Value; 3] {
    let answer = node.curl("/sync?topic=launch", &["-d", document]).json();
    ["added", "updated", "unchanged"].map(|count| answer[count].clone())
}

#[test]
fn two_agents_first_memories_stay_two_entries_and_come_back() {
    let node = Served::new();
    assert_eq!(push(&node, &document("alpha", "from alpha")), [1, 0, 0]);
    assert_eq!(push(&node, &document("beta", "from beta")), [1, 0, 0]);
    assert_eq!(push(&node, &document("beta", "from beta")), [0, 0, 1]);
    assert_eq!(push(&node, &document("beta", "corrected")), [0, 1, 0]);

    let pulled = node.curl("/sync?topic=launch", &[]);
    assert_eq!(pulled.json()["schema"], "openclaw.memory.v1");
    let entries = &pulled.json()["entries"];
    assert_eq!(column(entries, "content"), ["from alpha", "corrected"]);
    assert_eq!(column(entries, "agentId"), ["alpha", "beta"]);
    assert_eq!(
        json!([entries[0]["priority"], entries[0]["confidence"], entries[0]["tags"]]),
        json!(["P0", 0.7, ["launch"]])
    );
    assert_eq!(push(&node, &pulled.body), [0, 0, 2]);

    refused(
        &node.curl("/sync", &["-d", r#"{"schema": "other.v9", "entries": []}"#]),
        400,
        "other.v9",
    );
    refused(&node.curl("/sync?since=soon", &[]), 400, "soon");
}

#[test]
fn a_repeated_push_keeps_a_correction_and_a_pulled_entry_is_not_doubled() {
    let node = Served::new();
    push(&node, &document("alpha", "port 8080"));
    let id = column(&node.home.json("list"), "id").remove(0);
    node.home.ok(["edit", &id, "--content", "port 9090"]);
    assert_eq!(push(&node, &document("alpha", "port 8080")), [0, 0, 1]);
    assert_eq!(push(&node, &document("beta", "port 9090").replace("mem-001", &id)), [0, 0, 1]);
    assert_eq!(node.home.contents(), ["port 9090"]);
}

#[test]
fn since_is_the_time_of_arrival_and_private_or_deleted_entries_stay_out() {
    let node = Served::new();
    node.home.add("launch", "early");
    let since = text(&node.curl("/sync", &[]).json(), "timestamp");
    push(&node, &document("alpha", "written in 2020"));
    node.home.add("private/launch", "mine");
    node.home.ok(["rm", &node.home.add("launch", "withdrawn")]);

    let pull = |query: &str| node.curl(&format!("/sync?{query}"), &[]).json();
    let contents = |query: &str| column(&pull(query)["entries"], "content");
    assert_eq!(contents(&format!("since={since}")), ["written in 2020"]);
    assert_eq!(contents(&format!("since={since}&deleted=true")), ["written in 2020", "withdrawn"]);
    assert_eq!(contents("topic=private/launch"), ["mine"]);
    assert_eq!(contents("since=1700000000000&topic=launch"), ["early", "written in 2020"]);
    assert_eq!(
        contents(&format!("since={}", text(&pull("limit=1"), "timestamp"))),
        ["written in 2020"]
    );
    assert!(contents(&format!("since={}", text(&pull(""), "timestamp"))).is_empty());
}

#[test]
fn a_push_without_the_right_to_the_topic_is_refused() {
    let li = Home::new("li");
    let beta = li.add_agent("beta", "--read launch");
    beta.ok("up");
    let body = serde_json::from_str(&document("beta", "unwelcome")).unwrap();
    refused(&beta.http("POST", "/sync?topic=launch", &body), 403, "may not write");
}
