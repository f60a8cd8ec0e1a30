//! Finds documents that say much the same as a given one. This runs on every write, so each step
//! has a fixed budget.

use std::collections::HashSet;

use crate::Texts;
use crate::catalog::{Sketch, Slot};
use crate::document::{Document, Id, Micros};
use crate::index::{Error, State};
use crate::tokens::{Role, Token, clip, tokenize};

/// Texts are compared by their start.
const COMPARED_BYTES: usize = 2048;
const TERMS_LOOKED_UP: usize = 16;
const POSTINGS_READ: usize = 512;
const TEXTS_READ: usize = 4;

/// A sketch leaves out titles and tags, so its bar is lower than the real one.
const MIN_SKETCH_OVERLAP: f32 = 0.15;
const MIN_LIKENESS: f32 = 0.35;
/// A score of 1 is kept for twins.
const MAX_LIKENESS: f32 = 0.99;

#[derive(Clone, Copy, Debug)]
pub struct Similar {
    pub id: Id,
    /// From 0 to 1.
    pub score: f32,
    /// The same text in the same topic.
    pub twin: bool,
}

fn words(text: &str) -> HashSet<String> {
    let counts = |token: &Token| !token.common && token.role != Role::Compound;
    tokenize(clip(text, COMPARED_BYTES))
        .into_iter()
        .filter(counts)
        .map(|token| token.term)
        .collect()
}

fn cosine(a: &HashSet<String>, b: &HashSet<String>) -> f32 {
    a.intersection(b).count() as f32 / ((a.len() * b.len()).max(1) as f32).sqrt()
}

pub(crate) fn find(
    state: &State,
    document: &Document,
    limit: usize,
    now: Micros,
    texts: Texts<'_>,
) -> Result<Vec<Similar>, Error> {
    let catalog = &state.catalog;
    let id = |slot: Slot| catalog.identities[slot as usize].id;
    let eligible =
        |&slot: &Slot| id(slot) != document.id && catalog.traits[slot as usize].expires > now;
    let twins = catalog.twins(document.fingerprint()).filter(eligible).take(limit);
    let mut found: Vec<Similar> =
        twins.map(|slot| Similar { id: id(slot), score: 1.0, twin: true }).collect();

    let tokens = tokenize(clip(&document.text, COMPARED_BYTES));
    let sketch = Sketch::of(&tokens).counted();
    let overlap =
        |slot: Slot| (sketch.overlap(&catalog.identities[slot as usize].sketch.counted()), slot);
    let mut candidates: Vec<(f32, Slot)> =
        holders_of_rare_terms(state, &tokens)?.into_iter().filter(eligible).map(overlap).collect();
    candidates.retain(|&(overlap, slot)| {
        overlap >= MIN_SKETCH_OVERLAP && found.iter().all(|twin| twin.id != id(slot))
    });
    candidates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));

    if !candidates.is_empty() {
        let ours = words(
            &[document.title.as_str(), &document.keywords.join("\n"), &document.text].join("\n"),
        );
        for &(_, slot) in candidates.iter().take(TEXTS_READ) {
            let score = texts(id(slot)).map_or(0.0, |text| cosine(&ours, &words(&text)));
            if score >= MIN_LIKENESS {
                found.push(Similar { id: id(slot), score: score.min(MAX_LIKENESS), twin: false });
            }
        }
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.truncate(limit);
    Ok(found)
}

fn holders_of_rare_terms(state: &State, tokens: &[Token]) -> Result<Vec<Slot>, Error> {
    let telling = tokens.iter().filter(|token| token.is_content_word() || token.role == Role::Pair);
    let mut terms: Vec<&str> = telling.map(|token| token.term.as_str()).collect();
    // Long words tend to be the rare ones.
    terms.sort_unstable_by_key(|&term| (std::cmp::Reverse(term.len()), term));
    terms.dedup();
    let counted =
        terms.into_iter().take(TERMS_LOOKED_UP).map(|term| Ok((state.frequency(term)?, term)));
    let mut counted = counted.collect::<Result<Vec<_>, Error>>()?;
    counted.sort_unstable();

    let mut slots = Vec::new();
    let mut budget = POSTINGS_READ;
    for (_, term) in counted {
        state.scan(term, |posting| {
            if state.catalog.traits[posting.slot as usize].stamp == posting.stamp {
                slots.push(posting.slot);
            }
            budget -= 1;
            budget > 0
        })?;
        if budget == 0 {
            break;
        }
    }
    slots.sort_unstable();
    slots.dedup();
    Ok(slots)
}
