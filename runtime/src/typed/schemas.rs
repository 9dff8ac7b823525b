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

    /// Two connections may have types of one name.
    pub fn name(&self, name: &str) -> Cow<'static, str> {
        format!("{}.{name}", self.connection).into()
    }

    pub fn schema(&self, name: &str, generator: &mut SchemaGenerator) -> Schema {
        let table = self.table.get_or_init(|| Table::open(self.bytes));
        let mut schema = self_contained(
            table.definition(name).unwrap_or(&Value::Bool(true)),
            table,
            usize::MAX,
        );
        let folder = generator
            .settings()
            .definitions_path
            .trim_start_matches('#')
            .trim_end_matches('/')
            .to_owned();
        let mut relink = |each: &mut Value| {
            if let Some(name) = target(each) {
                each["$ref"] = format!("#{folder}/{}", self.name(name)).into();
            }
        };
        if let Some(Value::Object(reached)) = schema
            .as_object_mut()
            .and_then(|keywords| keywords.remove("$defs"))
        {
            for (name, mut definition) in reached {
                edit_all(&mut definition, &mut relink);
                generator
                    .definitions_mut()
                    .entry(self.name(&name))
                    .or_insert(definition);
            }
        }
        edit_all(&mut schema, &mut relink);
        schema.try_into().unwrap_or_default()
    }
}
