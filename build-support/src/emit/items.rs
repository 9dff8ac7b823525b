//! A connection's structs and enums. Their conversions come from macros of the runtime, one helper call per field.

use std::collections::{BTreeSet, HashSet};

use toolwire_syntax::{field_id, identifiers};

use super::output_path;
use super::writer::{Writer, line};
use crate::types::naming::{self, REST};
use crate::types::{Field, Hint, Item, Model, Origin, Presence, Shape, Type, Variant, Wrapper};

const DERIVE: &str = "#[derive(Clone, Debug, PartialEq)]";

/// The typed tools, and under them the module `types`.
pub(crate) fn module(connection: &str, model: &Model) -> String {
    let mut out = Writer::default();
    line!(out, "use ::toolwire::__private as __toolwire;\n");
    let bytes = format!(
        "::core::include_bytes!({})",
        output_path(connection, "schemas")
    );
    line!(
        out,
        "static SCHEMAS: __toolwire::Schemas = __toolwire::Schemas::new({connection:?}, {bytes});\n"
    );

    let (tools, mut types): (Vec<&Item>, Vec<&Item>) = model
        .items
        .iter()
        .partition(|item| item.origin == Origin::Tool);
    let formats = formats(model);
    let mut emitter = Emitter {
        has_formats: !formats.is_empty(),
        out,
        model,
        prefix: "types::",
        declared: names(&tools),
        module: identifiers::module(connection),
        required: BTreeSet::new(),
    };
    emitter
        .declared
        .extend(model.untyped.iter().map(String::as_str));
    if emitter.has_formats {
        line!(emitter.out, "#[doc(hidden)]\npub enum __Scope {{}}");
        for own in formats {
            let kind = emitter.kind(&Type::Formatted(own, Box::new(Type::Any)));
            line!(emitter.out, "__toolwire::takes_itself!({kind}, __Scope);");
        }
    }
    for name in &model.untyped {
        line!(
            emitter.out,
            "/// This tool has no type. To get one, add its id to `typed` in the connection's file."
        );
        line!(
            emitter.out,
            "pub type {name} = __toolwire::NotListedInTheTypedKey;"
        );
    }
    for tool in &model.tools {
        let item = &model.items[tool.item];
        emitter.item(item, &tool.name);
        let output = emitter.kind(&tool.output);
        let bare = if tool.has_bare_list {
            ", decode_bare"
        } else {
            ""
        };
        line!(
            emitter.out,
            "__toolwire::typed_tool!({}, {:?}, {output}{bare});\n",
            item.name,
            tool.name
        );
        if let Some((kind, codes)) = &tool.error {
            let kind = emitter.kind(kind);
            line!(
                emitter.out,
                "impl ::toolwire::Fallible for {} {{ type Error = {kind}; const __CODES: &[&str] = &{codes:?}; }}\n",
                item.name
            );
        }
        if let Some(kind) = model.item_type(tool).map(|kind| emitter.kind(kind)) {
            line!(
                emitter.out,
                "impl ::toolwire::Paged for {} {{ type Item = {kind}; }}\n",
                item.name
            );
        }
    }

    types.retain(|item| !item.name.is_empty());
    types.sort_by_key(|item| &item.name);
    (emitter.prefix, emitter.declared) = ("", names(&types));
    line!(emitter.out, "/// The types that the tools take and return.");
    emitter.out.open("pub mod types");
    line!(
        emitter.out,
        "use super::{{__toolwire, field as __field, SCHEMAS as __SCHEMAS}};\n"
    );
    for item in types {
        emitter.item(item, &item.name);
    }
    emitter.out.close();

    line!(
        emitter.out,
        "/// The names that the compiler shows when `input!` lacks a required field."
    );
    emitter.out.open("mod field");
    for name in &emitter.required {
        line!(emitter.out, "pub enum {name} {{}}");
    }
    emitter.out.close();
    emitter.out.finish()
}

/// The author's types that any field has.
fn formats(model: &Model) -> BTreeSet<usize> {
    let mut formats = BTreeSet::new();
    for item in &model.items {
        if let Shape::Struct { fields, .. } = &item.shape {
            for field in fields {
                if let Type::Formatted(own, _) = field.kind.core() {
                    formats.insert(*own);
                }
            }
        }
    }
    formats
}

