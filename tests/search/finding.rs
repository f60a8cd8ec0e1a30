//! What a search finds, and in which order.

use serde_json::{Value, json};

use super::found;
use crate::support::*;

#[test]
fn chinese_and_latin_words_are_found_in_any_case_or_width_ahead_of_decoys() {
    let li = Home::new("li");
    let note = "用户登录使用JWT令牌";
    li.add("auth", note);
    for decoy in ["登山记录已上传", "命令行的名牌", "JWKS rotation", "录音登记表"]
    {
        li.add("auth", decoy);
    }
    for query in ["登录", "JWT", "jwt", "ＪＷＴ", "令牌"] {
        assert_eq!(found(&li, query)[0], note, "{query}");
    }
    assert_eq!(li.json("search 登录")[0]["snippet"], "用户**登录**使用JWT令牌");
}

#[test]
fn snippets_are_cut_between_characters() {
    let li = Home::new("li");
    for padding in 0..4 {
        let filler = format!("{}{}", "x".repeat(padding), "汉👩‍💻".repeat(100));
        li.add("t", &format!("{filler}needle{filler}").replace("needle", " needle "));
    }
    let snippets = column(&li.json("search needle"), "snippet");
    assert_eq!(snippets.len(), 4);
    for snippet in snippets {
        let rest = snippet.replace("👩‍💻", "").replace(['汉', 'x', ' '], "");
        assert_eq!(rest, "…**needle**…");
    }
    assert!(li.ok("search needle").contains("needle"));
}

#[test]
fn punctuation_is_never_syntax() {
    let li = Home::new("li");
    let cases = [
        ("C++", "The parser is in C++"),
        ("a:b", "Pairs are written a:b"),
        ("\"unclosed", "An unclosed quote"),
        ("-x", "Pass -x to trace"),
        ("foo(", "Call foo() first"),
        ("src/main.rs", "It starts in src/main.rs"),
        ("ERR_CONN_RESET", "Retry on ERR_CONN_RESET"),
    ];
    for note in cases.map(|case| case.1).into_iter().chain([
        "Plan C",
        "src/lib.rs is main",
        "conn err, then reset",
    ]) {
        li.add("t", note);
    }
    for (query, note) in cases {
        assert_eq!(found(&li, query)[0], note);
    }
    assert_eq!(found(&li, "main.rs")[0], "It starts in src/main.rs");
    assert!(found(&li, "*?[").is_empty());
}

#[test]
fn no_match_gives_nothing() {
    let li = Home::new("li");
    assert!(found(&li, "zeppelin").is_empty());
    li.add("t", "Staging listens on the port");
    li.add("t", "电子邮件");
    for query in ["zeppelin", "what is the zeppelin", "量子"] {
        assert!(found(&li, query).is_empty(), "{query}");
    }
}

#[test]
fn every_filter_applies_before_the_limit() {
    let li = Home::new("li");
    let crowd: Vec<Value> =
        (0..60).map(|n| json!({"content": format!("port {n}"), "topic": "crowd"})).collect();
    assert!(li.http("POST", "/v1/entries", &crowd.into()).status < 300);
    let weak = "a long note that names the port only in passing, among much else";
    let entry = json!({
        "content": weak, "topic": "private/rare", "tags": ["Old", "b"], "type": "lesson", "persona": "work",
        "category": "ops", "importance": 4, "created": "2020-05-01T10:00:00Z", "meta": {"origin_author": "Ada"},
    });
    assert!(li.http("POST", "/v1/entries", &entry).status < 300);
    assert_ne!(column(&li.json("search port --limit 1"), "content"), [weak]);
    for filter in [
        "--topic rare",
        "--topic 'private/ra*'",
        "--team private",
        "--tags old,b",
        "--type lesson",
        "--persona work",
        "--category ops",
        "--min-importance 4",
        "--until 2020-05-01",
        "--author ada",
    ] {
        let results = li.json(format!("search port --limit 1 {filter}"));
        assert_eq!(column(&results, "content"), [weak], "{filter}");
    }
    for (filter, count) in [
        ("--since 2021-01-01", 60),
        ("--author li --kind memory", 61),
        ("--kind task", 0),
        ("--tags b,c", 0),
    ] {
        assert_eq!(
            column(&li.json(format!("search port --limit 0 {filter}")), "id").len(),
            count,
            "{filter}"
        );
    }
}

