//! The kind of thing that a name, a path or a tool is about.

use super::words;
use crate::definition::{Piece, pieces};
use crate::fields::is_id_word;
use crate::lower::Tool;

/// Words of a name that say what is done, or in which form a thing comes, and not what it is.
const NOT_NOUNS: &str = "all api array base basic collection compact create data delete describe detail details dto fetch \
                         find full get info item items json list lookup minimal model nullable object page paged paginated \
                         paging private public query ref request response result results retrieve search short simple \
                         simplified summary update view";
/// Words after which a name only says how things are chosen, as in `list_issues_for_repo`.
const PREPOSITIONS: [&str; 6] = ["by", "for", "from", "in", "of", "with"];
/// English plurals that no ending explains, each with its singular.
const IRREGULAR: &str = "aliases>alias analyses>analysis appendices>appendix axes>axis buses>bus caches>cache children>child \
    corpora>corpus criteria>criterion diagnoses>diagnosis echoes>echo feet>foot halves>half heroes>hero indices>index \
    leaves>leaf lives>life matrices>matrix men>man mice>mouse people>person quizzes>quiz schemata>schema \
    shelves>shelf teeth>tooth vertices>vertex women>woman";
const LONGEST_NAME: usize = 200;

/// A kind of thing, in the singular.
#[derive(Clone, PartialEq)]
pub(crate) struct Noun {
    /// Its last word: `intent`.
    pub head: String,
    /// All of its words: `paymentintent`.
    pub whole: String,
}

impl Noun {
    /// What a name such as `payment_intents`, `listIssues` or `pull_number` is about.
    pub fn of(name: &str) -> Option<Self> {
        let mut all = words::split(name.get(..LONGEST_NAME).unwrap_or(name));
        all.truncate(
            all.iter()
                .skip(1)
                .position(|word| PREPOSITIONS.contains(&word.as_str()))
                .map_or(all.len(), |at| at + 1),
        );
        // `ssh_keys` are things, and `ids` are not.
        all.pop_if(|last| is_id_word(last) && !["keys", "numbers"].contains(&last.as_str()));
        let is_noun = |word: &&String| {
            !words::is_filler(word) && !word.starts_with(|c: char| c.is_ascii_digit())
        };
        let is_telling = |word: &&String| !NOT_NOUNS.split(' ').any(|known| known == *word);
        let mut nouns: Vec<String> = all
            .iter()
            .filter(is_noun)
            .filter(is_telling)
            .map(|word| singular(word))
            .collect();
        // A thing may be called by such a word, as a collection or a model is.
        if nouns.is_empty() {
            let is_thing = |word: &String| {
                ["collection", "item", "model", "page", "request", "view"].contains(&word.as_str())
            };
            nouns.extend(all.iter().map(|word| singular(word)).rfind(is_thing));
        }
        Some(Self {
            head: nouns.last()?.clone(),
            whole: nouns.concat(),
        })
    }

    /// What a tool is about: the last of its path that names a thing, or else its name.
    pub fn subject(tool: &Tool) -> Option<Self> {
        let in_path = segments(tool).into_iter().rev().find_map(|segment| {
            if let Segment::Literal(text) = segment {
                Self::of(text)
            } else {
                None
            }
        });
        in_path.or_else(|| Self::of(&tool.head.stem))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Segment<'a> {
    Literal(&'a str),
    /// With the name of its first placeholder.
    Value(&'a str),
}

/// None for a tool that is no operation.
pub(crate) fn segments(tool: &Tool) -> Vec<Segment<'_>> {
    let template = tool.definition.plan().map_or("", |plan| plan.template().0);
    let segment = |text| match pieces(text)[..] {
        [_, Piece::Placeholder(name), ..] => Segment::Value(name),
        _ => Segment::Literal(text.strip_suffix(".json").unwrap_or(text)),
    };
    template
        .split('/')
        .filter(|text| !text.is_empty())
        .take(32)
        .map(segment)
        .collect()
}

fn singular(word: &str) -> String {
    const ENDINGS: [(&str, &str); 9] = [
        ("ies", "y"),
        ("sses", "ss"),
        ("tuses", "tus"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("xes", "x"),
        ("ss", "ss"),
        ("us", "us"),
        ("s", ""),
    ];
    let irregular = IRREGULAR
        .split(' ')
        .filter_map(|pair| pair.split_once('>'))
        .find(|(plural, one)| *plural == word || *one == word);
    let word = match irregular {
        Some((_, one)) => one.to_owned(),
        None => ENDINGS
            .iter()
            .find_map(|(plural, one)| Some(format!("{}{one}", word.strip_suffix(plural)?)))
            .unwrap_or_else(|| word.to_owned()),
    };
    // The plural does not show whether a word ends in `y` or in `ie`, so both are written with `y`.
    let word = match word.strip_suffix("ie") {
        Some(start) => format!("{start}y"),
        None => word,
    };
    match word.as_str() {
        "repository" => "repo".to_owned(),
        "organization" | "organisation" => "org".to_owned(),
        _ => word,
    }
}
