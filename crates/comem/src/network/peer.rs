//! `peer add` and `peer list`.

use comem_client::build;
use comem_client::network::{AddPeer, ListPeers, Peer};

use crate::context::Context;
use crate::output::{Line, Style, Table, entry, note, say, words};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Connect to a member at an address, and remember it
    #[command(after_help = "`comem status` prints a node's addresses.

Examples:
  comem peer add hub.example.com:4001
  comem peer add /ip4/192.0.2.7/udp/4001/quic-v1")]
    Add {
        /// HOST:PORT or a multiaddress
        #[arg(value_name = "ADDR")]
        address: String,
    },
    /// List the other members, and why any is out of reach
    #[command(after_help = "Examples:\n  comem peer list\n  comem peer list --team acme --json")]
    List,
}

pub async fn run(command: Command, context: &Context) -> anyhow::Result<()> {
    match command {
        Command::Add { address } => {
            let peer = context.call(&build!(AddPeer { address })).await?;
            context.show(&peer, |peer| match &peer.problem {
                _ if peer.status.connected => say!("Connected to {}", peer.status.name),
                Some(problem) => {
                    say!("Remembered the address of {}, but {problem}", peer.status.name)
                }
                None => say!("Remembered the address of {}", peer.status.name),
            })
        }
        Command::List => {
            let peers = context.call(&build!(ListPeers { team: context.team.clone() })).await?;
            context.show(&peers, |peers| list(peers))
        }
    }
}

fn list(peers: &[Peer]) {
    if peers.is_empty() {
        return note!("No peers yet. Add a machine with `comem invite NAME --device`.");
    }
    let mut table = Table::new(["PEER", "KEY", "TEAMS", "STATE", "ADDRESS"]);
    for peer in peers {
        table.row([
            Line::from(&peer.status.name),
            Style::Dim.on(entry::short_id(&peer.status.key)),
            words::list(&peer.teams).into(),
            state(peer),
            Style::Dim.on(peer.addresses.first().map_or("-", String::as_str)),
        ]);
    }
    table.print();
    for peer in peers {
        if let Some(problem) = &peer.problem {
            note!("{}: {problem}", peer.status.name);
        }
    }
}

fn state(peer: &Peer) -> Line {
    let Some(via) = &peer.status.via else {
        return Style::Dim.on(match peer.last_seen {
            Some(time) => format!("seen {}", words::relative(time)),
            None => "never seen".to_owned(),
        });
    };
    let state = if peer.status.in_sync {
        Style::Good.on("in sync")
    } else {
        Style::Warning.on("catching up")
    };
    let round_trip = peer.round_trip_ms.map(|ms| format!(", {ms:.1} ms")).unwrap_or_default();
    state.then(format!(", {via}{round_trip}"))
}
