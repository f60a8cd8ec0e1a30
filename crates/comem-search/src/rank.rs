//! Puts the signals together: `score = (words + meaning + context) × boosts`.

use std::ops::Range;

use jiff::tz::TimeZone;

use crate::catalog::Traits;
use crate::context::Context;
use crate::document::{DAY, Filter, Id, Micros};
use crate::index::{Error, State};
use crate::lexical::{self, Match, Matches};
use crate::model::Model;
use crate::query::Query;
use crate::reread::{Reader, Reading};
use crate::{Texts, period};

/// How many of the best matches lift their neighbours.
const ANCHORS: usize = 48;
/// How many of the best matches are read again, without and with a model.
const REREAD_FOR_PHRASES: usize = 12;
const REREAD_FOR_MEANING: usize = 100;

const PHRASE_GAIN: f32 = 0.1;
const MAX_PHRASES: usize = 3;

/// With a model, the shares of BM25, of words of like meaning, and of the gist.
const BM25_SHARE: f32 = 0.3;
const SOFT_SHARE: f32 = 0.55;
const GIST_SHARE: f32 = 0.25;

const NAMED_WRITER: f32 = 1.75;
const IN_PERIOD: f32 = 2.5;
/// Things are often written down a little after they happen.
const SOON_AFTER_PERIOD: f32 = 2.0;
const SOON: Micros = 7 * DAY;
const TELLS_WHEN: f32 = 1.4;
const ONLY_ASKS: f32 = 0.8;

/// These are small, so that they decide only near ties.
const SHARED: f32 = 1.05;
const PER_IMPORTANCE: f32 = 0.02;
const NO_CONFIDENCE_LOSS: f32 = 0.08;
const NEWNESS_GAIN: f32 = 0.02;
const NEWNESS_HALVES: Micros = 90 * DAY;

pub struct Request<'a> {
    pub query: &'a Query,
    pub filter: &'a Filter,
    pub limit: usize,
    pub now: Micros,
    /// The zone in which the query's dates are meant.
    pub zone: &'a TimeZone,
    pub model: Option<&'a Model>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub id: Id,
    pub score: f32,
    pub explanation: Explanation,
}

/// The score is the sum of `words`, `meaning` and `context`, times every boost.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// What each indexed term added. The best match's terms add up to 1 before phrases and a model.
    pub words: Vec<(String, f32)>,
    pub meaning: f32,
    pub context: f32,
    pub boosts: Vec<(&'static str, f32)>,
}

struct Boosts<'a> {
    request: &'a Request<'a>,
    periods: Vec<Range<Micros>>,
}

impl Boosts<'_> {
    fn of(&self, found: &Match, traits: &Traits) -> [(&'static str, f32); 8] {
        let when = |applies: bool, factor: f32| if applies { factor } else { 1.0 };
        let created = traits.created;
        let period = if self.periods.iter().any(|period| period.contains(&created)) {
            IN_PERIOD
        } else {
            let soon_after =
                |period: &Range<Micros>| (period.end..period.end + SOON).contains(&created);
            when(self.periods.iter().any(soon_after), SOON_AFTER_PERIOD)
        };
        let age = self.request.now.saturating_sub(created).max(0) as f32 / NEWNESS_HALVES as f32;
        [
            ("writer", when(found.by_named_writer, NAMED_WRITER)),
            ("date", period),
            ("tells when", when(self.request.query.asks_when && traits.tells_time, TELLS_WHEN)),
            ("question", when(traits.ends_asking, ONLY_ASKS)),
            ("shared", when(traits.shared, SHARED)),
            ("importance", 1.0 + PER_IMPORTANCE * (f32::from(traits.weight) / 10.0 - 3.0)),
            (
                "confidence",
                1.0 - NO_CONFIDENCE_LOSS * f32::from(100 - traits.confidence.min(100)) / 100.0,
            ),
            ("recency", 1.0 + NEWNESS_GAIN / (1.0 + age)),
        ]
    }
}

/// The parts of each score, in the order of `Matches::all`.
struct Scores {
    words: Vec<f32>,
    /// `words` plus meaning.
    own: Vec<f32>,
    context: Vec<f32>,
    boost: Vec<f32>,
}

impl Scores {
    fn total(&self, place: usize) -> f32 {
        (self.own[place] + self.context[place]) * self.boost[place]
    }
}

struct Ranking<'a> {
    state: &'a State,
    matches: &'a Matches,
    scores: Scores,
}

