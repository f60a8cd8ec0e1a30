//! HTTP over the node's Unix socket.

use std::io::{ErrorKind, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::{Request, Response, header};
use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;

use crate::operation::encode;
use crate::{ApiError, ErrorBody, ErrorCode, EventStream, Method, Operation, Watch};

const MAX_IDLE_CONNECTIONS: usize = 8;
/// The largest request body that a node takes.
const MAX_BODY_BYTES: usize = 16 << 20;
/// HTTP libraries refuse a longer path and query.
const MAX_TARGET_BYTES: usize = 60_000;

#[derive(Debug)]
struct Connection {
    sender: SendRequest<Full<Bytes>>,
    /// A second handle to the socket.
    probe: std::os::unix::net::UnixStream,
}

impl Connection {
    /// Asks the socket itself, since a runtime that has been busy may not have seen yet that the node has gone.
    fn is_open(&self) -> bool {
        (&self.probe).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

/// A client of one node. Clones share their open connections, and calls may run at once. It needs a tokio runtime.
#[derive(Clone, Debug)]
pub struct Client {
    socket: PathBuf,
    idle: Arc<Mutex<Vec<Connection>>>,
}

impl Client {
    /// A client of the node at `socket`. It connects on first use, and again after the node has restarted.
    pub fn new(socket: impl Into<PathBuf>) -> Self {
        Self { socket: socket.into(), idle: Arc::default() }
    }

    /// The socket that this client connects to.
    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Sends a request and waits for its answer. A request is never sent twice.
    ///
    /// After [`ErrorCode::Unreachable`] it is safe to start the node and call again.
    pub async fn call<Op: Operation>(&self, operation: &Op) -> Result<Op::Output, ApiError> {
        let (target, body) = encode(Op::METHOD, Op::PATH, operation)?;
        let answer = self.call_raw(Op::METHOD, &target, body).await?;
        serde_json::from_slice(&answer).map_err(|error| {
            ApiError::failed(format!(
                "cannot read the node's answer ({error}); restart it with `comem down`"
            ))
        })
    }

    /// Sends a request to a route that has no [`Operation`], such as `/metrics`, and gives the answer's body.
    pub async fn call_raw(
        &self,
        method: Method,
        target: &str,
        body: Vec<u8>,
    ) -> Result<Bytes, ApiError> {
        let (connection, response) = self.send(method, target, body).await?;
        let answer = response.into_body().collect().await.map_err(interrupted)?.to_bytes();
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
        Ok(answer)
    }

    /// Subscribes to changes. Every write acknowledged after this returns is in the stream.
    pub async fn events(&self, watch: &Watch) -> Result<EventStream, ApiError> {
        let (target, body) = encode(Method::Get, Watch::PATH, watch)?;
        let (_, response) = self.send(Method::Get, &target, body).await?;
        Ok(EventStream::new(response))
    }

    async fn send(
        &self,
        method: Method,
        target: &str,
        body: Vec<u8>,
    ) -> Result<(Connection, Response<Incoming>), ApiError> {
        let mut request = request(method, target, body)?;
        loop {
            let reused = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let fresh = reused.is_none();
            let mut connection = match reused {
                Some(connection) if connection.is_open() => connection,
                Some(_) => continue,
                None => self.connect().await?,
            };
            if connection.sender.ready().await.is_err() && !fresh {
                continue;
            }
            match connection.sender.try_send_request(request).await {
                Ok(response) if response.status().is_success() => {
                    return Ok((connection, response));
                }
                Ok(response) => return Err(refusal(response).await),
                Err(mut error) => match error.take_message() {
                    Some(unsent) if !fresh => request = unsent,
                    Some(_) => return Err(self.unreachable(error.into_error())),
                    None => return Err(interrupted(error.into_error())),
                },
            }
        }
    }

    async fn connect(&self) -> Result<Connection, ApiError> {
        let stream =
            UnixStream::connect(&self.socket).await.map_err(|error| self.unreachable(error))?;
        // The socket of a home with a long path is in a folder that other users could have made first.
        let listener = stream.peer_cred().map_err(|error| self.unreachable(error))?.uid();
        let me = rustix::process::geteuid();
        if listener != me.as_raw() && !(me.is_root() && self.is_in_home_of(listener)) {
            let socket = self.socket.display();
            return Err(ApiError::forbidden(format!(
                "another user listens on {socket}; use a home of your own"
            )));
        }
        let probe =
            stream.as_fd().try_clone_to_owned().map_err(|error| self.unreachable(error))?.into();
        let (sender, connection) = http1::handshake(TokioIo::new(stream))
            .await
            .map_err(|error| self.unreachable(error))?;
        tokio::spawn(connection);
        Ok(Connection { sender, probe })
    }

    fn is_in_home_of(&self, user: u32) -> bool {
        use std::os::unix::fs::MetadataExt;
        let shared = self.socket.starts_with(crate::home::shared_socket_dir());
        !shared && self.socket.metadata().is_ok_and(|socket| socket.uid() == user)
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> ApiError {
        let message = format!(
            "no node answers at {} ({cause}); start it with `comem up`",
            self.socket.display()
        );
        ApiError::new(ErrorCode::Unreachable, message)
    }
}

fn request(method: Method, target: &str, body: Vec<u8>) -> Result<Request<Full<Bytes>>, ApiError> {
    if body.len() > MAX_BODY_BYTES {
        return Err(ApiError::too_large(
            "the request is over the limit of 16 MiB; send it in parts",
        ));
    }
    if target.len() > MAX_TARGET_BYTES {
        return Err(ApiError::too_large(format!(
            "the query is over the limit of {MAX_TARGET_BYTES} bytes; shorten it"
        )));
    }
    Request::builder()
        .method(method.as_str())
        .uri(target)
        .header(header::HOST, "localhost")
        .header(header::CONTENT_TYPE, "application/json")
        .body(Full::from(body))
        .map_err(|error| ApiError::invalid(format!("cannot encode the request: {error}")))
}

async fn refusal(response: Response<Incoming>) -> ApiError {
    let status = response.status();
    match response.into_body().collect().await {
        Ok(body) => serde_json::from_slice::<ErrorBody>(&body.to_bytes()).map_or_else(
            |_| ApiError::failed(format!("the node answered {status}")),
            |body| body.error,
        ),
        Err(error) => interrupted(error),
    }
}

pub(crate) fn interrupted(cause: hyper::Error) -> ApiError {
    ApiError::unavailable(format!(
        "the node stopped before it had answered ({cause}); check the result and try again"
    ))
}
