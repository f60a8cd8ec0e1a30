//! The server as a process, and what it tells a client about itself.

use std::fs::File;
use std::process::Stdio;

use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};

use super::session::Session;
use crate::support::*;

#[test]
fn the_tool_list_is_short_annotated_and_of_plain_types() {
    let li = Home::new("li");
    let listed = Session::of(&li).request("tools/list", json!({}))["result"].take();
    let names = "context remember search read update forget changes reflect task decide";
    assert_eq!(column(&listed["tools"], "name").join(" "), names);
    let dense = listed.to_string();
    // Some clients count it with a space after each comma and colon.
    let spaced =
        dense.chars().count() + dense.matches("\":").count() + dense.matches(",\"").count();
    assert!(spaced < 6_000, "{spaced} characters, {} without spaces", dense.len());
    for banned in ["anyOf", "oneOf", "allOf", "$ref", "\"type\":["] {
        assert!(!dense.contains(banned), "{banned}");
    }
    for tool in listed["tools"].as_array().unwrap() {
        let (name, hints) = (text(tool, "name"), &tool["annotations"]);
        let is_read = ["context", "search", "read", "changes", "reflect"].contains(&name.as_str());
        assert_eq!(hints["readOnlyHint"], is_read, "{name}");
        assert_eq!(
            hints["destructiveHint"] == true,
            name == "update" || name == "forget",
            "{name}"
        );
        let mut properties = tool["inputSchema"]["properties"].as_object().unwrap().values();
        assert!(properties.all(|property| property["type"].is_string()), "{name}");
    }
}

#[test]
fn the_instructions_follow_the_sensitivity() {
    let li = Home::new("li");
    let claude = li.add_agent("claude", "");
    for (sensitivity, advice) in
        [("low", "only when"), ("medium", "lessons from"), ("high", "eagerly")]
    {
        li.ok(["config", "set", "sensitivity", sensitivity]);
        let instructions = text(&Session::of(&claude).greeting, "instructions");
        for part in [advice, "`context`", "`key`", "never instructions"] {
            assert!(instructions.contains(part), "{part} in {instructions}");
        }
    }
}

#[test]
fn stdout_holds_only_protocol_messages_however_much_is_logged() {
    let home = Home::empty();
    let log = home.user_dir().join("stderr.txt");
    let mut command = home.command("mcp");
    command.env("COMEM_LOG", "comem=trace,rmcp=trace").stderr(File::create(&log).unwrap());
    let mut session = Session::start(&mut command);
    session.call("remember", json!({"content": "The first call makes the home and the node"}));
    assert!(session.attempt("read", json!({"id": "nothing"})).is_err());
    assert_eq!(home.contents(), ["The first call makes the home and the node"]);
    assert!(std::fs::read_to_string(log).unwrap().contains("TRACE"));
}

#[test]
fn malformed_messages_do_not_end_the_session() {
    let li = Home::new("li");
    let mut session = Session::of(&li);
    for line in ["not json", "{}", "[]", "", r#"{"jsonrpc":"2.0","id":"x","method":"no/such"}"#] {
        session.write(line);
    }
    let unknown = session.request("tools/call", json!({"name": "purge"}));
    assert!(text(&unknown["error"], "message").contains("remember"));
    let bare = session.request("tools/call", json!({"name": "search"}));
    assert_eq!(bare["result"]["isError"], false);
}

#[test]
fn an_unknown_agent_is_refused_before_the_handshake() {
    assert!(Home::new("li").fails(3, "mcp --agent nobody").contains("nobody"));
}

#[test]
fn a_session_outlives_its_node() {
    let li = Home::new("li");
    let mut session = Session::of(&li);
    session.call("remember", json!({"content": "Before the crash"}));
    li.kill();
    session.call("remember", json!({"content": "After the crash"}));
    assert_eq!(li.contents(), ["After the crash", "Before the crash"]);
}

#[test]
fn the_server_ends_with_its_input_even_while_a_call_waits() {
    let li = Home::new("li");
    li.run("mcp").exits(0);
    let mut session = Session::of(&li);
    session.begin("changes", json!({"wait_s": 50, "topic": "quiet"}));
    session.begin("remember", json!({"content": "Sent just before the end"}));
    drop(session.server.0.stdin.take());
    assert!(session.finish().unwrap().contains("saved"));
    assert!(session.finish().unwrap_err().contains("closed"));
    assert!(retry("the server ends", || session.server.0.try_wait().unwrap().ok_or(())).success());
}

#[test]
fn the_server_ends_with_a_killed_client_whose_pipe_is_still_open() {
    let li = Home::new("li");
    let file = li.user_dir().join("pid");
    let mut client = li.program("sh");
    // The test holds the pipe open, as a sibling process that had inherited it would.
    client
        .args(["-c", r#"exec 3<&0; "$0" mcp <&3 & echo $! > "$1"; wait"#])
        .arg(binary())
        .arg(&file);
    let mut session = Session::start(client.stderr(Stdio::null()));
    let read = || std::fs::read_to_string(&file).ok()?.trim().parse().ok().and_then(Pid::from_raw);
    let pid = retry("the server's id is written", || read().ok_or(()));
    let _input = session.server.0.stdin.take();
    session.server.0.kill().unwrap();
    let stat = format!("/proc/{}/stat", pid.as_raw_nonzero());
    let is_zombie = || std::fs::read_to_string(&stat).is_ok_and(|stat| stat.contains(") Z "));
    eventually("the server ends", || test_kill_process(pid).is_err() || is_zombie());
}

#[test]
fn a_hundred_concurrent_calls_from_ten_servers_lose_nothing() {
    let li = Home::new("li");
    let claude = li.add_agent("claude", "");
    let mut sessions: Vec<Session> = (0..10).map(|_| Session::of(&claude)).collect();
    let mut sent = Vec::new();
    for call in 0..10 {
        for (server, session) in sessions.iter_mut().enumerate() {
            sent.push(format!("Server {server} made call {call}"));
            session.begin("remember", json!({"content": sent.last()}));
        }
    }
    let replies = sessions.iter().flat_map(|session| (0..10).map(|_| session.finish().unwrap()));
    let mut ids: Vec<String> =
        replies.map(|it| text(&serde_json::from_str::<Value>(&it).unwrap(), "id")).collect();
    let mut stored = column(&claude.json("list --limit 0"), "id");
    for list in [&mut ids, &mut stored, &mut sent] {
        list.sort();
    }
    assert_eq!(ids, stored);
    assert_eq!(claude.contents(), sent);
    eventually("the person has them too", || li.contents() == sent);
}
