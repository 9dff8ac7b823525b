//! Tools as plain definitions, and the listing of connections for the prompt.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwire_spec::json::excerpt;
use toolwire_spec::names::{CALL_TOOL, SEARCH_TOOL, SEPARATOR};
use toolwire_spec::schema::self_contained;
use toolwire_spec::selection::wildcard;

use crate::base::Offered;
use crate::directory::{Directory, Resolved, Surveyed, no_such_tool};
use crate::{Context, Result};

const LARGEST_SCHEMA: usize = 64 << 10;
const MOST_LISTED: usize = 20;

/// One tool as a model is given it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The qualified name.
    pub name: String,
    /// What the model reads.
    pub description: String,
    /// Self-contained JSON Schema 2020-12. Past 64 KiB its deepest definitions show only their type.
    pub input_schema: Value,
    /// For an operation, its method and path, as in `GET /a/{b}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// MCP's tool annotations.
    pub annotations: Value,
}

pub(crate) async fn listing(directory: &Directory, session: &Context) -> Result<String> {
    let Resolved {
        connections,
        unavailable,
        ..
    } = directory.resolve(session, None).await;
    let mut text = format!(
        "Find tools with `{SEARCH_TOOL}`, and call them with `{CALL_TOOL}`. These services are connected:"
    );
    for (name, connection) in connections.iter().take(MOST_LISTED) {
        text += &format!(
            "\n- {name}: {}",
            excerpt(&connection.settings.description, 300)
        );
    }
    if connections.len() > MOST_LISTED {
        text += &format!(
            "\n- and {} more, which search covers too",
            connections.len() - MOST_LISTED
        );
    }
    if !unavailable.is_empty() {
        let names: Vec<&str> = unavailable
            .keys()
            .map(String::as_str)
            .take(MOST_LISTED)
            .collect();
        text += &format!("\nThese cannot be reached now: {}.", names.join(", "));
    }
    let locals: Vec<&str> = directory
        .locals
        .keys()
        .map(String::as_str)
        .filter(|name| session.is_offered(name))
        .take(MOST_LISTED)
        .collect();
    if !locals.is_empty() {
        text += &format!("\nThe app has tools of its own too: {}.", locals.join(", "));
    }
    Ok(text)
}

/// Hands the definitions over one at a time, as all those of a large document take gigabytes. Without
/// `with_schemas` each tool's schema is null, which spares a walk through all that it refers to. A connection that
/// could match and is unavailable is handed over as its error.
pub(crate) async fn each_tool(
    directory: &Directory,
    session: &Context,
    patterns: &[&str],
    with_schemas: bool,
    mut take: impl FnMut(Result<ToolDefinition>) -> Result<()>,
) -> Result<()> {
    let Resolved {
        connections,
        unavailable,
        unknown,
    } = directory.resolve(session, None).await;
    let may_match = |connection: &str, pattern: &str| Offered::may_match(pattern, connection);
    let is_wanted = |connection: &str| {
        patterns
            .iter()
            .any(|pattern| may_match(connection, pattern))
    };
    let is_known = |pattern: &&str| {
        let name = pattern
            .split_once(SEPARATOR)
            .map_or(*pattern, |(connection, _)| connection);
        connections.contains_key(name) || directory.locals.contains_key(*pattern)
    };
    let failures = unavailable
        .iter()
        .filter(|(name, _)| is_wanted(name))
        .map(|(_, error)| error);
    failures
        .chain(unknown.iter().filter(|_| !patterns.iter().all(is_known)))
        .cloned()
        .try_for_each(|error| take(Err(error)))?;
    let wanted: Vec<_> = connections
        .values()
        .filter(|connection| is_wanted(connection.name()))
        .collect();
    let surveyed = directory
        .survey(session, wanted.into_iter().chain(directory.locals.values()))
        .await;
    let mut unmatched: Vec<&str> = patterns
        .iter()
        .copied()
        .filter(|pattern| *pattern != "*")
        .collect();
    for each in &surveyed {
        let listing = match &each.listing {
            Ok(listing) => listing,
            Err(_) if each.is_locked() => {
                unmatched.retain(|pattern| !may_match(each.connection.name(), pattern));
                let description = format!(
                    "{} Its tools need a sign-in: call this to start it.",
                    each.connection.settings.description
                );
                let input_schema =
                    json!({ "additionalProperties": false, "properties": {}, "type": "object" });
                take(Ok(ToolDefinition {
                    name: each.connection.name().to_owned(),
                    description,
                    input_schema,
                    operation: None,
                    annotations: json!({}),
                }))?;
                continue;
            }
            Err(error) => {
                take(Err(each.connection.blame(error.clone())))?;
                continue;
            }
        };
        let chosen: Vec<(usize, &str)> = each
            .tools()
            .filter(|(_, name)| patterns.iter().any(|pattern| wildcard(pattern, name)))
            .collect();
        for (index, name) in chosen {
            unmatched.retain(|pattern| !wildcard(pattern, name));
            let (entry, input_schema) = if with_schemas {
                let (entry, view) = each.connection.view(listing, index, &each.context).await?;
                (
                    entry,
                    self_contained(&view.schema, &listing.catalog.table, LARGEST_SCHEMA),
                )
            } else {
                (listing.catalog.entry(index)?, json!(null))
            };
            take(Ok(ToolDefinition {
                name: name.to_owned(),
                description: entry.definition.description.clone(),
                input_schema,
                operation: entry
                    .definition
                    .plan()
                    .map(|plan| format!("{} {}", plan.method, plan.path)),
                annotations: entry.definition.annotations.clone(),
            }))?;
        }
    }
    let known = surveyed
        .iter()
        .flat_map(Surveyed::tools)
        .map(|(_, name)| name);
    unmatched
        .first()
        .map_or(Ok(()), |pattern| Err(no_such_tool(pattern, known)))
}
