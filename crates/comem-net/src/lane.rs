//! One-way messages over request-response.
//!
//! A request is a batch of messages, each a 32-bit big-endian length and that
//! many bytes, up to the end of the stream. The response is one zero byte. It
//! says only that the receiver has room for more.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use libp2p::request_response::{self, OutboundRequestId, ProtocolSupport, ResponseChannel};
use libp2p::{PeerId, StreamProtocol};
use tokio::sync::mpsc;

use crate::engine::Command;

/// How many requests a sender keeps open per lane and peer.
pub(crate) const WINDOW: usize = 4;
/// Both directions share one limit, and a finished stream takes a moment to go.
const MAX_STREAMS: usize = 2 * WINDOW + 2;
const MAX_BATCH_MESSAGES: usize = 256;
/// How many of a lane's largest messages may wait for one peer.
const QUEUE_DEPTH: usize = 16;
const MAX_ATTEMPTS: u8 = 3;
/// Lets a full window cross a link of 1 Mbit/s. Dead links are found sooner, by ping.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(90);
const LENGTH_BYTES: usize = 4;

/// Which of the two channels a message travels on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// Open to anyone.
    Hello,
    /// Open only between peers that admit each other.
    Sync,
}

impl Lane {
    /// The size of the largest message.
    pub const fn max_message(self) -> usize {
        match self {
            Self::Hello => 256 << 10,
            Self::Sync => 2 << 20,
        }
    }
}

pub(crate) type Requests = request_response::Behaviour<Codec>;
pub(crate) type RequestEvent = request_response::Event<Vec<Bytes>, ()>;

pub(crate) fn requests(protocol: &'static str, max_bytes: usize) -> Requests {
    let config = request_response::Config::default()
        .with_request_timeout(REQUEST_TIMEOUT)
        .with_max_concurrent_streams(MAX_STREAMS);
    let protocols = [(StreamProtocol::new(protocol), ProtocolSupport::Full)];
    Requests::with_codec(Codec { max_bytes }, protocols, config)
}

pub(crate) fn size(batch: &[Bytes]) -> usize {
    batch.iter().map(Bytes::len).sum()
}

#[derive(Clone)]
pub(crate) struct Codec {
    /// The most that the messages of one batch may add up to.
    max_bytes: usize,
}

impl Codec {
    fn split(&self, mut bytes: Bytes) -> Option<Vec<Bytes>> {
        let mut batch = Vec::new();
        while bytes.has_remaining() && batch.len() < MAX_BATCH_MESSAGES {
            let length = usize::try_from(bytes.try_get_u32().ok()?).ok()?;
            batch.push((length <= bytes.len()).then(|| bytes.split_to(length))?);
        }
        (bytes.is_empty() && !batch.is_empty() && size(&batch) <= self.max_bytes).then_some(batch)
    }
}

impl request_response::Codec for Codec {
    type Protocol = StreamProtocol;
    type Request = Vec<Bytes>;
    type Response = ();

    async fn read_request<T>(&mut self, _: &StreamProtocol, io: &mut T) -> io::Result<Vec<Bytes>>
    where
        T: AsyncRead + Unpin + Send,
    {
        let too_much = self.max_bytes + MAX_BATCH_MESSAGES * LENGTH_BYTES + 1;
        let mut bytes = Vec::new();
        io.take(too_much as u64).read_to_end(&mut bytes).await?;
        bytes.shrink_to_fit();
        self.split(bytes.into()).ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidData, "malformed or oversized batch")
        })
    }

    async fn read_response<T>(&mut self, _: &StreamProtocol, io: &mut T) -> io::Result<()>
    where
        T: AsyncRead + Unpin + Send,
    {
        io.read_exact(&mut [0]).await
    }

    async fn write_request<T>(
        &mut self,
        _: &StreamProtocol,
        io: &mut T,
        batch: Vec<Bytes>,
    ) -> io::Result<()>
    where
        T: AsyncWrite + Unpin + Send,
    {
        // One write, since each write becomes a frame of its own.
        let mut bytes = Vec::with_capacity(size(&batch) + batch.len() * LENGTH_BYTES);
        for message in batch {
            bytes.extend(u32::try_from(message.len()).map_err(io::Error::other)?.to_be_bytes());
            bytes.extend_from_slice(&message);
        }
        io.write_all(&bytes).await
    }

    async fn write_response<T>(&mut self, _: &StreamProtocol, io: &mut T, (): ()) -> io::Result<()>
    where
        T: AsyncWrite + Unpin + Send,
    {
        io.write_all(&[0]).await
    }
}

