//! Nodes that come late, come back from the past, or disagree about the time.

use std::fs;

use crate::support::*;

#[test]
fn what_a_home_wrote_before_it_joined_is_still_there() {
    let (desk, laptop, wu) = (Home::new("li"), Home::new("laptop"), Home::new("wu"));
    desk.add("notes", "from the desk");
    laptop.add("notes", "from the laptop");
    laptop.add("private", "for the laptop alone");
    laptop.join(&desk.invite("laptop --device"));
    eventually("the devices share", || desk.contents() == ["from the desk", "from the laptop"]);
    assert_eq!(laptop.contents(), ["for the laptop alone", "from the desk", "from the laptop"]);

    desk.ok("team create acme");
    desk.add("acme/deploy", "for the team");
    wu.add("notes", "wu's own");
    wu.join(&desk.invite("wu --team acme"));
    assert_eq!(wu.contents(), ["for the team", "wu's own"]);
    assert_eq!(desk.contents(), ["for the team", "from the desk", "from the laptop"]);
}

#[test]
fn a_node_restored_from_an_old_copy_catches_up_and_is_heard() {
    let [a, b] = team("acme", ["a", "b"]);
    let id = b.add("ops", "version 1");
    a.wait_for(&id);
    b.ok("down");
    let copy = b.user_dir().join("copy");
    Outcome::of(b.program("cp").arg("-Rp").arg(b.path()).arg(&copy), b"").exits(0);
    b.ok(["edit", &id, "--content", "version 2"]);
    a.wait_for(&b.add("ops", "after the copy"));
    converge("acme", &[&a, &b]);

    b.go_offline();
    b.ok("down");
    fs::remove_dir_all(b.path()).unwrap();
    fs::rename(&copy, b.path()).unwrap();
    assert_eq!(b.contents(), ["version 1"]);
    b.ok(["edit", &id, "--content", "version 3"]);
    b.add("ops", "after the restore");
    b.go_online();
    converge("acme", &[&a, &b]);
    for node in [&a, &b] {
        assert_eq!(node.contents(), ["after the copy", "after the restore", "version 3"]);
        assert_eq!(column(&node.json(["get", &id])["conflicts"], "value"), ["version 2"]);
    }
}

#[test]
#[ignore = "needs libfaketime"]
fn a_wrong_clock_neither_hides_a_write_nor_makes_it_final() {
    let [right, behind, ahead] = team("acme", ["right", "behind", "ahead"]);
    let everybody: [&Agent; 3] = [&right, &behind, &ahead];
    for (node, offset) in [(&behind, "-1d"), (&ahead, "+1y")] {
        node.ok("down");
        let mut up = node.command("up");
        up.env("LD_PRELOAD", test_tools("cli").join("libfaketimeMT.so.1"));
        Outcome::of(up.env("FAKETIME", offset).env("FAKETIME_DONT_FAKE_MONOTONIC", "1"), b"")
            .exits(0);
    }
    let (early, late) = (behind.add("ops", "from yesterday"), ahead.add("ops", "from next year"));
    let hours_from_now = |id| {
        let created: jiff::Timestamp = text(&right.wait_for(id), "created").parse().unwrap();
        created.duration_since(jiff::Timestamp::now()).as_hours()
    };
    assert!(hours_from_now(&early) <= -23 && hours_from_now(&late) > 360 * 24);

    behind.wait_for(&late);
    behind.ok(["edit", &late, "--content", "edited yesterday"]);
    converge("acme", &everybody);
    for node in everybody {
        assert_eq!(node.contents(), ["edited yesterday", "from yesterday"]);
        assert_eq!(node.json("conflicts"), serde_json::json!([]));
    }
}

#[test]
#[ignore = "reads the LoCoMo data set"]
fn an_import_is_searchable_on_a_node_that_joins_afterwards() {
    let file = shared_data("retrieval/locomo/entries.jsonl");
    let lines = fs::read_to_string(&file).unwrap().lines().count();
    let li = Home::new("li");
    li.ok("team create acme");
    assert_eq!(li.json(["import", file.to_str().unwrap(), "--team", "acme"])["added"], lines);

    let wu = li.recruit("wu", "--read '*'");
    assert_eq!(wu.digests("acme"), li.digests("acme"));
    assert_eq!(wu.contents().len(), lines);
    let found = wu.json("search 'support group yesterday' --topic conv-26 --limit 3");
    assert!(column(&found, "key").contains(&"conv-26_D1_3".to_owned()), "{found}");
}
