//! Writing, reading and watching entries.

use serde_json::json;

use crate::support::*;

#[test]
fn every_field_comes_back_as_it_was_given() {
    let li = Home::new("li");
    let added = li.json(
        "add 部署在周五冻结 --topic Deploy --key freeze --title Freeze --type rule --tags 'b，a' --tags c \
         --priority P0 --confidence 0.5 --source agent-inferred --importance 5 --persona ops \
         --category process --scene release --meta ticket=OPS-1=x --expires 2999-01-01T00:00:00Z --pin",
    );
    let read = li.json(["get", &text(&added, "id")[..6]]);
    let expected = json!({
        "key": "freeze", "team": "personal", "topic": "deploy", "kind": "memory", "content": "部署在周五冻结",
        "title": "Freeze", "type": "rule", "tags": ["a", "b", "c"], "priority": "P0", "confidence": 0.5,
        "source": "agent-inferred", "importance": 5, "persona": "ops", "category": "process",
        "scene": "release", "pinned": true, "expires": "2999-01-01T00:00:00Z", "links": [],
        "meta": {"ticket": "OPS-1=x"}, "author": "li", "deleted": false, "conflicts": [],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&read[field], value, "{field}");
    }
    assert!(li.ok("get --key freeze").contains("部署在周五冻结"));
}

#[test]
fn text_may_come_from_stdin_or_start_with_a_dash() {
    let li = Home::new("li");
    let piped = li.feed("add - --json", "\u{feff}first\n  second\n").json();
    assert_eq!(piped["content"], "first\n  second");
    assert_eq!(li.json(["add", "- a list item", "--pin"])["content"], "- a list item");
    assert_eq!(li.json(["add", "--force is unsafe"])["content"], "--force is unsafe");
    assert_eq!(li.json("add -- --force")["content"], "--force");
    assert!(li.fails(2, "add --pinn").contains("--pinn"));
}

#[test]
fn a_key_replaces_the_text_and_keeps_the_other_fields() {
    let li = Home::new("li");
    let first = li.json("add 'port 8080' --key port --tags staging");
    let second = li.json("add 'port 9090' --key port");
    assert_eq!((&second["id"], &second["tags"]), (&first["id"], &json!(["staging"])));
    assert_eq!(li.contents(), ["port 9090"]);
    let id = text(&first, "id");
    assert_eq!(column(&li.json(["history", &id]), "action"), ["add", "edit"]);
    assert!(li.ok(["history", &id]).contains("port 8080"));
}

#[test]
fn edits_change_only_what_they_name() {
    let li = Home::new("li");
    let id = text(&li.json("add one --tags a,b --title T --meta k=v --pin --expires 7d"), "id");
    let edited = li.json(format!("edit {id} --append '- two' --add-tags c --remove-tags a"));
    assert_eq!((&edited["content"], &edited["tags"]), (&json!("one\n- two"), &json!(["b", "c"])));
    assert_eq!((&edited["title"], &edited["pinned"]), (&json!("T"), &json!(true)));

    let cleared =
        li.json(format!("edit {id} --title '' --tags '' --meta k= --unpin --expires never"));
    let shown = ["title", "tags", "meta", "pinned", "expires"].map(|field| cleared[field].clone());
    assert_eq!(json!(shown), json!([null, [], {}, false, null]));
}

#[test]
fn deleting_can_be_undone_and_deleting_many_needs_a_yes() {
    let li = Home::new("li");
    let kept = li.add("keep", "kept");
    li.add("scratch", "one");
    li.add("scratch", "two");
    assert_eq!(li.json(["rm", &kept])["deleted"], true);
    assert_eq!(column(&li.json("list --deleted"), "content"), ["kept"]);
    assert_eq!(li.json(["rm", &kept, "--undo"])["deleted"], false);

    assert!(li.fails(2, "rm --topic scratch").contains("--yes"));
    li.fails(2, "rm --yes");
    li.fails(2, "rm --limit 5 --yes");
    assert_eq!(li.contents().len(), 3);
    assert_eq!(li.ok("rm --topic scratch --yes"), "Deleted 2 entries\n");
    assert_eq!(li.contents(), ["kept"]);
}

