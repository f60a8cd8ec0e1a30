//! Bad input gets a clear error and the right exit code, and changes nothing.

use std::net::TcpListener;

use serde_json::Value;

use crate::support::*;

/// What a refused command must leave as it was.
fn state(home: &Home) -> [Value; 4] {
    let status = home.json("status");
    [status["topics"].clone(), status["teams"].clone(), home.json("list"), home.json("config list")]
}

#[test]
fn each_mistake_is_named_with_its_exit_code() {
    let li = Home::new("li");
    let id = li.add("notes", "the only entry");
    let unknown = if id.starts_with("22") { "33333333" } else { "22222222" };
    let before = state(&li);
    let tags = (0..65).map(|n| format!("t{n}")).collect::<Vec<_>>().join(",");
    let mistakes = [
        (3, format!("get {unknown}"), unknown),
        (3, format!("edit {unknown} --pin"), unknown),
        (3, format!("rm {unknown}"), unknown),
        (3, format!("history {unknown}"), unknown),
        (3, "get --key nothing".into(), "nothing"),
        (3, "list --agent nobody".into(), "nobody"),
        (3, "add x --topic nowhere/notes".into(), "nowhere"),
        (3, "team default nowhere".into(), "nowhere"),
        (3, "member set nobody --read '*'".into(), "nobody"),
        (2, "frobnicate".into(), "frobnicate"),
        (2, "add".into(), "TEXT"),
        (2, "add ' '".into(), "empty"),
        (2, "add x --importance 9".into(), "importance"),
        (2, "add x --confidence 1.5".into(), "confidence"),
        (2, "add x --confidence NaN".into(), "confidence"),
        (2, "add x --priority urgent".into(), "urgent"),
        (2, "add x --expires 2026-02-30".into(), "2026-02-30"),
        (2, "add x --meta novalue".into(), "KEY=VALUE"),
        (2, "add x --pin --unpin".into(), "--unpin"),
        (2, format!("add x --tags {tags}"), "64"),
        (2, format!("add x --tags {}", "t".repeat(129)), "128"),
        (2, format!("add x --topic {}", "t".repeat(129)), "128"),
        (2, format!("add x --key {}", "k".repeat(1025)), "key"),
        (2, format!("add {}", "x".repeat(65537)), "64 KiB"),
        (2, format!("edit {id} --append {}", "x".repeat(65530)), "limit of 65536"),
        (2, format!("edit {id}"), "nothing to change"),
        (2, format!("rm {id} --topic notes"), "not both"),
        (2, "list --since whenever".into(), "whenever"),
        (2, "list --kind poem".into(), "poem"),
        (2, "watch --after nonsense".into(), "nonsense"),
        (2, "agent add ../escape".into(), "escape"),
        (2, "topic set notes --policy loudest".into(), "trusted"),
        (2, "config set network everywhere".into(), "everywhere"),
        (2, "join not-a-ticket".into(), "ticket"),
    ];
    let mut faults = Vec::new();
    for (code, command, cause) in mistakes {
        let outcome = li.run(format!("--json {command}"));
        let error: Value = serde_json::from_str(&outcome.stderr).unwrap_or_default();
        let is_named = error["error"]["message"].as_str().is_some_and(|text| text.contains(cause));
        if outcome.code != Some(code) || !is_named || !outcome.stdout.is_empty() {
            faults.push(format!("wanted exit {code} and {cause:?}: {outcome:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(state(&li), before);
}

#[test]
fn a_memory_may_reach_its_limit_but_stdin_must_be_text_of_bounded_size() {
    let li = Home::new("li");
    let longest = "x".repeat(64 << 10);
    assert_eq!(li.feed("add - --json", &longest).json()["content"], longest);
    assert!(li.feed("add -", b"\xff\xfe\x00").exits(2).stderr.contains("UTF-8"));
    assert!(li.feed("add -", vec![b'x'; 17 << 20]).exits(2).stderr.contains("16 MiB"));
    assert_eq!(li.contents().len(), 1);
}

#[test]
fn broken_requests_are_refused_whole() {
    let li = Home::new("li");
    let nested =
        format!(r#"{{"content":"x","meta":{{"k":{}{}}}}}"#, "[".repeat(70), "]".repeat(70));
    let huge = format!(r#"{{"content":"{}"}}"#, "x".repeat(17 << 20));
    let half_good = r#"[{"content":"good"},{"content":"bad","importance":9}]"#;
    let bodies = [
        (r#"{"content": "#, "JSON"),
        ("{}", "content"),
        (half_good, "importance"),
        (&nested, "64"),
        (&huge, "16 MiB"),
    ];
    for (body, cause) in bodies {
        let reply =
            socket::request(&li.dir().socket(), "POST", "/v1/entries", body.as_bytes()).unwrap();
        assert!([400, 413].contains(&reply.status), "{reply:?}");
        assert!(text(&reply.json()["error"], "message").contains(cause), "{reply:?}");
    }
    assert!(li.contents().is_empty());
}

#[test]
fn a_mangled_or_expired_ticket_changes_nothing() {
    let (li, wu) = (Home::new("li"), Home::new("wu"));
    li.ok("team create acme");
    let (good, brief) = (li.invite("wu"), li.invite("wu --expires 1s"));
    let expiry = std::time::Instant::now() + std::time::Duration::from_secs(2);
    let before = state(&wu);
    assert!(wu.fails(2, ["join", &good[..good.len() - 9]]).contains("ticket"));
    eventually("the ticket expires", || std::time::Instant::now() > expiry);
    let refused = wu.run(["join", &brief]);
    assert!(
        matches!(refused.code, Some(2 | 4)) && refused.stderr.contains("expired"),
        "{refused:?}"
    );
    assert_eq!(state(&wu), before);
    wu.join(&good);
}

#[test]
fn a_taken_port_is_named_and_the_setting_is_left_as_it_was() {
    let li = Home::new("li");
    let before = state(&li);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let address = format!("/ip4/127.0.0.1/tcp/{port}");
    assert!(li.fails(1, ["config", "set", "listen", &address]).contains(&port));
    assert_eq!(state(&li), before);
}

#[test]
fn a_node_that_cannot_start_says_why_and_can_be_set_right() {
    let li = Home::new("li");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    li.ok(format!("config set listen /ip4/127.0.0.1/tcp/{port}"));
    li.ok("down");
    let _taken = retry("the port is free", || TcpListener::bind(("127.0.0.1", port)));
    assert!(li.fails(1, "list").contains(&port.to_string()));
    li.ok("config unset listen");
    li.ok("list");
}

#[test]
fn a_store_of_a_newer_format_is_left_untouched() {
    let li = Home::new("li");
    li.add("notes", "written earlier");
    li.ok("down");
    let (store, format) = (li.dir().store_dir(), li.dir().store_dir().join("format"));
    let version = std::fs::read(&format).unwrap();
    std::fs::write(&format, "999\n").unwrap();
    let contents = || {
        files_under(&store).into_iter().map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>()
    };
    let before = contents();
    assert!(li.fails(1, "list").contains("upgrade comem"));
    assert!(contents() == before && !li.is_running());
    std::fs::write(&format, version).unwrap();
    assert_eq!(li.contents(), ["written earlier"]);
}
