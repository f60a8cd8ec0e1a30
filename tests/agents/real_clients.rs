//! The official MCP client, and the real programs that `setup` connects.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// The text of each call's result, and whether it failed.
fn official_client(agent: &Agent, calls: Value) -> Vec<(String, bool)> {
    let mut node = agent.program("node");
    node.arg(repository().join("tests/agents/official_client.mjs"));
    node.arg(test_tools("agents")).arg(binary()).arg(calls.to_string());
    let results = Outcome::of(&mut node, b"").json();
    let read = |result: &Value| (text(&result["content"][0], "text"), result["isError"] == true);
    results.as_array().unwrap().iter().map(read).collect()
}

#[test]
#[ignore = "needs the official MCP client"]
fn an_agent_finds_what_one_in_another_home_remembered_and_nothing_more() {
    let li = Home::new("li");
    li.ok("team create acme");
    let wu = li.recruit("wu", "--team acme --read deploy");
    let (a, b) = (li.add_agent("claude", ""), wu.add_agent("codex", ""));
    let saved = official_client(
        &a,
        json!([
            ["remember", {"content": "Staging hosts the merger demo", "topic": "acme/board", "pinned": true}],
            ["remember", {"content": "Staging listens on port 9090", "topic": "acme/deploy"}],
        ]),
    );
    let [secret, shared] =
        [0, 1].map(|at| text(&serde_json::from_str(&saved[at].0).unwrap(), "id"));
    li.wait_for(&secret);
    b.wait_for(&shared);

    let seen = official_client(
        &b,
        json!([
            ["search", {"query": "staging"}],
            ["read", {"id": secret}],
            ["search", {"topic": "acme/board"}],
            ["context", {"task": "staging demo"}],
            ["changes", {"cursor": "0"}],
            ["reflect", {}],
        ]),
    );
    let found: Value = serde_json::from_str(&seen[0].0).unwrap();
    assert_eq!(column(&found["entries"], "content"), ["Staging listens on port 9090"]);
    assert_eq!(found["entries"][0]["author"], "li/claude");
    assert!(seen[1].1, "{seen:?}");
    assert!(
        seen.iter().all(|(reply, _)| !reply.contains("merger") && !reply.contains("board")),
        "{seen:?}"
    );
}

/// A client's own command after `setup`, with no network and no credentials.
fn connected(li: &Home, client: &str, words: &[&str]) -> Command {
    li.ok("config set network local");
    li.ok(["setup", client]);
    li.agent(client).ok("up");
    let mut command = li.program("unshare");
    command.env_clear().env("HOME", li.user_dir()).env("PATH", std::env::var_os("PATH").unwrap());
    command.args(["--map-root-user", "--net", "timeout", "120"]);
    command.arg(test_tools("agents").join("node_modules/.bin").join(client)).args(words);
    command
}

#[track_caller]
fn assert_lists(command: &mut Command, state: &str) {
    let listed = Outcome::of(command, b"").exits(0);
    let printed = listed.stdout + &listed.stderr;
    let is_shown = |line: &str| line.contains("comem") && line.contains(state);
    assert!(printed.lines().any(is_shown), "{printed}");
}

#[test]
#[ignore = "needs Claude Code and network namespaces"]
fn claude_code_connects() {
    assert_lists(&mut connected(&Home::new("li"), "claude", &["mcp", "list"]), " Connected");
}

#[test]
#[ignore = "needs Codex and network namespaces"]
fn codex_lists_the_server() {
    assert_lists(&mut connected(&Home::new("li"), "codex", &["mcp", "list"]), " enabled");
}

#[test]
#[ignore = "needs Gemini CLI and network namespaces"]
fn gemini_cli_connects() {
    let li = Home::new("li");
    let mut gemini = connected(&li, "gemini", &["mcp", "list"]);
    assert_lists(gemini.env("GEMINI_CLI_TRUST_WORKSPACE", "true"), " Connected");
}

#[test]
#[ignore = "needs OpenCode and network namespaces"]
fn opencode_connects() {
    assert_lists(&mut connected(&Home::new("li"), "opencode", &["mcp", "list"]), "✓");
}
