//! Invites, joining, syncing and peers.

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(command: Command, _context: &Context) -> anyhow::Result<()> {
    match command {}
}
