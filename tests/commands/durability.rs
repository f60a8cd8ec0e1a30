//! An acknowledged write is never lost.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::*;

fn entries(agent: &Agent) -> BTreeMap<String, String> {
    let all = agent.json("list --limit 0");
    column(&all, "id").into_iter().zip(column(&all, "content")).collect()
}

#[test]
fn a_hundred_processes_write_at_once() {
    let li = Home::new("li");
    let write = |n| {
        let content = format!("note {n}");
        (li.add("busy", &content), content)
    };
    let acknowledged: BTreeMap<_, _> = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..100).map(|n| scope.spawn(move || write(n))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(acknowledged.len(), 100);
    assert_eq!(entries(&li), acknowledged);
}

#[test]
fn twenty_appends_at_once_each_land_once() {
    let li = &Home::new("li");
    let id = &li.add("log", "line 00");
    let lines: Vec<_> = (0..=20).map(|n| format!("line {n:02}")).collect();
    std::thread::scope(|scope| {
        for line in &lines[1..] {
            scope.spawn(move || li.ok(["edit", id, "--append", line]));
        }
    });
    let content = text(&li.json(["get", id]), "content");
    let mut found: Vec<_> = content.lines().collect();
    found.sort_unstable();
    assert_eq!(found, lines);
}

#[test]
fn twenty_kills_among_writers_lose_no_acknowledged_entry() {
    const WRITERS: usize = 4;
    let li = Home::new("li");
    let socket = li.dir().socket();
    let (acknowledged, serial) = (Mutex::new(BTreeMap::new()), AtomicUsize::new(0));
    let write_until_the_node_dies = || loop {
        let n = serial.fetch_add(1, Ordering::Relaxed);
        // Large values take another way through the store than small ones.
        let content =
            format!("note {n} {}", "x ".repeat(if n % 10 == 0 { 10_000 } else { 10 })) + ".";
        let body = json!({"content": content}).to_string();
        let Ok(reply) = socket::request(&socket, "POST", "/v1/entries", body.as_bytes()) else {
            return;
        };
        acknowledged.lock().unwrap().insert(text(&reply.json(), "id"), content);
    };
    for _ in 0..20 {
        let goal = acknowledged.lock().unwrap().len() + fastrand::usize(1..12);
        std::thread::scope(|scope| {
            let writers: Vec<_> =
                (0..WRITERS).map(|_| scope.spawn(write_until_the_node_dies)).collect();
            eventually("writes go on", || {
                acknowledged.lock().unwrap().len() >= goal
                    || writers.iter().all(|writer| writer.is_finished())
            });
            li.kill();
        });
        li.ok("up");
    }
    let (acknowledged, stored) = (acknowledged.into_inner().unwrap(), entries(&li));
    let lost: Vec<_> =
        acknowledged.iter().filter(|(id, text)| stored.get(*id) != Some(text)).collect();
    assert!(
        acknowledged.len() >= 20 && lost.is_empty(),
        "lost {} of {}",
        lost.len(),
        acknowledged.len()
    );
    assert_eq!(li.json("search note --limit 0").as_array().unwrap().len(), stored.len());
}

#[test]
#[ignore = "mounts a small disk in a namespace of its own"]
fn a_full_disk_gives_an_error_and_works_again_once_there_is_room() {
    const SCRIPT: &str = r#"
        comem=$0
        mkdir "$COMEM_HOME" && mount -t tmpfs -o size=24m small "$COMEM_HOME" || exit 1
        trap '"$comem" down >/dev/null' EXIT
        write() { "$comem" add "$1 $(od -An -N6000 -tx1 /dev/urandom)" --title "$1" >/dev/null; }
        write before && echo "written before"
        cat /dev/zero > "$COMEM_HOME/ballast" 2>/dev/null
        for n in 1 2 3 4 5 6; do
            if write "full$n"; then echo "written full$n"; else echo "refused $?"; fi
        done
        rm "$COMEM_HOME/ballast"
        write after && echo "written after"
        "$comem" down >/dev/null
        "$comem" list --json
    "#;
    let home = Home::empty();
    let outcome =
        Outcome::of(home.program("unshare").args(["-rm", "sh", "-c", SCRIPT]).arg(binary()), b"")
            .exits(0);
    let (log, listing) = outcome.stdout.trim_end().rsplit_once('\n').unwrap();
    let stored = column(&serde_json::from_str(listing).unwrap(), "title");
    let written: Vec<_> = log.lines().filter_map(|line| line.strip_prefix("written ")).collect();
    assert!(
        log.contains("refused 1") && outcome.stderr.contains("space"),
        "{log}\n{}",
        outcome.stderr
    );
    assert!(written.contains(&"before") && written.contains(&"after"), "{log}\n{}", outcome.stderr);
    assert!(written.iter().all(|title| stored.iter().any(|found| found == title)), "{stored:?}");
}

#[test]
#[ignore = "gives up root's rights in a namespace of its own"]
fn a_read_only_home_acknowledges_only_what_it_keeps() {
    let home = Home::empty();
    let run = |words: &[&str]| {
        let mut unprivileged = home.program("unshare");
        Outcome::of(unprivileged.arg("--map-user=1000").arg(binary()).args(words), b"")
    };
    let chmod = |mode| home.program("chmod").args(["-R", mode]).arg(home.path()).status().unwrap();
    run(&["add", "before"]).exits(0);
    chmod("a-w");
    let mut acknowledged = vec!["before".to_owned()];
    for n in 0..5 {
        let content = format!("meanwhile {n} {}.", "x ".repeat(20_000));
        match run(&["add", &content]) {
            outcome if outcome.succeeded() => acknowledged.push(content),
            outcome => drop(outcome.exits(1)),
        }
    }
    home.kill();
    assert!(run(&["add", "refused"]).exits(1).stderr.contains("Permission denied"));

    chmod("u+w");
    run(&["add", "then"]).exits(0);
    acknowledged.push("then".to_owned());
    assert!(column(&run(&["list", "--json"]).json(), "content").iter().rev().eq(&acknowledged));
}
