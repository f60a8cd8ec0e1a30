//! The one thread that changes a node's state. Jobs that arrive during a commit share the next one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use comem_client::ApiError;
use comem_core::{Replica, Syncer, Time};
use tokio::sync::oneshot;

use crate::errors::{OrApiError, bug};
use crate::{Node, Reader, slices, when};

/// How long jobs may gather before the first of them gets its commit.
const GROUP_TIME: Duration = Duration::from_millis(25);
/// Keeps a timer whose work fails every time from spinning the thread.
const PAUSE_AFTER_PANIC: Duration = Duration::from_millis(250);

/// What a job on the writer thread works with. Content goes through [`Writer::put`], not straight to the replica.
pub struct Writer<'a> {
    pub replica: &'a mut Replica,
    pub syncer: &'a mut Syncer,
    pub now: Time,
    pub node: &'a Node,
}

impl<'a> Writer<'a> {
    /// Reads what has been written so far, committed or not. It must not outlive the job.
    pub fn reader(&self) -> Reader<'a> {
        Reader::new(self.replica.view().clone(), self.node.dir(), self.now)
    }
}

/// Answers a job's caller, given how the commit went.
type Reply = Box<dyn FnOnce(&Result<(), ApiError>)>;
/// Does a job's work, and says whether it panicked.
type Work = Box<dyn FnOnce(&mut Writer<'_>) -> (Reply, bool) + Send>;

pub(crate) struct Job(Work);

impl Job {
    pub(crate) fn new<T: Send + 'static>(
        job: impl FnOnce(&mut Writer<'_>) -> Result<T, ApiError> + Send + 'static,
        reply: oneshot::Sender<Result<T, ApiError>>,
    ) -> Self {
        Self(Box::new(move |writer| {
            let outcome = catch_unwind(AssertUnwindSafe(|| job(writer)));
            let panicked = outcome.is_err();
            let result = outcome.unwrap_or_else(|_| Err(bug()));
            let answer = move |commit: &Result<(), ApiError>| {
                let _ = reply.send(result.and_then(|value| commit.clone().map(|()| value)));
            };
            (Box::new(answer), panicked)
        }))
    }
}

pub(crate) enum Message {
    Job(Job),
    Stop,
}

pub(crate) struct WriterThread {
    pub node: Node,
    pub replica: Replica,
    pub syncer: Syncer,
    pub queue: Receiver<Message>,
}

impl WriterThread {
    pub(crate) fn run(mut self) {
        loop {
            let first = match self.queue.recv_timeout(self.syncer.next_wake(when::now())) {
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if !self.run_group(first) {
                return;
            }
        }
    }

    /// Runs the jobs that are waiting and commits them together. Says whether to go on.
    fn run_group(&mut self, mut next: Option<Message>) -> bool {
        let (began, mut replies, mut panicked) = (Instant::now(), Vec::new(), false);
        while let Some(Message::Job(job)) =
            next.take_if(|message| matches!(message, Message::Job(_)))
        {
            let (replica, syncer) = (&mut self.replica, &mut self.syncer);
            let reply;
            (reply, panicked) =
                job.0(&mut Writer { replica, syncer, now: when::now(), node: &self.node });
            replies.push(reply);
            if !panicked && began.elapsed() < GROUP_TIME {
                next = self.queue.try_recv().ok();
            }
        }
        // A panic may have left half of a change in the batch, so none of the group is kept.
        let commit = if panicked {
            Err(bug())
        } else {
            self.guarded(Self::commit).unwrap_or_else(|| Err(bug()))
        };
        if let Err(error) = &commit {
            tracing::error!(%error, "a commit failed");
            self.replica.discard();
            self.syncer.discarded();
        }
        replies.into_iter().for_each(|reply| reply(&commit));
        self.guarded(Self::tick);
        next.is_none()
    }

    fn commit(&mut self) -> Result<(), ApiError> {
        let committed = self.replica.commit().api()?;
        // The batch is durable whatever happens from here on.
        self.guarded(|thread| {
            thread.syncer.committed(&thread.replica, when::now(), &committed);
            slices::committed(&thread.node, &committed);
            thread.flush();
        });
        self.node.note_committed(&committed);
        Ok(())
    }

    fn tick(&mut self) {
        let now = when::now();
        if self.syncer.next_wake(now).is_zero() {
            self.syncer.tick(&self.replica, now);
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.syncer.take_outbound().into_iter().for_each(|message| self.node.send(message));
        self.syncer.take_notices().iter().for_each(|notice| slices::notice(&self.node, notice));
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self))).ok();
        if outcome.is_none() {
            std::thread::sleep(PAUSE_AFTER_PANIC);
        }
        outcome
    }
}
