//! Lowers the tools that an MCP server lists. Local tools describe themselves in the same form.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Value, json};

use crate::budget::weight;
use crate::convert::{Dialect, Direction, Schemas, marks};
use crate::definition::{Definition, Target};
use crate::json::{Members, canonicalize, digest, excerpt};
use crate::lower::{Content, Lowered, Options, Success, Tool};
use crate::names::{Head, mark_shared};
use crate::references::{Budgets, Flaws, OVERDRAWN, Scope};
use crate::replies::Replies;
use crate::schema::{Walk, flatten, types};

/// Lowers `tools`, the array from `tools/list`. `source` names it in warnings.
pub fn lower(source: &str, tools: &Value, options: Options) -> Lowered {
    let flaws = Flaws::default();
    let mut seen = HashSet::new();
    let mut listed: Vec<(&str, &Value)> = Vec::new();
    for tool in tools.as_array().into_iter().flatten() {
        match tool.text("name") {
            Some(name) if seen.insert(name) => listed.push((name, tool)),
            Some(name) => flaws.skip(
                tool,
                "this tool",
                &format!("an earlier one is also called `{name}`"),
            ),
            None => flaws.skip(tool, "this tool", "it has no name"),
        }
    }
    listed.sort_by_key(|(name, _)| *name);
    let mut heads: Vec<Head> = listed.iter().map(|(name, _)| Head::remote(name)).collect();
    mark_shared(&mut heads);

    let budgets = Rc::new(Budgets::of(vec![tools], options.responses));
    let scope = Rc::new(Scope::new(&Value::Null, HashMap::new(), budgets.clone()));
    let schemas = |direction| Schemas::new(scope.clone(), &flaws, direction, Dialect::Modern);
    let (mut inputs, mut outputs) = (schemas(Direction::Input), schemas(Direction::Output));
    let (mut lowered, mut returned) = (Lowered::default(), Vec::new());
    for (((name, tool), head), _) in listed
        .into_iter()
        .zip(&heads)
        .zip(options.kept(&heads))
        .filter(|(_, kept)| *kept)
    {
        let schema = tool
            .get("inputSchema")
            .map_or_else(|| json!({}), |raw| own_document(&mut inputs, raw));
        let output = tool
            .get("outputSchema")
            .filter(|_| options.responses)
            .map(|raw| own_document(&mut outputs, raw));
        let schema = object_root(&schema, &inputs);
        if budgets.work.is_overdrawn() {
            flaws.skip(
                tool,
                &format!("`{name}`, with each tool after it by name,"),
                OVERDRAWN,
            );
            break;
        }
        let title = tool.text("title").or(tool["annotations"].text("title"));
        let description = tool.text("description").or(title).unwrap_or_default();
        lowered.tools.push(Tool {
            head: head.clone(),
            definition: Definition {
                description: description.trim().to_owned(),
                schema,
                annotations: tool
                    .get("annotations")
                    .filter(|value| value.is_object())
                    .cloned()
                    .unwrap_or(json!({})),
                target: Target::Named {
                    name: name.to_owned(),
                    fingerprint: fingerprint(tool),
                },
            },
            summary: title.map_or_else(
                || excerpt(description.split(". ").next().unwrap_or_default(), 80),
                str::to_owned,
            ),
            tags: Vec::new(),
            deprecated: false,
            responses: output
                .map(|schema| Success {
                    status: None,
                    content: Content::Json(schema),
                    media_type: String::new(),
                    examples: Vec::new(),
                })
                .into_iter()
                .collect(),
            reply: None,
            links: Vec::new(),
        });
        returned.push(tool.get("outputSchema"));
    }
    let mut replies = Replies::new(&inputs.definitions);
    for (tool, schema) in lowered.tools.iter_mut().zip(returned) {
        tool.reply = schema.and_then(|raw| {
            replies.of(
                &Scope::new(raw, HashMap::new(), budgets.clone()),
                raw,
                &tool.head.stem,
            )
        });
    }
    lowered.reply_types = replies.types;
    lowered.written = options
        .responses
        .then(|| marks::written(&lowered.tools, &inputs.definitions));
    marks::edit_inputs(&mut lowered.tools, &mut inputs.definitions, marks::apply);
    (lowered.input_schemas, lowered.output_schemas) = (inputs.definitions, outputs.definitions);
    lowered.heads = heads;
    lowered.warnings = flaws.locate([(source, tools)]);
    lowered
}

