//! A home that any release wrote opens, shows what it showed then, and goes on working.

use std::path::Path;

use serde_json::Value;

use crate::support::*;

/// Whether `now` has all that `then` had; a later release may add fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().all(|(name, then)| keeps(&now[name], then))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

fn check(archive: &Path) {
    let li = Home::empty();
    let root = li.path().parent().unwrap();
    Outcome::of(li.program("tar").arg("-xzf").arg(archive).current_dir(root), b"").exits(0);
    // The home remembers the ports of its peers, which other programs may have by now.
    li.go_offline();
    let shown = [
        ("list", li.json("list --limit 0")),
        ("deleted", li.json("list --deleted")),
        ("topics", li.json("status")["topics"].take()),
    ];
    for (name, now) in shown {
        let then = std::fs::read(root.join(format!("shown/{name}.json"))).unwrap();
        let then: Value = serde_json::from_slice(&then).unwrap();
        assert!(then[0].is_object() && keeps(&now, &then), "{name}\nthen: {then:#}\nnow: {now:#}");
    }
    assert_eq!(column(&li.json("search 登录"), "topic"), ["认证"]);
    assert_eq!(li.ok("config get sensitivity"), "high\n");
    assert!(li.agent("claude").contents().contains(&"Run the migrations first".to_owned()));

    let port = text(&li.json("get --key port"), "id");
    assert_eq!(
        li.json(["resolve", &port, "--take", "1"])["content"],
        "Staging listens on port 8080"
    );
    assert_eq!(li.json("add 'port 9191' --topic acme/deploy --key port")["id"], port);
    li.ok("doctor");
}

#[test]
fn the_home_of_every_release_opens() {
    let mut archives = files_under(&repository().join("tests/commands/homes"));
    archives.retain(|file| file.to_string_lossy().ends_with(".tar.gz"));
    assert!(!archives.is_empty());
    archives.iter().for_each(|archive| check(archive));
}
