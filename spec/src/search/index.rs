//! Builds the inverted index. It holds no parameter names, so a provided argument can never be found by search.

use std::collections::{BTreeMap, HashMap};

use super::intent::Action;
use super::nouns::Noun;
use super::words;
use crate::definition::{Piece, pieces};
use crate::json::excerpt;
use crate::lower::Tool;
use crate::packed;

/// The term that lists deprecated tools. No word can be empty.
pub(crate) const DEPRECATED: &str = "";

const ID: usize = 0;
const SUMMARY: usize = 1;
const PATH: usize = 2;
/// BM25F's weight and length normalisation for id, summary, path, tags, the method's action and the description.
const FIELDS: [(f32, f32); 6] = [
    (2.0, 0.5),
    (2.5, 0.5),
    (1.5, 0.4),
    (0.6, 0.2),
    (0.7, 0.0),
    (0.6, 0.6),
];
const SATURATION: f32 = 1.5;
const DESCRIPTION_LENGTH: usize = 500;

/// One tool that has a term.
#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub tool: usize,
    /// How strongly the tool's text has the term, from 0 to 1.
    pub strength: f32,
    /// How much of the id, the summary and the path the term is, each from 0 to 1.
    pub shares: [f32; 3],
}

impl Posting {
    const SIZE: usize = 8;

    fn write(self, bytes: &mut Vec<u8>) {
        bytes.extend((self.tool as u32).to_le_bytes());
        bytes.extend(
            [self.strength]
                .into_iter()
                .chain(self.shares)
                .map(|part| (part * 255.0).round() as u8),
        );
    }

    pub fn read(bytes: &[u8]) -> impl ExactSizeIterator<Item = Self> {
        bytes.as_chunks::<{ Self::SIZE }>().0.iter().map(
            |&[a, b, c, d, strength, id, summary, path]| Self {
                tool: u32::from_le_bytes([a, b, c, d]) as usize,
                strength: f32::from(strength) / 255.0,
                shares: [id, summary, path].map(|share| f32::from(share) / 255.0),
            },
        )
    }
}

/// Gives each distinct stem a number. Stemming is slow in a build script, so each word is stemmed once.
#[derive(Default)]
struct Vocabulary {
    by_word: HashMap<String, Option<usize>>,
    by_stem: BTreeMap<String, usize>,
}

impl Vocabulary {
    fn terms(&mut self, text: &str) -> Vec<usize> {
        let Self { by_word, by_stem } = self;
        let term = |word: String| {
            *by_word.entry(word).or_insert_with_key(|word| {
                let next = by_stem.len();
                (!words::is_filler(word)).then(|| *by_stem.entry(words::stem(word)).or_insert(next))
            })
        };
        words::split(text).into_iter().filter_map(term).collect()
    }
}

pub(crate) fn write_index(tools: &[Tool]) -> Vec<u8> {
    let mut vocabulary = Vocabulary::default();
    let texts: Vec<[Vec<usize>; 6]> = tools
        .iter()
        .map(|tool| fields(tool).map(|text| vocabulary.terms(&text)))
        .collect();
    let average: [f32; 6] = std::array::from_fn(|field| {
        (texts
            .iter()
            .map(|fields| fields[field].len())
            .sum::<usize>() as f32
            / tools.len().max(1) as f32)
            .max(1.0)
    });
    let mut subjects: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for (tool, noun) in tools
        .iter()
        .enumerate()
        .filter_map(|(index, tool)| Some((index, Noun::subject(tool)?)))
    {
        Posting {
            tool,
            strength: 0.0,
            shares: [0.0; 3],
        }
        .write(subjects.entry(subject_term(&noun)).or_default());
    }
    let mut postings = vec![Vec::new(); vocabulary.by_stem.len()];
    for (tool, fields) in texts.iter().enumerate() {
        let mut found: BTreeMap<usize, (f32, [f32; 3])> = BTreeMap::new();
        for (field, terms) in fields.iter().enumerate() {
            let (weight, normalisation) = FIELDS[field];
            let each = weight
                / (1.0 - normalisation + normalisation * terms.len() as f32 / average[field]);
            for &term in terms {
                let (frequency, shares) = found.entry(term).or_default();
                *frequency += each;
                if [ID, SUMMARY, PATH].contains(&field) {
                    shares[field] += 1.0 / terms.len() as f32;
                }
            }
        }
        for (term, (frequency, shares)) in found {
            Posting {
                tool,
                strength: frequency / (SATURATION + frequency),
                shares,
            }
            .write(&mut postings[term]);
        }
    }
    let effects: Vec<Option<Action>> = tools.iter().map(Action::of).collect();
    let marked = |is_marked: &dyn Fn(usize) -> bool| {
        let mut bytes = Vec::new();
        for tool in (0..tools.len()).filter(|tool| is_marked(*tool)) {
            Posting {
                tool,
                strength: 0.0,
                shares: [0.0; 3],
            }
            .write(&mut bytes);
        }
        bytes
    };
    let mut marks = vec![(DEPRECATED, marked(&|tool| tools[tool].deprecated))];
    marks.extend(
        Action::ALL.map(|effect| (effect.term(), marked(&|tool| effects[tool] == Some(effect)))),
    );
    let terms = vocabulary
        .by_stem
        .iter()
        .map(|(stem, &term)| (stem.as_str(), &postings[term]));
    let subjects = subjects.iter().map(|(term, bytes)| (term.as_str(), bytes));
    packed::write(
        marks
            .iter()
            .map(|(term, bytes)| (*term, bytes))
            .chain(subjects)
            .chain(terms),
    )
}

/// The term that lists the tools about this kind of thing. It sorts after the other marks, and before every word.
pub(crate) fn subject_term(noun: &Noun) -> String {
    format!("#{}", noun.head)
}

fn fields(tool: &Tool) -> [String; 6] {
    let plan = tool.definition.plan();
    let template = plan.map_or("", |plan| plan.template().0);
    let literal = |piece| {
        if let Piece::Literal(text) = piece {
            text
        } else {
            " "
        }
    };
    let description = tool
        .definition
        .description
        .strip_prefix(tool.summary.as_str())
        .unwrap_or(&tool.definition.description);
    [
        tool.head.stem.clone(),
        excerpt(&tool.summary, DESCRIPTION_LENGTH),
        pieces(template).into_iter().map(literal).collect(),
        tool.tags.join(" "),
        Action::of(tool).map_or("", Action::words).to_owned(),
        excerpt(&prose(description), DESCRIPTION_LENGTH),
    ]
}

/// The text without HTML tags and without the targets of Markdown links.
fn prose(text: &str) -> String {
    let without = |text: &str, open: &str, close: char| -> String {
        let mut parts = text.split(open);
        let first = parts.next().into_iter();
        first
            .chain(parts.map(|part| part.split_once(close).map_or(part, |(_, rest)| rest)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    without(&without(text, "](", ')'), "<", '>')
}
