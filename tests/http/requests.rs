//! Bad requests, the socket itself, and the node's description of its routes.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{call, get, listed, refused};
use crate::support::*;

#[test]
fn a_bad_request_is_told_its_cause_and_changes_nothing() {
    let li = Home::new("li");
    let tags: Vec<String> = (0..65).map(|number| number.to_string()).collect();
    for (body, status, cause) in [
        (json!({}), 400, "content"),
        (json!("text"), 400, "JSON object"),
        (json!({"content": " "}), 400, "empty"),
        (json!({"content": 5}), 400, "`content` must be text"),
        (json!({"content": "x", "tag": ["a"]}), 400, "unknown field \"tag\""),
        (json!({"content": "x", "importance": 6}), 400, "from 1 to 5"),
        (json!({"content": "x", "confidence": -0.5}), 400, "from 0 to 1"),
        (json!({"content": "x", "priority": "P9"}), 400, "P0, P1, P2"),
        (json!({"content": "x", "expires": "2026-02-30"}), 400, "2026-02-30"),
        (json!({"content": "x", "topic": "nobody/notes"}), 404, "nobody"),
        (json!({"content": "x", "topic": "private/a", "team": "personal"}), 400, "only one team"),
        (json!({"content": "x", "topic": "t".repeat(129)}), 400, "128"),
        (json!({"content": "x", "links": [{"id": "zzzz"}]}), 404, "zzzz"),
        (json!({"content": "x", "tags": tags}), 413, "64"),
        (json!({"content": "x", "tags": ["界".repeat(43)]}), 413, "128"),
        (json!({"content": "x", "key": "k".repeat(1025)}), 413, "1 KiB"),
        (json!({"content": "x".repeat((64 << 10) + 1)}), 413, "64 KiB"),
    ] {
        refused(&li.http("POST", "/v1/entries", &body), status, cause);
    }
    let raw =
        |body: &[u8]| socket::request(&li.dir().socket(), "POST", "/v1/entries", body).unwrap();
    refused(&raw(b"{\"content\": "), 400, "not JSON");
    refused(&raw(b"{\"content\": \"\xff\"}"), 400, "not JSON");
    refused(&raw(&[b'['; 100_000]), 413, "64");
    refused(&raw(&vec![b' '; (16 << 20) + 1]), 413, "16 MiB");
    for (method, path, status, cause) in [
        ("GET", "/v1/entries?limit=many", 400, "`limit`"),
        ("GET", "/v1/entries?limit=-1", 400, "`limit`"),
        ("GET", "/v1/entries?after=x", 400, "next"),
        ("GET", "/v1/entries/%FF", 400, "UTF-8"),
        ("GET", "/v1/entries/%E7%99%BB", 404, "登"),
        ("GET", "/v1/nothing", 404, "openapi.json"),
        ("PUT", "/v1/entries", 405, "PUT"),
    ] {
        refused(&li.http(method, path, &Value::Null), status, cause);
    }
    assert!(listed(&li, "/v1/entries").is_empty());
}

#[test]
fn what_is_just_within_the_limits_is_taken() {
    let li = Home::new("li");
    let tags: Vec<String> = (0..64).map(|number| format!("{number:0128}")).collect();
    let nested = (0..62).fold(json!("[[[\"{{{"), |inner, _| json!([inner]));
    let body = json!({
        "content": "x".repeat(64 << 10), "tags": tags, "key": "k".repeat(1024), "topic": "t".repeat(128),
        "meta": {"nested": nested},
    });
    let added = call(&li, "POST", "/v1/entries", body.clone());
    assert_eq!((&added["tags"], &added["meta"]), (&body["tags"], &body["meta"]));
    let path = format!("/v1/entries/{}", text(&added, "id"));
    refused(&li.http("PATCH", &path, &json!({"add_tags": ["one more"]})), 413, "64");
    refused(&li.http("PATCH", &path, &json!({"append": "one more"})), 413, "limit");
}

#[test]
fn only_the_owner_can_use_the_socket_and_key_even_of_a_home_with_a_long_path() {
    let li = Home::empty_at(&"a-long-folder/".repeat(20));
    li.add("notes", "deep");
    assert_eq!(listed(&li, "/v1/entries"), ["deep"]);
    let (socket, key) = (li.dir().socket(), li.dir().key_file());
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [mode(&socket), mode(socket.parent().unwrap()), mode(&key), mode(li.path())],
        [0o600, 0o700, 0o600, 0o700]
    );
    li.ok("down");
    assert!(!socket.exists());
}

#[test]
fn the_most_detailed_log_holds_nothing_that_was_written_or_asked() {
    let li = Home::new("li");
    li.ok("config set log trace");
    let body = json!({"content": "zebra", "title": "zebra", "tags": ["zebra"], "key": "zebra", "meta": {"zebra": 1}});
    let id = text(&call(&li, "POST", "/v1/entries", body), "id");
    li.ok(format!("edit {id} --append zebra"));
    li.http("GET", "/v1/search?q=zebra", &Value::Null);
    li.http("POST", "/v1/entries", &json!({"content": "x", "priority": "zebra"}));
    li.ok("down");
    let logs = li.dir().log_dir();
    assert!(!files_holding(&logs, "started").is_empty());
    assert_eq!(files_holding(&logs, "zebra"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn the_description_has_the_documented_routes_and_no_dangling_reference() {
    let document = get(&Home::new("li"), "/v1/openapi.json");
    for (path, methods) in [
        ("/v1/entries", "get post"),
        ("/v1/entries/{id}", "get patch delete"),
        ("/v1/events", "get"),
        ("/v1/status", "get"),
        ("/metrics", "get"),
        ("/sync", "get post"),
        ("/ws", "get"),
    ] {
        methods.split(' ').for_each(|method| {
            assert!(document["paths"][path][method].is_object(), "{method} {path}")
        });
    }
    for rest in document.to_string().split(r##""$ref":"#"##).skip(1) {
        let reference = rest.split('"').next().unwrap();
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    let operations = document["paths"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|path| path.as_object().unwrap().values());
    let mut names = std::collections::BTreeSet::new();
    for operation in operations {
        assert!(
            names.insert(text(operation, "operationId")) && !text(operation, "summary").is_empty(),
            "{operation}"
        );
    }
}
