//! This agent's own changes to a roster.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Replica, rows::affected};
use crate::{
    AgentKey, DiskError, EntryId, Grant, Policy, Rank, Record, RecordId, Rights, RightsRecord,
    Roster, SetId, Team, TeamId, TeamKind, Time, Topic, View, WriteError, fold_name, limits,
    proto::record::{self as pb, signed::Body},
    roster::needs_admin,
};

/// About half a megabyte.
const IDS_PER_KEEP: usize = 16_384;

/// What a change of rights does to records that are already written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RightsChange {
    /// Records that would have stopped counting, and are kept.
    pub kept: usize,
    /// Held records that count again.
    pub restored: usize,
    /// Whether anything is written: giving a key what it already has writes nothing.
    pub is_changed: bool,
}

fn not_permitted<T>(why: String) -> Result<T, WriteError> {
    Err(WriteError::NotPermitted(why))
}

impl View {
    /// Says why this agent may not `act` as an admin of the team, if it may not.
    pub fn check_admin(&self, team: TeamId, act: &str) -> Result<(), WriteError> {
        let team = self.team(team).ok_or(WriteError::UnknownTeam)?;
        if team.roster.member(self.me).is_some_and(|me| me.is_admin()) {
            return Ok(());
        }
        not_permitted(format!(
            "only an admin of {} may {act}; see `comem member list` for whom to ask",
            team.name
        ))
    }

    /// The topic records that count under `from` by right or by a `Keep`, and not under `to`.
    fn counting_only_under(
        &self,
        team: TeamId,
        from: &Roster,
        to: &Roster,
    ) -> Result<Vec<RecordId>, DiskError> {
        let mut ids = Vec::new();
        for (topic, set) in self.topics(team) {
            let records =
                self.records_by(set.id, Time::default(), &affected(from, to, topic, &set.authors))?;
            let is_lost = |(id, author): &(RecordId, AgentKey)| {
                from.backs(*id, *author, topic) && !to.backs(*id, *author, topic)
            };
            ids.extend(records.into_iter().filter(is_lost).map(|(id, _)| id));
        }
        Ok(ids)
    }

    /// The record that gives `subject` this grant, or removes it, if this agent may write one.
    fn rights_record(
        &self,
        team: &Team,
        subject: AgentKey,
        grant: Option<Grant>,
    ) -> Result<RightsRecord, WriteError> {
        let (roster, name, who) = (&team.roster, &team.name, team.roster.name_of(subject));
        let (current, removed) = (roster.member(subject), grant.is_none());
        let mut grant = match (grant, current) {
            (Some(grant), _) => Grant { name: fold_name(&grant.name)?, ..grant },
            (None, Some(member)) => {
                Grant::new(&member.name, member.rank.min(Rank::Member), Rights::default())
            }
            (None, None) => {
                return Err(WriteError::NotFound(format!(
                    "{who} is not in {name}; see `comem member list`"
                )));
            }
        };
        if team.kind == TeamKind::Private {
            return not_permitted(
                "`private` is for one agent alone; use `personal` or another team".into(),
            );
        }
        if grant.rights.read.len().max(grant.rights.write.len()) > limits::PATTERNS {
            return Err(WriteError::Invalid(format!(
                "a list of rights holds at most {} topics; use `prefix*`",
                limits::PATTERNS
            )));
        }
        let rank_now = current.filter(|member| member.is_active()).map(|member| member.rank);
        let my_rank = roster.member(self.me).filter(|me| me.is_active()).map(|me| me.rank);
        if subject == roster.found().author || grant.rank == Rank::Owner {
            return not_permitted(format!(
                "the owner of {name} always has every right; found a new team to have another owner"
            ));
        } else if subject == self.me {
            return not_permitted(
                "nobody sets their own rights; ask an admin, or run `comem team leave`".into(),
            );
        } else if grant.rank == Rank::Sponsored(self.me) {
            if my_rank < Some(Rank::Member) || rank_now.is_some_and(|rank| rank != grant.rank) {
                return not_permitted(format!(
                    "only a member of {name} may sponsor agents, and only its own; ask an admin"
                ));
            }
            let own = roster
                .said_about(subject)
                .filter(|(record, said)| record.author == self.me && said.is_by_sponsor(self.me));
            grant.consent = grant.consent.or(own.filter_map(|(_, said)| said.grant.consent).next());
        } else if (grant.rank == Rank::Admin
            || current.is_some_and(|member| member.rank == Rank::Admin))
            && my_rank != Some(Rank::Owner)
        {
            let owner = roster.name_of(roster.found().author);
            return not_permitted(format!(
                "only the owner of {name} appoints and removes admins; ask {owner}"
            ));
        } else {
            self.check_admin(team.id, "set others' rights")?;
        }
        if grant.rank == Rank::Admin {
            grant.rights = Rights::all();
        }
        // Records that only another admin has replaced are named again, in case that admin's word falls.
        let is_sure = |author| {
            author == self.me || (author == roster.found().author && grant.rank.sponsor().is_none())
        };
        let settled = roster.said_about(subject).filter(|(record, said)| {
            is_sure(record.author)
                && said.is_by_sponsor(self.me) == (grant.rank == Rank::Sponsored(self.me))
        });
        let settled: BTreeSet<RecordId> =
            settled.flat_map(|(_, said)| said.replaces.iter().copied()).collect();
        let replaces = roster
            .said_about(subject)
            .map(|(record, _)| record.id)
            .filter(|id| !settled.contains(id))
            .collect();
        let record = RightsRecord { subject, grant, removed, replaces, keeps: Vec::new() };
        if !record.is_consented(self.me) {
            return not_permitted(format!(
                "{who} has not agreed to be this agent's; add it with `comem agent add`"
            ));
        }
        Ok(record)
    }
}

