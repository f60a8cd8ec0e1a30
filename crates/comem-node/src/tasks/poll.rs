//! A decision's votes, as a pure function of its row.
//!
//! A voter adds an own field for each vote and removes none. To close, the proposer copies the
//! latest vote of each voter into its own fields. A copy counts only while the voter's signed
//! original is there, so the result is final and still nobody can vote in another's name.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use comem_core::{AgentKey, Row};

use super::course::{Saying, Voice};

/// Followed by a number that grows with each vote. The value is the confidence, a space and the option.
const VOTE: &str = "vote/";
/// The proposer's, followed by a voter's key.
const COUNTED: &str = "counted/";
pub const CLOSED: &str = "closed";
/// Scores are summed in millionths, so that 0.1 and 0.2 tie with 0.3.
const SCALE: f64 = 1e6;

#[derive(Clone, Copy, PartialEq)]
pub struct Cast<'a> {
    pub voter: AgentKey,
    pub option: &'a str,
    pub confidence: f64,
    written: &'a str,
}

impl<'a> Cast<'a> {
    fn read(voter: AgentKey, written: &'a str) -> Option<Self> {
        let (confidence, option) = written.split_once(' ')?;
        let confidence = confidence.parse().ok().filter(|it| (0.0..=1.0).contains(it))?;
        Some(Self { voter, option, confidence, written })
    }
}

/// The votes for one option.
pub struct Count<'a> {
    millionths: u64,
    /// In order of their voters' keys. The first gives the option its spelling.
    pub casts: Vec<Cast<'a>>,
}

impl Count<'_> {
    pub fn option(&self) -> &str {
        self.casts.first().map_or("", |cast| cast.option)
    }

    pub fn score(&self) -> f64 {
        self.millionths as f64 / SCALE
    }
}

pub struct Poll<'a> {
    pub is_closed: bool,
    proposer: Voice<'a>,
    /// Each voter's votes, by their numbers.
    votes: BTreeMap<AgentKey, BTreeMap<u64, Cast<'a>>>,
}

impl<'a> Poll<'a> {
    pub fn of(row: &'a Row) -> Self {
        let mut votes: BTreeMap<AgentKey, BTreeMap<u64, Cast>> = BTreeMap::new();
        for (voter, name, value) in row.own_fields() {
            let number = name.strip_prefix(VOTE).and_then(|number| number.parse().ok());
            if let Some((number, cast)) =
                number.zip(value.as_str().and_then(|it| Cast::read(voter, it)))
            {
                votes.entry(voter).or_default().insert(number, cast);
            }
        }
        let proposer = Voice::new(row, row.creator);
        Self { is_closed: proposer.get(CLOSED).is_some(), proposer, votes }
    }

    pub fn has_voted(&self, key: AgentKey) -> bool {
        self.votes.contains_key(&key)
    }

    fn latest(&self, voter: AgentKey) -> Option<Cast<'a>> {
        self.votes.get(&voter)?.values().next_back().copied()
    }

    fn counted(&self, voter: AgentKey) -> Option<Cast<'a>> {
        if !self.is_closed {
            return self.latest(voter);
        }
        let copy = self.proposer.text(&format!("{COUNTED}{voter}"))?;
        self.votes.get(&voter)?.values().find(|cast| cast.written == copy).copied()
    }

    /// The options, highest score first.
    pub fn counts(&self) -> Vec<Count<'a>> {
        let mut options: BTreeMap<String, Vec<Cast>> = BTreeMap::new();
        for cast in self.votes.keys().filter_map(|voter| self.counted(*voter)) {
            options.entry(cast.option.to_lowercase()).or_default().push(cast);
        }
        let count = |casts: Vec<Cast<'a>>| Count {
            millionths: casts.iter().map(|cast| (cast.confidence * SCALE).round() as u64).sum(),
            casts,
        };
        let mut counts: Vec<Count> = options.into_values().map(count).collect();
        counts.sort_by_key(|count| Reverse(count.millionths));
        counts
    }

    pub fn winner(&self) -> Option<String> {
        match self.counts().as_slice() {
            [first, second, ..] if first.millionths == second.millionths => None,
            counts => counts.first().map(|count| count.option().to_owned()),
        }
    }

    /// The votes that came after the close, or at the same time.
    pub fn late(&self) -> impl Iterator<Item = Cast<'a>> {
        let latest = self.votes.keys().filter_map(|voter| self.latest(*voter));
        latest.filter(|cast| Some(*cast) != self.counted(cast.voter))
    }

    /// What to write for a vote. It is nothing if that is the voter's vote already.
    pub fn vote(&self, voter: AgentKey, option: &str, confidence: f64) -> Saying {
        let written = format!("{} {option}", confidence.abs());
        let last = self.votes.get(&voter).and_then(|votes| votes.last_key_value());
        let number = last
            .map_or(1, |(number, cast)| number.saturating_add((cast.written != written).into()));
        Saying::by(voter).set(&format!("{VOTE}{number}"), written)
    }

    /// What the proposer writes to close it.
    pub fn close(&self) -> Saying {
        let latest = self.votes.keys().filter_map(|voter| self.latest(*voter));
        latest.fold(Saying::by(self.proposer.key).set(CLOSED, true), |saying, cast| {
            saying.set(&format!("{COUNTED}{}", cast.voter), cast.written)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use comem_core::{Identity, MemoryDisk, Patch, Replica, Target, TeamKind, Time, field};

    use super::*;

    #[test]
    fn a_proposer_cannot_count_a_vote_that_was_never_cast() {
        let (now, identity) = (Time::from_micros(1), Identity::from_secret([7; 32]));
        let mut replica = Replica::open(Arc::new(MemoryDisk::default()), identity, None).unwrap();
        let team = replica.create_team(now, "acme", TeamKind::Shared, "li", [1; 16]).unwrap();
        let target = Target::Seed { team, topic: "plans".parse().unwrap(), seed: [2; 16] };
        let question = Patch::new().set(field::CONTENT, "Which?");
        let mut row = replica.write(now, target, &question).unwrap().row;
        let (li, wu, mo) = (row.creator, AgentKey([1; 32]), AgentKey([2; 32]));
        row.fields.extend([
            (field::own(wu, "vote/1"), "0.4 X".into()),
            (field::own(mo, "vote/1"), "0.9 X".into()),
            (field::own(li, CLOSED), true.into()),
            (field::own(li, &format!("{COUNTED}{wu}")), "0.4 X".into()),
            (field::own(li, &format!("{COUNTED}{mo}")), "0.9 Y".into()),
        ]);
        let poll = Poll::of(&row);
        assert_eq!(poll.winner().as_deref(), Some("X"));
        assert_eq!(poll.late().map(|cast| cast.voter).collect::<Vec<_>>(), [mo]);
    }
}
