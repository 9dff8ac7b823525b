//! What a query wants done, what a tool does, and how well the two agree.

use super::words;
use crate::definition::Effect;
use crate::lower::Tool;

/// What a tool does, as its method and path or its annotations tell.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Creates,
    Deletes,
    GetsOne,
    Lists,
    Puts,
    Updates,
}

/// What a query wants done.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intent {
    Read,
    ReadMany,
    Create,
    Update,
    Remove,
    /// Some other change.
    Act,
    Unknown,
}

const QUESTION_WORDS: [&str; 9] = [
    "what", "which", "who", "when", "where", "is", "are", "does", "my",
];
const ARTICLES: [&str; 6] = ["a", "an", "the", "this", "my", "someone"];
const READING_WORDS: [&str; 6] = ["get", "list", "search", "query", "find", "retrieve"];

impl Action {
    /// In the order of their terms.
    pub const ALL: [Self; 6] = [
        Self::Creates,
        Self::Deletes,
        Self::GetsOne,
        Self::Lists,
        Self::Puts,
        Self::Updates,
    ];

    pub fn of(tool: &Tool) -> Option<Self> {
        let definition = &tool.definition;
        let plan = definition.plan();
        let is_item =
            plan.is_some_and(|plan| plan.template().0.trim_end_matches('/').ends_with('}'));
        if definition.may_be_a_read() {
            let counts = words::split(&tool.head.stem)
                .first()
                .is_some_and(|word| word == "count");
            return match plan.map(|plan| plan.method.as_str()) {
                Some("HEAD" | "OPTIONS") => None,
                _ if is_item || counts => Some(Self::GetsOne),
                _ => Some(Self::Lists),
            };
        }
        // Many APIs read through a POST whose name does not start with its verb.
        let may_read = words::split(&tool.head.stem)
            .iter()
            .any(|word| READING_WORDS.contains(&word.as_str()));
        match (plan?.method.as_str(), is_item) {
            ("DELETE", _) => Some(Self::Deletes),
            ("POST", _) if definition.effect() == Effect::Destructive => Some(Self::Deletes),
            ("POST", _) if may_read => None,
            ("POST", false) => Some(Self::Creates),
            ("POST" | "PATCH", _) => Some(Self::Updates),
            ("PUT", _) => Some(Self::Puts),
            _ => None,
        }
    }

    /// The index's term for the tools with this effect. No word holds a space.
    pub fn term(self) -> &'static str {
        [
            " creates", " deletes", " gets", " lists", " puts", " updates",
        ][self as usize]
    }

    /// The words that a tool with this effect answers to, whatever its own text says.
    pub fn words(self) -> &'static str {
        ["create", "delete", "get", "get list", "update", "update"][self as usize]
    }
}

impl Intent {
    /// The intent of a query's words, and the position of its verb if that is a known one.
    pub fn of(all: &[String]) -> (Self, Option<usize>) {
        let Some(first) = all.iter().position(|word| !words::is_filler(word)) else {
            return (Self::Unknown, None);
        };
        let asks = all[..first]
            .iter()
            .any(|word| QUESTION_WORDS.contains(&word.as_str()));
        let has_object = all
            .get(first + 1)
            .is_some_and(|word| ARTICLES.contains(&word.as_str()));
        // Only the first word is taken for the verb: `file` and `change` are nouns elsewhere.
        let known = words::ACTIONS
            .iter()
            .find(|(_, row)| !asks && row.contains(&all[first].as_str()));
        let intent = match known {
            Some((intent, _)) => *intent,
            None if asks => Self::Read,
            None if has_object && all[first].starts_with("un") => Self::Remove,
            None if has_object => Self::Act,
            None => Self::Unknown,
        };
        let is_plural = |word: &String| {
            !words::is_filler(word)
                && word
                    .strip_suffix('s')
                    .is_some_and(|rest| !rest.ends_with(['s', 'u', 'i']))
        };
        let wants_many = matches!(intent, Self::Read | Self::Unknown) && all.iter().any(is_plural);
        (
            if wants_many { Self::ReadMany } else { intent },
            known.map(|_| first),
        )
    }

    /// What a tool's score is multiplied by. It is never zero, as documents use methods loosely.
    pub fn fit(self, effect: Action) -> f32 {
        const CLASH: f32 = 0.65;
        const UNLIKELY: f32 = 0.85;
        match (self, effect) {
            (Self::Remove, Action::Deletes) => 1.0,
            (Self::Unknown, Action::Deletes) => UNLIKELY,
            (Self::Unknown, _) => 1.0,
            (_, Action::Deletes) => CLASH,
            (Self::ReadMany, Action::GetsOne) => UNLIKELY,
            (Self::Read | Self::ReadMany, Action::GetsOne | Action::Lists) => 1.0,
            (Self::Read | Self::ReadMany, _) | (_, Action::GetsOne | Action::Lists) => CLASH,
            (Self::Create, Action::Updates) | (Self::Remove, _) => UNLIKELY,
            _ => 1.0,
        }
    }
}