/// What is still to be sent to one peer on one lane.
pub(crate) struct Outbox {
    lane: Lane,
    waiting: VecDeque<Bytes>,
    waiting_bytes: usize,
    open: HashMap<OutboundRequestId, (Vec<Bytes>, u8)>,
}

impl Outbox {
    pub fn new(lane: Lane) -> Self {
        Self { lane, waiting: VecDeque::new(), waiting_bytes: 0, open: HashMap::new() }
    }

    /// Returns whether there was room.
    pub fn push(&mut self, message: Bytes) -> bool {
        let (max, cost) = (self.lane.max_message(), Self::cost(&message));
        let fits = message.len() <= max && self.waiting_bytes + cost <= QUEUE_DEPTH * max;
        if fits {
            self.waiting_bytes += cost;
            self.waiting.push_back(message);
        }
        fits
    }

    fn cost(message: &Bytes) -> usize {
        message.len() + size_of::<Bytes>()
    }

    /// Sends as much as the window allows, and returns how many bytes that was.
    pub fn flush(&mut self, to: &PeerId, requests: &mut Requests) -> usize {
        let mut sent = 0;
        while self.open.len() < WINDOW && !self.waiting.is_empty() {
            let mut batch = Vec::new();
            let mut room = self.lane.max_message();
            while batch.len() < MAX_BATCH_MESSAGES
                && let Some(message) = self.waiting.pop_front_if(|next| next.len() <= room)
            {
                room -= message.len();
                self.waiting_bytes -= Self::cost(&message);
                batch.push(message);
            }
            sent += size(&batch);
            self.open.insert(requests.send_request(to, batch.clone()), (batch, 1));
        }
        sent
    }

    pub fn acknowledged(&mut self, request: OutboundRequestId) {
        self.open.remove(&request);
    }

    /// Sends a failed batch again, since it may merely have met a connection
    /// that was being replaced. Returns how many messages were given up instead.
    pub fn failed(
        &mut self,
        request: OutboundRequestId,
        to: &PeerId,
        requests: &mut Requests,
    ) -> usize {
        match self.open.remove(&request) {
            Some((batch, attempts)) if attempts < MAX_ATTEMPTS && requests.is_connected(to) => {
                self.open.insert(requests.send_request(to, batch.clone()), (batch, attempts + 1));
                0
            }
            Some((batch, _)) => batch.len(),
            None => 0,
        }
    }
}

/// A delivered request that has yet to be acknowledged.
#[derive(Debug)]
pub(crate) struct Held {
    pub from: PeerId,
    pub lane: Lane,
    pub cost: usize,
    pub stranger: bool,
    pub response: ResponseChannel<()>,
}

/// Keep this until its messages have been dealt with: dropping it lets the sender send more.
#[derive(Debug)]
pub struct Receipt {
    held: Option<Held>,
    commands: mpsc::UnboundedSender<Command>,
}

impl Receipt {
    pub(crate) fn new(held: Held, commands: mpsc::UnboundedSender<Command>) -> Self {
        Self { held: Some(held), commands }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if let Some(held) = self.held.take() {
            self.commands.send(Command::Release(held)).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_batches_within_the_limits_are_read() {
        let split = |bytes: &[u8]| Codec { max_bytes: 3 }.split(Bytes::copy_from_slice(bytes));
        assert_eq!(split(b"\0\0\0\x02ab\0\0\0\x01c").unwrap(), [&b"ab"[..], b"c"]);
        let too_many = [0; LENGTH_BYTES * (MAX_BATCH_MESSAGES + 1)];
        for bad in [&b""[..], b"\0\0", b"\xff\xff\xff\xffa", b"\0\0\0\x04abcd", &too_many] {
            assert_eq!(split(bad), None);
        }
    }

    #[test]
    fn a_queue_refuses_what_is_too_large_and_fills_up() {
        let mut outbox = Outbox::new(Lane::Hello);
        let largest = Bytes::from(vec![0; Lane::Hello.max_message()]);
        assert!(!outbox.push(vec![0; largest.len() + 1].into()));
        let taken = (0..100).filter(|_| outbox.push(largest.clone())).count();
        assert_eq!(taken, QUEUE_DEPTH - 1);
    }
}
