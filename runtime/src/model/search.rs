//! `connection_search`.

use serde::{Deserialize, Serialize};
use toolwire_spec::json::excerpt;
use toolwire_spec::names::SEPARATOR;
use toolwire_spec::search::{Query, Source};

use crate::catalog::{Listing, SEARCH_SIGNATURE, signature, whole_signature};
use crate::engine::{Engine, Surveyed, unknown_connection};
use crate::{Context, Result};

const MOST_RESULTS: usize = 50;
const SHORT_DESCRIPTION: usize = 160;
const LONG_DESCRIPTION: usize = 4_000;

/// What `connection_search` returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SearchReply {
    /// The best matches, best first.
    pub results: Vec<SearchResult>,
    /// How many tools were searched.
    pub searched: usize,
    /// How many more matched.
    pub remaining: usize,
    /// The connections that could not be searched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unavailable: Vec<Unavailable>,
}

/// One tool that matched. A connection that needs a sign-in is one result with its own name; calling it signs in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SearchResult {
    /// The qualified name.
    pub tool: String,
    /// The start of its description, or the whole if the query was its name.
    pub description: String,
    /// Its inputs, in the style of TypeScript.
    pub signature: String,
}

/// A connection that could not be searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unavailable {
    /// Its name.
    pub connection: String,
    /// What went wrong.
    pub error: String,
}

/// How a tool matches, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    WholeName,
    OwnName,
    Connection,
    Prefix,
    Keywords,
}

struct Match<'a> {
    tier: Tier,
    score: f32,
    name: &'a str,
    owner: &'a Surveyed,
    /// `None` for a connection's sign-in entry.
    tool: Option<(&'a Listing, usize)>,
}

pub(crate) async fn search(engine: &Engine, session: &Context, query: &str, limit: usize) -> Result<SearchReply> {
    let query = query.trim();
    let is_local = engine.locals.contains_key(query);
    let namespace = query.split_once(SEPARATOR).filter(|(name, _)| !is_local && !name.contains(char::is_whitespace));
    let only = namespace.map(|(name, _)| name.to_lowercase());
    let mut resolved = engine.resolve(session, only.as_deref()).await;
    let surveyed = match only {
        Some(name) => {
            let (connection, failure) = match resolved.get(&name) {
                Ok(Some(connection)) => (Some(connection.clone()), None),
                Ok(None) => return Err(unknown_connection(&name, &engine.resolve(session, None).await.connections)),
                Err(error) => (None, Some((name, error))),
            };
            resolved.unavailable = failure.into_iter().collect();
            engine.survey(session, connection.iter()).await
        }
        None => engine.survey(session, resolved.connections.values().chain(engine.locals.values())).await,
    };
    let words = namespace.map_or(query, |(_, rest)| rest.trim());
    let (mut matches, searched) = matches(&surveyed, query, words);

    let order = |left: &Match, right: &Match| {
        left.tier.cmp(&right.tier).then(right.score.total_cmp(&left.score)).then(left.name.cmp(right.name))
    };
    let limit = limit.min(MOST_RESULTS);
    let remaining = matches.len().saturating_sub(limit);
    if remaining > 0 {
        matches.select_nth_unstable_by(limit, order);
        matches.truncate(limit);
    }
    matches.sort_by(order);
    let mut results = Vec::new();
    for found in &matches {
        results.push(found.result().await?);
    }
    let failed = surveyed
        .iter()
        .filter(|each| !each.is_locked())
        .filter_map(|each| Some((each.connection.name(), each.listing.as_ref().err()?)))
        .chain(resolved.unavailable.iter().map(|(name, error)| (name.as_str(), error)));
    let unavailable =
        failed.map(|(name, error)| Unavailable { connection: name.to_owned(), error: error.to_string() }).collect();
    Ok(SearchReply { results, searched, remaining, unavailable })
}

/// Every match, and how many tools there were. `words` is the query without its namespace.
fn matches<'a>(surveyed: &'a [Surveyed], query: &str, words: &str) -> (Vec<Match<'a>>, usize) {
    let terms = Query::new(words);
    let listed: Vec<(&Surveyed, &Listing)> =
        surveyed.iter().filter_map(|each| Some((each, each.listing.as_ref().ok()?))).collect();
    let sources: Vec<Source> = listed
        .iter()
        .map(|(each, listing)| Source { name: each.connection.name(), table: &listing.catalog.table })
        .collect();
    let is_name = !words.contains(char::is_whitespace);
    let starts = |name: &str, start: &str| {
        start.len() > 2 && name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
    };
    let (mut found, mut searched) = (Vec::new(), 0);
    for ((owner, listing), scores) in listed.into_iter().zip(terms.scores(&sources)) {
        let connection = owner.connection.name();
        for (index, name) in owner.tools() {
            searched += 1;
            let own = if connection.is_empty() {
                name
            } else {
                name.get(connection.len() + SEPARATOR.len()..).unwrap_or(name)
            };
            let tier = match is_name {
                true if name.eq_ignore_ascii_case(query) => Tier::WholeName,
                true if own.eq_ignore_ascii_case(words) => Tier::OwnName,
                true if words.is_empty() || connection.eq_ignore_ascii_case(words) => Tier::Connection,
                true if starts(own, words) => Tier::Prefix,
                _ if scores[index] > 0.0 => Tier::Keywords,
                _ => continue,
            };
            found.push(Match { tier, score: scores[index], name, owner, tool: Some((listing, index)) });
        }
    }
    for owner in surveyed.iter().filter(|each| each.is_locked()) {
        searched += 1;
        let name = owner.connection.name();
        // Its tools are unknown, so it might have the very one that is wanted.
        let (tier, score) = match query.to_lowercase() {
            query
                if query == name
                    || words.is_empty()
                    || query.starts_with(&format!("{name}{SEPARATOR}"))
                    || terms.touches(name) =>
            {
                (Tier::Connection, 0.0)
            }
            _ if terms.touches(&owner.connection.settings.description) => (Tier::Keywords, f32::MAX),
            _ => continue,
        };
        found.push(Match { tier, score, name, owner, tool: None });
    }
    (found, searched)
}

impl Match<'_> {
    async fn result(&self) -> Result<SearchResult> {
        let Surveyed { connection, context, .. } = self.owner;
        let (signature, description) = match self.tool {
            None => (
                "(input: {})".to_owned(),
                format!("{} Its tools need a sign-in: call this to start it.", connection.settings.description),
            ),
            Some((listing, index)) => {
                let ((entry, view), table) = (connection.view(listing, index, context).await?, &listing.catalog.table);
                let description = &entry.definition.description;
                let pages = if entry.definition.is_shown_to_page() { " /* pages */" } else { "" };
                match self.tier {
                    Tier::WholeName | Tier::OwnName => {
                        (whole_signature(&view.schema, table, pages), excerpt(description, LONG_DESCRIPTION))
                    }
                    _ => view
                        .summary
                        .get_or_init(|| {
                            (
                                signature(&view.schema, table, SEARCH_SIGNATURE) + pages,
                                excerpt(&description.replace("\n\n", ". ").replace(".. ", ". "), SHORT_DESCRIPTION),
                            )
                        })
                        .clone(),
                }
            }
        };
        Ok(SearchResult { tool: self.name.to_owned(), description, signature: format!("{}{signature}", self.name) })
    }
}
