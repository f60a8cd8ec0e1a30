//! Which teams, rights and settings a home's agents get from the person.

use serde_json::json;

use super::{call, get, refused};
use crate::support::*;

#[test]
fn only_agents_with_default_rights_follow_the_person_into_later_teams() {
    let li = Home::new("li");
    let [running, resting, narrowed] =
        ["running", "resting", "narrowed"].map(|name| li.add_agent(name, ""));
    let limited = li.add_agent("limited", "--write notes");
    running.ok("up");
    li.ok("member set narrowed --read notes");
    li.ok("team create acme");

    running.add("acme/deploy", "at once");
    resting.add("acme/deploy", "from the first command");
    for agent in [&limited, &narrowed] {
        agent.fails(3, "add x --topic acme/deploy");
    }
    assert_eq!(
        column(&get(&li, "/v1/members?team=acme"), "name"),
        ["li", "li/resting", "li/running"]
    );

    li.ok("team default acme");
    assert_eq!(running.json("add x --topic notes")["team"], "acme");
    assert_eq!(limited.json("add x --topic notes")["team"], "personal");
}

#[test]
fn a_refused_agent_leaves_no_trace() {
    let li = Home::new("li");
    let claude = li.add_agent("Claude", "");
    claude.ok("up");
    for (body, status, cause) in [
        (json!({"name": "CLAUDE"}), 409, "already"),
        (json!({"name": "li", "exist_ok": true}), 409, "already"),
        (json!({"name": ".."}), 400, "dot"),
        (json!({"name": "../x"}), 400, "slashes"),
        (json!({"name": "x", "read": ["a*b"]}), 400, "a*b"),
        (json!({"name": "x", "write": ["private/*"]}), 403, "private"),
        (json!({"name": "x", "write": ["nowhere/*"]}), 404, "nowhere"),
    ] {
        refused(&li.http("POST", "/v1/agents", &body), status, cause);
    }
    refused(&claude.http("POST", "/v1/agents", &json!({"name": "x"})), 403, "only the person");
    assert_eq!(column(&get(&li, "/v1/agents"), "name"), ["li", "claude"]);
    assert_eq!(column(&get(&li, "/v1/members"), "name"), ["li", "li/claude"]);
}

#[test]
fn agents_share_the_persons_settings_but_not_ports_or_the_token() {
    let li = Home::new("li");
    let claude = li.add_agent("claude", "");
    for (name, value) in [("sensitivity", "HIGH"), ("http.listen", "127.0.0.1:0")] {
        call(&li, "PUT", &format!("/v1/config/{name}"), json!({"value": value}));
    }
    claude.ok("up");
    let value =
        |agent: &Agent, name: &str| get(agent, &format!("/v1/config/{name}"))["value"].clone();
    assert_eq!(
        (value(&claude, "sensitivity"), value(&claude, "http.listen")),
        (json!("high"), json!(null))
    );
    assert_ne!(value(&claude, "http.token"), value(&li, "http.token"));
    assert!(
        !get(&li, "/v1/config").to_string().contains(value(&li, "http.token").as_str().unwrap())
    );
}

#[test]
fn a_join_brings_in_the_agents_chosen_and_those_added_later() {
    let [li] = team("acme", ["li"]);
    let wu = Home::new("wu");
    wu.add_agent("chosen", "--read notes");
    wu.add_agent("passed", "");
    wu.ok(["join", &li.invite("wu --team acme --write deploy"), "--agents", "chosen"]);
    let later = wu.add_agent("later", "");
    assert_eq!(
        column(&get(&wu, "/v1/members?team=acme"), "name"),
        ["li", "wu", "wu/chosen", "wu/later"]
    );
    li.wait_for(&later.add("acme/deploy", "within what wu has"));
    later.fails(4, "add x --topic acme/other");
}
