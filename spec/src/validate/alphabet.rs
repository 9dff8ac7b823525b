//! Shrinks a pattern such as `\p{L}{1,200}`, which compiles to megabytes because each repeat copies the whole class.
//!
//! Beyond ASCII, one letter stands for all those that the pattern cannot tell from it, in the pattern and in the text.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

const MOST_CLASSES: usize = 64;

/// The first letter of each run of letters beyond ASCII, in order, and the letter that stands for the run.
pub(super) struct Alphabet(Vec<(char, char)>);

impl Alphabet {
    /// A pattern that matches what [`Alphabet::spell`] makes of a text just when `pattern` matches the text.
    pub fn narrow(pattern: &str) -> Option<(String, Self)> {
        let parsed = regex_syntax::parse(pattern).ok()?;
        let classes = classes(&parsed)?;

        // A run of letters ends wherever any class starts or ends.
        let mut starts = BTreeSet::from(['\u{80}']);
        for range in classes.iter().flat_map(ClassUnicode::iter) {
            starts.insert(range.start());
            if let Some(after) = (range.end()..=char::MAX).nth(1) {
                starts.insert(after);
            }
        }
        starts.retain(|start| !start.is_ascii());

        // Runs that are in the same classes share one stand-in.
        let mut stand_ins: HashMap<Vec<bool>, char> = HashMap::new();
        let mut runs = Vec::new();
        for start in starts {
            let memberships = classes.iter().map(|class| contains(class, start)).collect();
            runs.push((start, *stand_ins.entry(memberships).or_insert(start)));
        }

        let mut kept = vec![ClassUnicodeRange::new('\0', '\x7f')];
        kept.extend(
            stand_ins
                .into_values()
                .map(|letter| ClassUnicodeRange::new(letter, letter)),
        );
        Some((write(&parsed, &ClassUnicode::new(kept)), Self(runs)))
    }

    /// The text with each letter beyond ASCII replaced by its stand-in.
    pub fn spell<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let stand_in = |letter: char| {
            let started = &self.0[..self.0.partition_point(|(start, _)| *start <= letter)];
            started.last().map_or(letter, |(_, stand_in)| *stand_in)
        };
        if text.is_ascii() {
            Cow::Borrowed(text)
        } else {
            text.chars().map(stand_in).collect()
        }
    }
}

/// The sets of letters that the pattern tells apart, unless they are too many or some are not spelt out in it.
fn classes(pattern: &Hir) -> Option<Vec<ClassUnicode>> {
    if pattern.properties().look_set().contains_word_unicode() {
        return None;
    }
    let mut found = Vec::new();
    let mut pending = vec![pattern];
    while let Some(part) = pending.pop() {
        let own = match part.kind() {
            HirKind::Class(Class::Unicode(class)) => vec![class.clone()],
            HirKind::Literal(literal) => {
                let letters = str::from_utf8(&literal.0)
                    .ok()?
                    .chars()
                    .filter(|letter| !letter.is_ascii());
                letters
                    .map(|letter| ClassUnicode::new([ClassUnicodeRange::new(letter, letter)]))
                    .collect()
            }
            _ => Vec::new(),
        };
        for class in own {
            if !found.contains(&class) {
                found.push(class);
            }
            if found.len() > MOST_CLASSES {
                return None;
            }
        }
        pending.extend(part.kind().subs());
    }
    Some(found)
}

fn contains(class: &ClassUnicode, letter: char) -> bool {
    let runs = class.ranges();
    runs.get(runs.partition_point(|run| run.end() < letter))
        .is_some_and(|run| run.start() <= letter)
}

/// The pattern with only the `kept` letters in its classes. The parser has bounded its depth.
fn write(pattern: &Hir, kept: &ClassUnicode) -> String {
    let parts: Vec<String> = pattern
        .kind()
        .subs()
        .iter()
        .map(|part| write(part, kept))
        .collect();
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            class.intersect(kept);
            Hir::class(Class::Unicode(class)).to_string()
        }
        HirKind::Repetition(repeat) => {
            let most = repeat.max.map(|most| most.to_string()).unwrap_or_default();
            format!("(?:{}){{{},{most}}}", parts.concat(), repeat.min)
        }
        HirKind::Alternation(_) => format!("(?:{})", parts.join("|")),
        HirKind::Concat(_) | HirKind::Capture(_) => parts.concat(),
        _ => pattern.to_string(),
    }
}
