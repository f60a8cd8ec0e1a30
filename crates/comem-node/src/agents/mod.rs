//! `context`: what an agent should know now.

mod layout;
mod lines;

use std::collections::BTreeSet;

use comem_client::agents::{Briefing, GetContext, quote};
use comem_client::search::Search;
use comem_client::{ApiError, Filters, Kind, build};
use comem_core::{Row, TeamKind, field};

use self::layout::Section;
use self::lines::Item;
use crate::api::Api;
use crate::errors::OrApiError;
use crate::{Filter, Node, Place, Reader, fields, search};

const DEFAULT_BUDGET: usize = 4_000;
const MIN_BUDGET: usize = 100;
/// How many entries of the matching and the recent ones are worth giving, however large the budget.
const MATCHES: usize = 12;
const RECENT: usize = 10;
/// Tasks and decisions among the newest entries are passed over, so more than are wanted get read.
const LOOKED_AT: usize = 100;

pub fn routes(api: &mut Api) {
    api.read(context);
}

fn context(node: &Node, request: GetContext) -> Result<Briefing, ApiError> {
    let budget = request.budget.unwrap_or(DEFAULT_BUDGET);
    if budget < MIN_BUDGET {
        let message =
            format!("nothing fits in {budget} characters; give a budget of at least {MIN_BUDGET}");
        return Err(ApiError::invalid(message));
    }
    let reader = node.reader();
    let everywhere = reader.filter(&build!(Filters { team: request.team.clone() }))?;
    let here = build!(Filters { team: request.team.clone(), topic: request.topic.clone() });
    // A folder may be bound to a team that this agent is not in, which must not fail its start-up hook.
    let here = reader.filter(&here).ok().filter(|_| request.topic.is_some());

    let is_candidate = |row: &Row| row.flag(field::PINNED) || !is_knowledge(row);
    let notable = reader.notable_where(|row| is_candidate(row) && everywhere.matches(row))?;
    let mut pinned: Vec<&Row> = notable.iter().filter(|row| row.flag(field::PINNED)).collect();
    let is_elsewhere =
        |row: &Row| here.as_ref().is_some_and(|here| !here.covers(row.team, &row.topic));
    pinned.sort_by_key(|row| {
        (is_elsewhere(row), fields::priority(row), u8::MAX - fields::importance(row))
    });
    let mut work: Vec<_> = notable.iter().filter_map(|row| lines::work(&reader, row)).collect();
    work.sort_by_key(|(urgency, _)| *urgency);
    let work: Vec<Item> = work.into_iter().map(|(_, item)| item).collect();

    let mut matching = matches(node, &reader, &request)?;
    if let Some(here) = &here {
        matching.extend(newest(&reader, here, MATCHES)?);
    }
    let recent = newest(&reader, &everywhere, RECENT + matching.len())?;

    let mut seen: BTreeSet<_> = work.iter().map(|item| item.id).collect();
    let mut items = |rows: Vec<&Row>, most: usize| -> Vec<Item> {
        let unseen = rows.into_iter().filter(|row| seen.insert(row.id));
        unseen.take(most).map(|row| lines::memory(&reader, row)).collect()
    };
    let sections = [
        Section::vital("Pinned", items(pinned, usize::MAX)),
        Section::vital("Tasks and decisions", work),
        Section::useful("Relevant", items(matching.iter().collect(), MATCHES)),
        Section::useful("Recent", items(recent.iter().collect(), RECENT)),
    ];
    let name = quote::name(node.dir().name());
    Ok(layout::fill(budget, &name, &sections, &writable(&reader, &request, &everywhere)))
}

fn is_knowledge(row: &Row) -> bool {
    !matches!(fields::kind(row), Kind::Task | Kind::Decision)
}

fn newest(reader: &Reader, filter: &Filter, most: usize) -> Result<Vec<Row>, ApiError> {
    Ok(reader.newest(filter, LOOKED_AT)?.into_iter().filter(is_knowledge).take(most).collect())
}

fn matches(node: &Node, reader: &Reader, request: &GetContext) -> Result<Vec<Row>, ApiError> {
    let Some(task) = request.task.as_deref().filter(|task| !task.trim().is_empty()) else {
        return Ok(Vec::new());
    };
    let q = task[..task.floor_char_boundary(comem_search::MAX_QUERY_BYTES)].to_owned();
    let filters = build!(Filters { team: request.team.clone(), limit: Some(MATCHES) });
    let found = search::find(node, build!(Search { q, filters }))?.entries;
    let ids = found.iter().filter_map(|found| found.entry.id.parse().ok());
    ids.filter_map(|id| reader.row(id).api().transpose()).collect()
}

/// Where this agent may write: its default topic, its rights, then the topics that exist.
fn writable(reader: &Reader, request: &GetContext, everywhere: &Filter) -> Vec<String> {
    let default = reader.target(request.team.as_deref(), request.topic.as_deref()).ok();
    let default = default.filter(|place| reader.may_write(place)).map(|it| reader.place_name(&it));
    let (mut patterns, mut topics) = (Vec::new(), Vec::new());
    for team in reader.teams().filter(|team| everywhere.team.is_none_or(|id| id == team.id)) {
        let Some(member) = reader.membership(team.id).filter(|it| it.is_active()) else { continue };
        if team.kind == TeamKind::Private {
            patterns.push(team.name.clone());
            continue;
        }
        patterns.extend(member.rights.write.iter().map(|it| format!("{}/{it}", team.name)));
        for (topic, set) in reader.topics(team.id) {
            let place = Place { team: team.id, topic: topic.clone() };
            if reader.may_write(&place) {
                topics.push((std::cmp::Reverse(set.records), reader.place_name(&place)));
            }
        }
    }
    patterns.sort();
    topics.sort();
    let mut listed: BTreeSet<String> = default.iter().cloned().collect();
    let others = patterns.into_iter().chain(topics.into_iter().map(|(_, name)| name));
    let others = others.filter(|name| listed.insert(name.clone())).map(|name| quote::name(&name));
    default
        .map(|name| format!("{} (default)", quote::name(&name)))
        .into_iter()
        .chain(others)
        .collect()
}
