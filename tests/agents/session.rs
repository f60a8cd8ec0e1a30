//! A bare MCP client, which lets a test send what no well-behaved one would.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

pub const MAX_REPLY_CHARS: usize = 8_000;

pub struct Session {
    pub server: Running,
    /// The result of `initialize`.
    pub greeting: Value,
    lines: Lines,
    requests: u64,
}

impl Session {
    pub fn of(agent: &Agent) -> Self {
        Self::start(&mut agent.command("mcp"))
    }

    pub fn start(command: &mut Command) -> Self {
        let mut server = Running::start(command);
        let mut session =
            Self { lines: server.lines(), server, greeting: Value::Null, requests: 0 };
        let client = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        session.greeting = session.request("initialize", hello)["result"].take();
        session
            .write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        session
    }

    pub fn write(&mut self, line: &str) {
        writeln!(self.server.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        let id = self.requests;
        self.write(
            &json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
        id
    }

    /// The next message, which must be one of the protocol's.
    #[track_caller]
    pub fn receive(&self) -> Value {
        let message = self.lines.json();
        assert_eq!(message["jsonrpc"], "2.0", "{message}");
        message
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        std::iter::repeat_with(|| self.receive()).find(|answer| answer["id"] == id).unwrap()
    }

    /// Starts a call without waiting for its answer.
    pub fn begin(&mut self, tool: &str, arguments: Value) {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}));
    }

    /// The text of the next answer, as `Err` if the tool failed. No answer may be long.
    #[track_caller]
    pub fn finish(&self) -> Result<String, String> {
        let answer = self.receive();
        assert!(answer.to_string().chars().count() < MAX_REPLY_CHARS * 2, "{answer}");
        let reply = text(&answer["result"]["content"][0], "text");
        assert!(reply.chars().count() < MAX_REPLY_CHARS, "{reply}");
        if answer["result"]["isError"] == true { Err(reply) } else { Ok(reply) }
    }

    #[track_caller]
    pub fn attempt(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        self.begin(tool, arguments);
        self.finish()
    }

    /// The JSON of a call that must succeed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.attempt(tool, arguments).unwrap()).unwrap()
    }
}
