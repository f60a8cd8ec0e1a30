//! Weights: an entry's importance as adjusted by its use on this node.
//!
//! A weight is always worked out from the importance that the writer gave, never from an earlier
//! weight, so weighing twice gives the same. Only the adjustment is stored, in a local table.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use comem_client::knowledge::{Reweigh, Weight, Weights};
use comem_client::{ApiError, Filters, build};
use comem_core::{EntryId, Row, field};

use super::{days_since, each_row, reads};
use crate::errors::OrApiError;
use crate::{Node, Reader, fields, search};

const TABLE: &str = "weights";
const EXCERPT_CHARS: usize = 100;

const PER_READ: f64 = 0.5;
const PER_LINK: f64 = 0.3;
const PER_YEAR: f64 = 0.5;
/// The most that reads, links or age can each move a weight.
const MAX_EFFECT: f64 = 2.0;

/// The difference between a weight and its importance.
type Tenths = i8;

fn adjusted(importance: u8, tenths: Tenths) -> f64 {
    ((f64::from(importance) * 10.0 + f64::from(tenths)) / 10.0).clamp(1.0, 5.0)
}

fn decode(bytes: &[u8]) -> Tenths {
    bytes.first().map_or(0, |byte| byte.cast_signed())
}

/// From 1 to 5: the importance, adjusted as of the last `reweigh`.
pub fn weight(reader: &Reader, row: &Row) -> Result<f64, ApiError> {
    let stored = reader.local(TABLE, &row.id.0).api()?;
    Ok(adjusted(fields::importance(row), stored.map_or(0, |bytes| decode(&bytes))))
}

/// A pinned entry does not fade.
fn adjustment(weight: &Weight, pinned: bool) -> Tenths {
    let years = if pinned { 0.0 } else { f64::from(weight.age_days) / 365.0 };
    let effects =
        [PER_READ * f64::from(weight.reads), PER_LINK * weight.links as f64, -PER_YEAR * years];
    (effects.iter().map(|effect| effect.clamp(-MAX_EFFECT, MAX_EFFECT)).sum::<f64>() * 10.0).round()
        as Tenths
}

pub(super) fn reweigh(node: &Node, request: Reweigh) -> Result<Weights, ApiError> {
    let reader = node.reader();
    let everything = reader.filter(&Filters::default())?;
    let (reads, links) = (reads::all(node)?, link_counts(&reader, &everything)?);
    let (mut weights, mut adjustments) = (Weights::default(), HashMap::new());
    each_row(&reader, &everything, |row| {
        let mut weight = build!(Weight {
            importance: fields::importance(&row),
            reads: reads.get(&row.id).map_or(0, |reads| reads.count),
            links: links.get(&row.id).copied().unwrap_or(0),
            age_days: days_since(row.updated, reader.now),
        });
        let tenths = adjustment(&weight, row.flag(field::PINNED));
        weight.weight = adjusted(weight.importance, tenths);
        weights.entries += 1;
        if weight.weight != f64::from(weight.importance) {
            weight.id = row.id.to_string();
            weight.excerpt = search::excerpt(row.content(), EXCERPT_CHARS);
            weights.adjusted.push(weight);
            adjustments.insert(row.id, tenths);
        }
    })?;
    let gain = |weight: &Weight| weight.weight - f64::from(weight.importance);
    weights.adjusted.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    if !request.dry_run {
        store(node, adjustments)?;
    }
    Ok(weights)
}

/// How many live entries each one is linked with, in either direction.
fn link_counts(
    reader: &Reader,
    everything: &crate::Filter,
) -> Result<HashMap<EntryId, usize>, ApiError> {
    let (mut live, mut pairs) = (HashSet::new(), HashSet::new());
    each_row(reader, everything, |row| {
        live.insert(row.id);
        pairs.extend(row.links().map(|(other, _)| [row.id.min(other), row.id.max(other)]));
    })?;
    let mut counts = HashMap::new();
    for id in pairs.into_iter().filter(|pair| pair.iter().all(|id| live.contains(id))).flatten() {
        *counts.entry(id).or_default() += 1;
    }
    Ok(counts)
}

/// Replaces all stored adjustments, writing only those that differ.
fn store(node: &Node, mut adjustments: HashMap<EntryId, Tenths>) -> Result<(), ApiError> {
    let compare = |id: &[u8], bytes: &[u8]| {
        if let Some(id) = EntryId::from_slice(id)
            && *adjustments.entry(id).or_default() == decode(bytes)
        {
            adjustments.remove(&id);
        }
        ControlFlow::Continue(())
    };
    node.reader().scan_local(TABLE, &[], compare).api()?;
    let changed: Vec<EntryId> = adjustments.keys().copied().collect();
    node.write_blocking(move |w| {
        for (id, tenths) in adjustments {
            w.replica.set_local(TABLE, &id.0, (tenths != 0).then(|| vec![tenths.cast_unsigned()]));
        }
        Ok(())
    })?;
    search::refresh(node, &changed)
}
