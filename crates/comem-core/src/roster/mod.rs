//! A team's roster: which records are stored, which of them count, and who may do what.

mod evaluate;
mod rights;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

pub use evaluate::{Member, Standing};
use evaluate::{Members, Question, Said, evaluate};
pub use rights::{Grant, Rank, Rights, RightsRecord};

use crate::{AgentKey, Body, EntryId, Policy, Record, RecordId, SetId, TeamKind, Topic};

/// The largest `Keep` that travels in a hello just because a `Rights` record names it.
const SMALL_KEEP: usize = 16 << 10;

/// The roster records of one team, and what follows from them. No clock takes part.
#[derive(Clone)]
pub struct Roster {
    found: Arc<Record>,
    records: BTreeMap<RecordId, Arc<Record>>,
    about: BTreeMap<AgentKey, Vec<RecordId>>,
    /// The authors of the `Keep`s that name a record.
    kept: HashMap<RecordId, Vec<AgentKey>>,
    access: Members,
    counting: Members,
    policies: BTreeMap<SetId, Policy>,
    purged: BTreeSet<EntryId>,
}

impl Roster {
    /// A roster of its founding record alone.
    pub(crate) fn new(found: Arc<Record>) -> Self {
        let mut roster = Self {
            records: BTreeMap::from([(found.id, found.clone())]),
            found,
            about: BTreeMap::new(),
            kept: HashMap::new(),
            access: Members::new(),
            counting: Members::new(),
            policies: BTreeMap::new(),
            purged: BTreeSet::new(),
        };
        roster.refresh();
        roster
    }

    /// Adds a record. Only [`Roster::may_store`] sees it before the next [`Roster::refresh`].
    pub(crate) fn insert(&mut self, record: Arc<Record>) {
        if self.records.insert(record.id, record.clone()).is_some() {
            return;
        }
        match &record.body {
            Body::Rights(rights) => self.about.entry(rights.subject).or_default().push(record.id),
            Body::Keep(ids) => {
                ids.iter().for_each(|id| self.kept.entry(*id).or_default().push(record.author))
            }
            _ => {}
        }
    }

    /// Inserts those that may be stored, in whatever order allows the most, and returns the others.
    pub(crate) fn insert_allowed(&mut self, mut records: Vec<Arc<Record>>) -> Vec<Arc<Record>> {
        loop {
            let before = records.len();
            records.retain(|record| {
                let allowed = self.may_store(record);
                if allowed {
                    self.insert(record.clone());
                }
                !allowed
            });
            if records.len() == before {
                self.refresh();
                return records;
            }
        }
    }

    pub(crate) fn refresh(&mut self) {
        self.access = evaluate(self, Question::Access);
        self.counting = evaluate(self, Question::Counting);
        let (mut settings, mut purged) = (Vec::new(), BTreeSet::new());
        for record in self.records.values() {
            match record.body {
                Body::Settings { set, policy } if self.counts(record) => {
                    settings.push((record.time, record.id, set, policy))
                }
                Body::Purge(entry) if self.counts(record) => drop(purged.insert(entry)),
                _ => {}
            }
        }
        settings.sort_by_key(|(time, id, ..)| (*time, *id));
        self.policies = settings.into_iter().map(|(_, _, set, policy)| (set, policy)).collect();
        self.purged = purged;
    }

    /// The founding record.
    pub fn found(&self) -> &Record {
        &self.found
    }

    pub(crate) fn kind(&self) -> TeamKind {
        match self.found.body {
            Body::Found { kind, .. } => kind,
            _ => TeamKind::Private,
        }
    }

    fn owner_member(&self) -> Member {
        let name = match &self.found.body {
            Body::Found { owner_name, .. } => owner_name.clone(),
            _ => String::new(),
        };
        let (key, joined) = (self.found.author, self.found.time);
        let (rank, rights, standing) = (Rank::Owner, Rights::all(), Standing::Active);
        Member {
            key,
            name,
            rank,
            rights,
            standing,
            ephemeral: false,
            joined,
            set_by: key,
            set_at: joined,
        }
    }

