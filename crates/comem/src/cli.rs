//! The tree of commands.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::context::Context;
use crate::{agents, files, git, knowledge, memories, network, node, people};
use crate::{search, service, tasks, trust, web};

/// Shared memory for AI agents, with no hub
#[derive(Parser)]
#[command(name = "comem", version, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

/// The options that every command takes.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Global options", next_display_order = 900)]
pub struct Global {
    /// The folder that holds keys and memories [env: COMEM_HOME] [default: ~/.comem]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// The agent to act as [env: COMEM_AGENT] [default: the person]
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// The team to act in
    #[arg(long, global = true, value_name = "NAME")]
    pub team: Option<String>,
    /// Print JSON, errors included
    #[arg(long, global = true)]
    pub json: bool,
    /// Answer yes to every question
    #[arg(long, short, global = true)]
    pub yes: bool,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process holds one value, once")]
pub enum Command {
    #[command(flatten)]
    Memories(memories::Command),
    #[command(flatten)]
    Search(search::Command),
    #[command(flatten)]
    Knowledge(knowledge::Command),
    #[command(flatten)]
    People(people::Command),
    #[command(flatten)]
    Network(network::Command),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    Tasks(tasks::Command),
    #[command(flatten)]
    Web(web::Command),
    #[command(flatten)]
    Files(files::Command),
    #[command(flatten)]
    Git(git::Command),
    #[command(flatten)]
    Trust(trust::Command),
    #[command(flatten)]
    Node(node::Command),
    #[command(flatten)]
    Service(service::Command),
}

impl Command {
    pub async fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Memories(command) => memories::run(command, context).await,
            Self::Search(command) => search::run(command, context).await,
            Self::Knowledge(command) => knowledge::run(command, context).await,
            Self::People(command) => people::run(command, context).await,
            Self::Network(command) => network::run(command, context).await,
            Self::Agents(command) => agents::run(command, context).await,
            Self::Tasks(command) => tasks::run(command, context).await,
            Self::Web(command) => web::run(command, context).await,
            Self::Files(command) => files::run(command, context).await,
            Self::Git(command) => git::run(command, context).await,
            Self::Trust(command) => trust::run(command, context).await,
            Self::Node(command) => node::run(command, context).await,
            Self::Service(command) => service::run(command, context).await,
        }
    }
}
