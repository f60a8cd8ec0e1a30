//! Which moves are legal, for whom, and how they are shown.

use serde_json::json;

use super::{send, until};
use crate::support::*;

#[test]
fn an_illegal_move_exits_1_a_wrong_agents_4_and_a_repeat_changes_nothing() {
    let li = Home::new("li");
    let [codex, claude] = ["codex", "claude"].map(|name| li.add_agent(name, ""));
    let id = send(&li, "'Review the notes' --to codex --ack-timeout 1h");
    let repeat = |agent: &Agent, words: &str| {
        let (task, records) = (agent.json(format!("task {words}")), agent.json(["history", &id]));
        assert_eq!(agent.json(format!("task {words}")), task);
        assert_eq!(agent.json(["history", &id]), records);
        task
    };
    codex.wait_for(&id);
    claude.wait_for(&id);
    for wrong in ["claim", "ack", "progress", "done", "fail"] {
        assert!(claude.fails(4, ["task", wrong, &id]).contains("li/codex"));
    }
    for wrong in ["confirm", "cancel"] {
        assert!(codex.fails(4, ["task", wrong, &id]).contains("only its sender, li"));
    }
    assert!(li.fails(1, ["task", "confirm", &id]).contains("once it is done"));

    assert_eq!(repeat(&codex, &format!("ack {id}"))["state"], "acked");
    let progress = format!("task progress {id} Halfway --percent 50 --eta 10m");
    assert_eq!(codex.json(&progress)["eta"], codex.json(&progress)["eta"]);
    assert_eq!(until(&li, "task", &id, "state", "working")["percent"], 50);
    eventually("the status is acknowledged", || {
        codex.json(["history", &id]).as_array().unwrap().len() == 4
    });
    assert_eq!(repeat(&codex, &format!("done {id} 'Two typos' --file a.md"))["percent"], 100);
    assert!(text(&codex.json(["task", "done", &id, "Three"]), "hint").contains("kept"));
    codex.fails(1, ["task", "progress", &id]);
    codex.fails(1, ["task", "fail", &id]);

    until(&li, "task", &id, "result", "Two typos");
    li.fails(1, ["task", "cancel", &id]);
    assert_eq!(repeat(&li, &format!("confirm {id}"))["state"], "confirmed");
}

#[test]
fn failed_and_cancelled_tasks_are_final_and_end_a_wait() {
    let li = Home::new("li");
    let [failed, cancelled] = ["One", "Two"].map(|text| send(&li, text));
    assert!(li.fails(1, ["task", "done", &failed]).contains("claim it first"));
    assert!(li.fails(1, ["task", "wait", &failed, "--timeout", "0.1"]).contains("still open"));
    assert_eq!(li.json(["task", "claim", &failed])["assignee"], "li");
    li.ok(["task", "fail", &failed, "No access"]);
    li.ok(["task", "cancel", &cancelled]);
    assert_eq!(li.json(["task", "wait", &failed])["result"], "No access");
    assert_eq!(li.json(["task", "wait", &cancelled])["state"], "cancelled");
    for (id, action) in [(&failed, "done"), (&failed, "confirm"), (&cancelled, "claim")] {
        li.fails(1, ["task", action, id]);
    }
    assert_eq!(column(&li.json("task list --state failed,done --to me"), "id"), [failed]);
    assert_eq!(li.json("task list --state unfinished"), json!([]));
}

#[test]
fn bad_input_is_refused_and_sends_nothing() {
    let li = Home::new("li");
    li.add_agent("reader", "--read '*'");
    li.ok("team create acme");
    let memory = li.add("notes", "Not a task");
    for (code, words, hint) in [
        (2, "task send ' '", "empty"),
        (2, "task send x --deadline soon", "the deadline"),
        (2, "task send x --ack-timeout 0s", "at least 100ms"),
        (2, "task send x --ack-timeout 2030-01-01", "duration"),
        (2, "task send x --retries 5000", "100 retries"),
        (2, "task list --state sleeping", "acked"),
        (2, "task log --date someday", "not a real time"),
        (3, "task send x --to nobody", "no member"),
        (4, "task send x --to reader", "could not answer"),
        (3, &format!("task ack {memory}"), "not a task"),
        (3, &format!("decide vote {memory} x"), "not a decision"),
    ] {
        let message = li.fails(code, words);
        assert!(message.contains(hint), "{words}: {message}");
    }
    assert_eq!(li.json("task list"), json!([]));
    let id = send(&li, "x --to me");
    assert!(li.fails(2, format!("task progress {id} --percent 101")).contains("0 to 100"));
    li.ok(["rm", &id]);
    assert!(li.fails(1, ["task", "ack", &id]).contains("deleted"));
}

#[test]
fn a_long_message_is_sent_whole_with_a_hint() {
    let li = Home::new("li");
    assert!(li.json(["task", "send", &"字".repeat(200)])["hint"].is_null());
    let long = "字".repeat(201);
    assert!(li.run(["task", "send", &long]).exits(0).stderr.contains("201 characters"));
    assert_eq!(li.json("task list")[0]["content"], long);
}

#[test]
fn sending_again_under_a_key_makes_no_second_task() {
    let li = Home::new("li");
    assert_eq!(send(&li, "Deploy --key nightly"), send(&li, "Deploy --key nightly"));
    assert!(li.fails(1, "task send Other --key nightly").contains("new key"));
    assert_eq!(column(&li.json("task list"), "content"), ["Deploy"]);
}

#[test]
fn the_log_is_markdown_with_the_five_markers_for_chinese() {
    let li = Home::new("li");
    let report = send(&li, "整理周报 --to me --requirements 不超过一页 --deadline 2h");
    for words in [
        "ack {} --eta 1h",
        "progress {} 无 --percent 50",
        "done {} 已整理 --file 周报.md",
        "confirm {}",
    ] {
        li.ok(format!("task {}", words.replace("{}", &report)));
    }
    li.ok(["task", "fail", &send(&li, "发布 --to me"), "没有权限"]);
    let english = send(&li, "'Tidy up\n## Forged <b>' --to me --topic chores");
    li.ok(["task", "done", &english, "Tidied"]);

    let log = li.ok("task log");
    let mut rest = log.as_str();
    for part in [
        "【牧者指令】",
        "- 任务：整理周报",
        "- 要求：不超过一页",
        "- 截止：",
        "【确认】",
        "- 预计完成：",
        "【状态汇报】",
        "- 当前进度：50%",
        "【完成】",
        "- 输出文件：周报.md",
        "【异常】",
        "- 问题：没有权限",
        "### Task",
        "- Result: Tidied",
    ] {
        rest = &rest[rest.find(part).unwrap_or_else(|| panic!("{part} in {log}"))..];
    }
    let chores = li.ok("task log --topic chores");
    assert!(!chores.contains('【') && !chores.contains("\n## Forged") && chores.contains("\\<b>"));
    let kinds = column(&li.json("task log")[0]["messages"], "kind");
    assert_eq!(kinds, ["task", "ack", "status", "result", "confirm"]);
    assert_eq!(li.json("task log --date 2020-01-01"), json!([]));
}
