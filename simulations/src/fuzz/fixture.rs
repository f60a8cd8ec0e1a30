//! A small team for fuzzed input to land in.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use comem_core::{
    EntryId, Grant, Identity, Invite, MemoryDisk, Patch, Rank, Record, Replica, Rights, Target,
    TeamId, TeamKind, Ticket, Time, Version, field,
};

use crate::check;

pub const NOW: u64 = 1_780_000_000_000_000;

/// The owner's node, and an admin whose key signs the input.
pub struct Fixture {
    disk: MemoryDisk,
    owner: Identity,
    pub peer: Identity,
    pub team: TeamId,
    pub ticket: Ticket,
    /// Every record that the owner holds.
    pub records: Vec<Record>,
    /// A memory and a document, each with concurrent edits.
    pub entries: [EntryId; 2],
}

pub fn now() -> Time {
    Time::from_micros(NOW)
}

impl Fixture {
    pub fn new() -> Result<Self> {
        let (disk, owner, peer) = (
            Arc::new(MemoryDisk::default()),
            Identity::from_secret([1; 32]),
            Identity::from_secret([2; 32]),
        );
        let mut replica = Replica::open(disk.clone(), owner.clone(), None)?;
        let team = replica.create_team(now(), "acme", TeamKind::Shared, "li", [0; 16])?;
        replica.set_rights(
            now(),
            team,
            peer.key(),
            Some(Grant::new("wu", Rank::Admin, Rights::all())),
        )?;
        let invite = Invite::new(
            team,
            Grant::new("guest", Rank::Member, Rights::default()),
            now(),
            now().after(Duration::from_secs(60)),
            1,
        );
        let mut ticket = replica.invite(invite, [3; 16])?;
        ticket.addresses.push("/ip4/127.0.0.1/tcp/4001".into());

        let mut entry = |key: &str, kind: &str| {
            let patch =
                |content: &str| Patch::new().set(field::KIND, kind).set(field::CONTENT, content);
            let target = Target::Key { team, topic: "deploy".parse()?, key: key.into() };
            let first = replica.write(now(), target, &patch("a\n记\n").set("tag/x", true))?;
            replica.write(now(), Target::Id(first.id), &patch("b\n记\n").clear("tag/x"))?;
            replica.write_from(now(), first.id, &first.version, &patch("a\n记\nc"))?;
            replica.write_from(now(), first.id, &Version::default(), &patch("d"))?;
            anyhow::Ok(first.id)
        };
        let entries = [entry("fact", "memory")?, entry("file", field::DOCUMENT)?];
        let records = replica
            .commit()?
            .records
            .into_iter()
            .map(|fresh| Record::clone(&fresh.record))
            .collect();
        Ok(Self { disk: MemoryDisk::clone(&disk), owner, peer, team, ticket, records, entries })
    }

    pub fn history(&self, entry: EntryId) -> Vec<Record> {
        self.records.iter().filter(|record| record.entry() == Some(entry)).cloned().collect()
    }

    /// Runs `input` on a copy of the owner's node. If it stores anything, the store must open again,
    /// be sound, and take further edits.
    pub fn with_node(&self, input: impl FnOnce(&mut Replica) -> Result<()>) -> Result<()> {
        let disk = Arc::new(self.disk.clone());
        let mut replica = Replica::open(disk.clone(), self.owner.clone(), None)?;
        input(&mut replica)?;
        replica.commit()?;
        if replica.view().sets().map(|set| set.records).sum::<u64>() == self.records.len() as u64 {
            return Ok(());
        }
        let mut replica =
            Replica::open(disk, self.owner.clone(), None).context("the store fails to open")?;
        for entry in self.entries {
            if replica.view().row(entry)?.is_some() {
                replica.view().history(entry)?;
                replica.write(
                    now(),
                    Target::Id(entry),
                    &Patch::new().set(field::CONTENT, "z\n记\n"),
                )?;
                replica.revert(now(), entry, self.peer.key(), Time::default())?;
                replica.resolve(now(), entry, 0)?;
            }
        }
        replica.commit()?;
        check::store_is_sound(replica.view())
    }
}
