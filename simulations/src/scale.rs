//! Lag and traffic in a large team whose members each keep a few connections.

use std::{collections::BTreeMap, fmt};

use anyhow::{Context, Result, ensure};
use comem_core::{Grant, Identity, MemoryDisk, Patch, Rank, Rights, Target, TeamKind};

use crate::world::{Agent, MILLISECOND, SECOND, Weather, World};

/// The team to measure.
#[derive(clap::Args)]
pub struct Options {
    /// How many agents it has.
    #[arg(long, default_value_t = 1000)]
    agents: usize,
    /// How many writes are made, one a second.
    #[arg(long, default_value_t = 20)]
    writes: u64,
    /// The mean delay of a message, in milliseconds.
    #[arg(long, default_value_t = 25)]
    delay: u64,
}

/// What was measured.
pub struct Report {
    agents: usize,
    /// Sorted, in microseconds: one for each write and reader.
    lags: Vec<u64>,
    bytes_per_write: u64,
    idle_bytes_per_second: u64,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lag = |percent: usize| self.lags[(self.lags.len() - 1) * percent / 100] / MILLISECOND;
        let each = |bytes: u64| bytes / self.agents as u64;
        writeln!(
            f,
            "{} agents: lag p50 {} ms, p95 {} ms, worst {} ms",
            self.agents,
            lag(50),
            lag(95),
            lag(100)
        )?;
        write!(
            f,
            "each agent sends {} bytes a write, and {} bytes a second when idle",
            each(self.bytes_per_write),
            each(self.idle_bytes_per_second)
        )
    }
}

/// Runs the team. Time is virtual, and traffic counts the protocol's messages without the transport's framing.
pub fn measure(options: &Options) -> Result<Report> {
    const QUIET_SECONDS: u64 = 20;
    ensure!(options.agents >= 2 && options.writes > 0, "give at least two agents and one write");
    let mut world = World::new(0);
    let secrets: Vec<[u8; 32]> = (0..options.agents).map(|_| world.random()).collect();
    world.add(Agent::new(secrets[0], None, MemoryDisk::default())?);
    let founded = world.act(0, |core, now| {
        let team = core.replica.create_team(now, "acme", TeamKind::Shared, "agent0", [0; 16])?;
        for (number, secret) in secrets.iter().enumerate().skip(1) {
            let grant = Grant::new(format!("agent{number}"), Rank::Member, Rights::all());
            core.replica.set_rights(
                now,
                team,
                Identity::from_secret(*secret).key(),
                Some(grant),
            )?;
        }
        anyhow::Ok(team)
    })?;
    let team = founded.context("the first commit failed")?.0?;
    for secret in &secrets[1..] {
        world.add(Agent::new(*secret, None, world.agents[0].disk.contents.clone())?);
    }
    let delay = options.delay * MILLISECOND;
    world.weather = Weather { delay: (delay / 2, delay * 3 / 2), ..Weather::CALM };
    for id in 0..options.agents {
        // As real nodes do: the next two in a ring, then shortcuts that each reach three times as far.
        let shortcuts = std::iter::successors(Some(1), |step| Some(step * 3));
        for step in [0].into_iter().chain(shortcuts).take_while(|step| step + 1 < options.agents) {
            world.connect(id, (id + step + 1) % options.agents)?;
        }
    }
    world.run_for(QUIET_SECONDS * SECOND)?;
    world.bytes_sent = 0;
    world.run_for(QUIET_SECONDS * SECOND)?;
    let idle_bytes_per_second = std::mem::take(&mut world.bytes_sent) / QUIET_SECONDS;

    world.arrivals = Some(Vec::new());
    for _ in 0..options.writes {
        let (id, target) = (
            world.rng.usize(..options.agents),
            Target::Seed { team, topic: "general".parse()?, seed: world.random() },
        );
        let content: String = (0..200).map(|_| world.rng.alphabetic()).collect();
        world
            .act(id, |core, now| {
                core.replica.write(now, target, &Patch::new().set("content", content))
            })?
            .context("a commit failed")?
            .0?;
        world.run_for(SECOND)?;
    }
    world.run_for(QUIET_SECONDS * SECOND)?;
    let idle_bytes = idle_bytes_per_second * (options.writes + QUIET_SECONDS);

    let (mut written, mut lags) = (BTreeMap::new(), Vec::new());
    for (record, at) in world.arrivals.take().unwrap_or_default() {
        match written.get(&record) {
            Some(start) => lags.push(at - start),
            None => drop(written.insert(record, at)),
        }
    }
    ensure!(
        lags.len() == written.len() * (options.agents - 1),
        "some writes did not reach every agent"
    );
    lags.sort_unstable();
    Ok(Report {
        agents: options.agents,
        lags,
        bytes_per_write: world.bytes_sent.saturating_sub(idle_bytes) / options.writes,
        idle_bytes_per_second,
    })
}
