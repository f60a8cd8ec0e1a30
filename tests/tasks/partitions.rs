//! Tasks between machines that lose each other.

use serde_json::json;

use super::{send, until};
use crate::support::*;

#[test]
fn a_task_goes_from_sent_to_confirmed_through_a_partition_and_a_restart() {
    let [li, wu] = team("acme", ["li", "wu"]);
    wu.go_offline();
    let id = send(&li, "'Review the notes' --to wu --requirements 'No typos' --deadline 2h");
    let mut waiting = li.spawn(["task", "wait", &id, "--json"]);
    assert_eq!(wu.json("task list"), json!([]));
    wu.go_online();
    assert_eq!(until(&wu, "task", &id, "state", "sent")["requirements"], "No typos");
    wu.ok(["task", "ack", &id]);
    until(&li, "task", &id, "state", "acked");

    wu.go_offline();
    wu.ok(format!("task progress {id} Halfway --percent 50"));
    wu.kill();
    wu.ok(format!("task done {id} 'Two typos' --file review.md"));
    li.kill();
    assert_eq!(li.json(["task", "get", &id])["state"], "acked");
    wu.go_online();
    let done = waiting.lines().json();
    assert_eq!((&done["result"], &done["files"]), (&json!("Two typos"), &json!(["review.md"])));

    li.ok(["task", "confirm", &id]);
    assert_eq!(
        wu.json(["task", "wait", &id, "--for", "confirmed", "--timeout", "60"])["state"],
        "confirmed"
    );
    converge("acme", &[&li, &wu]);
    assert_eq!(li.json("task list"), wu.json("task list"));
    assert_eq!(column(&wu.json("task list --to me"), "id"), [id]);
}

#[test]
fn concurrent_claims_have_one_winner_everywhere_and_the_loser_is_told_who() {
    let [li, wu, mo] = team("acme", ["li", "wu", "mo"]);
    let [raced, finished] = ["Triage", "Translate"].map(|text| send(&li, text));
    for home in [&wu, &mo] {
        home.wait_for(&raced);
        home.wait_for(&finished);
        home.go_offline();
    }
    for (home, name) in [(&wu, "wu"), (&mo, "mo")] {
        for id in [&raced, &finished] {
            assert_eq!(home.json(["task", "claim", id])["assignee"], name);
        }
    }
    mo.ok(["task", "done", &finished, "Translated"]);
    wu.go_online();
    mo.go_online();
    for home in [&li, &wu, &mo] {
        assert_eq!(until(home, "task", &raced, "lost_claims", json!(["mo"]))["assignee"], "wu");
        // An earlier claim that surfaces late does not undo finished work.
        let kept = until(home, "task", &finished, "lost_claims", json!(["wu"]));
        assert_eq!((&kept["assignee"], &kept["state"]), (&json!("mo"), &json!("done")));
    }
    assert!(mo.fails(1, ["task", "claim", &raced]).contains("lost to wu"));
    assert!(mo.fails(4, ["task", "done", &raced]).contains("lost to wu"));
    assert!(mo.ok("context").contains("your claim lost to wu"));
    assert!(li.fails(1, ["task", "claim", &raced]).contains("wu has claimed"));
}

#[test]
fn a_cancellation_beats_a_concurrent_result_which_stays_readable() {
    let [li, wu] = team("acme", ["li", "wu"]);
    li.ok("team default personal");
    assert!(li.fails(3, "task send Deploy --to wu").contains("acme/general"));
    let id = send(&li, "Deploy --to wu --team acme");
    wu.wait_for(&id);
    wu.go_offline();
    wu.ok(["task", "done", &id, "Deployed"]);
    li.ok(["task", "cancel", &id]);
    wu.go_online();
    assert_eq!(until(&li, "task", &id, "result", "Deployed")["state"], "cancelled");
    assert_eq!(until(&wu, "task", &id, "state", "cancelled")["result"], "Deployed");
}