pub(crate) fn search(
    state: &State,
    request: &Request<'_>,
    texts: Texts<'_>,
) -> Result<Vec<Hit>, Error> {
    let matches = lexical::find(state, request)?;
    let sure = matches.all.iter().filter(|found| found.is_sure());
    let Some(best) = sure.map(|found| found.bm25).reduce(f32::max) else { return Ok(Vec::new()) };
    let boosts = Boosts {
        request,
        periods: period::named_in(&request.query.text, request.now, request.zone),
    };
    let boosts_of = |found: &Match| boosts.of(found, &state.catalog.traits[found.slot as usize]);
    let words: Vec<f32> = matches.all.iter().map(|found| found.bm25 / best).collect();
    let scores = Scores {
        own: words.clone(),
        context: vec![0.0; words.len()],
        boost: matches
            .all
            .iter()
            .map(|found| boosts_of(found).iter().map(|boost| boost.1).product())
            .collect(),
        words,
    };
    let mut ranking = Ranking { state, matches: &matches, scores };
    let mut context = Context::new(&state.catalog, &matches, best);
    let mut anchors = ranking.best(ANCHORS);
    ranking.scores.context = context.lifts(&ranking.scores.own, &anchors);

    let reader = Reader::new(state, request.query, &matches.weights, request.model);
    if reader.reads_meaning() || !request.query.phrases.is_empty() {
        for place in ranking.reread(reader, texts) {
            if !anchors.contains(&place) && matches.all[place].is_sure() {
                anchors.push(place);
            }
        }
        ranking.scores.context = context.lifts(&ranking.scores.own, &anchors);
    }

    let places = ranking.best(request.limit);
    let mut hits: Vec<Hit> =
        places.iter().map(|&place| ranking.hit(place, &boosts_of(&matches.all[place]))).collect();
    ranking.name_words(&places, &mut hits);
    Ok(hits)
}

impl Ranking<'_> {
    /// The best `count` of the matches that may be listed, best first, and newest first among equals.
    fn best(&self, count: usize) -> Vec<usize> {
        let (all, catalog) = (&self.matches.all, &self.state.catalog);
        let age = |place: usize| {
            let slot = all[place].slot as usize;
            (
                catalog.traits[slot].created,
                catalog.identities[slot].written,
                catalog.identities[slot].id,
            )
        };
        let order = |a: &(f32, usize), b: &(f32, usize)| {
            b.0.total_cmp(&a.0).then_with(|| age(b.1).cmp(&age(a.1)))
        };
        let mut best: Vec<(f32, usize)> = Vec::new();
        let mut cut_off = 0.0;
        for (place, found) in all.iter().enumerate() {
            let score = self.scores.total(place);
            if score >= cut_off && (found.is_sure() || self.scores.context[place] > 0.0) {
                best.push((score, place));
                if best.len() > count.saturating_mul(4) {
                    cut_off = best.select_nth_unstable_by(count, order).1.0;
                    best.truncate(count);
                }
            }
        }
        best.sort_unstable_by(order);
        best.into_iter().take(count).map(|(_, place)| place).collect()
    }

    /// Scores the best matches again from their text, and returns which they were.
    fn reread(&mut self, mut reader: Reader<'_>, texts: Texts<'_>) -> Vec<usize> {
        let places =
            self.best(if reader.reads_meaning() { REREAD_FOR_MEANING } else { REREAD_FOR_PHRASES });
        let read = |&place: &usize| {
            let found = &self.matches.all[place];
            let text = texts(self.state.catalog.identities[found.slot as usize].id);
            text.map(|text| reader.read(&text, found.held)).unwrap_or_default()
        };
        let readings: Vec<Reading> = places.iter().map(read).collect();
        let Scores { words, own, .. } = &mut self.scores;
        if reader.reads_meaning() {
            words.iter_mut().for_each(|score| *score *= BM25_SHARE);
            own.clone_from(words);
        }
        let most =
            |part: fn(&Reading) -> f32| readings.iter().map(part).fold(f32::MIN_POSITIVE, f32::max);
        let (most_words, most_gist) = (most(|reading| reading.words), most(|reading| reading.gist));
        for (&place, reading) in places.iter().zip(&readings) {
            words[place] *= 1.0 + PHRASE_GAIN * reading.phrases.min(MAX_PHRASES) as f32;
            own[place] = words[place]
                + SOFT_SHARE * (reading.words / most_words).powi(2)
                + GIST_SHARE * (reading.gist / most_gist).powi(2);
        }
        places
    }

    fn hit(&self, place: usize, boosts: &[(&'static str, f32)]) -> Hit {
        let explanation = Explanation {
            words: Vec::new(),
            meaning: self.scores.own[place] - self.scores.words[place],
            context: self.scores.context[place],
            boosts: boosts.iter().copied().filter(|&(_, factor)| factor != 1.0).collect(),
        };
        let id = self.state.catalog.identities[self.matches.all[place].slot as usize].id;
        Hit { id, score: self.scores.total(place), explanation }
    }

    /// Shares each hit's word score out among the terms that earned it.
    fn name_words(&self, places: &[usize], hits: &mut [Hit]) {
        let mut ranks = vec![0_u32; self.state.catalog.traits.len()];
        for (rank, &place) in (1..).zip(places) {
            ranks[self.matches.all[place].slot as usize] = rank;
        }
        for holders in &self.matches.holders {
            for &(slot, score) in &holders.scores {
                if let Some(rank) = (ranks[slot as usize] as usize).checked_sub(1) {
                    let scale =
                        self.scores.words[places[rank]] / self.matches.all[places[rank]].bm25;
                    hits[rank].explanation.words.push((holders.term.clone(), score * scale));
                }
            }
        }
    }
}
