//! `connection_search`.

mod describe;
mod matches;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolwire_spec::names::SEPARATOR;

use crate::directory::{Directory, Surveyed, unknown_connection};
use crate::{Context, Error, Result};
use describe::Detail;
use matches::{Match, Tier};

const MOST_RESULTS: usize = 50;
/// The best results are the ones that get called. Each later one gets a line.
const DETAILED_RESULTS: usize = 2;
/// How many of the best results name their suppliers.
const RESULTS_WITH_NEEDS: usize = 10;
/// How many suppliers get a line of their own.
const SUPPLIERS_SHOWN: usize = 2;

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
    /// What the servers of the first results tell a model, by connection. Those of a pinned server are in the
    /// [listing](crate::Session::listing) instead.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub instructions: BTreeMap<String, String>,
}

/// One tool that matched. A connection that needs a sign-in is one result with its own name; calling it signs in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SearchResult {
    /// The qualified name.
    pub tool: String,
    /// The start of its description, or the whole if the query was its name.
    pub description: String,
    /// Its inputs and what it returns, in the style of TypeScript. After the first results it has only what is required.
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

pub(crate) async fn search(
    directory: &Directory,
    session: &Context,
    query: &str,
    limit: usize,
) -> Result<SearchReply> {
    directory.check_confinement(session)?;
    let query = query.trim();
    let mut only = None;
    let mut words = query;
    if let Some((name, rest)) = query.split_once(SEPARATOR)
        && !directory.locals.contains_key(query)
        && !name.contains(char::is_whitespace)
    {
        only = Some(name.to_lowercase());
        words = rest.trim();
    }
    let (surveyed, failures) = survey(directory, session, only).await?;
    let unavailable = unavailable(&surveyed, failures);

    let (all, searched) = matches::find(&surveyed, query, words);
    if let Some(result) = part_of_a_tool(&surveyed, query).await? {
        return Ok(SearchReply {
            results: vec![result],
            suppliers: Vec::new(),
            searched,
            remaining: 0,
            unavailable,
            instructions: BTreeMap::new(),
        });
    }
    let limit = limit.min(MOST_RESULTS);
    let (best, remaining) = matches::best(all, limit);

    let mut results = Vec::new();
    let mut named = Vec::new();
    let names_a_tool = best.first().is_some_and(Match::is_by_name);
    for (rank, found) in best.iter().enumerate() {
        let detail = match rank {
            _ if found.is_by_name() && rank < DETAILED_RESULTS => Detail::Whole,
            0..DETAILED_RESULTS if !names_a_tool => Detail::Short,
            _ => Detail::Line,
        };
        let mut result = found.describe(detail, words).await?;
        if rank < RESULTS_WITH_NEEDS {
            result.needs = found.needs(detail, &mut named).await?;
        }
        results.push(result);
    }
    let mut suppliers: Vec<SearchResult> = Vec::new();
    for found in named {
        let is_known = results
            .iter()
            .chain(&suppliers)
            .any(|known| known.tool == found.name);
        if !is_known && suppliers.len() < (limit / 4).clamp(1, SUPPLIERS_SHOWN) {
            let mut supplier = found.describe(Detail::Line, words).await?;
            supplier.needs = found.needs(Detail::Line, &mut Vec::new()).await?;
            suppliers.push(supplier);
        }
    }
    Ok(SearchReply {
        results,
        suppliers,
        searched,
        remaining,
        unavailable,
        instructions: instructions(&best),
    })
}

fn instructions(best: &[Match]) -> BTreeMap<String, String> {
    let mut instructions = BTreeMap::new();
    for Match { owner, .. } in best.iter().take(DETAILED_RESULTS) {
        if let Some(text) = owner.instructions()
            && owner.connection.settings.pinned_instructions().is_none()
        {
            instructions.insert(owner.connection.name().to_owned(), text.to_owned());
        }
    }
    instructions
}

/// Lists all the caller's connections or `only` one, and gives the failures of those that could not be resolved.
async fn survey(
    directory: &Directory,
    session: &Context,
    only: Option<String>,
) -> Result<(Vec<Surveyed>, BTreeMap<String, Error>)> {
    let resolved = directory.resolve(session, only.as_deref()).await;
    let Some(name) = only else {
        let all = resolved
            .connections
            .values()
            .chain(directory.locals.values());
        return Ok((directory.survey(session, all).await, resolved.unavailable));
    };
    match resolved.get(&name) {
        Ok(Some(connection)) => Ok((
            directory.survey(session, [connection].into_iter()).await,
            BTreeMap::new(),
        )),
        Ok(None) => Err(unknown_connection(
            &name,
            &directory.resolve(session, None).await.connections,
        )),
        Err(error) => Ok((Vec::new(), BTreeMap::from([(name, error)]))),
    }
}

fn unavailable(surveyed: &[Surveyed], unresolved: BTreeMap<String, Error>) -> Vec<Unavailable> {
    let mut unavailable = Vec::new();
    for each in surveyed {
        if let Err(error) = &each.listing
            && !each.is_locked()
        {
            unavailable.push(Unavailable {
                connection: each.connection.name().to_owned(),
                error: error.to_string(),
            });
        }
    }
    for (connection, error) in unresolved {
        unavailable.push(Unavailable {
            connection,
            error: error.to_string(),
        });
    }
    unavailable
}

/// The answer to a query of a tool's name and one of its types or places.
async fn part_of_a_tool(surveyed: &[Surveyed], query: &str) -> Result<Option<SearchResult>> {
    let Some((tool, part)) = query.split_once(' ') else {
        return Ok(None);
    };
    for owner in surveyed {
        if let Ok(listing) = &owner.listing
            && listing.find(tool).is_some()
            && let Some((index, name)) = owner.tools().find(|(_, name)| *name == tool)
        {
            let found = Match {
                tier: Tier::WholeName,
                score: 0.0,
                name,
                owner,
                tool: Some((listing, index)),
            };
            return found.describe_part(part.trim()).await;
        }
    }
    Ok(None)
}
