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
        let after = |letter: char| (letter..=char::MAX).nth(1);
        let edges = classes
            .iter()
            .flat_map(ClassUnicode::iter)
            .flat_map(|run| [Some(run.start()), after(run.end())]);
        let starts: BTreeSet<char> = edges
            .flatten()
            .chain(['\u{80}'])
            .filter(|start| !start.is_ascii())
            .collect();
        let mut stand_ins: HashMap<Vec<bool>, char> = HashMap::new();
        let runs = starts.into_iter().map(|start| {
            let memberships = classes.iter().map(|class| contains(class, start)).collect();
            (start, *stand_ins.entry(memberships).or_insert(start))
        });
        let alphabet = Self(runs.collect());
        let kept = stand_ins
            .into_values()
            .map(|letter| ClassUnicodeRange::new(letter, letter));
        let kept = ClassUnicode::new(kept.chain([ClassUnicodeRange::new('\0', '\x7f')]));
        Some((write(&parsed, &kept), alphabet))
    }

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
    let (mut found, mut pending) = (Vec::new(), vec![pattern]);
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
    (!pattern.properties().look_set().contains_word_unicode()).then_some(found)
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
