//! Takes null wherever one of the document's own examples of a request has it.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::budget::{Budget, STEP};
use crate::convert::marks;
use crate::definition::BODY;
use crate::json::Members;
use crate::lower::Tool;
use crate::openapi::parameters::Declared;
use crate::openapi::{Operation, Reader};
use crate::references::address;
use crate::schema::target;

impl<'a> Reader<'a> {
    pub(super) fn take_nulls_of_examples(
        &mut self,
        tools: &mut [Tool],
        sources: &[(&Operation<'a>, Vec<Declared<'a>>)],
    ) {
        let mut search = Search {
            definitions: &self.inputs.definitions,
            work: &self.scope.budgets.work,
            found: HashSet::new(),
        };
        for (tool, (operation, declared)) in tools.iter().zip(sources) {
            for (_, media) in self.offers(operation, declared) {
                let named = self
                    .entries(media, "examples")
                    .filter_map(|(_, named)| self.scope.follow(named).ok()?.get("value"));
                let swaggers = self
                    .entries(media, "x-examples")
                    .map(|(_, example)| example);
                let examples = named
                    .chain(swaggers)
                    .chain(media.get("example"))
                    .chain(of_schema(&media["schema"]));
                examples.for_each(|example| {
                    search.start(&tool.definition.schema["properties"][BODY], example)
                });
            }
        }
        for (name, raw) in &self.inputs.with_examples {
            let Some(schema) = self.inputs.definitions.get(name) else {
                continue;
            };
            of_schema(raw).for_each(|example| search.start(schema, example));
        }
        let mut found = search.found;
        if !found.is_empty() {
            // A schema is changed only after those inside it, so none moves before its address is looked up.
            marks::edit_inputs(tools, &mut self.inputs.definitions, |schema| {
                if found.remove(&address(schema)) {
                    marks::widen(schema, &["null"]);
                }
            });
        }
    }
}

fn of_schema(raw: &Value) -> impl Iterator<Item = &Value> {
    raw.get("example").into_iter().chain(raw.list("examples"))
}

struct Search<'s> {
    definitions: &'s BTreeMap<String, Value>,
    work: &'s Budget<'s>,
    /// The addresses of the schemas that an example has null for.
    found: HashSet<usize>,
}

impl<'s> Search<'s> {
    fn start(&mut self, schema: &'s Value, example: &Value) {
        if !example.is_null() && self.holds_null(example) {
            self.visit(vec![schema], example);
        }
    }

    fn holds_null(&self, value: &Value) -> bool {
        self.work.spend(1)
            && match value {
                Value::Array(items) => items.iter().any(|item| self.holds_null(item)),
                Value::Object(members) => members.values().any(|member| self.holds_null(member)),
                other => other.is_null(),
            }
    }

    fn visit(&mut self, schemas: Vec<&'s Value>, example: &Value) {
        match example {
            _ if schemas.is_empty() => {}
            Value::Null => self.found.extend(schemas.into_iter().map(address)),
            Value::Object(members) => {
                let parts = self.parts(schemas);
                for (name, member) in members.iter().filter(|_| self.work.spend(parts.len())) {
                    let of = |part: &&'s Value| {
                        part["properties"]
                            .get(name)
                            .or(part.get("additionalProperties"))
                    };
                    self.visit(
                        parts
                            .iter()
                            .filter_map(of)
                            .filter(|schema| schema.is_object())
                            .collect(),
                        member,
                    );
                }
            }
            Value::Array(items) => {
                let schemas: Vec<&Value> = self
                    .parts(schemas)
                    .iter()
                    .filter_map(|part| part.get("items"))
                    .collect();
                items
                    .iter()
                    .filter(|_| self.work.spend(schemas.len()))
                    .for_each(|item| self.visit(schemas.clone(), item));
            }
            _ => {}
        }
    }

    /// The schemas, with all that they refer to, extend or have as a branch.
    fn parts(&self, mut pending: Vec<&'s Value>) -> Vec<&'s Value> {
        let (mut parts, mut seen) = (Vec::new(), HashSet::new());
        while let Some(part) = pending.pop().filter(|_| self.work.spend(STEP)) {
            if seen.insert(address(part)) {
                pending.extend(part.list("allOf").iter().chain(part.list("anyOf")));
                pending.extend(target(part).and_then(|name| self.definitions.get(name)));
                parts.push(part);
            }
        }
        parts
    }
}
