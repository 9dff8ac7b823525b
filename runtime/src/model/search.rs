//! `connection_search`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolwire_spec::json::excerpt;
use toolwire_spec::names::SEPARATOR;
use toolwire_spec::rank::{Query, Source};

use crate::catalog::{Listing, short_return, signature, whole_return, whole_signature};
use crate::directory::{Directory, Surveyed, unknown_connection};
use crate::{Context, Result};

const MOST_RESULTS: usize = 50;
/// How many of the best results name their suppliers, and how many each of their ids gets.
const RESULTS_WITH_NEEDS: usize = 10;
const SUPPLIERS_NAMED: usize = 2;
/// How many suppliers come with their signatures.
const SUPPLIERS_SHOWN: usize = 3;
/// The best results are the ones that get called, so they are shown in more detail than later ones.
const BEST_RESULTS: usize = 4;
const SIGNATURES: [usize; 2] = [480, 240];
const DESCRIPTIONS: [usize; 2] = [160, 80];
const LONG_DESCRIPTION: usize = 4_000;

/// What `connection_search` returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SearchReply {
    /// The best matches, best first.
    pub results: Vec<SearchResult>,
    /// The first of the tools that the results name under `needs`, other than those that are results themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suppliers: Vec<SearchResult>,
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
    /// Its inputs and what it returns, in the style of TypeScript.
    pub signature: String,
    /// For each id among its inputs, the tools that give such ids.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub needs: BTreeMap<String, Vec<String>>,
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

#[derive(Clone, Copy)]
struct Match<'a> {
    tier: Tier,
    score: f32,
    name: &'a str,
    owner: &'a Surveyed,
    /// `None` for a connection's sign-in entry.
    tool: Option<(&'a Listing, usize)>,
}

pub(crate) async fn search(
    directory: &Directory,
    session: &Context,
    query: &str,
    limit: usize,
) -> Result<SearchReply> {
    let query = query.trim();
    let is_local = directory.locals.contains_key(query);
    let namespace = query
        .split_once(SEPARATOR)
        .filter(|(name, _)| !is_local && !name.contains(char::is_whitespace));
    let only = namespace.map(|(name, _)| name.to_lowercase());
    let mut resolved = directory.resolve(session, only.as_deref()).await;
    let surveyed = match only {
        Some(name) => {
            let (connection, failure) = match resolved.get(&name) {
                Ok(Some(connection)) => (Some(connection.clone()), None),
                Ok(None) => {
                    return Err(unknown_connection(
                        &name,
                        &directory.resolve(session, None).await.connections,
                    ));
                }
                Err(error) => (None, Some((name, error))),
            };
            resolved.unavailable = failure.into_iter().collect();
            directory.survey(session, connection.iter()).await
        }
        None => {
            directory
                .survey(
                    session,
                    resolved
                        .connections
                        .values()
                        .chain(directory.locals.values()),
                )
                .await
        }
    };
    let words = namespace.map_or(query, |(_, rest)| rest.trim());
    let (mut matches, searched) = matches(&surveyed, query, words);

    let order = |left: &Match, right: &Match| {
        left.tier
            .cmp(&right.tier)
            .then(right.score.total_cmp(&left.score))
            .then(left.name.cmp(right.name))
    };
    let limit = limit.min(MOST_RESULTS);
    let remaining = matches.len().saturating_sub(limit);
    if remaining > 0 {
        matches.select_nth_unstable_by(limit, order);
        matches.truncate(limit);
    }
    matches.sort_by(order);
    let (mut results, mut suppliers, mut named) =
        (Vec::new(), Vec::<SearchResult>::new(), Vec::new());
    for (rank, found) in matches.iter().enumerate() {
        results.push(
            found
                .result(
                    rank >= BEST_RESULTS,
                    (rank < RESULTS_WITH_NEEDS).then_some(&mut named),
                )
                .await?,
        );
    }
    for found in named {
        if suppliers.len() < SUPPLIERS_SHOWN.min(limit)
            && !results
                .iter()
                .chain(&suppliers)
                .any(|known| known.tool == found.name)
        {
            suppliers.push(found.result(true, Some(&mut Vec::new())).await?);
        }
    }
    let failed = surveyed
        .iter()
        .filter(|each| !each.is_locked())
        .filter_map(|each| Some((each.connection.name(), each.listing.as_ref().err()?)))
        .chain(
            resolved
                .unavailable
                .iter()
                .map(|(name, error)| (name.as_str(), error)),
        );
    let unavailable = failed
        .map(|(name, error)| Unavailable {
            connection: name.to_owned(),
            error: error.to_string(),
        })
        .collect();
    Ok(SearchReply {
        results,
        suppliers,
        searched,
        remaining,
        unavailable,
    })
}

