//! The digests of the values that are vouched for, in a fixed number of rows of a fixed size.
//!
//! A full row drops its oldest digests, whose values then need an approval again.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::exposure::{Exposure, LIFE, prefix};
use crate::base::after;
use crate::{Context, Result};

const ROWS: u64 = 16;
const MOST_IN_A_ROW: usize = 2_048;
const MOST_TRIES: usize = 16;

/// Who vouches for a value. Each has rows of its own, so that a long list cannot push out the user's words.
#[derive(Clone, Copy)]
pub(super) enum Voucher {
    /// The user has said it, or someone has approved it.
    Person,
    /// A trusted field has given it.
    Field,
}

fn key(context: &Context, voucher: Voucher, digest: u64) -> String {
    let kind = match voucher {
        Voucher::Person => "person",
        Voucher::Field => "field",
    };
    format!("{}{kind}/{:02}", prefix(context), digest % ROWS)
}

pub(super) async fn add(
    context: &Context,
    exposure: &Exposure,
    voucher: Voucher,
    values: &[String],
) -> Result<()> {
    let mut by_row: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
    for digest in values.iter().filter_map(|value| exposure.digest(value)) {
        by_row.entry(digest % ROWS).or_default().push(digest);
    }
    let state = &context.services().state;
    for (number, digests) in by_row {
        for _ in 0..MOST_TRIES {
            let mut row = state.row::<Vec<u64>>(key(context, voucher, number)).await?;
            let mut all = row.value.take().unwrap_or_default();
            let mut known: HashSet<u64> = all.iter().copied().collect();
            let before = all.len();
            all.extend(digests.iter().filter(|digest| known.insert(**digest)));
            if all.len() == before {
                break;
            }
            all.drain(..all.len().saturating_sub(MOST_IN_A_ROW));
            if state.replace(&mut row, all, after(LIFE)).await? {
                break;
            }
        }
    }
    Ok(())
}

/// Looks values up, and reads each row at most once.
pub(super) struct Lookup<'a> {
    context: &'a Context,
    exposure: &'a Exposure,
    rows: HashMap<String, Vec<u64>>,
}

impl<'a> Lookup<'a> {
    pub fn new(context: &'a Context, exposure: &'a Exposure) -> Self {
        Self {
            context,
            exposure,
            rows: HashMap::new(),
        }
    }

    pub async fn has(&mut self, value: &str) -> Result<bool> {
        let Some(digest) = self.exposure.digest(value) else {
            return Ok(false);
        };
        for voucher in [Voucher::Person, Voucher::Field] {
            let key = key(self.context, voucher, digest);
            if !self.rows.contains_key(&key) {
                let row = self.context.services().state.row(key.clone()).await?;
                self.rows.insert(key.clone(), row.value.unwrap_or_default());
            }
            if self.rows[&key].contains(&digest) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
