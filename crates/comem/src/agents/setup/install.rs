//! Sets up one client, checks it, or undoes it.

use anyhow::{Result, anyhow};
use comem_client::{AddAgent, Agent, AgentProfile, ListAgents, build};

use super::clients::{Client, Machine, Plan};
use super::disk::Disk;
use super::piece::{self, Piece};
use super::receipt::Receipt;
use super::report::{Outcome, Report, Step};
use super::{check, skill};
use crate::context::Context;

/// What set-up can give an agent. Its other capabilities are the user's word.
const CAPABILITIES: [(&str, &str); 3] = [("server", "mcp"), ("skill", "skill"), ("hook", "hook")];

pub struct Installer<'a> {
    pub context: &'a Context,
    pub machine: &'a Machine,
    pub receipt: Receipt,
    pub disk: Disk,
}

impl Installer<'_> {
    pub async fn install(&mut self, client: Client, report: &mut Report) -> Result<()> {
        let Plan { agents, pieces, hook_advice } = client.plan(self.machine)?;
        report.agents = agents;
        // A client whose server cannot be registered gets nothing else either.
        let mut trial = Disk { made: self.disk.made.clone(), dry_run: true };
        for server in
            pieces.iter().filter(|piece| matches!(piece, Piece::Server { .. } | Piece::Word { .. }))
        {
            server.install(&mut trial)?;
        }
        self.add_agents(client, report).await?;
        let source = self.machine.skill_source();
        skill::store(&mut self.disk, &source)?;

        let before = self.receipt.clients.insert(client.name().to_owned(), pieces.clone());
        self.remove_unused(&before.unwrap_or_default(), report);
        let mut tier = None;
        for piece in &pieces {
            match (piece, piece.install(&mut self.disk)) {
                (Piece::Skill { .. }, Err(error)) => {
                    let advice = format!("{error:#}; {}", skill::instructions(&source));
                    report.note(piece, Outcome::Manual, Some(advice));
                }
                (_, result) => report.record(piece, result, Outcome::Written),
            }
            if let Piece::Skill { path, .. } = piece {
                tier = Some(skill::tier(path));
            }
        }
        report.advise_on_hook(hook_advice);
        self.describe_agents(client, report, tier).await
    }

    pub async fn undo(&mut self, client: Client, report: &mut Report) -> Result<()> {
        let recorded = self.receipt.clients.remove(client.name());
        let pieces = match &recorded {
            Some(pieces) => pieces.clone(),
            None => client.plan(self.machine)?.pieces,
        };
        self.remove_unused(&pieces, report);
        if !report.ok {
            // What could not be removed must not be forgotten.
            self.receipt.clients.extend(recorded.map(|pieces| (client.name().to_owned(), pieces)));
            return Ok(());
        }
        let servers = pieces.iter().filter_map(|piece| match piece {
            Piece::Server { entry, .. } => piece::agent_of(entry).map(str::to_owned),
            _ => None,
        });
        report.agents =
            servers.filter(|name| self.context.home.agent(Some(name)).is_ok()).collect();
        self.describe_agents(client, report, None).await
    }

    pub async fn check(&mut self, client: Client, report: &mut Report) -> Result<()> {
        let Plan { agents, pieces, hook_advice } = client.plan(self.machine)?;
        report.agents = agents;
        for piece in &pieces {
            let Piece::Server { spot, .. } = piece else {
                match piece.install(&mut self.disk) {
                    Ok(false) => report.note(piece, Outcome::Unchanged, None),
                    Ok(true) => report.note(
                        piece,
                        Outcome::Manual,
                        Some("missing or outdated; run `comem setup`".into()),
                    ),
                    Err(error) => report.note(piece, Outcome::Manual, Some(format!("{error:#}"))),
                }
                continue;
            };
            let tried = match piece::registered(spot)? {
                Some(entry) => check::try_server(&entry).await,
                None => {
                    Err(anyhow!("no server is registered; run `comem setup {}`", client.name()))
                }
            };
            match tried {
                Ok(()) => report.note(piece, Outcome::Works, spot.keys.last().cloned()),
                Err(error) => report.note(piece, Outcome::Failed, Some(format!("{error:#}"))),
            }
        }
        report.advise_on_hook(hook_advice);
        Ok(())
    }

    fn remove_unused(&mut self, pieces: &[Piece], report: &mut Report) {
        for piece in pieces.iter().rev().filter(|piece| !self.receipt.is_in_use(piece)) {
            report.record(piece, piece.remove(&mut self.disk), Outcome::Removed);
        }
    }

    async fn add_agents(&self, client: Client, report: &mut Report) -> Result<()> {
        for name in report.agents.clone() {
            let known = self.context.home.agent(Some(&name)).ok();
            if known.as_ref().is_some_and(|agent| agent.is_person()) {
                return Err(anyhow!(
                    "this home's person is also called {name}; see `comem setup --print`, and register an agent of another name"
                ));
            }
            if known.is_none() && !self.disk.dry_run {
                let profile = build!(AgentProfile { client: Some(client.product().into()) });
                self.context.call(&build!(AddAgent { name: name.clone(), profile })).await?;
            }
            let outcome = if known.is_none() { Outcome::Written } else { Outcome::Unchanged };
            report.add(Step { part: "agent", path: None, outcome, detail: Some(name) });
        }
        Ok(())
    }

    /// Brings the registry in line with the report. No `tier` means that nothing is installed.
    async fn describe_agents(
        &self,
        client: Client,
        report: &Report,
        tier: Option<&str>,
    ) -> Result<()> {
        if self.disk.dry_run || report.agents.is_empty() {
            return Ok(());
        }
        let is_installed = |part: &str| {
            let mut steps = report.steps.iter().filter(|step| step.part == part);
            tier.is_some()
                && steps.all(|step| !matches!(step.outcome, Outcome::Failed | Outcome::Manual))
        };
        let agents = self.context.call(&ListAgents::default()).await?;
        let is_listed = |agent: &&Agent| !agent.person && report.agents.contains(&agent.name);
        for Agent { name, profile: old, .. } in agents.iter().filter(is_listed) {
            let mut profile = old.clone();
            profile.capabilities.retain(|it| CAPABILITIES.iter().all(|(_, given)| it != given));
            let given = CAPABILITIES.iter().filter(|(part, _)| is_installed(part));
            profile.capabilities.extend(given.map(|(_, capability)| (*capability).to_owned()));
            profile.client = Some(client.product().into());
            profile.installed = tier.map(str::to_owned);
            if profile != *old {
                self.context
                    .call(&build!(AddAgent { name: name.clone(), profile, exist_ok: true }))
                    .await?;
            }
        }
        Ok(())
    }
}
