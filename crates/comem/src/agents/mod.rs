//! Connecting agents: the MCP server, set-up and context.

mod briefing;
mod guidance;
mod mcp;
mod setup;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Connect Claude Code, Codex and other clients
    #[command(
        after_help = "Each client gets its own agent, the MCP server, the comem skill and a start-up hook.

Examples:
  comem setup
  comem setup claude codex --dry-run
  comem setup --check
  comem setup --undo"
    )]
    Setup(setup::Setup),
    /// Print what an agent should know now
    #[command(after_help = "Examples:
  comem context
  comem context \"deploy the billing service\" --budget 2000")]
    Context(briefing::Brief),
    /// Serve the memory to an MCP client on stdin and stdout
    #[command(after_help = "A client starts this command; `comem setup` tells it how.

Example:
  comem mcp --agent claude")]
    Mcp,
}

pub async fn run(command: Command, context: &Context) -> anyhow::Result<()> {
    match command {
        Command::Setup(setup) => setup.run(context).await,
        Command::Context(brief) => brief.run(context).await,
        Command::Mcp => mcp::serve(context).await,
    }
}
