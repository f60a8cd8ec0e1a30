//! What reaches the terminal, and what happens when nobody reads.

use std::process::Stdio;

use crate::support::*;

const HOSTILE: &str = "a\x1b[2J\x1b]0;title\x07\u{9b}31m\rb\u{202e}c\x7f";

fn is_inert(output: &str) -> bool {
    output.chars().all(|c| c == '\n' || c == '\t' || !(c.is_control() || c == '\u{202e}'))
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let li = Home::new("li");
    let meta = format!("k={HOSTILE}");
    let added = li.json(["add", &format!("needle {HOSTILE}"), "--title", HOSTILE, "--meta", &meta]);
    let id = text(&added, "id");
    let commands = [
        format!("get {id}"),
        format!("history {id}"),
        "list".into(),
        "search needle".into(),
        "watch --after 0 --limit 1".into(),
        "audit".into(),
        "context".into(),
        "reflect --period week".into(),
        format!("add 'needle {HOSTILE}'"),
    ];
    for command in
        commands.iter().flat_map(|command| [command.clone(), format!("{command} --json")])
    {
        let outcome = li.run(&command).exits(0);
        assert!(is_inert(&outcome.stdout) && is_inert(&outcome.stderr), "{outcome:?}");
    }
    assert_eq!(li.json(["get", &id])["title"], HOSTILE);
    for mistake in [["get", "--key", HOSTILE], ["list", "--limit", HOSTILE]] {
        let outcome = li.run(mistake);
        assert!(!outcome.succeeded() && is_inert(&outcome.stderr), "{outcome:?}");
    }
}

#[test]
fn tables_line_up_with_chinese_text() {
    let li = Home::new("li");
    li.add("部署流程", "第一条\n第二行");
    li.add("ci", "second");
    let table = li.ok("list");
    let start = |word: &str| {
        let line = table.lines().find(|line| line.contains(word)).unwrap();
        unicode_width::UnicodeWidthStr::width(&line[..line.find(word).unwrap()])
    };
    assert_eq!(table.lines().count(), 3, "{table}");
    assert_eq!([start("第一条 第二行"), start("second")], [start("CONTENT"); 2], "{table}");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let li = Home::new("li");
    li.add("notes", "something to print");
    let commands = [
        "list",
        "list --json",
        "status",
        "--help",
        "completions bash",
        "watch --after 0 --json",
        "export --format jsonl",
    ];
    for words in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = li.command(words).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !stderr.contains("error"), "{words}: {stderr}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    let li = Home::new("li");
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = li.command("status").stdout(full).stderr(Stdio::piped()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"));
}

#[test]
#[ignore = "needs util-linux's script for a terminal"]
fn a_terminal_gets_colour_and_questions() {
    let li = Home::new("li");
    li.add("scratch", "doomed");
    let on_terminal = |variables: &str, words: &str, typed: &str| {
        let line = format!("TERM=xterm {variables} \"$PROGRAM\" {words}");
        let mut script = li.program("script");
        script.args(["-qec", &line, "/dev/null"]).env("PROGRAM", binary()).env_remove("NO_COLOR");
        Outcome::of(script.env("SHELL", "/bin/sh"), typed.as_bytes())
    };
    assert!(on_terminal("", "list", "").stdout.contains("\x1b[36m"));
    assert!(!on_terminal("NO_COLOR=1", "list", "").stdout.contains('\x1b'));
    assert!(
        on_terminal("", "rm --topic scratch", "\n")
            .exits(1)
            .stdout
            .contains("Delete 1 entry? [y/N]")
    );
    assert_eq!(li.contents(), ["doomed"]);
    on_terminal("", "rm --topic scratch", "y\n").exits(0);
    assert!(li.contents().is_empty());
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_commands_and_options() {
    let home = Home::empty();
    home.write("comem.bash", home.ok("completions bash"));
    let complete = |typed: &str| {
        let script = r#"source comem.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _comem comem "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
        Outcome::of(home.program("bash").args(["-c", script, "bash"]).args(typed.words()), b"")
            .exits(0)
            .stdout
    };
    assert_eq!(complete("comem team cr"), "create\n");
    assert_eq!(complete("comem list --min"), "--min-importance\n");
}
