use std::net::TcpListener;

use serde_json::Value;

use crate::support::*;

fn address(agent: &Agent) -> String {
    retry("the node listens", || {
        agent.json("status")["addresses"][0].as_str().map(str::to_owned).ok_or("no address")
    })
}

fn only_peer(agent: &Agent) -> Value {
    agent.json("peer list")[0].clone()
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[test]
fn status_follows_a_peer_that_dies_and_returns_on_its_port() {
    let [a, b] = team("acme", ["a", "b"]);
    let before = address(&b);
    let state = || a.json("status")["peers"][0].clone();
    eventually("b is in sync", || state()["in_sync"] == true);
    assert_eq!((text(&state(), "name"), text(&state(), "via")), ("b".into(), "direct".into()));

    b.kill();
    eventually("a says why", || {
        only_peer(&a)["problem"].as_str().is_some_and(|why| why.contains("comem up"))
    });
    assert!(
        state()["connected"] == false
            && state()["via"].is_null()
            && state()["last_sync"].is_string()
    );
    assert_eq!(address(&b), before);
    eventually("b is back", || state()["in_sync"] == true);
}

#[test]
fn an_added_address_reconnects_two_that_moved_and_is_remembered() {
    let [a, b] = team("acme", ["a", "b"]);
    let moved = [&a, &b].map(|home| {
        home.ok("down");
        let address = free_address();
        home.ok(["config", "set", "listen", &address]);
        address
    });
    let id = b.add("notes", "written apart");
    eventually("a has lost b", || only_peer(&a)["problem"].is_string());

    let added = a.json(["peer", "add", &moved[1]]);
    assert!(added["name"] == "b" && added["connected"] == true, "{added}");
    a.wait_for(&id);
    for home in [&a, &b] {
        home.ok("down");
    }
    a.wait_for(&b.add("notes", "after both restarted"));
}

#[test]
fn peer_add_refuses_what_leads_to_no_member() {
    let (li, stranger) = (Home::new("li"), Home::new("eve"));
    li.fails(2, "peer add nonsense");
    li.fails(2, ["peer", "add", &address(&li)]);
    assert!(li.fails(1, ["peer", "add", &free_address()]).contains("nothing listens"));
    assert!(li.fails(4, ["peer", "add", &address(&stranger)]).contains("none of your teams"));
    assert_eq!(li.json("peer list"), serde_json::json!([]));
}

#[test]
fn a_port_that_another_node_holds_is_refused_by_name() {
    let (first, second) = (Home::new("a"), Home::new("b"));
    let taken = address(&first);
    let port = taken.split('/').nth(4).unwrap();
    assert!(second.fails(1, ["config", "set", "listen", &taken]).contains(port));
    assert!(second.json("config get listen")["value"].is_null());
    second.fails(2, "config set listen somewhere");
    first.ok(["config", "set", "listen", &taken]);

    second.ok("down");
    let start = Outcome::of(second.command("up").env("COMEM_LISTEN", &taken), b"").exits(1);
    assert!(start.stderr.contains(port), "{start:?}");
}
