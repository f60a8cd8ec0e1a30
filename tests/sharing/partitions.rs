//! Nodes that were apart end up showing the same, and no edit is lost.

use serde_json::{Value, json};

use crate::support::*;

/// The value shown and those listed beside it.
fn contents_in_conflict(entry: &Value) -> Vec<String> {
    [vec![text(entry, "content")], column(&entry["conflicts"], "value")].concat()
}

#[test]
fn three_partitioned_nodes_converge() {
    let [a, b, c] = team("acme", ["a", "b", "c"]);
    let everybody: [&Agent; 3] = [&a, &b, &c];
    let [merged, contested, gone_a, gone_b, gone_c] =
        ["merged", "port 80", "gone a", "gone b", "gone c"].map(|content| a.add("ops", content));
    converge("acme", &everybody);
    b.go_offline();
    c.go_offline();

    let sides = [
        (&a, "a", "--title T", &gone_a),
        (&b, "b", "--importance 5", &gone_b),
        (&c, "c", "--add-tags x", &gone_c),
    ];
    for (node, name, field, doomed) in sides {
        node.add("ops", &format!("from {name}"));
        node.ok(format!("edit {merged} {field}"));
        node.ok(["edit", &contested, "--content", &format!("port {name}")]);
        node.ok(["rm", doomed]);
    }
    assert_eq!(b.contents(), ["from b", "gone a", "gone c", "merged", "port b"]);
    b.go_online();
    c.go_online();
    converge("acme", &everybody);

    for node in everybody {
        assert_eq!(node.contents(), ["from a", "from b", "from c", "merged", "port c"]);
        assert_eq!(node.json("list"), a.json("list"));
        let entry = node.json(["get", &merged]);
        assert_eq!(
            json!([entry["title"], entry["importance"], entry["tags"], entry["conflicts"]]),
            json!(["T", 5, ["x"], []])
        );
        let conflicts = node.json("conflicts");
        assert_eq!(column(&conflicts, "id"), [contested.as_str()]);
        assert_eq!(contents_in_conflict(&conflicts[0]), ["port c", "port b", "port a"]);
        assert_eq!(column(&conflicts[0]["conflicts"], "author"), ["b", "a"]);
    }

    let listing = b.ok("conflicts");
    assert!(
        listing.lines().any(|line| line.starts_with("  2") && line.ends_with("port a")),
        "{listing}"
    );
    b.fails(2, ["resolve", &contested, "--take", "3"]);
    b.ok(["resolve", &contested, "--take", "2"]);
    converge("acme", &everybody);
    for node in everybody {
        assert_eq!(contents_in_conflict(&node.json(["get", &contested])), ["port a"]);
    }
}

#[test]
fn a_write_reaches_c_through_b_though_a_and_c_never_meet() {
    let a = Home::new("a");
    a.ok("team create acme");
    let b = a.recruit("b", "--admin");
    a.ok("down");
    let c = b.recruit("c", "--read '*'");
    c.ok("down");

    let id = a.add("acme/ops", "passed along");
    b.wait_for(&id);
    a.ok("down");
    assert_eq!(c.wait_for(&id)["author"], "a");
    assert!(!a.is_running());
}

#[test]
fn appends_deletions_and_keys_survive_a_partition() {
    let [a, b] = team("acme", ["a", "b"]);
    let [log, stale, disputed] = ["log", "stale", "disputed"].map(|content| a.add("ops", content));
    converge("acme", &[&a, &b]);
    b.go_offline();
    a.ok(["edit", &log, "--append", "line of a"]);
    b.ok(["edit", &log, "--append", "line of b"]);
    a.ok(["rm", &stale]);
    a.ok(["rm", &disputed]);
    b.ok(["edit", &disputed, "--content", "edited meanwhile"]);
    let keyed =
        [&a, &b].map(|node| text(&node.json("add 'port 9090' --topic ops --key port"), "id"));
    b.go_online();
    converge("acme", &[&a, &b]);

    assert_eq!(keyed[0], keyed[1]);
    for node in [&a, &b] {
        let lines = contents_in_conflict(&node.json(["get", &log])).join("\n");
        assert!(lines.contains("line of a") && lines.contains("line of b"), "{lines}");
        assert_eq!(node.json(["get", &stale])["deleted"], true);
        assert_eq!(contents_in_conflict(&node.json(["get", &keyed[0]])), ["port 9090"]);
    }
    assert_eq!(a.json(["get", &disputed]), b.json(["get", &disputed]));
    a.ok(["rm", &disputed, "--undo"]);
    eventually("the edit is back", || b.contents().contains(&"edited meanwhile".to_owned()));
}

#[test]
fn a_topics_policy_chooses_the_value_shown() {
    let [a, b] = team("acme", ["a", "b"]);
    let id = a.add("ops", "undecided");
    converge("acme", &[&a, &b]);
    b.go_offline();
    a.ok(format!("edit {id} --content 'said by the user' --source user-input"));
    b.ok(format!("edit {id} --content 'guessed later' --source agent-inferred"));
    b.go_online();
    converge("acme", &[&a, &b]);
    assert_eq!(a.contents(), ["guessed later"]);

    b.fails(4, "topic set ops --policy trusted");
    a.ok("topic set ops --policy trusted");
    for node in [&a, &b] {
        eventually("the policy applies", || node.contents() == ["said by the user"]);
        assert_eq!(column(&node.json("topic list --team acme"), "policy"), ["trusted"]);
    }
}
