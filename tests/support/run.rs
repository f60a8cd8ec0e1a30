//! Running one command and reading what it did.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use serde_json::Value;

/// A command line: one string that is split as a shell would, or the words themselves.
pub trait Words {
    fn words(&self) -> Vec<String>;
}

impl Words for str {
    fn words(&self) -> Vec<String> {
        shlex::split(self).unwrap_or_else(|| panic!("unbalanced quotes in {self:?}"))
    }
}

impl Words for String {
    fn words(&self) -> Vec<String> {
        self.as_str().words()
    }
}

impl<Word: AsRef<str>> Words for [Word] {
    fn words(&self) -> Vec<String> {
        self.iter().map(|word| word.as_ref().to_owned()).collect()
    }
}

impl<Word: AsRef<str>, const N: usize> Words for [Word; N] {
    fn words(&self) -> Vec<String> {
        self.as_slice().words()
    }
}

impl<Word: AsRef<str>> Words for Vec<Word> {
    fn words(&self) -> Vec<String> {
        self.as_slice().words()
    }
}

impl<Inner: Words + ?Sized> Words for &Inner {
    fn words(&self) -> Vec<String> {
        (**self).words()
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Outcome {
    pub command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs `command` to its end with `input` on its stdin.
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let words = command.get_args().map(|word| word.to_string_lossy());
        let shown = words.collect::<Vec<_>>().join(" ").chars().take(300).collect();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A command may rightly refuse its input before it has read all of it.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Self {
            command: shown,
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let Self { command, stdout, stderr, .. } = &self;
        assert_eq!(self.code, Some(code), "`{command}`\nstdout: {stdout}\nstderr: {stderr}");
        self
    }

    /// What a successful command printed, as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        let done = self.exits(0);
        match serde_json::from_str(&done.stdout) {
            Ok(value) => value,
            Err(error) => panic!("not JSON ({error}): {done:?}"),
        }
    }
}

/// A long-running command, which is killed when this is dropped.
pub struct Running(pub Child);

impl Running {
    /// Starts `command` with pipes to its stdin and stdout.
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    /// Its stdout, line by line. Call this once.
    pub fn lines(&mut self) -> Lines {
        Lines::of(self.0.stdout.take().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Lines from a pipe or socket, each awaited with a deadline.
pub struct Lines(Receiver<String>);

impl Lines {
    pub fn of(source: impl std::io::Read + Send + 'static) -> Self {
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            let lines = std::io::BufRead::lines(std::io::BufReader::new(source));
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(receiver)
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.0.recv_timeout(super::PATIENCE).expect("another line")
    }

    /// Every line until the other end closes.
    #[track_caller]
    pub fn rest(self) -> Vec<String> {
        let mut lines = Vec::new();
        loop {
            match self.0.recv_timeout(super::PATIENCE) {
                Ok(line) => lines.push(line),
                Err(RecvTimeoutError::Disconnected) => return lines,
                Err(RecvTimeoutError::Timeout) => panic!("still open after {lines:?}"),
            }
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }
}
