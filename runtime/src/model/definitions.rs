//! Tools as plain definitions, and the listing of connections for the prompt.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwire_spec::definition::Target;
use toolwire_spec::json::excerpt;
use toolwire_spec::names::{CALL_TOOL, SEARCH_TOOL, SEPARATOR};
use toolwire_spec::schema::self_contained;
use toolwire_spec::selection::wildcard;

use crate::base::Offered;
use crate::catalog::Listing;
use crate::directory::{Directory, Resolved, Surveyed, no_such_tool};
use crate::{Context, Effect, Result};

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
    /// An MCP tool's name for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The schema of an MCP tool's structured result, unless `to_model_output` may change that result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
}

impl ToolDefinition {
    pub(super) fn new(
        name: &str,
        description: &str,
        input_schema: Value,
        annotations: Value,
    ) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            input_schema,
            operation: None,
            annotations,
            title: None,
            output_schema: None,
        }
    }

    /// What the tool does to its service.
    pub fn effect(&self) -> Effect {
        Effect::of(&self.annotations)
    }
}

pub(crate) async fn listing(directory: &Directory, session: &Context) -> Result<String> {
    let Resolved {
        connections,
        unavailable,
        ..
    } = directory.resolve(session, None).await;
    directory.check_confinement(session)?;
    let mut text = format!(
        "Find tools with `{SEARCH_TOOL}`, and call them with `{CALL_TOOL}`. These services are connected:"
    );
    for (name, connection) in connections.iter().take(MOST_LISTED) {
        text += &format!(
            "\n- {name}: {}",
            excerpt(&connection.settings.description, 300)
        );
        if let Some(instructions) = connection.settings.pinned_instructions() {
            text += &format!(" Its server says: {instructions}");
        }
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
    directory.check_confinement(session)?;
    let is_wanted = |connection: &str| {
        patterns
            .iter()
            .any(|pattern| Offered::may_match(pattern, connection))
    };
    let is_known = |pattern: &&str| {
        let name = pattern
            .split_once(SEPARATOR)
            .map_or(*pattern, |(connection, _)| connection);
        connections.contains_key(name) || directory.locals.contains_key(*pattern)
    };
    for (name, error) in unavailable {
        if is_wanted(&name) {
            take(Err(error))?;
        }
    }
    if let Some(error) = unknown
        && !patterns.iter().all(is_known)
    {
        take(Err(error))?;
    }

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
        match &each.listing {
            Ok(listing) => {
                let tools: Vec<(usize, &str)> = each.tools().collect();
                for (index, name) in tools {
                    if patterns.iter().any(|pattern| wildcard(pattern, name)) {
                        unmatched.retain(|pattern| !wildcard(pattern, name));
                        take(Ok(define(each, listing, index, with_schemas).await?))?;
                    }
                }
            }
            Err(_) if each.is_locked() => {
                unmatched.retain(|pattern| !Offered::may_match(pattern, each.connection.name()));
                take(Ok(sign_in_tool(each)))?;
            }
            Err(error) => take(Err(each.connection.blame(error.clone())))?,
        }
    }
    match unmatched.first() {
        Some(pattern) => Err(no_such_tool(
            pattern,
            surveyed
                .iter()
                .flat_map(Surveyed::tools)
                .map(|(_, name)| name),
        )),
        None => Ok(()),
    }
}

async fn define(
    owner: &Surveyed,
    listing: &Listing,
    index: usize,
    with_schema: bool,
) -> Result<ToolDefinition> {
    let entry = listing.entry(index)?;
    let tool = &entry.definition;
    let name = listing.name(index).unwrap_or_default();
    let mut definition = ToolDefinition::new(
        name,
        &tool.description,
        Value::Null,
        tool.annotations.clone(),
    );
    if with_schema {
        let (_, view) = owner
            .connection
            .view(listing, index, &owner.context)
            .await?;
        definition.input_schema =
            self_contained(&view.schema, &listing.catalog.table, LARGEST_SCHEMA);
    }
    match &tool.target {
        Target::Http(plan) => definition.operation = Some(format!("{} {}", plan.method, plan.path)),
        Target::Named {
            title,
            output_schema,
            ..
        } => {
            definition.title = title.clone();
            if let Some(schema) = output_schema
                && owner.connection.settings.to_model_output.is_none()
            {
                definition.output_schema = serde_json::from_str(schema).ok();
            }
        }
    }
    Ok(definition)
}

fn sign_in_tool(locked: &Surveyed) -> ToolDefinition {
    let description = format!(
        "{} Its tools need a sign-in: call this to start it.",
        locked.connection.settings.description
    );
    let schema = json!({ "additionalProperties": false, "properties": {}, "type": "object" });
    ToolDefinition::new(locked.connection.name(), &description, schema, json!({}))
}
