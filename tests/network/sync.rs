use crate::support::*;

#[test]
fn sync_returns_once_both_sides_have_everything() {
    let [a, b] = team("acme", ["a", "b"]);
    b.go_offline();
    a.add("notes", "from a");
    b.add("notes", "from b");
    b.go_online();
    let peers = b.json("sync")["peers"].clone();
    assert_eq!(column(&peers, "name"), ["a"]);
    assert_eq!(b.contents(), ["from a", "from b"]);
    assert_eq!(a.contents(), b.contents());
}

#[test]
fn sync_fails_only_while_no_other_machine_has_my_writes() {
    let alone = Home::new("li");
    alone.add("notes", "nobody else could have this");
    alone.ok("sync");
    alone.fails(2, "sync --timeout 0");

    let [a, b] = team("acme", ["a", "b"]);
    a.add("notes", "delivered");
    a.ok("sync");
    b.ok("down");
    a.ok("sync");

    // Another agent of the same home is no other machine, and a restart forgets nothing.
    a.add_agent("claude", "").add("acme/notes", "not delivered");
    assert!(a.fails(1, "sync").contains("acme"));
    a.ok("down --all");
    a.fails(1, "sync --timeout 1");
    a.ok("sync --team personal");
    b.ok("up");
    a.ok("sync");
    assert_eq!(b.contents(), ["delivered", "not delivered"]);
}

#[test]
fn an_agent_that_has_just_started_reads_what_another_wrote_before() {
    let li = Home::new("li");
    let [claude, codex] = ["claude", "codex"].map(|name| li.add_agent(name, ""));
    claude.add("notes", "from claude");
    li.ok("down --all");
    assert_eq!(codex.contents(), ["from claude"]);
}
