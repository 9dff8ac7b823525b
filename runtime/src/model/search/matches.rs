//! Which tools match a query, and in which order.

use std::cmp::Ordering;

use toolwire_spec::names::SEPARATOR;
use toolwire_spec::rank::{Query, Source};

use crate::catalog::Listing;
use crate::directory::Surveyed;

/// How a tool matches, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    WholeName,
    OwnName,
    Connection,
    Prefix,
    Keywords,
}

#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub tier: Tier,
    pub score: f32,
    pub name: &'a str,
    pub owner: &'a Surveyed,
    /// `None` for a connection's sign-in entry.
    pub tool: Option<(&'a Listing, usize)>,
}

/// Every match, and how many tools there were. `words` is the query without its namespace.
pub(super) fn find<'a>(
    surveyed: &'a [Surveyed],
    query: &str,
    words: &str,
) -> (Vec<Match<'a>>, usize) {
    let terms = Query::new(words);
    let mut listed = Vec::new();
    let mut sources = Vec::new();
    for owner in surveyed {
        if let Ok(listing) = &owner.listing {
            listed.push((owner, listing));
            sources.push(Source {
                name: owner.connection.name(),
                table: &listing.catalog.table,
            });
        }
    }

    let mut found = Vec::new();
    let mut searched = 0;
    let may_be_a_name = !words.contains(char::is_whitespace);
    for ((owner, listing), scores) in listed.into_iter().zip(terms.scores(&sources)) {
        for (index, name) in owner.tools() {
            searched += 1;
            let score = scores[index];
            let by_name = if may_be_a_name {
                tier_by_name(owner.connection.name(), name, query, words)
            } else {
                None
            };
            if let Some(tier) = by_name.or((score > 0.0).then_some(Tier::Keywords)) {
                found.push(Match {
                    tier,
                    score,
                    name,
                    owner,
                    tool: Some((listing, index)),
                });
            }
        }
    }
    // The tools of a connection that needs a sign-in are unknown, so it might have the very one that is wanted.
    for owner in surveyed.iter().filter(|each| each.is_locked()) {
        searched += 1;
        let name = owner.connection.name();
        let query = query.to_lowercase();
        let is_named = query == name
            || query.starts_with(&format!("{name}{SEPARATOR}"))
            || terms.touches(name);
        if is_named || words.is_empty() {
            found.push(Match {
                tier: Tier::Connection,
                score: 0.0,
                name,
                owner,
                tool: None,
            });
        } else if terms.touches(&owner.connection.settings.description) {
            found.push(Match {
                tier: Tier::Keywords,
                score: f32::MAX,
                name,
                owner,
                tool: None,
            });
        }
    }
    (found, searched)
}

fn tier_by_name(connection: &str, name: &str, query: &str, words: &str) -> Option<Tier> {
    let own = name
        .strip_prefix(connection)
        .and_then(|rest| rest.strip_prefix(SEPARATOR))
        .unwrap_or(name);
    let start = own.get(..words.len()).unwrap_or_default();
    if name.eq_ignore_ascii_case(query) {
        Some(Tier::WholeName)
    } else if own.eq_ignore_ascii_case(words) {
        Some(Tier::OwnName)
    } else if words.is_empty() || connection.eq_ignore_ascii_case(words) {
        Some(Tier::Connection)
    } else if words.len() > 2 && start.eq_ignore_ascii_case(words) {
        Some(Tier::Prefix)
    } else {
        None
    }
}

/// The best `limit` matches in order, with one for an operation that has several routes, and how many are left.
pub(super) fn best(mut all: Vec<Match>, limit: usize) -> (Vec<Match>, usize) {
    let mut remaining = all.len();
    let candidates = 3 * limit;
    if all.len() > candidates {
        all.select_nth_unstable_by(candidates, order);
        all.truncate(candidates);
    }
    all.sort_by(order);
    let mut best: Vec<Match> = Vec::new();
    for found in all {
        let is_full = best.len() == limit;
        match best
            .iter_mut()
            .find(|known| known.is_same_operation(&found))
        {
            Some(known) if found.name.len() < known.name.len() && !known.is_by_name() => {
                *known = found
            }
            Some(_) => {}
            None if is_full => break,
            None => best.push(found),
        }
        remaining -= 1;
    }
    (best, remaining)
}

fn order(left: &Match, right: &Match) -> Ordering {
    let by_score = right.score.total_cmp(&left.score);
    left.tier
        .cmp(&right.tier)
        .then(by_score)
        .then(left.name.cmp(right.name))
}

impl Match<'_> {
    pub fn is_by_name(&self) -> bool {
        self.tier <= Tier::OwnName
    }

    /// Whether the two differ in nothing but a start of one's path, as `/api/v1/items` and `/items` do.
    fn is_same_operation(&self, other: &Self) -> bool {
        let entry = |found: &Self| {
            found
                .tool
                .and_then(|(listing, index)| listing.entry(index).ok())
        };
        let (Some(one), Some(another)) = (entry(self), entry(other)) else {
            return false;
        };
        let (one, another) = (&one.definition, &another.definition);
        let (Some(plan), Some(other_plan)) = (one.plan(), another.plan()) else {
            return false;
        };
        std::ptr::eq(self.owner, other.owner)
            && plan.method == other_plan.method
            && (without_version(&plan.path) == other_plan.path
                || without_version(&other_plan.path) == plan.path)
            && one.description == another.description
            && one.schema == another.schema
    }
}

/// The path without a start such as `/api/v1`. Any other start, such as `/sandbox`, makes another operation.
fn without_version(path: &str) -> &str {
    let Some(rest) = path.strip_prefix("/api/") else {
        return path;
    };
    let is_version = matches!(rest.as_bytes(), [b'v', b'0'..=b'9', ..]);
    match rest.find('/') {
        Some(end) if is_version => &rest[end..],
        _ => &path["/api".len()..],
    }
}