fn names<'a>(items: &[&'a Item]) -> HashSet<&'a str> {
    items.iter().map(|item| item.name.as_str()).collect()
}

/// The variants of a request's union that a plain value converts into.
fn scalar_variants(item: &Item) -> Vec<&Variant> {
    let (Shape::Union(variants), true) = (&item.shape, item.is_input) else {
        return Vec::new();
    };
    let is_alone = |variant: &Variant| {
        variants
            .iter()
            .filter(|other| other.kind == variant.kind)
            .count()
            == 1
    };
    let is_scalar = |variant: &Variant| {
        matches!(
            variant.kind,
            Type::Bool | Type::Integer | Type::Float | Type::String
        )
    };
    variants
        .iter()
        .filter(|variant| is_scalar(variant) && is_alone(variant))
        .collect()
}

/// The required fields as a type. It is a balanced tree, as a long chain would pass the compiler's recursion limit.
fn needs(fields: &[String], module: &str) -> String {
    match fields {
        [] => "()".to_owned(),
        [only] => format!("__toolwire::Needs<{}, {module}::{only}>", field_id(only)),
        _ => {
            let (left, right) = fields.split_at(fields.len() / 2);
            format!("({}, {})", needs(left, module), needs(right, module))
        }
    }
}

struct Emitter<'a> {
    out: Writer,
    model: &'a Model,
    /// The path from the module being written to `types`.
    prefix: &'static str,
    /// The names that the module being written declares, which may hide the prelude's.
    declared: HashSet<&'a str>,
    /// The names of all required fields of requests.
    required: BTreeSet<String>,
    /// The module in the connection's file, which has an alias for each of the author's types.
    module: String,
    has_formats: bool,
}

