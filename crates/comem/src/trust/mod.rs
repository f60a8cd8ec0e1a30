//! Audit, undoing damage, backups and repair.

mod audit;
mod doctor;
mod recovery;
mod undo;

use crate::context::Context;

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process holds one value, once")]
pub enum Command {
    /// Show who changed content or rights, and what looks wrong
    #[command(
        after_help = "--author, --since and --until apply to each change, the other filters to its entry.

Examples:
  comem audit --author wu --since 2d
  comem audit --held
  comem audit --alerts
  comem audit --alerts --dismiss"
    )]
    Audit(audit::Args),
    /// Let held records count again
    #[command(
        after_help = "`comem audit --held` lists what an agent wrote after it lost the right to.

Example:
  comem keep 4f1c9a2e 77b0d3c5"
    )]
    Keep(undo::KeepArgs),
    /// Undo one agent's changes, and leave the others' alone
    #[command(
        after_help = "It lists what it will do, and then asks. The undoing is a new change, so history keeps both.

Examples:
  comem revert --author wu --since 2h
  comem revert --author li/claude --since 2026-03-01 --topic acme/deploy --dry-run"
    )]
    Revert(undo::RevertArgs),
    /// Erase an entry and its history on every node, for good
    #[command(after_help = "Example:\n  comem purge 7k3m9xq2")]
    Purge(undo::PurgeArgs),
    /// Write this home's keys, settings and records to a file
    #[command(
        after_help = "Whoever has the file can act as your agents. For one a day, set backup.dir.

Example:
  comem backup comem.backup"
    )]
    Backup(recovery::BackupArgs),
    /// Make this home what it was at the time of a backup
    #[command(
        after_help = "Agents that the home has now are moved aside, after a question. Peers send what is newer.

Examples:
  comem restore comem.backup
  comem restore comem.backup --home /tmp/old-comem"
    )]
    Restore(recovery::RestoreArgs),
    /// Check every signature, row and index, and mend them
    #[command(after_help = "Examples:\n  comem doctor\n  comem doctor --repair")]
    Doctor(doctor::Args),
}

pub async fn run(command: Command, context: &Context) -> anyhow::Result<()> {
    match command {
        Command::Audit(args) => args.run(context).await,
        Command::Keep(args) => args.run(context).await,
        Command::Revert(args) => args.run(context).await,
        Command::Purge(args) => args.run(context).await,
        Command::Backup(args) => args.run(context).await,
        Command::Restore(args) => args.run(context).await,
        Command::Doctor(args) => args.run(context).await,
    }
}
