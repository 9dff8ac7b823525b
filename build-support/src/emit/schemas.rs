//! The JSON Schema of each generated type, as data that `JsonSchema` forwards to.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde_json::{Map, Value, json};
use toolwire_spec::lower::Lowered;
use toolwire_spec::schema::{self, edit_all, target};

use crate::types::{Model, Origin, Presence, Shape, Type, Wrapper};

/// A tool has the very schema that the model is given. Any other type has the schema of its Rust shape.
pub(crate) fn schemas(model: &Model, lowered: &Lowered) -> BTreeMap<String, Value> {
    // The document's own schemas are set apart from the Rust types, which may have the same names.
    let apart = |schema: &Value| {
        let mut schema = schema.clone();
        edit_all(&mut schema, &mut |each| {
            if let Some(name) = target(each) {
                each["$ref"] = schema::reference(&format!("input.{name}"))["$ref"].take();
            }
        });
        schema
    };
    let tools = model
        .tools
        .iter()
        .map(|tool| (tool.name.clone(), apart(&tool.schema)));
    let mut shared = BTreeMap::new();
    let mut pending = Vec::new();
    for tool in &model.tools {
        schema::references(&tool.schema, &mut pending);
    }
    while let Some(name) = pending.pop() {
        if let Entry::Vacant(entry) = shared.entry(format!("input.{name}"))
            && let Some(definition) = lowered.input_schemas.get(name)
        {
            entry.insert(apart(definition));
            schema::references(definition, &mut pending);
        }
    }
    let types = model
        .items
        .iter()
        .filter(|item| item.origin != Origin::Tool && !item.name.is_empty());
    let types = types.filter_map(|item| Some((item.name.clone(), of_shape(&item.shape, model)?)));
    tools.chain(shared).chain(types).collect()
}

fn of_shape(shape: &Shape, model: &Model) -> Option<Value> {
    Some(match shape {
        Shape::Alias(_) => return None,
        Shape::Enum(values) => json!({ "type": "string", "enum": values }),
        Shape::Union(variants) => {
            json!({ "anyOf": variants.iter().map(|variant| of_type(&variant.kind, model)).collect::<Value>() })
        }
        Shape::Struct { fields, rest } => {
            let required = fields
                .iter()
                .filter(|field| field.presence == Presence::Required)
                .map(|field| field.key.as_str());
            let mut schema = json!({ "type": "object", "required": required.collect::<Value>() });
            schema["properties"] = fields
                .iter()
                .map(|field| (field.key.clone(), of_type(&field.kind, model)))
                .collect::<Map<_, _>>()
                .into();
            if let Some(rest) = rest {
                schema["additionalProperties"] = of_type(rest, model);
            }
            schema
        }
    })
}

fn of_type(kind: &Type, model: &Model) -> Value {
    let name = match kind {
        Type::Any => return json!({}),
        Type::Item(index) => return schema::reference(&model.items[*index].name),
        Type::Wrapped(Wrapper::Boxed, inner) => return of_type(inner, model),
        Type::Wrapped(Wrapper::List, inner) => {
            return json!({ "type": "array", "items": of_type(inner, model) });
        }
        Type::Wrapped(Wrapper::Map, inner) => {
            return json!({ "type": "object", "additionalProperties": of_type(inner, model) });
        }
        Type::Wrapped(Wrapper::Nullable, inner) => {
            return json!({ "anyOf": [of_type(inner, model), { "type": "null" }] });
        }
        Type::Formatted(_, plain) => return of_type(plain, model),
        Type::File => return json!({ "type": ["object", "string"] }),
        Type::Unit => "null",
        Type::Bool => "boolean",
        Type::Integer => "integer",
        Type::Float => "number",
        Type::String => "string",
    };
    json!({ "type": name })
}
