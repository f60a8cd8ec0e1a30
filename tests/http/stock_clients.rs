//! Other people's clients and checkers, against a real node.

use std::process::Command;

use serde_json::json;

use super::Served;
use crate::support::*;

fn python(home: &Home, script: &str) -> Command {
    let mut python = home.program(test_tools("http").join("bin/python"));
    python.arg(repository().join("tests/http").join(script));
    python
}

#[test]
#[ignore = "needs the websockets package"]
fn a_stock_websocket_client_gets_only_the_topic_that_it_subscribed_to() {
    let node = Served::new();
    let url = format!("{}/ws?token={}", node.url.replacen("http", "ws", 1), node.token);
    let orders = [
        r#"{"subscribe": "topic:launch"}"#,
        "topic:nowhere/x",
        "subscribe topic:b",
        "unsubscribe topic:b",
    ];
    let mut client = Running::start(python(&node.home, "subscribe.py").arg(url).args(orders));
    let lines = client.lines();
    assert_eq!(lines.json(), json!({"subscribed": "topic:launch"}));
    assert_eq!(lines.json()["error"]["code"], "not_found");
    assert_eq!(
        [lines.json(), lines.json()],
        [json!({"subscribed": "topic:b"}), json!({"unsubscribed": "topic:b"})]
    );

    node.home.add("b", "unwanted");
    node.home.add("private/launch", "mine");
    node.home.add("launch", "wanted");
    let document = lines.json();
    assert_eq!(
        [text(&document, "schema"), text(&document, "channel")],
        ["openclaw.memory.v1", "topic:launch"]
    );
    assert_eq!(column(&document["entries"], "content"), ["wanted"]);
}

#[test]
#[ignore = "needs the prometheus-client package"]
fn the_prometheus_parser_accepts_the_metrics_and_they_hold_no_content() {
    let node = Served::new();
    node.home.ok("team create zebra");
    node.home.add("zebra/zebra", "zebra");
    let response = node.curl("/metrics", &[]);
    assert!(
        response.head.contains("application/openmetrics-text") && !response.body.contains("zebra"),
        "{response:?}"
    );
    let samples =
        Outcome::of(&mut python(&node.home, "parse_metrics.py"), response.body.as_bytes()).json();
    for (name, value) in [
        ("entries", 1.0),
        ("records", 4.0),
        ("peers", 0.0),
        ("records_refused_total", 0.0),
        ("sync_lag_seconds", 0.0),
        ("conflict_rate", 0.0),
        ("coverage", 1.0),
        ("consistency", 1.0),
    ] {
        assert_eq!(samples[format!("comem_{name}")], value, "{name} in {samples}");
    }
    assert!(samples["comem_disk_bytes"].as_f64().unwrap() > 0.0);
}

#[test]
#[ignore = "needs Schemathesis and network namespaces"]
fn schemathesis_finds_no_server_error_and_no_mismatch() {
    let home = Home::empty();
    // Generated requests can hold any address, so the node gets a network with nothing else in it.
    let mut isolated = home.program("unshare");
    isolated
        .args(["--map-root-user", "--net", "bash"])
        .arg(repository().join("tests/http/schemathesis.sh"));
    isolated.arg(binary()).arg(test_tools("http").join("bin/schemathesis"));
    let report = Outcome::of(&mut isolated, b"").exits(0).stdout;
    assert!(report.contains("generated"), "{report}");
}