/// Every match, and how many tools there were. `words` is the query without its namespace.
fn matches<'a>(surveyed: &'a [Surveyed], query: &str, words: &str) -> (Vec<Match<'a>>, usize) {
    let terms = Query::new(words);
    let listed: Vec<(&Surveyed, &Listing)> = surveyed
        .iter()
        .filter_map(|each| Some((each, each.listing.as_ref().ok()?)))
        .collect();
    let sources: Vec<Source> = listed
        .iter()
        .map(|(each, listing)| Source {
            name: each.connection.name(),
            table: &listing.catalog.table,
        })
        .collect();
    let is_name = !words.contains(char::is_whitespace);
    let starts = |name: &str, start: &str| {
        start.len() > 2
            && name
                .get(..start.len())
                .is_some_and(|own| own.eq_ignore_ascii_case(start))
    };
    let (mut found, mut searched) = (Vec::new(), 0);
    for ((owner, listing), scores) in listed.into_iter().zip(terms.scores(&sources)) {
        let connection = owner.connection.name();
        for (index, name) in owner.tools() {
            searched += 1;
            let own = if connection.is_empty() {
                name
            } else {
                name.get(connection.len() + SEPARATOR.len()..)
                    .unwrap_or(name)
            };
            let tier = match is_name {
                true if name.eq_ignore_ascii_case(query) => Tier::WholeName,
                true if own.eq_ignore_ascii_case(words) => Tier::OwnName,
                true if words.is_empty() || connection.eq_ignore_ascii_case(words) => {
                    Tier::Connection
                }
                true if starts(own, words) => Tier::Prefix,
                _ if scores[index] > 0.0 => Tier::Keywords,
                _ => continue,
            };
            found.push(Match {
                tier,
                score: scores[index],
                name,
                owner,
                tool: Some((listing, index)),
            });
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
            _ if terms.touches(&owner.connection.settings.description) => {
                (Tier::Keywords, f32::MAX)
            }
            _ => continue,
        };
        found.push(Match {
            tier,
            score,
            name,
            owner,
            tool: None,
        });
    }
    (found, searched)
}

impl Match<'_> {
    /// With `suppliers`, it names the tools that supply its ids, and adds them there.
    async fn result(
        &self,
        is_brief: bool,
        suppliers: Option<&mut Vec<Self>>,
    ) -> Result<SearchResult> {
        let (
            Surveyed {
                connection,
                context,
                ..
            },
            tool,
        ) = (self.owner, self.name.to_owned());
        let mut needs = BTreeMap::new();
        let Some((listing, index)) = self.tool else {
            let description = format!(
                "{} Its tools need a sign-in: call this to start it.",
                connection.settings.description
            );
            return Ok(SearchResult {
                signature: format!("{tool}(input: {{}})"),
                tool,
                description,
                needs,
            });
        };
        let ((entry, view), table) = (
            connection.view(listing, index, context).await?,
            &listing.catalog.table,
        );
        let (definition, description) = (&entry.definition, &entry.definition.description);
        let pages = if definition.is_shown_to_page() {
            " /* pages */"
        } else {
            ""
        };
        let detail = usize::from(is_brief);
        let short = || {
            let signature = signature(&view.schema, table, SIGNATURES[detail])
                + pages
                + &short_return(table, index, definition);
            (
                signature,
                excerpt(
                    &description.replace("\n\n", ". ").replace(".. ", ". "),
                    DESCRIPTIONS[detail],
                ),
            )
        };
        let (signature, description) = match self.tier {
            Tier::WholeName | Tier::OwnName => {
                let (returned, types) = whole_return(table, index, definition);
                (
                    whole_signature(&view.schema, table, &format!("{pages}{returned}")) + &types,
                    excerpt(description, LONG_DESCRIPTION),
                )
            }
            _ => view.summaries[detail].get_or_init(short).clone(),
        };
        if let Some(suppliers) = suppliers {
            let supplier = |index: &usize| {
                let name = listing
                    .name(*index)
                    .filter(|name| context.is_offered(name))?;
                Some(Self {
                    tier: Tier::Keywords,
                    name,
                    tool: Some((listing, *index)),
                    ..*self
                })
            };
            for need in entry
                .needs
                .get_or_init(|| table.needs(index))
                .iter()
                .filter(|need| !view.hides(&need.input))
            {
                let found: Vec<Self> = need
                    .suppliers
                    .iter()
                    .filter_map(supplier)
                    .take(SUPPLIERS_NAMED)
                    .collect();
                let names: Vec<String> = found.iter().map(|found| found.name.to_owned()).collect();
                needs.extend((!names.is_empty()).then(|| (need.input.join("."), names)));
                suppliers.extend(found);
            }
        }
        Ok(SearchResult {
            signature: format!("{tool}{signature}"),
            tool,
            description,
            needs,
        })
    }
}
