//! Scores tools against a query: BM25F, raised by how much of the query a tool answers and of its name the query covers.

use crate::search::index::{DEPRECATED, Posting, subject_term};
use crate::search::intent::{Action, Intent};
use crate::search::nouns::Noun;
use crate::search::words::{self, ACTIONS};
use crate::table::Table;

const MOST_WORDS: usize = 32;
/// What a word counts for when a tool has another word for the same action, or a longer or shorter form of it.
const USUAL_SYNONYM: f32 = 0.85;
const OTHER_SYNONYM: f32 = 0.55;
const PREFIX: f32 = 0.6;
const SHORTEST_PREFIX: usize = 3;
const MOST_PREFIXED: usize = 8;
/// An action word says little about the subject, however rarely a document uses it.
const ACTION_RARITY: f32 = 2.0;
const NAME_COVERAGE: f32 = 1.2;
/// In "list open issues" the rare word is only a filter's value, and would outweigh the one that says what is wanted.
const MODIFIER_RARITY: f32 = 2.0;
const SAME_SUBJECT: f32 = 1.3;
/// A list is asked for by what it holds, where a change is often named by what it leads to.
const SAME_SUBJECT_OF_LIST: f32 = 1.6;
const DEPRECATED_PENALTY: f32 = 0.3;

/// One connection's tools.
pub struct Source<'a> {
    /// The connection's name, which counts as a word of each of its tools.
    pub name: &'a str,
    /// Its table.
    pub table: &'a Table,
}

/// A query, split into terms.
pub struct Query {
    terms: Vec<Term>,
    intent: Intent,
    /// The index's term for the tools that are about the verb's object.
    subject: Option<String>,
}

struct Term {
    stem: String,
    /// Other stems that stand for this one, with what each counts for.
    variants: Vec<(String, f32)>,
    is_action: bool,
    /// Whether it only says which of the things are wanted.
    is_modifier: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    score: f32,
    answered: f32,
    shares: [f32; 3],
}

impl Query {
    /// Splits the text into terms. Filler words go, unless nothing else is left.
    pub fn new(text: &str) -> Self {
        let mut all = words::split(text);
        all.truncate(MOST_WORDS);
        let only_fillers = all.iter().all(|word| words::is_filler(word));
        let (intent, verb) = Intent::of(&all);
        let after_verb = verb
            .map_or(0..0, |verb| verb + 1..all.len())
            .skip_while(|at| words::is_filler(&all[*at]));
        let object: Vec<usize> = after_verb
            .take_while(|at| !words::is_filler(&all[*at]))
            .collect();
        let mut terms: Vec<Term> = Vec::new();
        for (position, word) in all
            .iter()
            .enumerate()
            .filter(|(_, word)| only_fillers || !words::is_filler(word))
        {
            let stem = words::stem(word);
            let mut variants = vec![(stem.clone(), 1.0)];
            for (_, row) in ACTIONS
                .iter()
                .filter(|(_, row)| verb == Some(position) && row.contains(&word.as_str()))
            {
                let weight = |index| {
                    if index == 0 {
                        USUAL_SYNONYM
                    } else {
                        OTHER_SYNONYM
                    }
                };
                variants.extend(
                    row.iter()
                        .enumerate()
                        .map(|(index, other)| (words::stem(other), weight(index))),
                );
            }
            let is_action = variants.len() > 1;
            // `look up` and `web hook` are one word in many names.
            let neighbours = [
                position.checked_sub(1).map(|before| [&all[before], word]),
                all.get(position + 1).map(|next| [word, next]),
            ];
            variants.extend(
                neighbours
                    .into_iter()
                    .flatten()
                    .map(|[left, right]| (words::stem(&format!("{left}{right}")), 1.0)),
            );
            if !terms.iter().any(|known| known.stem == stem) {
                let is_modifier = intent == Intent::ReadMany
                    && object.contains(&position)
                    && object.last() != Some(&position);
                terms.push(Term {
                    stem,
                    variants,
                    is_action,
                    is_modifier,
                });
            }
        }
        Self {
            terms,
            intent,
            subject: object
                .last()
                .and_then(|head| Noun::of(&all[*head]))
                .map(|noun| subject_term(&noun)),
        }
    }

    /// Whether the query has no word at all.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether any word of the query is a word of `text`.
    pub fn touches(&self, text: &str) -> bool {
        words::split(text)
            .iter()
            .map(|word| words::stem(word))
            .any(|stem| self.terms.iter().any(|term| term.stem == stem))
    }

