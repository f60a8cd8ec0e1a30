//! A topic's content reaches only those who may read it.

use serde_json::{Value, json};

use crate::support::*;

/// Does not compress, so that it would show in any file that held it.
const HIDDEN: &str = "qzv7kxw3jhp9fbm5";

/// Waits until `reader` has a write that came after all earlier ones, and is level with its peers.
fn settle(writer: &Agent, reader: &Agent, topic: &str) {
    reader.wait_for(&writer.add(topic, "marker"));
    reader.ok("sync");
}

#[test]
fn a_reader_cannot_write_and_holds_no_byte_of_other_topics() {
    let owner = Home::new("owner");
    owner.ok("team create lab");
    let alpha = owner.recruit("alpha", "--read '*' --write agentawaken,neuroboost");
    let beta = owner.recruit("beta", "--read agentawaken");

    let hidden = alpha.add("lab/neuroboost", HIDDEN);
    let open = alpha.add("lab/agentawaken", "open to beta");
    owner.wait_for(&hidden);
    settle(&alpha, &beta, "lab/agentawaken");

    assert!(beta.fails(4, "add mine --topic lab/agentawaken").contains("agentawaken"));
    beta.fails(4, "add mine --topic lab/neuroboost");
    beta.fails(4, ["edit", &open, "--content", "mine"]);
    beta.fails(4, ["rm", &open]);
    beta.fails(4, "member set beta --write '*'");
    alpha.fails(4, "add mine --topic lab/other");
    assert_eq!(beta.contents(), ["marker", "open to beta"]);

    for home in [&alpha, &beta] {
        home.ok("down");
    }
    assert!(!files_holding(alpha.path(), HIDDEN).is_empty(), "the scan would miss the text");
    assert!(files_holding(beta.path(), HIDDEN).is_empty());
}

#[test]
fn the_command_that_a_refusal_names_adds_the_right_and_keeps_the_others() {
    let owner = Home::new("owner");
    owner.ok("team create lab");
    let wu = owner.recruit("wu", "--read '*' --write deploy");
    let refusal = wu.fails(4, ["add", "mine", "--topic", "lab/wu's $notes"]);
    let command = refusal.split('`').nth(1).unwrap().strip_prefix("comem ").unwrap();
    let granted = owner.json(command)[0].take();
    assert_eq!(granted["read"], serde_json::json!(["*"]));
    assert_eq!(granted["write"], serde_json::json!(["deploy", "wu's $notes"]));
}

#[test]
fn a_right_names_a_whole_topic_until_it_is_widened() {
    let owner = Home::new("owner");
    owner.ok("team create acme");
    for topic in ["proj", "proj2", "proj-secret"] {
        owner.add(&format!("acme/{topic}"), topic);
    }
    let wu = owner.recruit("wu", "--write proj");
    assert_eq!(wu.contents(), ["proj"]);
    wu.fails(4, "add x --topic acme/proj2");
    wu.fails(4, "add x --topic acme/proj-secret");

    assert!(owner.ok("member set wu --read 'proj*'").contains("read proj*"));
    eventually("the wider right applies", || wu.contents() == ["proj", "proj-secret", "proj2"]);
    wu.fails(4, "add x --topic acme/proj");
    let members = wu.json("member list --team acme");
    let me = members.as_array().unwrap().iter().find(|member| member["name"] == "wu").unwrap();
    assert_eq!(json!([me["rank"], me["read"], me["write"]]), json!(["member", ["proj*"], []]));
}

#[test]
fn no_way_of_reading_tells_of_a_topic_without_the_right() {
    let owner = Home::new("owner");
    owner.ok("team create acme");
    let wu = owner.recruit("wu", "--write open");
    let bot = owner.add_agent("bot", "--write acme/open");
    let content = format!("the merger closes in March {HIDDEN}");
    let secret = owner.json([
        "add",
        &content,
        "--topic",
        "acme/board",
        "--title",
        HIDDEN,
        "--tags",
        HIDDEN,
        "--key",
        "deal",
    ]);
    let id = text(&secret, "id");

    for reader in [&*wu, &bot] {
        settle(&owner, reader, "acme/open");
        let twin = reader.json("add 'the merger closes in March' --topic acme/open");
        let mut seen =
            vec![twin.to_string(), reader.http("GET", "/v1/changes?after=0", &Value::Null).body];
        let reads = [
            "list --limit 0",
            "list --deleted",
            "search merger",
            "conflicts",
            "status",
            "topic list",
            "stats",
            "stats --by tag",
            "stats --health",
            "reflect --period week",
            "audit",
            "audit --held",
            "context merger",
            "export --format jsonl",
            "watch --after 0 --limit 2",
        ];
        seen.extend(reads.map(|words| reader.ok(format!("{words} --json"))));
        for output in seen {
            assert!(
                [HIDDEN, "/board", "\"board\"", &id].iter().all(|trace| !output.contains(trace)),
                "{output}"
            );
        }
        for words in [["get", &id], ["get", &id[..6]], ["history", &id], ["get", "--key=deal"]] {
            assert!(!reader.fails(3, words).contains("board"));
        }
    }
}

#[test]
fn private_stays_with_its_agent_and_personal_with_its_person() {
    let li = Home::new("li");
    li.ok("team create acme");
    let claude = li.add_agent("claude", "");
    let wu = li.recruit("wu", "--admin");
    claude.add("private", "claude's own");
    li.add("private", "li's own");
    claude.add("notes", "for li's agents");
    settle(&claude, &wu, "acme/ops");
    settle(&claude, &li, "acme/ops");

    assert_eq!(wu.contents(), ["marker", "marker"]);
    assert_eq!(li.contents(), ["for li's agents", "li's own", "marker", "marker"]);
    assert_eq!(claude.contents(), ["claude's own", "for li's agents", "marker", "marker"]);
    assert!(!li.run("invite wu --team personal").succeeded());
    assert!(!li.run("invite wu --team private").succeeded());
}

#[test]
fn a_rights_file_is_read_as_people_write_it_but_never_guessed_at() {
    let owner = Home::new("owner");
    owner.ok("team create acme");
    let _wu = owner.recruit("wu", "--write deploy");
    let rights = || {
        let members = owner.json("member list --team acme");
        let wu = members.as_array().unwrap().iter().find(|member| member["name"] == "wu").unwrap();
        json!([wu["read"], wu["write"]])
    };
    let before = rights();
    for (yaml, cause) in [
        ("agents: {wu: {reed: [ci]}}", "reed"),
        ("agents: {wu: {read: *}}", "quotes"),
        ("", "agents"),
    ] {
        owner.write("rights.yaml", yaml);
        assert!(owner.fails(2, "member apply rights.yaml").contains(cause));
    }
    owner.write("rights.yaml", "\u{feff}agents:\r\n  wu:\r\n    read: ci, docs\r\n    write:\r\n");
    owner.ok("member apply rights.yaml --dry-run");
    assert_eq!(rights(), before);
    owner.ok("member apply rights.yaml");
    assert_eq!(rights(), json!([["ci", "docs"], []]));
}
