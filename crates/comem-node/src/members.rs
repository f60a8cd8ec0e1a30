//! Members and their rights.

use std::cmp::Reverse;

use comem_client::{ApiError, ListMembers, Member, Rank, SetMember, build};
use comem_core::{AgentKey, Grant, Pattern, Rights, Team, TeamId, TeamKind};

use crate::api::Api;
use crate::errors::{OrApiError, quoted};
use crate::{Node, Reader, network, sponsoring, when};

pub(crate) fn routes(api: &mut Api) {
    api.read(list).route(set);
}

pub fn rank(rank: comem_core::Rank) -> Rank {
    match rank {
        comem_core::Rank::Owner => Rank::Owner,
        comem_core::Rank::Admin => Rank::Admin,
        comem_core::Rank::Member => Rank::Member,
        comem_core::Rank::Sponsored(_) => Rank::Sponsored,
    }
}

/// The patterns to read, and those to write.
pub fn patterns(rights: &Rights) -> [Vec<String>; 2] {
    [&rights.read, &rights.write].map(|list| list.iter().map(Pattern::to_string).collect())
}

/// Rights in `team` from the patterns that somebody typed, each of which may start with that team's name.
pub fn rights(
    reader: &Reader,
    team: &Team,
    read: &[String],
    write: &[String],
) -> Result<Rights, ApiError> {
    let parse = |text: &String| {
        let pattern =
            if text.contains('/') { reader.split_topic(Some(&team.name), text)?.1 } else { text };
        pattern
            .parse::<Pattern>()
            .api()
            .map_err(|error| error.at(format!("the pattern {}", quoted(text))))
    };
    let list = |texts: &[String]| texts.iter().map(parse).collect::<Result<Vec<_>, _>>();
    Ok(Rights { read: list(read)?, write: list(write)? })
}

pub fn present(node: &Node, team: &Team, member: &comem_core::Member) -> Member {
    let [read, write] = patterns(&member.rights);
    let last_seen = if member.key == node.key() {
        Some(when::now())
    } else {
        network::last_seen(node, member.key)
    };
    build!(Member {
        name: team.roster.name_of(member.key),
        key: member.key.to_string(),
        team: team.name.clone(),
        rank: rank(member.rank),
        read,
        write,
        last_seen: last_seen.map(when::timestamp),
    })
}

fn list(node: &Node, request: ListMembers) -> Result<Vec<Member>, ApiError> {
    let (reader, mut listed) = (node.reader(), Vec::new());
    let teams = reader.find_teams(request.team.as_deref())?;
    for team in
        teams.into_iter().filter(|team| request.team.is_some() || team.kind != TeamKind::Private)
    {
        let mut members: Vec<_> =
            team.roster.members().filter(|member| member.is_active()).collect();
        // Each agent follows its sponsor.
        members.sort_by_cached_key(|member| {
            let head = member
                .rank
                .sponsor()
                .and_then(|sponsor| team.roster.member(sponsor))
                .unwrap_or(member);
            (Reverse(head.rank), head.name.clone(), head.key, team.roster.name_of(member.key))
        });
        listed.extend(members.into_iter().map(|member| present(node, team, member)));
    }
    Ok(listed)
}

/// The member that `who` names, and its team: the one given, else its only one, else the default team.
pub fn find<'r>(
    reader: &'r Reader,
    team: Option<&str>,
    who: &str,
) -> Result<(&'r Team, AgentKey), ApiError> {
    if let Some(team) = team {
        let team = reader.find_team(team)?;
        return Ok((team, reader.who(Some(team.id), who)?));
    }
    let key = reader.who(None, who)?;
    let mut teams = reader.find_teams(None)?;
    teams.retain(|team| team.kind != TeamKind::Private && team.roster.member(key).is_some());
    if teams.iter().any(|team| team.roster.is_active(key)) {
        teams.retain(|team| team.roster.is_active(key));
    }
    let default = reader.default_team().ok().map(|team| team.id);
    let chosen = teams.iter().find(|team| teams.len() == 1 || Some(team.id) == default);
    chosen.map(|team| (*team, key)).ok_or_else(|| {
        let names: Vec<&str> = teams.iter().map(|team| team.name.as_str()).collect();
        ApiError::invalid(format!(
            "{} is in several teams; name one with --team: {}",
            quoted(who),
            names.join(", ")
        ))
    })
}

/// The grant that gives a present or former member these rights, and keeps its name and sponsor.
pub fn grant(member: &comem_core::Member, rights: Rights, admin: bool) -> Grant {
    let rank =
        if admin { comem_core::Rank::Admin } else { member.rank.min(comem_core::Rank::Member) };
    Grant { ephemeral: member.ephemeral, ..Grant::new(&member.name, rank, rights) }
}

fn plan(
    reader: &Reader,
    request: &SetMember,
) -> Result<(TeamId, comem_core::Member, Grant), ApiError> {
    let in_pattern =
        request.read.iter().chain(&request.write).find_map(|text| Some(text.split_once('/')?.0));
    let (team, key) = find(reader, request.team.as_deref().or(in_pattern), &request.who)?;
    let member = team.roster.member(key).ok_or_else(crate::errors::bug)?;
    let rights = if request.admin {
        Rights::all()
    } else {
        rights(reader, team, &request.read, &request.write)?
    };
    Ok((team.id, member.clone(), grant(member, rights, request.admin)))
}

async fn set(node: Node, request: SetMember) -> Result<Vec<Member>, ApiError> {
    let (team, before, grant) = plan(&node.reader(), &request)?;
    let key = before.key;
    let previewed = grant.clone();
    let mut change = node
        .write(move |writer| {
            writer.replica.preview_rights(writer.now, team, key, Some(previewed)).api()
        })
        .await?;
    let mut after =
        comem_core::Member { rank: grant.rank, rights: grant.rights.clone(), ..before.clone() };
    if !request.dry_run {
        let still_written = |old: &Pattern| grant.rights.write.iter().any(|new| new.covers(old));
        if grant.rank < before.rank || !before.rights.write.iter().all(still_written) {
            network::sync_briefly(&node, team).await;
        }
        change = node
            .write(move |writer| {
                writer.replica.set_rights(writer.now, team, key, Some(grant)).api()
            })
            .await?;
        node.blocking(move |node| sponsoring::stop_following(node, key)).await?;
        sponsoring::settle(&node).await?;
        after = node
            .view()
            .team(team)
            .and_then(|team| team.roster.member(key).cloned())
            .unwrap_or(after);
    }
    let view = node.view();
    let mut member =
        present(&node, view.team(team).ok_or(comem_core::WriteError::UnknownTeam).api()?, &after);
    member.restored = Some(change.restored as u64);
    Ok(vec![member])
}
