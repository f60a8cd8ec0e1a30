//! Retries, deadlines, and waking an agent.

use serde_json::json;

use super::{send, until};
use crate::support::*;

#[test]
fn an_unanswered_task_is_retried_turns_overdue_and_still_arrives_once() {
    let [li, wu] = team("acme", ["li", "wu"]);
    wu.go_offline();
    let id = send(&li, "'Rotate the logs' --to wu --ack-timeout 200ms --retries 2");
    // The timers come back from the rows.
    li.kill();
    let overdue = until(&li, "task", &id, "overdue", true);
    assert_eq!((&overdue["state"], &overdue["attempts"]), (&json!("sent"), &json!(3)));
    assert!(li.ok("context").contains("overdue (the task was not acknowledged after 3 attempts)"));
    assert_eq!(column(&li.json("task list --state overdue"), "id"), [id.as_str()]);
    let waited = li.run(["task", "wait", &id, "--timeout", "0.1"]).exits(1);
    assert!(waited.stderr.contains("overdue"), "{waited:?}");
    let kinds = column(&li.json("task log")[0]["messages"], "kind");
    assert_eq!(kinds, ["task", "retry", "retry", "overdue"]);

    wu.go_online();
    until(&wu, "task", &id, "overdue", true);
    assert_eq!(column(&wu.json("task list --to me"), "id"), [id.as_str()]);
    let feed = wu.http("GET", "/v1/changes?after=0", &json!(null)).json();
    assert_eq!(column(&feed["events"], "event"), ["added"]);
    wu.ok(["task", "ack", &id]);
    assert_eq!(until(&li, "task", &id, "state", "acked")["overdue"], false);
}

#[test]
fn a_status_and_a_result_are_retried_twice_and_a_late_answer_counts() {
    let [li, wu] = team("acme", ["li", "wu"]);
    let id = send(&li, "Migrate --to wu --ack-timeout 100ms");
    wu.wait_for(&id);
    li.go_offline();
    wu.ok(["task", "progress", &id, "Started"]);
    let reason = "the status was not acknowledged after 3 attempts";
    assert_eq!(until(&wu, "task", &id, "overdue_reason", reason)["report_attempts"], 3);
    li.go_online();
    until(&wu, "task", &id, "overdue", false);

    wu.ok(["task", "done", &id, "Migrated"]);
    until(&li, "task", &id, "overdue_reason", "the result was not confirmed after 3 attempts");
    assert_eq!(li.json(["task", "confirm", &id])["overdue"], false);
}

#[test]
fn a_deadline_makes_only_unfinished_work_overdue() {
    let li = Home::new("li");
    let (late, calm) = (send(&li, "Late --to me --deadline 1s"), send(&li, "Calm --deadline 1d"));
    let woken = li.http("GET", &format!("/v1/tasks/{late}?wait=5"), &json!(null)).json();
    assert_eq!(woken["state"], "sent");
    until(&li, "task", &late, "overdue_reason", "its deadline has passed");
    assert_eq!(li.json(["task", "get", &calm])["overdue"], false);
    assert_eq!(li.json(["task", "done", &late])["overdue"], false);
}

#[test]
fn watch_exec_wakes_a_worker_that_answers() {
    let li = Home::new("li");
    let worker = li.add_agent("worker", "");
    let script = r#"id=$(grep -o '"id":"[^"]*"' | head -n 1 | cut -d '"' -f 4); "$BIN" task done "$id" Pong"#;
    let mut watch =
        worker.command(["watch", "--kind", "task", "--after=0", "--limit=1", "--exec", script]);
    let mut watching = Running::start(watch.env("BIN", binary()));
    let id = send(&li, "Ping --to worker");
    assert_eq!(li.json(["task", "wait", &id, "--timeout", "60"])["result"], "Pong");
    assert!(watching.0.wait().unwrap().success());
}
