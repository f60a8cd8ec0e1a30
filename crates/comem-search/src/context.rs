//! Lets a good match lift what was written around it.
//!
//! In a conversation or a file cut into entries, the entry with the answer often leaves the subject
//! to its neighbours. In a pile of unrelated notes the same lift only adds noise. So it is given
//! only where neighbours share measurably more words than distant entries of the same topic do.

use std::collections::HashMap;

use crate::catalog::{Catalog, Slot};
use crate::document::{MINUTE, Micros};
use crate::lexical::Matches;

/// A longer pause ends a sitting.
const SITTING_GAP: Micros = 30 * MINUTE;
/// How many entries either side of a match count as its sitting.
const SITTING_REACH: usize = 20;

/// The two entries before and after a match get this share of its score.
const NEIGHBOUR_SHARE: f32 = 0.125;
const NEIGHBOUR_REACH: usize = 2;
/// They also borrow the query terms that they lack and it has: the next entry this share of their
/// weight, since it most often carries the subject on, and the others less.
const NEXT_BORROWS: f32 = 0.35;
const OTHERS_BORROW: f32 = 0.22;
/// The entry after a question gets this much more, since it is likely to answer it.
const ANSWER_SHARE: f32 = 0.25;
/// Each entry of a sitting gets this share of the sitting's best score.
const SITTING_SHARE: f32 = 0.2;
/// It also gets this, times the share of the query that the sitting holds between its entries.
const COVERAGE_SHARE: f32 = 0.3;

/// How many entries either side are sampled to judge whether neighbours are related.
const SAMPLE_REACH: usize = 96;
/// One judgement serves this many entries either side.
const JUDGEMENT_REACH: usize = 32;
/// The z-scores at which neighbours begin to count, and count in full.
const DOUBTFUL_Z: f32 = 2.5;
const CERTAIN_Z: f32 = 4.0;
const MIN_SAMPLES: usize = 16;

pub(crate) struct Context<'a> {
    catalog: &'a Catalog,
    matches: &'a Matches,
    /// What scores are scaled by.
    best_bm25: f32,
    cohesion: HashMap<Slot, f32>,
}

impl<'a> Context<'a> {
    pub fn new(catalog: &'a Catalog, matches: &'a Matches, best_bm25: f32) -> Self {
        Self { catalog, matches, best_bm25, cohesion: HashMap::new() }
    }

    /// What matches gain from the `anchors`, whose scores `own` gives. All go by their places in `Matches::all`.
    pub fn lifts(&mut self, own: impl Fn(usize) -> f32, anchors: &[usize]) -> HashMap<usize, f32> {
        let (catalog, matches) = (self.catalog, self.matches);
        let mut lifts = HashMap::<usize, f32>::new();
        let mut sittings = Vec::new();
        let mut loans = Vec::new();
        for &anchor in anchors {
            let slot = matches.all[anchor].slot;
            let cohesion = self.cohesion(slot);
            if cohesion == 0.0 {
                continue;
            }
            let traits = &catalog.traits[slot as usize];
            let before = sitting(traits.created, catalog.before(slot)).map(|near| (near, false));
            let after = sitting(traits.created, catalog.after(slot)).map(|near| (near, true));
            let mut members = vec![anchor];
            for ((distance, neighbour), follows) in before.chain(after) {
                let Some(place) = matches.place(neighbour) else { continue };
                members.push(place);
                if distance <= NEIGHBOUR_REACH {
                    let is_next = follows && distance == 1;
                    let answers = is_next && traits.asks;
                    let share = NEIGHBOUR_SHARE + if answers { ANSWER_SHARE } else { 0.0 };
                    *lifts.entry(place).or_default() += cohesion * share * own(anchor);
                    let share = if is_next { NEXT_BORROWS } else { OTHERS_BORROW };
                    loans.push((place, cohesion * share, matches.all[anchor].held));
                }
            }
            let held = members.iter().fold(0, |held, &place| held | matches.all[place].held);

            sittings.push((members, cohesion, own(anchor), matches.weight_of(held)));
        }

        // Each term is borrowed once, from the neighbour that lends most.
        loans.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        for loans in loans.chunk_by(|a, b| a.0 == b.0) {
            let mut held = matches.all[loans[0].0].held;
            for &(place, share, offered) in loans {
                *lifts.entry(place).or_default() +=
                    share * matches.weight_of(offered & !held) / self.best_bm25;
                held |= offered;
            }
        }

        let widest = sittings.iter().map(|sitting| sitting.3).fold(f32::MIN_POSITIVE, f32::max);
        let mut from_sitting = HashMap::<usize, f32>::new();
        for (members, cohesion, score, coverage) in sittings {
            let lift = cohesion * (SITTING_SHARE * score + COVERAGE_SHARE * coverage / widest);
            for place in members {
                from_sitting.entry(place).and_modify(|most| *most = most.max(lift)).or_insert(lift);
            }
        }
        from_sitting.into_iter().for_each(|(place, far)| *lifts.entry(place).or_default() += far);
        lifts
    }

