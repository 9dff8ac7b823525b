//! Gives each definition a name of its own.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

use crate::names::{replace_runs, short_hash};
use crate::schema::FILE;

pub(super) struct Namer {
    taken: HashSet<String>,
    /// For a stem with its hash, the last number that was tried after it.
    attempts: HashMap<String, usize>,
}

impl Namer {
    pub fn new<'a>(reserved: impl Iterator<Item = &'a str>) -> Self {
        Self {
            taken: reserved.chain([FILE]).map(str::to_owned).collect(),
            attempts: HashMap::new(),
        }
    }

    /// A name that is still free, made from the last part of the reference that says what the schema is.
    pub fn free(&mut self, reference: &str, suffix: &str) -> String {
        let reference = percent_decode_str(reference).decode_utf8_lossy();
        let part = reference
            .rsplit(['/', '#'])
            .find(|part| is_meaningful(part))
            .unwrap_or_default();
        let part = [".json", ".yaml", ".yml"]
            .iter()
            .find_map(|end| part.strip_suffix(end))
            .unwrap_or(part);
        let mut stem = safe(part);
        if stem.is_empty() {
            stem.push_str("Schema");
        }
        stem.push_str(suffix);
        if self.taken.insert(stem.clone()) {
            return stem;
        }
        // Only the pointer is hashed, so that a name does not depend on where the files are on disk.
        let hash = short_hash(&[reference
            .rsplit_once('#')
            .map_or(part, |(_, pointer)| pointer)]);
        let hashed = format!("{stem}_{hash}");
        let attempt = self.attempts.entry(hashed.clone()).or_default();
        loop {
            *attempt += 1;
            let name = if *attempt == 1 {
                hashed.clone()
            } else {
                format!("{hashed}_{attempt}")
            };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

/// Keywords, indexes, paths and media types say nothing of what a schema is.
fn is_meaningful(part: &str) -> bool {
    const KEYWORDS: [&str; 6] = ["schema", "content", "items", "allOf", "anyOf", "oneOf"];
    !part.is_empty()
        && !KEYWORDS.contains(&part)
        && !part.contains("~1")
        && part.parse::<u32>().is_err()
}

/// The name with only such characters as need no escape in a reference.
pub(super) fn safe(name: &str) -> String {
    replace_runs(name, |c| {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
    })
}
