//! Where values have appeared, so that a pause can say so. This explains a decision, and never makes one.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::exposure::{Exposure, LIFE, prefix};
use super::words;
use crate::base::{after, now};
use crate::{Context, Result};

/// Only so many of a session's latest untrusted texts are remembered.
const SLOTS: u64 = 64;
const MOST_WORDS: usize = 4_096;

/// The digests of the words of one result.
#[derive(Serialize, Deserialize)]
struct Source {
    tool: String,
    time: u64,
    number: u64,
    words: Vec<u32>,
}

pub(super) async fn add(
    context: &Context,
    exposure: &Exposure,
    number: u64,
    tool: &str,
    texts: &[String],
) -> Result<()> {
    let mut found = HashSet::new();
    for word in texts
        .iter()
        .flat_map(|text| words::plain_words(text))
        .take(16 * MOST_WORDS)
    {
        if found.len() < MOST_WORDS {
            found.insert(word);
        }
    }
    let words = found
        .into_iter()
        .filter_map(|word| short_digest(exposure, word))
        .collect();
    let source = Source {
        tool: tool.to_owned(),
        time: now(),
        number,
        words,
    };
    let key = format!("{}source/{:02}", prefix(context), number % SLOTS);
    context
        .services()
        .state
        .put(&key, &source, after(LIFE))
        .await
}

fn short_digest(exposure: &Exposure, word: &str) -> Option<u32> {
    Some(exposure.digest(word)? as u32)
}

pub(super) struct Sources<'a> {
    exposure: &'a Exposure,
    /// The oldest comes first.
    all: Vec<Source>,
}

impl<'a> Sources<'a> {
    /// Those that cannot be read are left out.
    pub async fn read(context: &Context, exposure: &'a Exposure) -> Self {
        let rows = context
            .services()
            .state
            .rows::<Source>(&(prefix(context) + "source/"))
            .await;
        let mut all: Vec<Source> = rows
            .unwrap_or_default()
            .into_iter()
            .filter_map(|row| row.value)
            .collect();
        all.sort_by_key(|source| (source.time, source.number));
        Self { exposure, all }
    }

    /// The tool whose result first had every word of the value.
    pub fn first_with(&self, value: &str) -> Option<String> {
        let wanted: Vec<u32> = words::plain_words(value)
            .take(32)
            .filter_map(|word| short_digest(self.exposure, word))
            .collect();
        let has_all = |source: &&Source| {
            !wanted.is_empty() && wanted.iter().all(|word| source.words.contains(word))
        };
        self.all
            .iter()
            .find(has_all)
            .map(|source| source.tool.clone())
    }
}
