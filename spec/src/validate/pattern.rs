//! A pattern that is compiled when a text first needs it.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

use super::alphabet::Alphabet;
use crate::json::excerpt;
use crate::schema::pattern::translate;

/// A pattern that compiles to more bytes than this is not checked.
const LARGEST: usize = 10 << 20;
/// Past this, a smaller form of the pattern is looked for.
const SMALL: usize = 256 << 10;

pub(super) struct Pattern {
    pub written: String,
    matcher: OnceLock<Option<Matcher>>,
    is_checked: OnceLock<bool>,
}

enum Matcher {
    Whole(Regex),
    Narrowed(Regex, Alphabet),
}

impl Pattern {
    pub fn new(written: &str) -> Self {
        Self {
            written: written.to_owned(),
            matcher: OnceLock::new(),
            is_checked: OnceLock::new(),
        }
    }

    /// A pattern that is not checked matches everything.
    pub fn matches(&self, text: &str) -> bool {
        match self.matcher() {
            Some(Matcher::Whole(regex)) => regex.is_match(text),
            Some(Matcher::Narrowed(regex, alphabet)) => {
                regex.is_match(&alphabet.spell(text)) || !self.is_checked()
            }
            None => !self.is_checked(),
        }
    }

    /// Whether the pattern is within the limit. This goes by the pattern as written, not by its narrowed form.
    pub fn is_checked(&self) -> bool {
        *self.is_checked.get_or_init(|| {
            let is_checked = match self.matcher() {
                Some(Matcher::Narrowed(..)) => {
                    translate(&self.written).is_ok_and(|all| compile(&all, LARGEST).is_some())
                }
                other => other.is_some(),
            };
            if !is_checked {
                let pattern = excerpt(&self.written, 200);
                tracing::warn!(
                    pattern,
                    "a pattern is not checked, as it is too large to compile"
                );
            }
            is_checked
        })
    }

    fn matcher(&self) -> Option<&Matcher> {
        self.matcher
            .get_or_init(|| Matcher::new(&self.written))
            .as_ref()
    }
}

impl Matcher {
    /// Nothing if the pattern cannot be read, or is too large in any form.
    fn new(written: &str) -> Option<Self> {
        let translated = translate(written).ok()?;
        if let Some(regex) = compile(&translated, SMALL) {
            return Some(Self::Whole(regex));
        }
        if let Some((narrowed, alphabet)) = Alphabet::narrow(&translated)
            && let Some(regex) = compile(&narrowed, LARGEST / 10)
        {
            return Some(Self::Narrowed(regex, alphabet));
        }
        compile(&translated, LARGEST).map(Self::Whole)
    }
}

fn compile(pattern: &str, most_bytes: usize) -> Option<Regex> {
    RegexBuilder::new(pattern)
        .size_limit(most_bytes)
        .build()
        .ok()
}
