//! The tools that a session is confined to.

use std::sync::Arc;

use toolwire_spec::names::SEPARATOR;
use toolwire_spec::selection::wildcard;

/// Lists of patterns, each of which a tool has to match. With no list, every tool is offered.
#[derive(Clone, Default)]
pub(crate) struct Offered(Option<Arc<[Vec<String>]>>);

impl Offered {
    pub fn narrowed(&self, patterns: Vec<String>) -> Self {
        Self(Some(
            self.lists().iter().cloned().chain([patterns]).collect(),
        ))
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.lists()
            .iter()
            .all(|patterns| patterns.iter().any(|pattern| wildcard(pattern, name)))
    }

    /// Whether any tool of the connection can be among them.
    pub fn has_connection(&self, name: &str) -> bool {
        self.lists().iter().all(|patterns| {
            patterns
                .iter()
                .any(|pattern| Self::may_match(pattern, name))
        })
    }

    /// Whether the pattern can match a tool of the connection, or names it.
    pub fn may_match(pattern: &str, connection: &str) -> bool {
        let (start, prefix) = (
            pattern.split('*').next().unwrap_or_default(),
            [connection, SEPARATOR].concat(),
        );
        start.starts_with(&prefix)
            || (pattern.contains('*') && prefix.starts_with(start))
            || pattern == connection
    }

    pub fn lists(&self) -> &[Vec<String>] {
        self.0.as_deref().unwrap_or_default()
    }
}
