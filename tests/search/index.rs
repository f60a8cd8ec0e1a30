//! The index is derived: whatever happens to its files, a search sees what the store holds.

use std::fs;

use serde_json::{Value, json};

use super::found;
use crate::support::*;

#[test]
fn writes_that_were_never_flushed_are_found_after_a_kill() {
    let li = Home::new("li");
    let id = li.add("t", "walrus");
    li.ok("down");
    li.ok(["edit", &id, "--content", "narwhal"]);
    li.kill();
    assert_eq!(found(&li, "walrus narwhal"), ["narwhal"]);
    assert!(found(&li, "walrus").is_empty());
}

#[test]
fn a_missing_or_damaged_index_is_rebuilt() {
    let li = Home::new("li");
    li.add("t", "walrus");
    li.ok("down");
    let index = li.dir().index_dir();
    let terms = files_under(&index)
        .into_iter()
        .find(|file| file.extension().is_some_and(|end| end == "term"));
    fs::write(terms.expect("a stopping node saves its index"), "rubbish").unwrap();
    assert_eq!(found(&li, "walrus"), ["walrus"]);
    li.ok("down");
    fs::remove_dir_all(&index).unwrap();
    assert_eq!(found(&li, "walrus"), ["walrus"]);
}

#[test]
fn an_index_that_is_ahead_of_the_store_is_rebuilt() {
    let li = Home::new("li");
    let id = li.add("t", "walrus");
    li.ok("down");
    let (store, old) = (li.dir().store_dir(), li.user_dir().join("old"));
    assert!(li.program("cp").arg("-R").args([&store, &old]).status().unwrap().success());
    li.ok(["edit", &id, "--content", "narwhal"]);
    li.ok("down");
    fs::remove_dir_all(&store).unwrap();
    fs::rename(&old, &store).unwrap();
    li.add("t", "orca");
    assert_eq!((found(&li, "walrus").len(), found(&li, "narwhal").len()), (1, 0));
}

#[test]
fn a_search_sees_an_acknowledged_edit_while_others_edit_the_entry() {
    let li = Home::new("li");
    let path = format!("/v1/entries/{}", li.add("t", "log"));
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let (li, path) = (&li, &path);
            scope.spawn(move || {
                for round in 0..15 {
                    let word = 1000 + 100 * writer + round;
                    assert_eq!(
                        li.http("PATCH", path, &json!({"append": word.to_string()})).status,
                        200
                    );
                    let results =
                        li.http("GET", &format!("/v1/search?q={word}"), &Value::Null).json();
                    assert_eq!(column(&results["entries"], "id").len(), 1, "{word}");
                }
            });
        }
    });
}
