//! Lowers the tools that an MCP server lists. Local tools describe themselves in the same form.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Value, json};

use crate::budget::weight;
use crate::convert::{Dialect, Direction, Schemas};
use crate::definition::{Definition, Target};
#[cfg(feature = "openapi")]
use crate::document::{Overlay, Refusal};
use crate::json::{Members, canonicalize, digest, excerpt};
use crate::lower::{Content, Lowered, Options, Success, Tool};
use crate::names::{Head, mark_shared};
use crate::references::{Budgets, Flaws, OVERDRAWN, Scope};
use crate::replies::Replies;
use crate::schema::{Walk, flatten, types};
use crate::widen::widen;

/// The method that reads a resource, which is also the name of the tool for that.
pub const READ_RESOURCE: &str = "resources/read";

/// Lowers `tools`, the array from `tools/list`. `source` names it in warnings.
pub fn lower(source: &str, tools: &Value, options: Options) -> Lowered {
    let mut lowered = read(source, tools, options);
    widen(&mut lowered);
    lowered
}

/// All of [`lower`] but its last step, [`widen`].
fn read(source: &str, tools: &Value, options: Options) -> Lowered {
    let flaws = Flaws::default();
    let listed = by_name(tools, &flaws);
    let mut heads: Vec<Head> = listed.keys().map(|name| Head::remote(name)).collect();
    mark_shared(&mut heads);
    let kept = options.kept(&heads);

    let budgets = Rc::new(Budgets::of(vec![tools], options.responses));
    let scope = Rc::new(Scope::new(&Value::Null, HashMap::new(), budgets.clone()));
    let mut inputs = Schemas::new(scope.clone(), &flaws, Direction::Input, Dialect::Modern);
    let mut outputs = Schemas::new(scope, &flaws, Direction::Output, Dialect::Modern);
    let mut lowered = Lowered::default();
    let mut raw_outputs = Vec::new();
    for (index, (name, raw)) in listed.into_iter().enumerate() {
        if !kept[index] {
            continue;
        }
        let schema = match raw.get("inputSchema") {
            Some(schema) => own_document(&mut inputs, schema),
            None => json!({}),
        };
        let mut responses = Vec::new();
        if options.responses
            && let Some(schema) = raw.get("outputSchema")
        {
            responses.push(Success {
                status: None,
                content: Content::Json(own_document(&mut outputs, schema)),
                media_type: String::new(),
                examples: Vec::new(),
            });
        }
        let schema = object_root(&schema, &inputs);
        if budgets.work.is_overdrawn() {
            flaws.skip(
                raw,
                &format!("`{name}`, with each tool after it by name,"),
                OVERDRAWN,
            );
            break;
        }
        lowered
            .tools
            .push(tool(name, raw, heads[index].clone(), schema, responses));
        raw_outputs.push(raw.get("outputSchema"));
    }
    let mut replies = Replies::new(&inputs.definitions);
    for (tool, schema) in lowered.tools.iter_mut().zip(raw_outputs) {
        if let Some(schema) = schema {
            let scope = Scope::new(schema, HashMap::new(), budgets.clone());
            tool.reply = replies.of(&scope, schema, &tool.head.stem);
        }
    }
    lowered.reply_types = replies.types;
    lowered.input_schemas = inputs.definitions;
    lowered.output_schemas = outputs.definitions;
    lowered.heads = heads;
    lowered.warnings = flaws.locate([(source, tools)]);
    lowered
}

/// The first tool of each name.
fn by_name<'a>(tools: &'a Value, flaws: &Flaws) -> BTreeMap<&'a str, &'a Value> {
    let mut listed = BTreeMap::new();
    for tool in tools.as_array().into_iter().flatten() {
        match tool.text("name") {
            Some(name) if listed.contains_key(name) => {
                flaws.skip(
                    tool,
                    "this tool",
                    &format!("an earlier one is also called `{name}`"),
                );
            }
            Some(_) if is_only_for_an_app(tool) => {}
            Some(name) => {
                listed.insert(name, tool);
            }
            None => flaws.skip(tool, "this tool", "it has no name"),
        }
    }
    listed
}