#[test]
fn lists_are_newest_first_and_filtered_before_they_are_limited() {
    let li = Home::new("li");
    li.ok("add oldest --topic a --tags x,y --importance 5 --type lesson");
    let many: Vec<_> =
        (0..25).map(|n| json!({"content": format!("n{n}"), "topic": "b", "tags": ["x"]})).collect();
    assert_eq!(li.http("POST", "/v1/entries", &json!(many)).json().as_array().unwrap().len(), 25);
    li.add("b", "newest");

    let listed = |filters: &str| column(&li.json(format!("list {filters}")), "content");
    assert_eq!((listed("").len(), listed("--limit 0").len()), (20, 27));
    assert_eq!(listed("--limit 1 --since 1h --author li"), ["newest"]);
    for filter in
        ["--topic a", "--topic personal/a", "--tags x,y", "--min-importance 4", "--type lesson"]
    {
        assert_eq!(listed(&format!("{filter} --limit 1")), ["oldest"], "{filter}");
    }
    assert!(listed("--until 2001-01-01").is_empty() && listed("--team private").is_empty());
}

#[test]
fn a_write_goes_to_the_nearest_topic_that_was_named() {
    let li = Home::new("li");
    let place = |command: &mut std::process::Command| {
        let entry = Outcome::of(command.arg("--json"), b"").json();
        format!("{}/{}", text(&entry, "team"), text(&entry, "topic"))
    };
    assert!(li.ok("add x").contains("personal/general"));
    assert_eq!(place(&mut li.command("add x --topic private")), "private/general");
    li.ok("team create acme");
    assert_eq!(place(&mut li.command("add x --team acme")), "acme/general");

    let project = li.user_dir().join("project");
    li.write("project/src/main.rs", "");
    Outcome::of(li.command("topic use acme/app").current_dir(&project), b"").exits(0);
    let inside = |words| {
        let mut command = li.command(words);
        command.current_dir(project.join("src"));
        command
    };
    assert_eq!(place(&mut inside("add x")), "acme/app");
    assert_eq!(place(inside("add x").env("COMEM_TOPIC", "env")), "personal/env");
    assert_eq!(place(inside("add x --topic given").env("COMEM_TOPIC", "env")), "personal/given");

    Outcome::of(&mut inside("topic use --none"), b"").exits(0);
    assert_eq!(place(&mut inside("add x")), "personal/general");

    li.ok("team default acme");
    assert_eq!(li.ok("team default"), "acme\n");
    assert_eq!(place(&mut li.command("add x --topic Cafe\u{301}")), "acme/café");
}

#[test]
fn watch_misses_nothing_across_a_restart_and_resumes_from_a_cursor() {
    let li = Home::new("li");
    let id = li.add("deploy", "first");
    let mut watch = li.spawn("watch --json --topic deploy --after 0");
    let events = watch.lines();
    let first = events.json();
    assert_eq!((&first["event"], &first["entry"]["content"]), (&json!("added"), &json!("first")));

    li.add("other", "unwatched");
    li.ok("down");
    li.ok(["rm", &id]);
    assert_eq!(events.json()["event"], "deleted");

    let resumed = li.json(["watch", "--after", &text(&first, "cursor"), "--limit", "1"]);
    assert_eq!(resumed["entry"]["content"], "unwatched");
}

#[test]
fn watch_hands_events_to_a_command_as_data() {
    let li = Home::new("li");
    let content = "$(touch ran) `touch ran`; touch ran";
    li.add("notes", content);
    li.add("notes", "second");
    let watched = li.run("watch --after 0 --limit 2 --exec 'cat >> events; exit 3'").exits(0);
    assert!(watched.stderr.contains("exit status: 3"), "{watched:?}");

    let written = std::fs::read_to_string(li.user_dir().join("events")).unwrap();
    let event = |line| serde_json::from_str::<serde_json::Value>(line).unwrap();
    let contents: Vec<_> =
        written.lines().map(|line| text(&event(line)["entry"], "content")).collect();
    assert_eq!(contents, [content, "second"]);
    assert!(!li.user_dir().join("ran").exists());
}

#[test]
fn logs_hold_no_content() {
    let home = Home::empty();
    let added =
        Outcome::of(home.command("add quince-marmalade --json").env("COMEM_LOG", "debug"), b"");
    home.ok(["edit", &text(&added.json(), "id"), "--append", "quince-marmalade again"]);
    home.ok("search quince-marmalade");
    home.ok("down");
    assert!(!files_holding(&home.dir().log_dir(), "INFO").is_empty());
    assert!(files_holding(&home.dir().log_dir(), "quince").is_empty());
}

#[test]
fn a_write_that_does_less_than_it_seems_to_says_so() {
    let li = Home::new("li");
    assert!(li.run("add stale --expires 2001-01-01").exits(0).stderr.contains("has expired"));
    li.ok("team create acme");
    li.add_agent("claude", "");
    assert!(
        li.run("member set claude --read notes")
            .exits(0)
            .stderr
            .contains("keeps its rights in acme")
    );
}