    /// For each source, the score of each of its tools. Zero means no match.
    pub fn scores(&self, sources: &[Source]) -> Vec<Vec<f32>> {
        let total: usize = sources.iter().map(|source| source.table.count()).sum();
        let rarity = |term: &Term| {
            let count = |source: &Source| postings(source.table, &term.stem).len();
            let having = sources.iter().map(count).sum::<usize>().max(total / 200) as f32;
            let rarity = (1.0 + (total as f32 - having + 0.5) / (having + 0.5)).ln();
            match term {
                Term {
                    is_action: true, ..
                } => rarity.min(ACTION_RARITY),
                Term {
                    is_modifier: true, ..
                } => rarity.min(MODIFIER_RARITY),
                _ => rarity,
            }
        };
        let rarities: Vec<f32> = self.terms.iter().map(rarity).collect();
        sources
            .iter()
            .map(|source| self.score(source, &rarities))
            .collect()
    }

    fn score(&self, source: &Source, rarities: &[f32]) -> Vec<f32> {
        let own_name: Vec<String> = words::split(source.name)
            .iter()
            .map(|word| words::stem(word))
            .collect();
        let mut tallies = vec![Tally::default(); source.table.count()];
        let mut best = tallies.clone();
        for (term, rarity) in self.terms.iter().zip(rarities) {
            let names_connection = own_name.contains(&term.stem);
            best.fill(if names_connection {
                Tally {
                    score: 0.5,
                    answered: 1.0,
                    shares: [0.0; 3],
                }
            } else {
                Tally::default()
            });
            for (stem, weight) in term.stems(source.table) {
                for Posting {
                    tool,
                    strength,
                    shares,
                } in postings(source.table, stem)
                {
                    let Some(best) = best.get_mut(tool) else {
                        continue;
                    };
                    best.score = best.score.max(weight * strength);
                    best.answered = best.answered.max(weight);
                    best.shares =
                        std::array::from_fn(|field| best.shares[field].max(weight * shares[field]));
                }
            }
            for (tally, best) in tallies.iter_mut().zip(&best) {
                tally.score += rarity * best.score;
                tally.answered += best.answered / self.terms.len() as f32;
                tally.shares =
                    std::array::from_fn(|field| tally.shares[field] + best.shares[field]);
            }
        }
        let total = |tally: &Tally| {
            let [id, summary, path] = tally.shares.map(|share| share.min(1.0));
            let covered = 0.5 * id.max(summary) + (id + summary + path) / 6.0;
            tally.score * (0.5 + 0.5 * tally.answered) * (1.0 + NAME_COVERAGE * covered)
        };
        let mut scores: Vec<f32> = tallies.iter().map(total).collect();
        let fits = Action::ALL.map(|effect| (effect.term(), self.intent.fit(effect)));
        let gain = if self.intent == Intent::ReadMany {
            SAME_SUBJECT_OF_LIST
        } else {
            SAME_SUBJECT
        };
        let subject = self.subject.as_deref().map(|term| (term, gain));
        for (mark, factor) in fits
            .into_iter()
            .chain([(DEPRECATED, DEPRECATED_PENALTY)])
            .chain(subject)
        {
            for posting in postings(source.table, mark) {
                scores
                    .get_mut(posting.tool)
                    .into_iter()
                    .for_each(|score| *score *= factor);
            }
        }
        scores
    }
}

impl Term {
    /// Its variants, and the stems of the table that it starts with or that start with it: `repo` and `repositori`.
    fn stems<'a>(&'a self, table: &'a Table) -> Vec<(&'a str, f32)> {
        let mut stems: Vec<(&str, f32)> = self
            .variants
            .iter()
            .map(|(stem, weight)| (stem.as_str(), *weight))
            .collect();
        if self.stem.len() >= SHORTEST_PREFIX && !self.is_action {
            let terms = table.terms();
            let longer = (terms.seek(&self.stem)..terms.count()).map(|index| terms.key(index));
            let longer = longer
                .take_while(|stem| stem.starts_with(&self.stem))
                .take(MOST_PREFIXED);
            let shorter = (SHORTEST_PREFIX..self.stem.len().min(4 * MOST_PREFIXED))
                .filter_map(|end| self.stem.get(..end));
            stems.extend(longer.chain(shorter).map(|stem| (stem, PREFIX)));
        }
        stems
    }
}

fn postings<'a>(table: &'a Table, stem: &str) -> impl ExactSizeIterator<Item = Posting> + use<'a> {
    let terms = table.terms();
    Posting::read(terms.find(stem).map_or(&[], |index| terms.value(index)))
}