/// MCP Apps marks the tools that only a server's own user interface may call.
fn is_only_for_an_app(tool: &Value) -> bool {
    let visibility = tool["_meta"]["ui"]["visibility"].as_array();
    visibility.is_some_and(|audiences| !audiences.iter().any(|audience| audience == "model"))
}

fn tool(name: &str, raw: &Value, head: Head, schema: Value, responses: Vec<Success>) -> Tool {
    let title = raw.text("title").or(raw["annotations"].text("title"));
    let description = raw.text("description").or(title).unwrap_or_default();
    let summary = match title {
        Some(title) => title.to_owned(),
        None => excerpt(description.split(". ").next().unwrap_or_default(), 80),
    };
    let annotations = raw["annotations"].as_object().cloned().unwrap_or_default();
    Tool {
        head,
        definition: Definition {
            description: description.trim().to_owned(),
            schema,
            annotations: annotations.into(),
            is_stated_to_write: false,
            is_named_as_read: false,
            labels: Default::default(),
            target: Target::Named {
                name: name.to_owned(),
                fingerprint: fingerprint(raw),
                title: raw.text("title").map(str::to_owned),
                output_schema: raw.get("outputSchema").map(Value::to_string),
            },
        },
        summary,
        tags: Vec::new(),
        deprecated: false,
        responses,
        errors: Vec::new(),
        reply: None,
        links: Vec::new(),
        alternatives: Default::default(),
    }
}

/// Reads a pin's tools as the overlays correct them, and leaves them to be [widened](widen). The overlays see
/// `{"tools": [..]}`, as `tools/list` gives it.
#[cfg(feature = "openapi")]
pub fn read_corrected(
    source: &str,
    tools: &Value,
    overlays: &[Overlay],
    options: Options,
) -> Result<Lowered, Refusal> {
    let mut listed = json!({ "tools": tools });
    for overlay in overlays {
        overlay.apply(&mut listed)?;
    }
    Refusal::check(&crate::extensions::flaws_of_tools(source, &listed["tools"]))?;
    let mut lowered = read(source, &listed["tools"], options);
    Refusal::check(&lowered.warnings)?;
    let flaws = Flaws::default();
    let corrected = by_name(&listed["tools"], &Flaws::default());
    for tool in &mut lowered.tools {
        if let Some(raw) = corrected.get(tool.head.id.as_str()) {
            crate::extensions::apply(raw, &mut tool.definition, &lowered.input_schemas, &flaws);
        }
    }
    Refusal::check(&flaws.locate([(source, &listed["tools"])]))?;
    // The server is compared with what it listed, and not with the corrections.
    let pinned = by_name(tools, &Flaws::default());
    for tool in &mut lowered.tools {
        if let Target::Named {
            name,
            fingerprint: own,
            ..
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
    let offered = walk.all_properties(&root);
    schemas
        .scope
        .budgets
        .work
        .spend(walk.copies.spent() + weight(&root));
    let mut shapes: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    let mut seen = HashSet::new();
    for (name, property) in &offered {
        if seen.insert((name, property)) {
            shapes
                .entry(name.clone())
                .or_default()
                .push(property.clone());
        }
    }
    for name in root.list("required").iter().filter_map(Value::as_str) {
        shapes
            .entry(name.to_owned())
            .or_insert_with(|| vec![json!({})]);
    }
    let closed = root.get("properties").is_some() || !shapes.is_empty();
    let mut properties = serde_json::Map::new();
    for (name, mut shapes) in shapes {
        let property = if shapes.len() == 1 {
            shapes.remove(0)
        } else {
            json!({ "anyOf": shapes })
        };
        properties.insert(name, property);
    }
    for (name, property) in root.entries("properties") {
        properties.insert(name.clone(), property.clone());
    }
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
