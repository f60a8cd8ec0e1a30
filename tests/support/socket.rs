//! Requests written straight to the control socket, as `curl --unix-socket` would.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use serde_json::Value;

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Sends one request with a JSON content type. Fails if the node is gone or its reply is cut short.
pub fn request(socket: &Path, method: &str, path: &str, body: &[u8]) -> io::Result<Response> {
    let mut stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(super::PATIENCE))?;
    // HTTP/1.0 keeps the reply free of chunk framing.
    let head = format!(
        "{method} {path} HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\n\r\n",
        body.len()
    );
    // The node may answer and hang up before it has read a body that is too large.
    let sent = stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(body));
    let mut reply = Vec::new();
    let received = stream.read_to_end(&mut reply);
    parse(&String::from_utf8_lossy(&reply))
        .ok_or_else(|| sent.and(received).err().unwrap_or(io::ErrorKind::UnexpectedEof.into()))
}

fn parse(reply: &str) -> Option<Response> {
    let (head, body) = reply.split_once("\r\n\r\n")?;
    let status = head.split(' ').nth(1)?.parse().ok()?;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let is_whole = length.is_none_or(|length: usize| body.len() >= length);
    is_whole.then(|| Response { status, head: head.to_owned(), body: body.to_owned() })
}
