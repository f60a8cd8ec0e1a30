//! `context`.

use serde_json::{Value, json};

use crate::support::*;

/// The lines under a heading.
fn section<'a>(context: &'a str, title: &str) -> &'a str {
    let mut parts = context.split("\n\n");
    parts.find_map(|part| part.strip_prefix(&format!("## {title}\n"))).unwrap_or_default()
}

#[test]
fn it_gives_pins_tasks_matches_news_and_writable_topics() {
    let li = Home::new("li");
    let claude = li.add_agent("claude", "--read docs --write deploy");
    li.ok(["add", "Never deploy on Fridays", "--topic", "docs", "--pin"]);
    li.ok(["add", "The merger is in May", "--topic", "board", "--pin"]);
    li.add("deploy", "Billing restarts with a blue-green switch");
    li.ok(["rm", &li.add("deploy", "Billing once had a deleted note")]);
    let fillers: Vec<Value> =
        (0..30).map(|at| json!({"content": format!("Note {at}"), "topic": "docs"})).collect();
    li.http("POST", "/v1/entries", &fillers.into());
    li.add("docs", "The newest note of all");
    li.ok("task send 'Rotate the logs' --to claude --topic deploy");
    li.ok("task send 'Somebody else does this' --to li --topic deploy");
    li.ok("decide propose 'Move to weekly releases?' --topic deploy");
    eventually("all has arrived", || claude.contents().len() == 36);

    let context = claude.ok(["context", "restart billing"]);
    assert!(section(&context, "Pinned").contains("\"Never deploy on Fridays\""), "{context}");
    let work = section(&context, "Tasks and decisions");
    assert!(
        work.contains("awaits your ack: \"Rotate the logs\"") && work.contains("awaits your vote")
    );
    assert!(section(&context, "Relevant").contains("blue-green"), "{context}");
    assert!(section(&context, "Recent").lines().next().unwrap().contains("The newest note"));
    assert!(context.contains("You may write to: personal/deploy, private\n"), "{context}");
    for absent in ["merger", "board", "deleted note", "Somebody else"] {
        assert!(!context.contains(absent), "{absent} in {context}");
    }
    let in_topic = claude.ok("context --topic deploy");
    assert!(section(&in_topic, "Relevant").contains("blue-green"), "{in_topic}");
    assert!(in_topic.contains("personal/deploy (default)"), "{in_topic}");
}

#[test]
fn it_keeps_any_budget_and_pinned_entries_go_last() {
    let li = Home::new("li");
    li.ok(["add", &format!("置顶的规则 {}", "👩‍💻\"".repeat(500)), "--pin"]);
    let long: Vec<Value> =
        (0..20).map(|at| json!({"content": format!("{at} {}", "长文 ".repeat(900))})).collect();
    li.http("POST", "/v1/entries", &long.into());
    for budget in [100, 101, 150, 200, 250, 333, 500, 1_000, 4_000, 20_000] {
        let context = li.ok(format!("context 长文 --budget {budget}"));
        assert!(context.chars().count() <= budget, "{budget}: {context}");
        assert!(budget < 200 || context.contains("置顶的规则"), "{budget}: {context}");
    }
    let tight = li.json("context --budget 1500");
    assert!(
        tight["omitted"].as_u64().unwrap() > 0 && text(&tight, "text").contains("More is left out")
    );
    assert!(li.fails(2, "context --budget 10").contains("at least 100"));
}

#[test]
fn a_folder_bound_to_a_team_that_the_agent_is_not_in_does_not_fail_it() {
    let li = Home::new("li");
    let claude = li.add_agent("claude", "--write notes");
    li.ok("team create acme");
    li.ok("topic use acme/deploy");
    assert!(claude.ok("context").contains("personal/notes"));
}