    /// From 0 to 1: how sure it is that entries around this one continue each other.
    fn cohesion(&mut self, slot: Slot) -> f32 {
        if let Some(&known) = self.cohesion.get(&slot) {
            return known;
        }
        let catalog = self.catalog;
        let mut sample: Vec<(Slot, Micros)> = catalog.before(slot).take(SAMPLE_REACH).collect();
        sample.reverse();
        let middle = sample.len();
        sample.push((slot, catalog.traits[slot as usize].created));
        sample.extend(catalog.after(slot).take(2 * SAMPLE_REACH - middle));

        let counted =
            |&(slot, _): &(Slot, Micros)| catalog.identities[slot as usize].sketch.counted();
        let sketches: Vec<_> = sample.iter().map(counted).collect();
        let sketch = |at: usize| sketches.get(at).unwrap_or_else(|| &sketches[at - sketches.len()]);
        let mut gains = Vec::with_capacity(NEIGHBOUR_REACH * sample.len());
        for at in 0..sample.len() {
            for near in (at + 1..sample.len()).take(NEIGHBOUR_REACH) {
                if sample[near].1.saturating_sub(sample[at].1) <= SITTING_GAP {
                    let far = near + sample.len() / 3;
                    gains.push(sketch(at).overlap(sketch(near)) - sketch(at).overlap(sketch(far)));
                }
            }
        }
        let cohesion = ((z_score(&gains) - DOUBTFUL_Z) / (CERTAIN_Z - DOUBTFUL_Z)).clamp(0.0, 1.0);
        let served = sample.iter().skip(middle.saturating_sub(JUDGEMENT_REACH));
        for &(slot, _) in served.take(middle.min(JUDGEMENT_REACH) + 1 + JUDGEMENT_REACH) {
            self.cohesion.entry(slot).or_insert(cohesion);
        }
        cohesion
    }
}

/// The entries of `outward` up to the first long pause, each with its distance from the start.
fn sitting(
    start: Micros,
    outward: impl Iterator<Item = (Slot, Micros)>,
) -> impl Iterator<Item = (usize, Slot)> {
    let unbroken = outward.take(SITTING_REACH).scan(start, |last, (slot, created)| {
        (std::mem::replace(last, created).abs_diff(created) <= SITTING_GAP.unsigned_abs())
            .then_some(slot)
    });
    (1..).zip(unbroken)
}

/// How many standard errors the mean lies above zero.
fn z_score(values: &[f32]) -> f32 {
    if values.len() < MIN_SAMPLES {
        return 0.0;
    }
    let count = values.len() as f32;
    let mean = values.iter().sum::<f32>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / count;
    mean / (variance / count).sqrt().max(f32::EPSILON)
}