/// Lowers a pin's tools as the overlays correct them. They see `{"tools": [..]}`, as `tools/list` gives it.
#[cfg(feature = "openapi")]
pub fn lower_corrected(
    source: &str,
    tools: &Value,
    overlays: &[crate::document::Overlay],
    options: Options,
) -> Result<Lowered, crate::document::Refusal> {
    let mut listed = json!({ "tools": tools });
    overlays
        .iter()
        .try_for_each(|overlay| overlay.apply(&mut listed))?;
    let mut lowered = lower(source, &listed["tools"], options);
    crate::document::Refusal::check(&lowered.warnings)?;
    // The server is compared with what it listed, and not with the corrections.
    let pinned = tools
        .as_array()
        .filter(|_| !overlays.is_empty())
        .into_iter()
        .flatten();
    let pinned: HashMap<&str, &Value> = pinned
        .rev()
        .filter_map(|tool| Some((tool.text("name")?, tool)))
        .collect();
    for tool in &mut lowered.tools {
        if let Target::Named {
            name,
            fingerprint: own,
        } = &mut tool.definition.target
            && let Some(pinned) = pinned.get(name.as_str())
        {
            *own = fingerprint(pinned);
        }
    }
    Ok(lowered)
}

/// Each schema of an MCP tool is a document of its own, which `#` refers to.
fn own_document<'a>(schemas: &mut Schemas<'a>, raw: &'a Value) -> Value {
    schemas.scope = Rc::new(Scope::new(
        raw,
        HashMap::new(),
        schemas.scope.budgets.clone(),
    ));
    schemas.lower(raw)
}

/// The schema as an object that lists every input in `properties`, and takes others only if it says so.
fn object_root(schema: &Value, schemas: &Schemas) -> Value {
    let mut root = flatten(schema, &schemas.definitions).into_owned();
    if !types(&root).is_empty() && !types(&root).contains(&"object") {
        root = json!({});
    }
    let walk = Walk::new(&schemas.definitions);
    let (offered, mut seen) = (walk.all_properties(&root), HashSet::new());
    schemas
        .scope
        .budgets
        .work
        .spend(walk.copies.spent() + weight(&root));
    let mut shapes: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for (name, property) in offered.iter().filter(|offer| seen.insert(*offer)) {
        shapes
            .entry(name.clone())
            .or_default()
            .push(property.clone());
    }
    for name in root.list("required").iter().filter_map(Value::as_str) {
        shapes
            .entry(name.to_owned())
            .or_insert_with(|| vec![json!({})]);
    }
    let closed = root.get("properties").is_some() || !shapes.is_empty();
    let one = |mut shapes: Vec<Value>| {
        if shapes.len() == 1 {
            shapes.remove(0)
        } else {
            json!({ "anyOf": shapes })
        }
    };
    let mut properties: serde_json::Map<_, _> = shapes
        .into_iter()
        .map(|(name, shapes)| (name, one(shapes)))
        .collect();
    properties.extend(
        root.entries("properties")
            .map(|(name, property)| (name.clone(), property.clone())),
    );
    root["properties"] = properties.into();
    root["type"] = "object".into();
    if closed
        && root.get("additionalProperties").is_none()
        && root.get("patternProperties").is_none()
    {
        root["additionalProperties"] = false.into();
    }
    root
}

/// A digest of what a model or a generated type relies on in a listed tool.
pub fn fingerprint(tool: &Value) -> String {
    let mut parts = json!([
        tool["description"],
        tool["inputSchema"],
        tool["outputSchema"],
        tool["annotations"]
    ]);
    canonicalize(&mut parts);
    digest([parts.to_string()])
}