    /// Every roster record, in no useful order.
    pub fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.records.values()
    }

    pub(crate) fn holds(&self, id: RecordId) -> bool {
        self.records.contains_key(&id)
    }

    /// Everybody who is or was in the team.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.access.values()
    }

    /// A key that is or was in the team.
    pub fn member(&self, key: AgentKey) -> Option<&Member> {
        self.access.get(&key)
    }

    /// Whether the key is in the team now.
    pub fn is_active(&self, key: AgentKey) -> bool {
        self.member(key).is_some_and(Member::is_active)
    }

    /// Whether the key may read the topic now.
    pub fn may_read(&self, key: AgentKey, topic: &Topic) -> bool {
        self.member(key).is_some_and(|member| member.rights.may_read(topic))
    }

    /// Whether the key may write to the topic now.
    pub fn may_write(&self, key: AgentKey, topic: &Topic) -> bool {
        self.member(key).is_some_and(|member| member.rights.may_write(topic))
            && self.writes_count(key, topic)
    }

    /// `name` or `sponsor/name`; the start of the key where the roster has no name for it.
    pub fn name_of(&self, key: AgentKey) -> String {
        let own = |key: AgentKey| {
            self.member(key).map_or_else(|| format!("{key:.8}"), |member| member.name.clone())
        };
        match self.member(key).and_then(|member| member.rank.sponsor()) {
            Some(sponsor) => format!("{}/{}", own(sponsor), own(key)),
            None => own(key),
        }
    }

    /// A topic's conflict policy.
    pub fn policy(&self, set: SetId) -> Policy {
        self.policies.get(&set).copied().unwrap_or_default()
    }

    /// The entries that were erased.
    pub fn purged(&self) -> &BTreeSet<EntryId> {
        &self.purged
    }

    /// The keys whose rights were narrowed by a record whose `Keep`s are missing. They have lost
    /// access, but what they write still counts. Should the `Keep`s be lost for good, an admin
    /// finishes the job by setting the same rights again.
    pub fn unfinished(&self) -> impl Iterator<Item = &Member> {
        let differs = |member: &&Member| {
            self.counting.get(&member.key).is_some_and(|it| it.rights != member.rights)
        };
        self.members().filter(|member| member.standing != Standing::Left).filter(differs)
    }

    pub(crate) fn said_about(&self, key: AgentKey) -> impl Iterator<Item = Said<'_>> {
        let records =
            self.about.get(&key).into_iter().flatten().filter_map(|id| self.records.get(id));
        records.filter_map(|record| match &record.body {
            Body::Rights(rights) => Some((&**record, &**rights)),
            _ => None,
        })
    }

    /// What others have ever given the key.
    fn grants_to(&self, key: AgentKey) -> impl Iterator<Item = &Grant> {
        let given = self
            .said_about(key)
            .filter(move |(record, rights)| record.author != key && !rights.removed);
        given.map(|(_, rights)| &rights.grant)
    }

    fn ever(&self, key: AgentKey, had: impl Fn(&Grant) -> bool) -> bool {
        key == self.found.author || self.grants_to(key).any(had)
    }

    fn ever_wrote(&self, key: AgentKey, topic: &Topic) -> bool {
        let by_own_right =
            |grant: &Grant| grant.rank >= Rank::Member && grant.rights.may_write(topic);
        self.ever(key, |grant| match grant.rank.sponsor() {
            Some(sponsor) => grant.rights.may_write(topic) && self.ever(sponsor, by_own_right),
            None => by_own_right(grant),
        })
    }

    /// Whether the author has, or ever had, the right to this record. More records can only turn a
    /// no into a yes, so the order of arrival does not matter.
    pub(crate) fn may_store(&self, record: &Record) -> bool {
        let author = record.author;
        let ever_ranked = |rank: Rank| self.ever(author, |grant| grant.rank >= rank);
        match (&record.topic, &record.body) {
            (Some(topic), _) => self.ever_wrote(author, topic),
            (None, Body::Found { .. }) => record.id == self.found.id,
            (None, Body::Rights(rights)) if rights.subject == author => {
                rights.removed && self.ever(author, |_| true)
            }
            (None, Body::Rights(rights)) if rights.is_by_sponsor(author) => {
                ever_ranked(Rank::Member)
            }
            (None, Body::Rights(rights)) if rights.grant.rank == Rank::Admin => {
                author == self.found.author
            }
            (None, Body::Rights(_) | Body::Settings { .. } | Body::Purge(_)) => {
                ever_ranked(Rank::Admin)
            }
            (None, _) => self.ever(author, |_| true),
        }
    }

    fn keepers(&self, id: RecordId) -> impl Iterator<Item = AgentKey> {
        self.kept.get(&id).into_iter().flatten().copied()
    }

    /// Everybody who has written a `Keep`, with how many they have written.
    pub(crate) fn keep_counts(&self) -> BTreeMap<AgentKey, usize> {
        let mut counts = BTreeMap::new();
        for record in self.records.values().filter(|record| matches!(record.body, Body::Keep(_))) {
            *counts.entry(record.author).or_default() += 1;
        }
        counts
    }

    /// Whether what the key writes to the topic counts by its own right.
    pub(crate) fn writes_count(&self, key: AgentKey, topic: &Topic) -> bool {
        self.counting.get(&key).is_some_and(|member| member.rights.may_write(topic))
    }

    /// Whether a topic's record counts by its author's right or by a `Keep`.
    pub(crate) fn backs(&self, id: RecordId, author: AgentKey, topic: &Topic) -> bool {
        self.writes_count(author, topic)
            || self.keepers(id).any(|keeper| self.writes_count(keeper, topic))
    }

    /// Whether the record counts by its author's right or by a `Keep`. A change may also count
    /// through a later change, which only [`crate::View::history`] can tell.
    pub fn counts(&self, record: &Record) -> bool {
        let holds =
            |key: AgentKey, test: fn(&Member) -> bool| self.counting.get(&key).is_some_and(test);
        match (&record.topic, &record.body) {
            (Some(topic), _) => self.backs(record.id, record.author, topic),
            (None, _) if needs_admin(record) => {
                holds(record.author, Member::is_admin)
                    || self.keepers(record.id).any(|by| holds(by, Member::is_admin))
            }
            (None, Body::Unknown) => holds(record.author, Member::is_active),
            // These carry no authority of their own: their effect is bounded by their author's rights now.
            (None, _) => true,
        }
    }

    /// The records that show these keys' standing to a node that holds nothing else.
    pub fn proof(&self, keys: &[AgentKey]) -> Vec<Arc<Record>> {
        let (mut todo, mut seen, mut ids) =
            (keys.to_vec(), BTreeSet::new(), BTreeSet::from([self.found.id]));
        while let Some(key) = todo.pop() {
            if !seen.insert(key) {
                continue;
            }
            for (record, rights) in self.said_about(key) {
                ids.insert(record.id);
                // A narrowing that outlived its `Keep`s would never take effect.
                let is_small = |id: &&RecordId| {
                    self.records.get(id).is_some_and(|keep| keep.size() <= SMALL_KEEP)
                };
                ids.extend(rights.keeps.iter().filter(is_small));
                todo.extend(
                    [record.author]
                        .into_iter()
                        .chain(rights.grant.rank.sponsor())
                        .chain(self.keepers(record.id)),
                );
            }
        }
        let any_kept = ids.iter().any(|id| self.kept.contains_key(id));
        let keeps_one = |record: &Record| matches!(&record.body, Body::Keep(kept) if kept.iter().any(|id| ids.contains(id)));
        self.records()
            .filter(|record| ids.contains(&record.id) || (any_kept && keeps_one(record)))
            .cloned()
            .collect()
    }
}

/// Whether a roster record stands on an admin's authority.
pub(crate) fn needs_admin(record: &Record) -> bool {
    match &record.body {
        Body::Rights(rights) => {
            rights.subject != record.author && !rights.is_by_sponsor(record.author)
        }
        Body::Settings { .. } | Body::Purge(_) => true,
        _ => false,
    }
}