impl Emitter<'_> {
    fn item(&mut self, item: &Item, schema: &str) {
        let name = &item.name;
        self.out.doc(&item.doc);
        match &item.shape {
            // An alias would not let a program import an enum's variants.
            Shape::Alias(kind) if item.is_renamed => {
                return line!(self.out, "pub use self::{} as {name};\n", self.kind(kind));
            }
            Shape::Alias(kind) => {
                return line!(self.out, "pub type {name} = {};\n", self.kind(kind));
            }
            Shape::Struct { fields, rest } => self.structure(item, fields, rest.as_ref()),
            Shape::Enum(values) => self.enumeration(name, values),
            Shape::Union(variants) => {
                self.union(name, variants);
                self.conversions(item);
            }
        }
        if item.is_input && !matches!(item.shape, Shape::Struct { .. }) {
            line!(self.out, "impl __toolwire::Plain for {name} {{}}");
        }
        let schemas = if item.origin == Origin::Tool {
            "SCHEMAS"
        } else {
            "__SCHEMAS"
        };
        line!(
            self.out,
            "__toolwire::forward!({name}, {schemas}, {schema:?});\n"
        );
    }

    fn structure(&mut self, item: &Item, fields: &[Field], rest: Option<&Type>) {
        let name = &item.name;
        let idents = naming::fields(fields, rest.is_some());
        let fields: Vec<(&String, &Field)> = idents.iter().zip(fields).collect();
        let (required, optional): (Vec<_>, Vec<_>) = fields
            .iter()
            .partition(|(_, field)| field.presence == Presence::Required);

        line!(self.out, "{DERIVE}");
        if item.is_input && required.is_empty() {
            line!(self.out, "#[derive(Default)]");
        }
        self.out.open(&format!("pub struct {name}"));
        for (ident, field) in &fields {
            self.out.doc(&field.doc);
            match field.presence {
                Presence::Required => line!(self.out, "pub {ident}: {},", self.kind(&field.kind)),
                _ => line!(
                    self.out,
                    "pub {ident}: {}<{}>,",
                    self.standard("Option", "option"),
                    self.kind(&field.kind)
                ),
            }
        }
        if let Some(rest) = rest {
            line!(
                self.out,
                "/// The properties that the document does not name."
            );
            line!(
                self.out,
                "pub {REST}: {},",
                self.kind(&rest.clone().within(Wrapper::Map))
            );
        }
        self.out.close();

        if item.is_input && !required.is_empty() {
            self.constructor(name, &required, &optional, rest.is_some());
        }
        if item.is_input {
            self.by_name(name, &required);
        }
        self.out.open("__toolwire::object!");
        let end = if item.origin == Origin::Tool && rest.is_none() {
            "close"
        } else {
            "finish"
        };
        let mut bare_lists = String::new();
        for (_, field) in &fields {
            if field.has_bare_list {
                bare_lists += &format!(", bare {:?}", field.key);
            }
        }
        line!(self.out, "{name}, {end}{bare_lists};");
        let is_plain =
            |(_, field): &&(&String, &Field)| !matches!(field.kind.core(), Type::Formatted(..));
        let (required, own_required): (Vec<_>, Vec<_>) = required.into_iter().partition(is_plain);
        let (optional, own_optional): (Vec<_>, Vec<_>) = optional.into_iter().partition(is_plain);
        self.keys(&required, &optional);
        line!(self.out, "; {}", rest.map_or("", |_| REST));
        if !own_required.is_empty() || !own_optional.is_empty() {
            line!(self.out, "@");
            self.keys(&own_required, &own_optional);
        }
        self.out.close();
    }

    fn keys(&mut self, required: &[&(&String, &Field)], optional: &[&(&String, &Field)]) {
        for (ident, field) in required {
            line!(self.out, "{ident} = {:?},", field.key);
        }
        line!(self.out, ";");
        for (ident, field) in optional {
            let mode = if field.presence == Presence::Optional {
                "optional"
            } else {
                "distinct"
            };
            line!(self.out, "{mode} {ident} = {:?},", field.key);
        }
    }

    fn by_name(&mut self, name: &str, required: &[&(&String, &Field)]) {
        let names: Vec<String> = required.iter().map(|(ident, _)| (*ident).clone()).collect();
        let needs = needs(
            &names,
            if self.prefix.is_empty() {
                "__field"
            } else {
                "field"
            },
        );
        let arguments: Vec<String> = required
            .iter()
            .map(|(ident, field)| format!("{}: {}", field_id(ident), self.kind(&field.kind)))
            .collect();
        let scope = if self.has_formats {
            format!(", {}__Scope", self.path_to_tools())
        } else {
            String::new()
        };
        let make = if required.is_empty() {
            "default"
        } else {
            "new"
        };
        line!(
            self.out,
            "__toolwire::named!({name}, {needs}, {make}({}){scope});",
            arguments.join(", ")
        );
        self.required.extend(names);
    }

    fn constructor(
        &mut self,
        name: &str,
        required: &[&(&String, &Field)],
        optional: &[&(&String, &Field)],
        has_rest: bool,
    ) {
        let model = self.model;
        let converts = |field: &Field| match field.kind {
            Type::Item(index) => !scalar_variants(&model.items[index]).is_empty(),
            _ => field.kind == Type::String,
        };
        let parameter = |(ident, field): &&(&String, &Field)| match converts(field) {
            true => format!(
                "{ident}: impl {}<{}>",
                self.standard("Into", "convert"),
                self.kind(&field.kind)
            ),
            false => format!("{ident}: {}", self.kind(&field.kind)),
        };
        let parameters: Vec<String> = required.iter().map(parameter).collect();
        self.out.open(&format!("impl {name}"));
        line!(
            self.out,
            "/// Takes the required fields. `toolwire::input!` takes any fields by name."
        );
        line!(self.out, "#[inline]");
        self.out
            .open(&format!("pub fn new({}) -> Self", parameters.join(", ")));
        self.out.open("Self");
        for (ident, field) in required {
            match converts(field) {
                true => line!(self.out, "{ident}: {ident}.into(),"),
                false => line!(self.out, "{ident},"),
            }
        }
        for (ident, _) in optional {
            line!(self.out, "{ident}: None,");
        }
        if has_rest {
            line!(self.out, "{REST}: ::std::collections::BTreeMap::new(),");
        }
        self.out.close();
        self.out.close();
        self.out.close();
    }

    fn enumeration(&mut self, name: &str, values: &[String]) {
        let (idents, unlisted) = naming::choices(values);
        line!(self.out, "{DERIVE}");
        self.out.open(&format!("pub enum {name}"));
        for (ident, value) in idents.iter().zip(values) {
            self.out.doc(&format!("{value:?}"));
            line!(self.out, "{ident},");
        }
        line!(self.out, "/// A value that the document does not list.");
        line!(self.out, "{unlisted}({}),", self.kind(&Type::String));
        self.out.close();
        self.out.open("__toolwire::choices!");
        line!(self.out, "{name}, {unlisted};");
        for (ident, value) in idents.iter().zip(values) {
            line!(self.out, "{ident} = {value:?},");
        }
        self.out.close();
    }

    fn union(&mut self, name: &str, variants: &[Variant]) {
        line!(self.out, "{DERIVE}");
        self.out.open(&format!("pub enum {name}"));
        for Variant { name, kind, .. } in variants {
            match kind {
                Type::Unit => line!(self.out, "{name},"),
                _ => line!(self.out, "{name}({}),", self.kind(kind)),
            }
        }
        self.out.close();
        self.out.open("__toolwire::union!");
        line!(self.out, "{name};");
        for Variant { name, kind, hint } in variants {
            let hint = match hint {
                Hint::None => "Fit".to_owned(),
                Hint::Tag(property, values) => format!("Tag({property:?}, &{values:?})"),
                Hint::Status(codes) => format!("Status(&{codes:?})"),
            };
            line!(
                self.out,
                "{name}{} if {hint},",
                if *kind == Type::Unit { "" } else { "(value)" }
            );
        }
        self.out.close();
    }

    fn conversions(&mut self, item: &Item) {
        for Variant { name, kind, .. } in scalar_variants(item) {
            let borrowed = (*kind == Type::String).then(|| "&str".to_owned());
            for source in borrowed.into_iter().chain([self.kind(kind)]) {
                line!(
                    self.out,
                    "__toolwire::convert!({source} => {}::{name});",
                    item.name
                );
            }
        }
    }

    fn kind(&self, kind: &Type) -> String {
        match kind {
            Type::Any => "::toolwire::Value".to_owned(),
            Type::Unit => "()".to_owned(),
            Type::Bool => "bool".to_owned(),
            Type::Integer => "i64".to_owned(),
            Type::Float => "f64".to_owned(),
            Type::String => self.standard("String", "string"),
            Type::File => "::toolwire::File".to_owned(),
            Type::Formatted(own, _) => format!(
                "{}super::source::{}::__ToolwireFormat{own}",
                self.path_to_tools(),
                self.module
            ),
            Type::Item(index) => format!("{}{}", self.prefix, self.model.items[*index].name),
            Type::Wrapped(Wrapper::Map, inner) => {
                format!(
                    "::std::collections::BTreeMap<{}, {}>",
                    self.kind(&Type::String),
                    self.kind(inner)
                )
            }
            Type::Wrapped(Wrapper::List, inner) => {
                format!("{}<{}>", self.standard("Vec", "vec"), self.kind(inner))
            }
            Type::Wrapped(Wrapper::Nullable, inner) => {
                format!(
                    "{}<{}>",
                    self.standard("Option", "option"),
                    self.kind(inner)
                )
            }
            Type::Wrapped(Wrapper::Boxed, inner) => {
                format!("{}<{}>", self.standard("Box", "boxed"), self.kind(inner))
            }
        }
    }

    /// The path from the module being written to the one that has the tools.
    fn path_to_tools(&self) -> &'static str {
        if self.prefix.is_empty() {
            "super::"
        } else {
            ""
        }
    }

    /// A name of the prelude, spelt out if a schema has taken it.
    fn standard(&self, name: &str, module: &str) -> String {
        if self.declared.contains(name) {
            format!("::std::{module}::{name}")
        } else {
            name.to_owned()
        }
    }
}
