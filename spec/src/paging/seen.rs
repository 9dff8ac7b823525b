//! Remembers what a walk has read, to tell what is read again.
//!
//! Only an item with an id can be known again. Equal values are no repeat.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use serde::Serialize;
use serde_json::Value;

use super::{Position, Way};
use crate::json::to_bytes;

#[derive(Default)]
pub(super) struct Seen {
    hasher: RandomState,
    items: HashSet<u64>,
    ids: HashSet<u64>,
    /// The first and last ids of the newest page.
    edges: [Option<u64>; 2],
    pages: HashSet<u64>,
    positions: HashSet<u64>,
    /// Whether one page has had an id twice, so that ids do not tell the items apart.
    repeats_ids: bool,
}

/// How a page compares with the earlier ones.
pub(super) struct Overlap {
    /// The items that are known by their ids to have been read.
    pub repeated: Vec<usize>,
    /// Whether an earlier page had the same items in the same order.
    pub is_same_page: bool,
    /// Whether it has no item that differs from all earlier ones.
    pub has_nothing_new: bool,
    /// Whether its ids tell its items apart.
    pub has_ids: bool,
    /// Whether all its ids have been read, each with other contents.
    pub has_only_known_ids: bool,
}

impl Seen {
    /// Compares a page that was reached in this way, and remembers it.
    pub fn add_page(&mut self, items: &[&Value], way: Way) -> Overlap {
        let hashes: Vec<u64> = items.iter().map(|item| self.hash(item)).collect();
        let ids: Vec<u64> = items
            .iter()
            .filter_map(|item| Some(self.hash(id_of(item)?)))
            .collect();
        self.repeats_ids |= ids.iter().collect::<HashSet<_>>().len() < ids.len();
        // Two items may well refer to one record, so its id counts only where toolwire has asked for an item again.
        let was_asked_again = matches!(way, Way::Probed | Way::ById);
        let are_own = was_asked_again || items.iter().all(|item| own_id(item).is_some());
        let has_ids = ids.len() == items.len() && are_own && !self.repeats_ids;
        let knows_all = ids.iter().all(|id| self.ids.contains(id));

        let mut repeated = Vec::new();
        let mut known_ids = 0;
        for (index, id) in ids.iter().enumerate().filter(|_| has_ids) {
            if !self.ids.contains(id) {
                continue;
            }
            known_ids += 1;
            // Where toolwire has asked for an item again, a time or a signed link in it may differ.
            let may_differ = way == Way::Probed
                || (way == Way::ById && (knows_all || self.edges.contains(&Some(*id))));
            if self.items.contains(&hashes[index]) || may_differ {
                repeated.push(index);
            }
        }
        let overlap = Overlap {
            is_same_page: !items.is_empty() && !self.pages.insert(self.hash(&hashes)),
            has_nothing_new: hashes.iter().all(|hash| self.items.contains(hash)),
            has_only_known_ids: !items.is_empty()
                && known_ids == items.len()
                && repeated.is_empty(),
            has_ids,
            repeated,
        };
        self.items.extend(hashes);
        self.edges = [ids.first().copied(), ids.last().copied()];
        self.ids.extend(ids);
        overlap
    }

    /// Remembers a position, and says whether it is new.
    pub fn add_position(&mut self, position: &Position) -> bool {
        self.positions.insert(self.hash(position))
    }

    fn hash(&self, value: &impl Serialize) -> u64 {
        self.hasher.hash_one(to_bytes(value))
    }
}

/// The item's own id, or that of the one record that it stands for, as a member stands for a user.
pub(super) fn id_of(item: &Value) -> Option<&Value> {
    if let Some(id) = own_id(item) {
        return Some(id);
    }
    let mut inner = item.as_object()?.values().filter_map(own_id);
    let only = inner.next()?;
    inner.next().is_none().then_some(only)
}

fn own_id(item: &Value) -> Option<&Value> {
    let is_an_id = |id: &&Value| id.is_string() || id.is_number();
    ["id", "uuid", "sid", "gid", "_id", "Id", "ID", "key"]
        .iter()
        .find_map(|key| item.get(key).filter(is_an_id))
}
