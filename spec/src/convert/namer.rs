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

    /// A name that is still free, from the last telling step of a reference.
    pub fn free(&mut self, reference: &str, suffix: &str) -> String {
        const PLUMBING: [&str; 7] = ["", "schema", "content", "items", "allOf", "anyOf", "oneOf"];
        let reference = percent_decode_str(reference).decode_utf8_lossy();
        let telling = |step: &&str| {
            !PLUMBING.contains(step) && !step.contains("~1") && step.parse::<u32>().is_err()
        };
        let step = reference
            .rsplit(['/', '#'])
            .find(telling)
            .unwrap_or_default();
        let step = [".json", ".yaml", ".yml"]
            .iter()
            .find_map(|end| step.strip_suffix(end))
            .unwrap_or(step);
        let stem = Some(safe(step))
            .filter(|stem| !stem.is_empty())
            .unwrap_or_else(|| "Schema".to_owned())
            + suffix;
        if self.taken.insert(stem.clone()) {
            return stem;
        }
        // The place of a file on disk must not reach a name.
        let hash = short_hash(&[reference
            .rsplit_once('#')
            .map_or(step, |(_, pointer)| pointer)]);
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

/// The name with only such characters as need no escape in a reference.
pub(super) fn safe(name: &str) -> String {
    replace_runs(name, |c| {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
    })
}
