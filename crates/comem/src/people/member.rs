//! `member`.

use clap::{ArgGroup, Subcommand};
use comem_client::{ListMembers, Member, SetMember, build};

use crate::context::Context;
use crate::output::entry::short_id;
use crate::output::{self, Style, Table, note, words};
use crate::{args, ask};

#[derive(Subcommand)]
pub enum Command {
    /// List the members of your teams
    #[command(alias = "ls", after_help = "Example:\n  comem member list --team acme")]
    List,
    /// Replace a member's rights
    #[command(
        group = ArgGroup::new("rights").required(true).multiple(true),
        after_help = "Giving only one of --read and --write leaves the other empty.

Examples:
  comem member set wu --read '*' --write deploy,ci
  comem member set wu --team acme --admin"
    )]
    Set {
        /// A name, sponsor/name or key
        who: String,
        /// Topics to read: NAME, PREFIX* or *
        #[arg(long, value_name = "LIST", group = "rights")]
        read: Vec<String>,
        /// Topics to write and read
        #[arg(long, value_name = "LIST", group = "rights")]
        write: Vec<String>,
        /// Let it use all topics and set members' rights; only the owner can
        #[arg(long, group = "rights", conflicts_with_all = ["read", "write"])]
        admin: bool,
        /// Only say what would change
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(command: Command, context: &Context) -> anyhow::Result<()> {
    let team = context.team.clone();
    match command {
        Command::List => context
            .show(&context.call(&build!(ListMembers { team })).await?, |members| {
                print_all(members)
            }),
        Command::Set { who, read, write, admin, dry_run } => {
            let (read, write) = (args::list(&read), args::list(&write));
            let mut request = build!(SetMember { who, team, read, write, admin, dry_run: true });
            let preview = context.call(&request).await?;
            if dry_run {
                note!("Nothing was changed. The rights would be:");
                return context.show(&preview, |members| print_granted(members));
            }
            announce_restoring(&preview, context)?;
            request.dry_run = false;
            context.show(&context.call(&request).await?, |members| print_granted(members))
        }
    }
}

/// Granting a right again makes what its holder wrote meanwhile count, which nobody should meet unawares.
fn announce_restoring(preview: &[Member], context: &Context) -> anyhow::Result<()> {
    let restored: u64 = preview.iter().filter_map(|member| member.restored).sum();
    if restored > 0 {
        let records = words::count(restored, "held record", "held records");
        let notice = format!("This makes {records} count again (see `comem audit --held`).");
        if ask::is_interactive() {
            context.confirm(&format!("{notice} Go on?"))?;
        } else {
            note!("{notice}");
        }
    }
    Ok(())
}

fn print_granted(members: &[Member]) {
    for member in members {
        let rights = words::rights(&member.read, &member.write);
        let mut line = Style::Bold.on(&member.name).then(format!(
            " in {} ({}): {rights}",
            member.team,
            member.rank.as_str()
        ));
        if let Some(restored @ 1..) = member.restored {
            line = line.then(format!(
                "; {} again",
                words::count(restored, "held record counts", "held records count")
            ));
        }
        output::print(line);
    }
}

fn print_all(members: &[Member]) {
    let mut table = Table::new(["TEAM", "MEMBER", "KEY", "RANK", "LAST SEEN", "RIGHTS"]);
    for member in members {
        table.row([
            (&member.team).into(),
            Style::Bold.on(&member.name),
            Style::Dim.on(short_id(&member.key)),
            member.rank.as_str().into(),
            member.last_seen.map_or_else(|| "never".to_owned(), words::relative).into(),
            words::rights(&member.read, &member.write).into(),
        ]);
    }
    table.print();
}
