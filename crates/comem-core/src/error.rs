//! Why a record is refused, and why a local write fails.

use crate::{DiskError, EntryId, NameError, RecordId};

/// Why a record is not stored. No variant holds any of its content.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It breaks the format.
    #[error("the record is malformed: {0}")]
    Malformed(&'static str),
    /// Its author did not sign it.
    #[error("the record's signature is wrong")]
    Signature,
    /// Its author has never had the right to it, as far as this node's roster goes.
    #[error("the record's author has no right to write it")]
    NoRight,
    /// It belongs to a team that this node is not in, or a topic that it may not read.
    #[error("the record belongs to a team or topic that this node may not hold")]
    NotOurs,
}

/// Why a local write was not made. Except after [`WriteError::Disk`], nothing has changed.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// This node is in no such team.
    #[error("no such team on this node; see `comem team list`")]
    UnknownTeam,
    /// This node shows no such entry.
    #[error("no entry {0}; see `comem list`")]
    UnknownEntry(EntryId),
    /// This node holds no such record.
    #[error("no record {0}; see `comem audit --held`")]
    UnknownRecord(RecordId),
    /// The roster has no such key, or this node no such invite.
    #[error("{0}")]
    NotFound(String),
    /// The agent lacks a right. The text names it and the next step.
    #[error("{0}")]
    NotPermitted(String),
    /// The request makes no sense. The text says why.
    #[error("{0}")]
    Invalid(String),
    /// Something is past its limit.
    #[error("{what} of {size} bytes is over the limit of {limit}; split it or shorten it")]
    TooLarge {
        /// What was measured.
        what: &'static str,
        /// Its size.
        size: usize,
        /// The most that is allowed.
        limit: usize,
    },
    /// A name cannot be used.
    #[error(transparent)]
    Name(#[from] NameError),
    /// The store failed.
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl WriteError {
    pub(crate) fn check_size(what: &'static str, size: usize, limit: usize) -> Result<(), Self> {
        if size > limit { Err(Self::TooLarge { what, size, limit }) } else { Ok(()) }
    }
}

impl From<Refusal> for WriteError {
    fn from(refusal: Refusal) -> Self {
        Self::Invalid(format!("peers would refuse this write: {refusal}"))
    }
}
