//! Holds the whole crate to its bounds. Cost is counted in steps and bytes, never in time.

mod dialects;
mod drift;
mod files;
mod growth;
mod recursion;

use serde_json::{Value, json};

use crate::budget::SPENT;
use crate::document::{Bundle, Limits};
use crate::lower::{Lowered, Options};
use crate::table::{self, Table};
use crate::{inputs, mcp, openapi, schema};

fn named(name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// An object with a member for each number up to `count`.
fn each(count: usize, prefix: &str, member: impl Fn(usize) -> Value) -> Value {
    (0..count)
        .map(|index| (format!("{prefix}{index}"), member(index)))
        .collect()
}

fn posting(media_type: &str, schema: Value) -> Value {
    json!({ "post": { "requestBody": { "content": { media_type: { "schema": schema } } } } })
}

fn document(paths: Value, components: Value) -> Value {
    json!({ "openapi": "3.1.0", "paths": paths, "components": components })
}

/// A document whose one operation takes `S0`.
fn taking(schemas: Value) -> Value {
    document(
        json!({ "/x": posting("application/json", named("S0")) }),
        json!({ "schemas": schemas }),
    )
}

/// A tool list whose one tool takes `S0` as its `body`.
fn listing(schemas: Value) -> Value {
    json!([{ "name": "x", "inputSchema": { "properties": { "body": named("S0") }, "components": { "schemas": schemas } } }])
}

/// The schema that extends `base` and hides one of its properties.
fn hiding(base: Value, property: &str) -> Value {
    json!({ "allOf": [base], "properties": { property: { "readOnly": true } } })
}

struct Cost {
    lowered: Lowered,
    /// What every budget was charged.
    steps: usize,
    /// The size of the table.
    bytes: usize,
}

/// Lowers a document or a tool list and reads its last tool, on as small a stack as a Tokio thread has.
fn cost(source: &Value) -> Cost {
    let work = || {
        let lowered = if source.is_array() {
            mcp::lower("tools", source, Options::default())
        } else {
            let bundle = Bundle::new(
                "api",
                None,
                source.to_string().as_bytes(),
                Limits::default(),
            )
            .unwrap();
            openapi::lower(&bundle, Options::default()).unwrap()
        };
        let written = table::write(&lowered);
        let (bytes, table) = (written.len(), Table::open(written));
        let tool = table.tool(table.count() - 1).unwrap();
        schema::self_contained(&tool.schema, &table, usize::MAX);
        let keys = inputs::keys(&tool.schema, &table);
        let keys = keys
            .last()
            .map(String::as_str)
            .into_iter()
            .chain(["body.a.a.a.a.a.a.a.a.id"]);
        let hidden: Vec<_> = keys
            .filter_map(|key| inputs::locate(key, &tool, &table))
            .collect();
        inputs::without(&tool.schema, &hidden, &table);
        Cost {
            lowered,
            steps: SPENT.get(),
            bytes,
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(2 << 20)
            .spawn_scoped(scope, work)
            .unwrap()
            .join()
            .unwrap()
    })
}