#[test]
fn pages_follow_each_other() {
    let li = Home::new("li");
    let notes: Vec<Value> = (0..5).map(|n| json!({"content": format!("port {n}")})).collect();
    li.http("POST", "/v1/entries", &notes.into());
    let page = |after: &str| {
        li.http("GET", &format!("/v1/search?q=port&limit=3{after}"), &Value::Null).json()
    };
    let first = page("");
    let second = page(&format!("&after={}", text(&first, "next")));
    assert_eq!(second["next"], Value::Null);
    let paged = [column(&first["entries"], "content"), column(&second["entries"], "content")];
    assert_eq!(paged.concat(), found(&li, "port"));
}

#[test]
fn an_add_tells_of_twins_and_of_similar_entries() {
    let li = Home::new("li");
    let first = li.add("deploy", "Staging listens on port 9090");
    let chinese = li.add("deploy", "部署前必须先运行数据库迁移");
    let similar = |words: &str| li.json(format!("add {words}"))["similar"].clone();
    let twins = similar("'Staging listens on port 9090' --topic deploy");
    assert_eq!((&twins[0]["id"], &twins[0]["score"]), (&json!(first), &json!(1.0)));
    assert_eq!(column(&similar("每次部署之前要运行数据库迁移"), "id"), [chinese]);
    assert!(column(&similar("'The staging server uses port 8080'"), "id").contains(&first));
    assert_eq!(similar("'Lunch is at noon'"), json!([]));
}

#[test]
fn a_changed_fact_is_found_only_by_its_new_value() {
    let li = Home::new("li");
    li.ok("add 'Staging listens on port 8080' --key staging-port");
    let id = text(&li.json("add 'Staging listens on port 9090' --key staging-port"), "id");
    assert_eq!(found(&li, "staging port"), ["Staging listens on port 9090"]);
    assert!(found(&li, "8080").is_empty());
    assert!(li.json(["history", &id]).to_string().contains("8080"));
}

#[test]
fn edits_deletions_and_expiry_show_at_once() {
    let li = Home::new("li");
    let id = li.add("t", "walrus");
    li.ok(["edit", &id, "--content", "narwhal"]);
    assert_eq!((found(&li, "walrus").len(), found(&li, "narwhal").len()), (0, 1));
    for (command, count) in
        [("rm", 0), ("rm --undo", 1), ("edit --expires 2020-01-01", 0), ("edit --expires never", 1)]
    {
        li.ok(format!("{command} {id}"));
        assert_eq!(found(&li, "narwhal").len(), count, "{command}");
    }
}

#[test]
fn shared_entries_come_first_and_each_score_is_explained() {
    let li = Home::new("li");
    li.add("deploy", "Deploys freeze on Fridays");
    li.add("private", "Deploys freeze on Fridays");
    let results = li.json("search frozen deploy --explain");
    assert_eq!((&results[0]["shared"], &results[1]["shared"]), (&json!(true), &json!(false)));
    assert_eq!(column(&results[0]["explain"]["words"], "name"), ["freez", "deploy"]);
    assert!(column(&results[0]["explain"]["boosts"], "name").contains(&"shared".to_owned()));
    let shown = li.ok("search frozen deploy --explain");
    assert!(shown.contains("(private, li") && shown.contains("× shared 1.05"), "{shown}");
}

#[test]
fn a_bad_query_gets_a_clear_error() {
    let li = Home::new("li");
    assert!(li.fails(2, ["search", " "]).contains("empty"));
    for words in [2_000, 25_000] {
        assert!(li.fails(2, ["search", &"word ".repeat(words)]).contains("4096"));
    }
    assert!(li.fails(2, "search port --since 2026-02-30").contains("2026-02-30"));
    assert_eq!(li.http("GET", "/v1/search", &Value::Null).status, 400);
}

#[test]
fn a_member_finds_only_what_it_may_read() {
    let li = Home::new("li");
    li.ok("team create acme");
    let open = li.add("acme/open", "The launch is in May");
    li.add("acme/secret", "The launch code is tangerine");
    let wu = li.recruit("wu", "--team acme --write open");
    wu.wait_for(&open);
    assert_eq!(found(&wu, "launch tangerine"), ["The launch is in May"]);
    assert_eq!(wu.json("stats")["entries"], 1);
    let similar = wu.json("add 'The launch code is tangerine' --topic private")["similar"].clone();
    assert!(!similar.to_string().contains("tangerine"));
}

#[test]
fn a_word_is_found_at_each_keystroke() {
    let li = Home::new("li");
    li.add("t", "Staging deployment");
    for word in ["staging", "deployment"] {
        for typed in 2..=word.len() {
            let path = format!("/v1/search?typing=true&q={}", &word[..typed]);
            let results = li.http("GET", &path, &Value::Null).json();
            assert_eq!(column(&results["entries"], "content"), ["Staging deployment"], "{path}");
        }
    }
}
