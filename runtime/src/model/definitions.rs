//! Tools as plain definitions, and the listing of connections for the prompt.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwire_spec::json::excerpt;
use toolwire_spec::names::{CALL_TOOL, SEARCH_TOOL};
use toolwire_spec::schema::self_contained;
use toolwire_spec::selection::wildcard;

use crate::engine::{Engine, no_such_tool, survey};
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

pub(crate) async fn listing(engine: &Engine, session: &Context) -> Result<String> {
    let connections = engine.resolve(session).await?;
    let mut text =
        format!("Find tools with `{SEARCH_TOOL}`, and call them with `{CALL_TOOL}`. These services are connected:");
    for (name, connection) in connections.iter().take(MOST_LISTED) {
        text += &format!("\n- {name}: {}", excerpt(&connection.settings.description, 300));
    }
    if connections.len() > MOST_LISTED {
        text += &format!("\n- and {} more, which search covers too", connections.len() - MOST_LISTED);
    }
    let locals: Vec<&str> = engine.locals.keys().map(String::as_str).take(MOST_LISTED).collect();
    if !locals.is_empty() {
        text += &format!("\nThe app has tools of its own too: {}.", locals.join(", "));
    }
    Ok(text)
}

/// Hands the definitions over one at a time, as all those of a large document take gigabytes. Without
/// `with_schemas` each tool's schema is null, which spares a walk through all that it refers to.
pub(crate) async fn each_tool(
    engine: &Engine,
    session: &Context,
    patterns: &[&str],
    with_schemas: bool,
    mut take: impl FnMut(ToolDefinition) -> Result<()>,
) -> Result<()> {
    let connections = engine.resolve(session).await?;
    let may_match = |connection: &str, pattern: &str| {
        let (start, prefix) = (pattern.split('*').next().unwrap_or_default(), format!("{connection}__"));
        start.starts_with(&prefix) || (pattern.contains('*') && prefix.starts_with(start)) || pattern == connection
    };
    let wanted: Vec<_> = connections
        .values()
        .filter(|connection| patterns.iter().any(|pattern| may_match(connection.name(), pattern)))
        .collect();
    let surveyed = survey(session, wanted.into_iter().chain(engine.locals.values())).await;
    let mut unmatched: Vec<&str> = patterns.iter().copied().filter(|pattern| *pattern != "*").collect();
    for each in &surveyed {
        let listing = match &each.listing {
            Ok(listing) => listing,
            Err(_) if each.is_locked() => {
                unmatched.retain(|pattern| !may_match(each.connection.name(), pattern));
                let description = format!(
                    "{} Its tools need a sign-in: call this to start it.",
                    each.connection.settings.description
                );
                let input_schema = json!({ "additionalProperties": false, "properties": {}, "type": "object" });
                take(ToolDefinition {
                    name: each.connection.name().to_owned(),
                    description,
                    input_schema,
                    operation: None,
                    annotations: json!({}),
                })?;
                continue;
            }
            Err(error) => return Err(each.connection.blame(error.clone())),
        };
        let chosen: Vec<(usize, &str)> =
            listing.kept().filter(|(_, name)| patterns.iter().any(|pattern| wildcard(pattern, name))).collect();
        for (index, name) in chosen {
            unmatched.retain(|pattern| !wildcard(pattern, name));
            let (entry, input_schema) = if with_schemas {
                let (entry, view) = each.connection.view(listing, index, &each.context).await?;
                (entry, self_contained(&view.schema, &listing.catalog.table, LARGEST_SCHEMA))
            } else {
                (listing.catalog.entry(index)?, json!(null))
            };
            take(ToolDefinition {
                name: name.to_owned(),
                description: entry.definition.description.clone(),
                input_schema,
                operation: entry.definition.plan().map(|plan| format!("{} {}", plan.method, plan.path)),
                annotations: entry.definition.annotations.clone(),
            })?;
        }
    }
    let known = surveyed
        .iter()
        .filter_map(|each| each.listing.as_ref().ok())
        .flat_map(|listing| listing.kept().map(|(_, name)| name));
    unmatched.first().map_or(Ok(()), |pattern| Err(no_such_tool(pattern, known)))
}
