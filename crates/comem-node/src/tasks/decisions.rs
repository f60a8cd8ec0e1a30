//! Proposing, voting and closing.

use comem_client::tasks::{
    Ballot, CloseDecision, Decision, DecisionState, GetDecision, ListDecisions, Propose, Tally,
    Vote,
};
use comem_client::{ApiError, Kind, build};
use comem_core::{Patch, Row, Target, field, limits};

use super::poll::Cast;
use super::{Poll, filled, find, find_live, read};
use crate::{Node, Place, Reader, fields, network};

pub async fn propose(node: Node, request: Propose) -> Result<Decision, ApiError> {
    filled(&request.content, "the question")?;
    node.write(move |writer| {
        let place = writer.reader().target(request.team.as_deref(), request.topic.as_deref())?;
        let patch = Patch::new().set(field::KIND, Kind::Decision.as_str());
        let patch = patch.set(field::CONTENT, request.content);
        let row = writer.put(place.fresh()?, &patch, request.allow_secret)?.row;
        present(&writer.reader(), &row)
    })
    .await
}

pub async fn vote(node: Node, request: Vote) -> Result<Decision, ApiError> {
    filled(&request.option, "the option")?;
    if request.option.len() > limits::KEY {
        return Err(ApiError::too_large("the option is over the limit of 1 KiB; shorten it"));
    }
    let confidence = fields::check_confidence(request.confidence.unwrap_or(1.0))?;
    node.write(move |writer| {
        let reader = writer.reader();
        let row = find_live(&reader, &request.id, Kind::Decision)?;
        reader.check_writable(&Place::of(&row))?;
        let poll = Poll::of(&row);
        if poll.is_closed {
            return Err(ApiError::conflict(
                "the decision is closed; propose a new one to reopen the question",
            ));
        }
        let saying = poll.vote(reader.me(), request.option.trim(), confidence);
        let row = writer.put(Target::Id(row.id), &saying.patch, false)?.row;
        present(&writer.reader(), &row)
    })
    .await
}

pub async fn close(node: Node, request: CloseDecision) -> Result<Decision, ApiError> {
    let team = find_live(&node.reader(), &request.id, Kind::Decision)?.team;
    // A vote that is on its way should count.
    network::sync_briefly(&node, team).await;
    node.write(move |writer| {
        let reader = writer.reader();
        let row = find_live(&reader, &request.id, Kind::Decision)?;
        if row.creator != reader.me() {
            let proposer = reader.name_of(row.team, row.creator);
            return Err(ApiError::forbidden(format!(
                "only its proposer, {proposer}, can close this decision"
            )));
        }
        let poll = Poll::of(&row);
        if poll.is_closed {
            return present(&reader, &row);
        }
        // The copies hold only what the topic holds already.
        let row = writer.put(Target::Id(row.id), &poll.close().patch, true)?.row;
        present(&writer.reader(), &row)
    })
    .await
}

pub fn get(node: &Node, request: GetDecision) -> Result<Decision, ApiError> {
    let reader = node.reader();
    present(&reader, &find(&reader, &request.id, Kind::Decision)?)
}

pub fn list(node: &Node, request: ListDecisions) -> Result<Vec<Decision>, ApiError> {
    let reader = node.reader();
    let rows = read::rows(&reader, Kind::Decision, request.team, request.topic)?;
    let passes = |row: &&Row| request.state.is_none_or(|wanted| wanted == state(&Poll::of(row)));
    let wanted = rows.iter().filter(passes).take(read::most(request.limit));
    wanted.map(|row| present(&reader, row)).collect()
}

fn state(poll: &Poll) -> DecisionState {
    if poll.is_closed { DecisionState::Closed } else { DecisionState::Open }
}

fn present(reader: &Reader, row: &Row) -> Result<Decision, ApiError> {
    let poll = Poll::of(row);
    let ballot = |cast: Cast| {
        build!(Ballot {
            voter: reader.name_of(row.team, cast.voter),
            option: cast.option.to_owned(),
            confidence: cast.confidence,
        })
    };
    let tally = |count: super::poll::Count| {
        build!(Tally {
            option: count.option().to_owned(),
            score: count.score(),
            votes: count.casts.len(),
            ballots: count.casts.iter().copied().map(ballot).collect(),
        })
    };
    Ok(build!(Decision {
        entry: reader.entry(row)?,
        state: state(&poll),
        proposer: reader.name_of(row.team, row.creator),
        winner: poll.winner(),
        options: poll.counts().into_iter().map(tally).collect(),
        late: poll.late().map(ballot).collect(),
    }))
}