/// Whether the one record that `new` would replace says the same.
fn repeats(roster: &Roster, new: &RightsRecord) -> bool {
    let replaced: BTreeSet<_> =
        roster.said_about(new.subject).flat_map(|(_, said)| &said.replaces).collect();
    let heads: Vec<_> = roster
        .said_about(new.subject)
        .filter(|(record, _)| !replaced.contains(&record.id))
        .collect();
    let is_same = |(record, said): (&Record, &RightsRecord)| {
        record.author != new.subject
            && roster.counts(record)
            && said.removed == new.removed
            && said.grant == new.grant
    };
    matches!(heads[..], [only] if is_same(only)) && roster.is_active(new.subject) != new.removed
}

fn with(roster: &Roster, records: &[Arc<Record>]) -> Roster {
    let mut roster = roster.clone();
    roster.insert_allowed(records.to_vec());
    roster
}

impl Replica {
    /// Gives a key a grant, or with `None` removes it. Whatever of its work this node holds keeps
    /// counting, so sync first. A sponsor adds its agent with the rank `Sponsored(itself)`.
    pub fn set_rights(
        &mut self,
        now: Time,
        team: TeamId,
        subject: AgentKey,
        grant: Option<Grant>,
    ) -> Result<RightsChange, WriteError> {
        let (records, change) = self.plan_rights(now, team, subject, grant)?;
        self.add_to_roster(now, team, records)?;
        Ok(change)
    }

    /// What [`Replica::set_rights`] would do, or why it would fail. It changes nothing.
    pub fn preview_rights(
        &mut self,
        now: Time,
        team: TeamId,
        subject: AgentKey,
        grant: Option<Grant>,
    ) -> Result<RightsChange, WriteError> {
        self.plan_rights(now, team, subject, grant).map(|(_, change)| change)
    }

    fn plan_rights(
        &mut self,
        now: Time,
        team: TeamId,
        subject: AgentKey,
        grant: Option<Grant>,
    ) -> Result<(Vec<Arc<Record>>, RightsChange), WriteError> {
        let team = self.known_team(team)?;
        let mut rights = self.view.rights_record(&team, subject, grant)?;
        if repeats(&team.roster, &rights) {
            return Ok(Default::default());
        }
        let trial = self.sign_roster(now, team.id, rights.to_wire())?;
        let after = with(&team.roster, &[trial]);
        if let Some(admin) =
            after.member(subject).map(|member| member.set_by).filter(|by| *by != self.view.me)
        {
            let (who, admin) = (after.name_of(subject), after.name_of(admin));
            return not_permitted(format!(
                "{admin} has set the rights of {who}, and only an admin may change them now"
            ));
        }
        let restored = self.view.counting_only_under(team.id, &after, &team.roster)?.len();
        let (mut records, kept) = self.keeps_between(now, &team, after)?;
        rights.keeps = records.iter().map(|record| record.id).collect();
        records.push(self.sign_roster(now, team.id, rights.to_wire())?);
        Ok((records, RightsChange { kept, restored, is_changed: true }))
    }

    /// The `Keep`s for all that counts now and would not under `after`, and how many records they name.
    fn keeps_between(
        &mut self,
        now: Time,
        team: &Team,
        after: Roster,
    ) -> Result<(Vec<Arc<Record>>, usize), WriteError> {
        let lost = team
            .roster
            .records()
            .filter(|record| team.roster.counts(record) && !after.counts(record));
        let in_roster: Vec<RecordId> =
            lost.filter(|record| needs_admin(record)).map(|record| record.id).collect();
        // Roster records get `Keep`s of their own, small enough to travel in a hello.
        let mut keeps = self.sign_keeps(now, team.id, &in_roster)?;
        let after = if keeps.is_empty() { after } else { with(&after, &keeps) };
        let in_topics = self.view.counting_only_under(team.id, &team.roster, &after)?;
        keeps.extend(self.sign_keeps(now, team.id, &in_topics)?);
        Ok((keeps, in_roster.len() + in_topics.len()))
    }

