//! `JsonSchema` for generated types, from schemas that the build embedded.

use std::borrow::Cow;
use std::sync::OnceLock;

use schemars::{Schema, SchemaGenerator};
use serde_json::Value;
use toolwire_spec::schema::{Definitions, edit_all, self_contained, target};
use toolwire_spec::table::Table;

/// The schemas of one connection's types.
pub struct Schemas {
    connection: &'static str,
    bytes: &'static [u8],
    table: OnceLock<Table>,
}

impl Schemas {
    pub const fn new(connection: &'static str, bytes: &'static [u8]) -> Self {
        Self {
            connection,
            bytes,
            table: OnceLock::new(),
        }
    }

    /// A type's name, qualified because two connections may have types of the same name.
    pub fn name(&self, name: &str) -> Cow<'static, str> {
        format!("{}.{name}", self.connection).into()
    }

    /// A type's schema. The schemas that it refers to are added to the generator's definitions.
    pub fn schema(&self, name: &str, generator: &mut SchemaGenerator) -> Schema {
        let table = self.table.get_or_init(|| Table::open(self.bytes));
        let own = table.definition(name).unwrap_or(&Value::Bool(true));
        let mut schema = self_contained(own, table, usize::MAX);
        let definitions_path = generator
            .settings()
            .definitions_path
            .trim_start_matches('#')
            .trim_end_matches('/')
            .to_owned();

        if let Value::Object(keywords) = &mut schema
            && let Some(Value::Object(definitions)) = keywords.remove("$defs")
        {
            for (name, mut definition) in definitions {
                self.redirect_references(&mut definition, &definitions_path);
                generator
                    .definitions_mut()
                    .entry(self.name(&name))
                    .or_insert(definition);
            }
        }
        self.redirect_references(&mut schema, &definitions_path);
        schema.try_into().unwrap_or_default()
    }

    /// Points each `$ref` at the generator's definitions.
    fn redirect_references(&self, schema: &mut Value, definitions_path: &str) {
        edit_all(schema, &mut |subschema: &mut Value| {
            if let Some(name) = target(subschema) {
                subschema["$ref"] = format!("#{definitions_path}/{}", self.name(name)).into();
            }
        });
    }
}
