//! Takes null wherever one of the document's own examples of a request has it.

use std::collections::HashSet;

use serde_json::Value;

use super::branches::add_types;
use super::{Definitions, edit_inputs};
use crate::budget::{Budget, STEP};
use crate::definition::BODY;
use crate::json::Members;
use crate::lower::Lowered;
use crate::references::address;
use crate::schema::target;

pub(super) fn take_nulls(lowered: &mut Lowered, work: &Budget) {
    let definitions = &lowered.input_schemas;
    let mut search = Search {
        definitions,
        work,
        found: HashSet::new(),
    };
    for tool in &lowered.tools {
        for example in &tool.alternatives.examples_with_null {
            search.visit(vec![&tool.definition.schema["properties"][BODY]], example);
        }
    }
    for (name, example) in &lowered.examples_with_null {
        if let Some(schema) = definitions.get(name) {
            search.visit(vec![schema], example);
        }
    }
    let mut found = search.found;
    if found.is_empty() {
        return;
    }
    // A schema is changed only after those inside it, so none moves before its address is looked up.
    edit_inputs(&mut lowered.tools, &mut lowered.input_schemas, |schema| {
        if found.remove(&address(schema)) {
            add_types(schema, &["null"]);
        }
    });
}

/// Whether the value is null or has a null in it.
#[cfg(feature = "openapi")]
pub(crate) fn holds_null(value: &Value, work: &Budget) -> bool {
    if !work.spend(1) {
        return false;
    }
    match value {
        Value::Array(items) => items.iter().any(|item| holds_null(item, work)),
        Value::Object(members) => members.values().any(|member| holds_null(member, work)),
        other => other.is_null(),
    }
}

struct Search<'s> {
    definitions: &'s Definitions,
    work: &'s Budget<'s>,
    /// The addresses of the schemas that an example has null for.
    found: HashSet<usize>,
}

impl<'s> Search<'s> {
    /// Walks an example beside all the schemas that may apply to it.
    fn visit(&mut self, schemas: Vec<&'s Value>, example: &Value) {
        if schemas.is_empty() {
            return;
        }
        match example {
            Value::Null => self.found.extend(schemas.into_iter().map(address)),
            Value::Object(members) => {
                let parts = self.parts(schemas);
                for (name, member) in members {
                    if !self.work.spend(parts.len()) {
                        return;
                    }
                    let schemas = parts
                        .iter()
                        .filter_map(|part| schema_of_member(part, name))
                        .collect();
                    self.visit(schemas, member);
                }
            }
            Value::Array(items) => {
                let schemas: Vec<&Value> = self
                    .parts(schemas)
                    .iter()
                    .filter_map(|part| part.get("items"))
                    .collect();
                for item in items {
                    if !self.work.spend(schemas.len()) {
                        return;
                    }
                    self.visit(schemas.clone(), item);
                }
            }
            _ => {}
        }
    }

    /// The schemas, with all that they refer to, extend or have as a branch.
    fn parts(&self, mut pending: Vec<&'s Value>) -> Vec<&'s Value> {
        let mut parts = Vec::new();
        let mut seen = HashSet::new();
        while let Some(part) = pending.pop() {
            if !self.work.spend(STEP) {
                break;
            }
            if seen.insert(address(part)) {
                pending.extend(part.list("allOf"));
                pending.extend(part.list("anyOf"));
                pending.extend(target(part).and_then(|name| self.definitions.get(name)));
                parts.push(part);
            }
        }
        parts
    }
}

fn schema_of_member<'s>(object: &'s Value, name: &str) -> Option<&'s Value> {
    let schema = object["properties"]
        .get(name)
        .or(object.get("additionalProperties"))?;
    schema.is_object().then_some(schema)
}
