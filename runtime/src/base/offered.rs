//! The tools that a session is confined to.

use std::sync::Arc;

use toolwire_spec::definition::Effect;
use toolwire_spec::names::SEPARATOR;
use toolwire_spec::selection::{is_near_miss, wildcard};

use crate::{Error, Result};

/// Lists of patterns, each of which a tool has to pass. With no list, every tool is offered.
///
/// A pattern that starts with `!` leaves tools out. A list that has only such patterns keeps all the others.
#[derive(Clone, Default)]
pub(crate) struct Offered(Option<Arc<[Vec<String>]>>);

impl Offered {
    /// Stands in a list for the rule that a tool has to read. No name has a colon.
    pub const READS_ONLY: &str = "!:writes";

    pub fn narrowed(&self, patterns: Vec<String>) -> Self {
        Self(Some(
            self.lists().iter().cloned().chain([patterns]).collect(),
        ))
    }

    pub fn has_tool(&self, name: &str) -> bool {
        let connection = name
            .split_once(SEPARATOR)
            .map_or(name, |(connection, _)| connection);
        let is_left_out = self
            .exclusions()
            .any(|pattern| wildcard(pattern, name) || pattern == connection);
        !is_left_out && self.all_lists_keep(|pattern| wildcard(pattern, name))
    }

    pub fn has_effect(&self, effect: impl FnOnce() -> Effect) -> bool {
        !self
            .lists()
            .iter()
            .flatten()
            .any(|pattern| pattern == Self::READS_ONLY)
            || effect() == Effect::Read
    }

    /// Whether any tool of the connection can be among them.
    pub fn has_connection(&self, name: &str) -> bool {
        let is_whole = |pattern: &str| pattern == name || pattern == format!("{name}{SEPARATOR}*");
        !self.exclusions().any(is_whole)
            && self.all_lists_keep(|pattern| Self::may_match(pattern, name))
    }

    fn exclusions(&self) -> impl Iterator<Item = &str> {
        self.lists()
            .iter()
            .flatten()
            .filter_map(|pattern| pattern.strip_prefix('!'))
    }

    fn all_lists_keep(&self, keeps: impl Fn(&str) -> bool) -> bool {
        self.lists().iter().all(|patterns| {
            let only_excludes =
                !patterns.is_empty() && patterns.iter().all(|pattern| pattern.starts_with('!'));
            only_excludes
                || patterns
                    .iter()
                    .any(|pattern| !pattern.starts_with('!') && keeps(pattern))
        })
    }

    /// Whether the pattern can match a tool of the connection, or names it.
    pub fn may_match(pattern: &str, connection: &str) -> bool {
        let start = pattern.split('*').next().unwrap_or_default();
        let prefix = [connection, SEPARATOR].concat();
        start.starts_with(&prefix)
            || (pattern.contains('*') && prefix.starts_with(start))
            || pattern == connection
    }

    /// Every pattern, without its `!`.
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        let written = self
            .lists()
            .iter()
            .flatten()
            .filter(|pattern| *pattern != Self::READS_ONLY);
        written.map(|pattern| pattern.trim_start_matches('!'))
    }

    /// Fails if the pattern matches none of the names, and is a near miss of one that no other pattern matches.
    pub fn check_spelling(&self, pattern: &str, names: &[&str]) -> Result<()> {
        if names.iter().any(|name| wildcard(pattern, name)) {
            return Ok(());
        }
        let is_named_elsewhere = |name: &str| self.patterns().any(|other| other == name);
        match names
            .iter()
            .find(|name| is_near_miss(pattern, name) && !is_named_elsewhere(name))
        {
            Some(name) => Err(Error::configuration(format!(
                "the session is confined by `{pattern}`, which matches nothing; did you mean `{name}`?"
            ))),
            None => Ok(()),
        }
    }

    pub fn lists(&self) -> &[Vec<String>] {
        self.0.as_deref().unwrap_or_default()
    }
}