    /// Makes held records count again, and says how many were held.
    pub fn keep(&mut self, now: Time, ids: &[RecordId]) -> Result<usize, WriteError> {
        let mut by_team: BTreeMap<TeamId, BTreeSet<RecordId>> = BTreeMap::new();
        for &id in ids {
            let record = self.view.record(id)?.ok_or(WriteError::UnknownRecord(id))?;
            match &record.topic {
                Some(topic) => self.view.check_write(record.team, topic)?,
                None => self.view.check_admin(record.team, "keep a change of its roster")?,
            }
            if !self.known_team(record.team)?.roster.counts(&record) {
                by_team.entry(record.team).or_default().insert(id);
            }
        }
        for (team, ids) in &by_team {
            let team = self.known_team(*team)?;
            let asked = self.sign_keeps(now, team.id, &Vec::from_iter(ids.iter().copied()))?;
            // A kept record of the roster may itself narrow somebody's rights.
            let (mut records, _) = self.keeps_between(now, &team, with(&team.roster, &asked))?;
            records.extend(asked);
            self.add_to_roster(now, team.id, records)?;
        }
        Ok(by_team.values().map(BTreeSet::len).sum())
    }

    /// Leaves a team. What this agent wrote keeps counting, and what it has read stays.
    pub fn leave(&mut self, now: Time, team: TeamId) -> Result<(), WriteError> {
        let team = self.known_team(team)?;
        let Some(me) = team.roster.member(self.view.me).filter(|me| me.is_active()) else {
            return Ok(());
        };
        let is_other = |member: &&crate::Member| {
            member.is_active() && member.key != me.key && member.rank != Rank::Sponsored(me.key)
        };
        if team.kind != TeamKind::Shared {
            return not_permitted(format!(
                "`{}` is built in and cannot be left; remove the agent or device instead",
                team.name
            ));
        } else if me.rank == Rank::Owner && team.roster.members().any(|member| is_other(&member)) {
            return not_permitted(format!(
                "the owner cannot leave {} while it has other members; remove them first",
                team.name
            ));
        }
        let grant = Grant::new(&me.name, Rank::Member, Rights::default());
        let rights = RightsRecord {
            subject: me.key,
            grant,
            removed: true,
            replaces: Vec::new(),
            keeps: Vec::new(),
        };
        self.say(now, team.id, rights.to_wire())
    }

    /// Sets which of two concurrent values a topic shows.
    pub fn set_policy(
        &mut self,
        now: Time,
        team: TeamId,
        topic: &Topic,
        policy: Policy,
    ) -> Result<(), WriteError> {
        let roster = &self.known_team(team)?.roster;
        self.view.check_admin(team, "set a topic's policy")?;
        let set = SetId::of(team, Some(topic));
        // The later time wins, so this must be later than every setting that it has seen.
        let seen = roster.records().filter(
            |record| matches!(record.body, crate::Body::Settings { set: of, .. } if of == set),
        );
        let time = seen
            .filter(|record| roster.counts(record))
            .map(|record| Time::from_micros(record.time.micros() + 1))
            .fold(now, Time::max);
        let record = self.sign_roster(
            time,
            team,
            Body::Settings(pb::Settings { set: set.0.to_vec(), policy: policy.name().into() }),
        )?;
        self.add_to_roster(now, team, vec![record])
    }

    /// Erases an entry here, and on every node as soon as it hears of it.
    pub fn purge(&mut self, now: Time, entry: EntryId) -> Result<(), WriteError> {
        self.ready()?;
        let team = self
            .view
            .records_of(entry)?
            .first()
            .map(|record| record.team)
            .ok_or(WriteError::UnknownEntry(entry))?;
        self.view.check_admin(team, "purge an entry")?;
        self.say(now, team, Body::Purge(pb::Purge { entry: entry.0.to_vec() }))
    }

    fn sign_keeps(
        &mut self,
        now: Time,
        team: TeamId,
        ids: &[RecordId],
    ) -> Result<Vec<Arc<Record>>, WriteError> {
        let keep = |ids: &[RecordId]| {
            Body::Keep(pb::Keep { records: ids.iter().map(|id| id.0.to_vec()).collect() })
        };
        ids.chunks(IDS_PER_KEEP).map(|ids| self.sign_roster(now, team, keep(ids))).collect()
    }

    fn sign_roster(
        &mut self,
        now: Time,
        team: TeamId,
        body: Body,
    ) -> Result<Arc<Record>, WriteError> {
        let draft = Record::draft(self.view.me, Some(team), None, self.stamp(now), body);
        Ok(Arc::new(Record::sign(&self.identity, draft)?))
    }

    fn say(&mut self, now: Time, team: TeamId, body: Body) -> Result<(), WriteError> {
        let record = self.sign_roster(now, team, body)?;
        self.add_to_roster(now, team, vec![record])
    }

    fn add_to_roster(
        &mut self,
        now: Time,
        team: TeamId,
        mut records: Vec<Arc<Record>>,
    ) -> Result<(), WriteError> {
        let known = self.known_team(team)?;
        records.retain(|record| !known.roster.holds(record.id));
        match self.extend_roster(now, team, records, true)?.first() {
            Some(_) => Err(crate::Refusal::NoRight.into()),
            None => Ok(()),
        }
    }
}
