//! What fake replies are made from: each tool's successful responses, their schemas and the document's examples. It is
//! apart from the table of tools, so that only a build with fakes embeds it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Table, by_name, write_schemas};
use crate::json::{from_bounded, to_bytes};
use crate::lower::{Content, Lowered, Success};
use crate::packed::{self, PackedList};
use crate::schema::{edit_all, is_bare_list, reference};

const RESPONSES: usize = 0;
const EXAMPLES: usize = 1;
const SCHEMA_EXAMPLES: usize = 2;
const SCHEMAS: usize = 3;

/// The samples of one table's tools, by the same indexes.
pub struct Samples {
    bytes: Cow<'static, [u8]>,
    /// What the responses' schemas refer to.
    pub schemas: Table,
}

impl Samples {
    /// The bytes for tools that were lowered with their responses.
    pub fn write(lowered: &Lowered) -> Vec<u8> {
        let mut items = BTreeMap::new();
        let mut responses = Vec::new();
        for tool in &lowered.tools {
            let mut own = tool.responses.clone();
            for response in &mut own {
                if let Content::Json(schema) = &mut response.content {
                    edit_all(schema, &mut |each| narrow(each, &mut items));
                }
            }
            responses.push(to_bytes(&own));
        }
        let mut schemas = lowered.output_schemas.clone();
        for schema in schemas.values_mut() {
            edit_all(schema, &mut |each| narrow(each, &mut items));
        }
        schemas.extend(items);
        let sections = [
            packed::write(responses.iter().map(|responses| ("", responses))),
            packed::write(lowered.examples.iter().map(|example| ("", example))),
            by_name(&lowered.schema_examples),
            write_schemas(&schemas),
        ];
        packed::write(sections.iter().map(|section| ("", section)))
    }

    /// Opens bytes that [`write`](Self::write) made.
    pub fn open(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let bytes = bytes.into();
        let schemas = match &bytes {
            Cow::Borrowed(bytes) => Table::open(PackedList(bytes).value(SCHEMAS)),
            Cow::Owned(bytes) => Table::open(PackedList(bytes).value(SCHEMAS).to_vec()),
        };
        Self { bytes, schemas }
    }

    /// A tool's successful responses.
    pub fn responses(&self, tool: usize) -> Vec<Success> {
        from_bounded(self.section(RESPONSES).value(tool)).unwrap_or_default()
    }

    /// The example that a response refers to.
    pub fn example(&self, index: usize) -> Option<Value> {
        from_bounded(self.section(EXAMPLES).value(index)).ok()
    }

    /// The example of a named schema.
    pub fn example_of(&self, schema: &str) -> Option<Value> {
        let indexes = self.section(SCHEMA_EXAMPLES);
        self.example(from_bounded(indexes.value(indexes.find(schema)?)).ok()?)
    }

    fn section(&self, section: usize) -> PackedList<'_> {
        PackedList(PackedList(&self.bytes).value(section))
    }
}

/// Any value that is no array fits a bare list, but its generated type takes only a list or one item.
fn narrow(schema: &mut Value, items: &mut BTreeMap<String, Value>) {
    if is_bare_list(schema) {
        // No name from a document has a space.
        let name = format!("item {}", items.len());
        items.insert(
            name.clone(),
            std::mem::replace(&mut schema["items"], reference(&name)),
        );
        schema["type"] = "array".into();
        *schema = json!({ "anyOf": [schema.take(), reference(&name)] });
    }
}
