//! Homes are made, and nodes start and stop, without anybody's care.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::*;

#[test]
fn up_starts_a_node_and_says_what_to_try() {
    let home = Home::empty();
    let up = home.run("up").exits(0);
    assert!(up.stdout.contains("is running") && up.stderr.contains("comem add"), "{up:?}");
    assert!(home.is_running());
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(home.dir().socket()), 0o600);
    assert_eq!(mode(home.dir().key_file()), 0o600);

    let pid = home.json("status")["pid"].clone();
    assert_eq!(home.json("up")["pid"], pid);
    home.ok("down");
    assert!(!home.is_running());
    assert_eq!(home.json("down"), json!({"stopped": []}));
}

#[test]
fn help_completions_and_down_make_no_home() {
    let home = Home::empty();
    assert!(home.ok("--help").contains("Memories:"));
    assert!(home.ok("help team create").contains("comem team create acme"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(home.ok(["completions", shell]).contains("conflicts"));
    }
    home.ok("down --all");
    assert!(home.fails(3, "list --agent nobody").contains("init"));
    assert!(!home.path().exists());
}

#[test]
fn ten_first_commands_make_one_home_one_key_and_one_node() {
    let home = Home::empty();
    let statuses: Vec<_> = std::thread::scope(|scope| {
        let commands: Vec<_> = (0..10).map(|_| scope.spawn(|| home.json("status"))).collect();
        commands.into_iter().map(|command| command.join().unwrap()).collect()
    });
    let nodes: BTreeSet<_> = statuses.iter().map(|s| (text(s, "key"), s["pid"].as_u64())).collect();
    assert_eq!(nodes.len(), 1, "{nodes:?}");
    assert_eq!(home.json("agent list").as_array().unwrap().len(), 1);
    let teams = BTreeSet::from_iter(column(&home.json("team list"), "name"));
    assert_eq!(teams, ["personal", "private"].map(String::from).into());
}

#[test]
fn a_killed_node_is_started_by_the_next_command() {
    let li = Home::new("li");
    li.add("notes", "before the crash");
    let before = li.json("status");
    li.kill();
    assert!(li.dir().socket().exists() && li.dir().lock_file().exists());
    assert_eq!(li.contents(), ["before the crash"]);
    let after = li.json("status");
    assert_ne!(after["pid"], before["pid"]);
    assert_eq!(after["key"], before["key"]);
}

#[test]
fn down_stops_a_node_whose_socket_is_gone() {
    let li = Home::new("li");
    fs::remove_file(li.dir().socket()).unwrap();
    assert_eq!(li.json("down"), json!({"stopped": ["li"]}));
    li.ok("up");
}

#[test]
fn a_node_keeps_none_of_its_starters_pipes() {
    let home = Home::empty();
    let mut shell = home.program("sh");
    shell.args(["-c", "\"$0\" up 7>&1 >/dev/null 2>&1"]).arg(binary());
    let mut started = Running::start(&mut shell);
    assert!(started.lines().rest().is_empty());
    assert!(home.is_running());
}

#[test]
fn a_node_of_another_version_is_replaced() {
    let li = Home::new("li");
    li.ok("down");
    let lock = File::create(li.dir().lock_file()).unwrap();
    lock.lock().unwrap();
    let _ = fs::remove_file(li.dir().socket());
    let listener = UnixListener::bind(li.dir().socket()).unwrap();
    let old_node = std::thread::spawn(move || {
        let _lock = lock;
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = r#"{"version":"0.0.1","pid":0}"#;
            let length = body.len();
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            )
            .unwrap();
            if head[0].starts_with("POST /v1/shutdown") {
                return;
            }
        }
    });
    assert_eq!(li.json("status")["version"], comem_client::VERSION);
    old_node.join().unwrap();
}

#[test]
fn run_serves_in_the_foreground_until_it_is_told_to_stop() {
    let li = Home::new("li");
    assert!(li.fails(1, "run").contains("already"));
    li.ok("down");
    let mut node = li.spawn("run");
    eventually("the node listens", || {
        socket::request(&li.dir().socket(), "GET", "/v1/ping", b"").is_ok()
    });
    assert_eq!(li.json("status")["pid"], node.0.id());
    kill_process(Pid::from_child(&node.0), Signal::TERM).unwrap();
    let status = retry("the node ends", || node.0.try_wait().unwrap().ok_or("running"));
    assert!(status.success(), "{status}");
}

#[test]
fn a_home_with_a_very_long_path_works() {
    let home = Home::empty_at(&"很长的路径 with spaces/".repeat(12));
    home.add("notes", "deep down");
    assert_eq!(home.contents(), ["deep down"]);
    home.ok("down");
}

#[test]
fn an_agent_finds_what_another_wrote_before_it_started() {
    let li = Home::new("li");
    let (claude, codex) = (li.add_agent("claude", ""), li.add_agent("codex", ""));
    li.ok("down --all");
    let id = claude.add("deploy", "Staging listens on port 9090");
    assert!(li.is_running());
    assert_eq!(li.wait_for(&id)["author"], "li/claude");
    claude.ok("down");
    assert_eq!(codex.contents(), ["Staging listens on port 9090"]);

    li.ok("down --all");
    assert!(!li.is_running() && !codex.is_running());
    assert_eq!(column(&li.json("agent list"), "name"), ["li", "claude", "codex"]);
}

#[test]
fn init_never_renames_a_home() {
    let li = Home::new("li");
    li.ok("init");
    li.ok("init --name LI");
    assert!(li.fails(1, "init --name wu").contains("li"));
    assert_eq!(li.json("status")["agent"], "li");
}

#[test]
fn settings_last_and_the_environment_overrides_them() {
    let li = Home::new("li");
    li.ok("config set sensitivity high");
    li.ok("down");
    assert_eq!(li.ok("config get sensitivity"), "high\n");
    assert!(li.ok("config list").contains("http.listen"));

    li.ok("down");
    let mut get = li.command("config get sensitivity");
    assert_eq!(Outcome::of(get.env("COMEM_SENSITIVITY", "low"), b"").exits(0).stdout, "low\n");
    li.ok("down");
    li.ok("config unset sensitivity");
    assert_eq!(li.ok("config get sensitivity"), "medium\n");
}
