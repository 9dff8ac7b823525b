//! Decides which Rust type each schema becomes.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde_json::{Value, json};
use toolwire_spec::definition::{BODY, Location};
use toolwire_spec::json::Members;
use toolwire_spec::lower::{Content, Lowered, Tool};
use toolwire_spec::schema::{self, FILE, choices, flatten, implied_types, requires, target};
use toolwire_spec::selection::Selection;
use toolwire_syntax::identifiers::{capitalized, pascal};

use super::{
    Field, Formats, Hint, Item, Model, Origin, Presence, Shape, Type, TypedTool, Variant, Wrapper,
    naming,
};

/// Keywords that give a schema a shape of its own, rather than just describing or bounding another.
const SHAPING: [&str; 9] = [
    "$ref",
    "allOf",
    "anyOf",
    "properties",
    "additionalProperties",
    "items",
    "enum",
    "const",
    "required",
];
/// How deep unnamed schemas are followed. Merging a recursive schema with another can go on for ever.
const DEEPEST: usize = 40;

pub(super) fn shape(
    lowered: &Lowered,
    selection: &Selection,
    schemas: Vec<Value>,
    formats: &Formats,
) -> Model {
    let mut items = Vec::new();
    let names = naming::tool_names(lowered, selection);
    let extra_heads = &lowered.heads[lowered.heads.len() - lowered.extra..];
    let extra: HashSet<&str> = extra_heads.iter().map(|head| &*head.hash).collect();
    let standard = lowered
        .tools
        .iter()
        .take_while(|tool| !extra.contains(&*tool.head.hash))
        .count();
    let structs = Shaper::new(&lowered.input_schemas, true, formats, &mut items).each(
        standard,
        names.len(),
        |shaper, at| shaper.tool(&lowered.tools[at], &names[at].1, &schemas[at]),
    );
    let outputs = Shaper::new(&lowered.output_schemas, false, formats, &mut items).each(
        standard,
        names.len(),
        |shaper, at| {
            let (tool, name) = (&lowered.tools[at], &names[at].1);
            (shaper.output(tool, name), shaper.error(tool, name))
        },
    );
    let mut tools = Vec::new();
    for (at, (schema, (output, error))) in schemas.into_iter().zip(outputs).enumerate() {
        let tool = &lowered.tools[at];
        let paging = tool.definition.plan().and_then(|plan| plan.paging.as_ref());
        let has_bare_list = tool
            .responses
            .iter()
            .any(|response| match &response.content {
                Content::Json(schema) => has_bare_list(schema, &lowered.output_schemas),
                _ => false,
            });
        tools.push(TypedTool {
            name: names[at].0.clone(),
            item: structs[at],
            output,
            error,
            has_bare_list,
            list: paging.and_then(|paging| paging.lists.first().cloned()),
            schema,
        });
    }
    Model {
        items,
        tools,
        untyped: Vec::new(),
    }
}

/// Whether the schema is a bare list, or has one among its items, branches or unnamed properties.
fn has_bare_list(schema: &Value, definitions: &BTreeMap<String, Value>) -> bool {
    let mut seen = HashSet::new();
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        if schema::is_bare_list(schema) {
            return true;
        }
        if let Some(name) = target(schema)
            && seen.insert(name)
        {
            pending.extend(definitions.get(name));
        }
        for keyword in ["allOf", "anyOf", "prefixItems"] {
            pending.extend(schema.list(keyword));
        }
        pending.extend(schema.get("items"));
        pending.extend(schema.get("additionalProperties"));
        pending.extend(
            schema
                .entries("patternProperties")
                .map(|(_, values)| values),
        );
    }
    false
}

/// Where a schema stands, which is what an unnamed type is named after.
#[derive(Clone)]
struct Place {
    name: String,
    identity: String,
    depth: usize,
}

impl Place {
    fn top(name: String, identity: &str) -> Self {
        Self {
            name,
            identity: identity.to_owned(),
            depth: 0,
        }
    }

    fn inner(&self, word: &str) -> Self {
        let name = if word.is_empty() {
            self.name.clone()
        } else {
            self.name.clone() + &capitalized(word)
        };
        Self {
            name,
            identity: format!("{}/{word}", self.identity),
            depth: self.depth + 1,
        }
    }
}

struct Shaper<'a> {
    definitions: &'a BTreeMap<String, Value>,
    is_input: bool,
    is_extra: bool,
    formats: &'a Formats,
    items: &'a mut Vec<Item>,
    /// The item of each named schema, and whether the schema takes null.
    named: HashMap<&'a str, (usize, bool)>,
    pending: VecDeque<(usize, &'a Value)>,
    /// Merged schemas that are being shaped or have been, by their text.
    merged: HashMap<String, usize>,
}

impl<'a> Shaper<'a> {
    fn new(
        definitions: &'a BTreeMap<String, Value>,
        is_input: bool,
        formats: &'a Formats,
        items: &'a mut Vec<Item>,
    ) -> Self {
        let (named, pending, merged) = Default::default();
        Self {
            definitions,
            is_input,
            is_extra: false,
            formats,
            items,
            named,
            pending,
            merged,
        }
    }

    /// Shapes each tool by its index. The `standard` ones are finished first, so that the others change none of them.
    fn each<T>(
        mut self,
        standard: usize,
        all: usize,
        shape: impl Fn(&mut Self, usize) -> T,
    ) -> Vec<T> {
        let mut shaped = Vec::new();
        for tools in [0..standard, standard..all] {
            shaped.extend(tools.map(|at| shape(&mut self, at)));
            self.finish();
            self.is_extra = true;
        }
        shaped
    }

    fn finish(&mut self) {
        while let Some((index, schema)) = self.pending.pop_front() {
            let place = Place::top(self.items[index].name.clone(), &self.items[index].identity);
            self.items[index].shape = self.shape(schema, &place);
        }
    }

    fn tool(&mut self, tool: &Tool, name: &str, schema: &Value) -> usize {
        let place = Place::top(name.to_owned(), name);
        let mut shape = self.object(schema, &place);
        if let Shape::Struct { fields, .. } = &mut shape {
            // A placeholder that spells out its input's name, as `{id}` and `{+name}` do, gives the field its name.
            let parameters = tool
                .definition
                .plan()
                .map_or(&[][..], |plan| &plan.parameters);
            for parameter in parameters {
                if parameter.location == Location::Path
                    && parameter.name.contains(&parameter.input)
                    && let Some(field) =
                        fields.iter_mut().find(|field| field.key == parameter.input)
                {
                    field.label = parameter.name.clone();
                }
            }
            // This is the order of `new`'s arguments, which must not change when a document lists them otherwise.
            let path = tool.definition.plan().map_or("", |plan| plan.path.as_str());
            fields.sort_by_key(|field| {
                let place = path
                    .find(&format!("{{{}}}", field.label))
                    .unwrap_or(usize::MAX);
                (
                    field.presence != Presence::Required,
                    field.key == BODY,
                    place,
                )
            });
            // A null parameter is an absent one.
            for field in fields.iter_mut().filter(|field| {
                field.presence == Presence::Distinct && tool.definition.plan().is_some()
            }) {
                (field.presence, field.kind) = (Presence::Optional, non_null(field.kind.clone()));
            }
        }
        let route = tool
            .definition
            .plan()
            .map(|plan| format!("\n\n`{} {}`", plan.method, plan.path))
            .unwrap_or_default();
        self.add(
            &place,
            Origin::Tool,
            tool.definition.description.clone() + &route,
            shape,
        )
    }

    fn output(&mut self, tool: &Tool, name: &str) -> Type {
        let place = Place::top(format!("{name}Response"), name);
        let is_head = tool
            .definition
            .plan()
            .is_some_and(|plan| plan.method == "HEAD");
        let mut groups: Vec<(&Content, Vec<u16>)> = Vec::new();
        for response in &tool.responses {
            match groups
                .iter_mut()
                .find(|(content, _)| **content == response.content)
            {
                Some((_, statuses)) => statuses.extend(response.status),
                None => groups.push((&response.content, response.status.into_iter().collect())),
            }
        }
        let alone = groups.len() == 1;
        let variants = groups.into_iter().map(|(content, statuses)| {
            let name = naming::status(statuses.first().copied());
            let kind = match content {
                Content::Json(schema) => self.kind(
                    schema,
                    &if alone {
                        place.clone()
                    } else {
                        place.inner(&name)
                    },
                ),
                Content::Text => Type::String,
                Content::Bytes => Type::File,
                // Many documents just leave out the body of a 200.
                Content::Empty if !is_head && matches!(statuses.first(), None | Some(200)) => {
                    Type::Any
                }
                Content::Empty => Type::Unit,
            };
            Variant {
                name,
                kind,
                hint: Hint::Status(statuses),
            }
        });
        let mut variants: Vec<Variant> = variants.collect();
        match variants.len() {
            0 | 1 => variants.pop().map_or(Type::Any, |only| only.kind),
            _ => Type::Item(self.add(
                &place,
                Origin::Inline,
                "The body, by status.".to_owned(),
                Shape::Union(variants),
            )),
        }
    }

    /// The union of the tool's failures, with the most exact codes first.
    fn error(&mut self, tool: &Tool, name: &str) -> Option<(Type, Vec<String>)> {
        let place = Place::top(format!("{name}Error"), &format!("{name}/error"));
        let mut failures: Vec<_> = tool.errors.iter().collect();
        failures.sort_by_key(|failure| (failure.code.parse::<u16>().is_err(), &failure.code));
        failures.dedup_by_key(|failure| &failure.code);
        let mut variants = Vec::new();
        for (position, failure) in failures.iter().enumerate() {
            let name = naming::failure(&failure.code);
            let kind = self.kind(&failure.schema, &place.inner(&name));
            // The runtime finds the position from the codes, and decodes with it in the place of a status.
            variants.push(Variant {
                name,
                kind,
                hint: Hint::Status(vec![position as u16 + 1]),
            });
        }
        if variants.is_empty() {
            return None;
        }
        let item = self.add(
            &place,
            Origin::Inline,
            "The body of a failure, by status.".to_owned(),
            Shape::Union(variants),
        );
        Some((
            Type::Item(item),
            failures
                .iter()
                .map(|failure| failure.code.clone())
                .collect(),
        ))
    }

    fn add(&mut self, place: &Place, origin: Origin, doc: String, shape: Shape) -> usize {
        let Place { name, identity, .. } = place.clone();
        self.items.push(Item {
            name,
            identity,
            origin,
            is_input: self.is_input,
            is_extra: self.is_extra,
            is_renamed: false,
            doc,
            shape,
        });
        self.items.len() - 1
    }

    /// The type of a value of this schema.
    fn kind(&mut self, schema: &Value, place: &Place) -> Type {
        let (kind, nullable) = match sole_reference(schema) {
            Some(FILE) => (Type::File, false),
            Some(name) => self.named(name),
            None if place.depth > DEEPEST => (Type::Any, false),
            None => (self.unnamed(schema, place), self.takes_null(schema)),
        };
        if nullable {
            kind.within(Wrapper::Nullable)
        } else {
            kind
        }
    }

    fn named(&mut self, name: &str) -> (Type, bool) {
        let Some((name, schema)) = self.definitions.get_key_value(name) else {
            return (Type::Any, false);
        };
        if !self.named.contains_key(name.as_str()) {
            let origin = if self.is_input {
                Origin::RequestSchema
            } else {
                Origin::ResponseSchema
            };
            let index = self.add(
                &Place::top(pascal(name), name),
                origin,
                doc(schema),
                Shape::Alias(Type::Any),
            );
            self.named.insert(name, (index, self.takes_null(schema)));
            self.pending.push_back((index, schema));
        }
        let (index, nullable) = self.named[name.as_str()];
        (Type::Item(index), nullable)
    }

    fn unnamed(&mut self, schema: &Value, place: &Place) -> Type {
        if schema.get("$ref").is_none() && schema.get("allOf").is_none() {
            return match self.shape(schema, place) {
                Shape::Alias(kind) => kind,
                shape => Type::Item(self.add(place, Origin::Inline, doc(schema), shape)),
            };
        }
        // A schema that extends a named one can contain itself, so it gets its item before it gets its shape.
        let text = schema.to_string();
        if let Some(&index) = self.merged.get(&text) {
            return Type::Item(index);
        }
        let index = self.add(place, Origin::Inline, doc(schema), Shape::Alias(Type::Any));
        self.merged.insert(text, index);
        self.items[index].shape = self.shape(schema, place);
        Type::Item(index)
    }

    fn takes_null(&self, schema: &Value) -> bool {
        let flat = flatten(schema, self.definitions);
        let types = implied_types(&flat);
        let is_null =
            |branch: &Value| implied_types(&flatten(branch, self.definitions)).contains(&"null");
        types.contains(&"null") || flat.list("anyOf").iter().any(is_null)
    }

    /// The shape of the schema's values other than null.
    fn shape(&mut self, schema: &Value, place: &Place) -> Shape {
        if sole_reference(schema).is_some() {
            return Shape::Alias(non_null(self.kind(schema, place)));
        }
        let flat = flatten(schema, self.definitions);
        let branches: Vec<&Value> = flat
            .list("anyOf")
            .iter()
            .filter(|branch| implied_types(branch) != ["null"])
            .collect();
        let shapes = |branch: &&Value| {
            !implied_types(branch).is_empty()
                || ["$ref", "allOf", "anyOf"]
                    .iter()
                    .any(|key| branch.get(key).is_some())
        };
        if branches.iter().any(shapes) {
            return match flat.entries("properties").next() {
                Some(_) => self.object(&self.widened(&flat), place),
                None => self.union(&flat, &branches, place),
            };
        }
        let mut types = implied_types(&flat);
        types.retain(|name| {
            *name != "null" && (*name != "integer" || !implied_types(&flat).contains(&"number"))
        });
        match types[..] {
            [] if implied_types(&flat) == ["null"] => Shape::Alias(Type::Unit),
            [] => Shape::Alias(Type::Any),
            [name] => self.of_type(name, &flat, place),
            _ => {
                let with_type = |name: &&str| {
                    let mut branch = flat.clone().into_owned();
                    branch["type"] = (*name).into();
                    branch
                };
                let branches: Vec<Value> = types.iter().map(with_type).collect();
                self.union(&Value::Null, &branches.iter().collect::<Vec<_>>(), place)
            }
        }
    }

    fn of_type(&mut self, name: &str, schema: &Value, place: &Place) -> Shape {
        let values = choices(schema)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let kind = match name {
            "boolean" => Type::Bool,
            "integer" => Type::Integer,
            "number" => Type::Float,
            "string" if values.clone().next().is_some() => {
                return Shape::Enum(values.map(str::to_owned).collect());
            }
            "string" => Type::String,
            "array" => {
                let mut members = schema.list("prefixItems").to_vec();
                members.extend(
                    schema
                        .get("items")
                        .filter(|items| items.is_object())
                        .cloned(),
                );
                members.dedup();
                let item = if members.len() == 1 {
                    members.remove(0)
                } else {
                    json!({ "anyOf": members })
                };
                self.kind(&item, &place.inner("item")).within(Wrapper::List)
            }
            _ => match self.object(schema, place) {
                Shape::Struct { fields, rest }
                    if fields.is_empty()
                        && (rest.is_some() || schema["additionalProperties"] != false) =>
                {
                    rest.unwrap_or(Type::Any).within(Wrapper::Map)
                }
                shape => return shape,
            },
        };
        match schema
            .text("format")
            .and_then(|format| self.formats.get(format))
        {
            Some(own) if matches!(kind, Type::String | Type::Integer | Type::Float) => {
                Shape::Alias(Type::Formatted(*own, Box::new(kind)))
            }
            _ => Shape::Alias(kind),
        }
    }

    fn object(&mut self, schema: &Value, place: &Place) -> Shape {
        let mut properties: Vec<(&str, &Value)> = schema
            .entries("properties")
            .map(|(key, child)| (key.as_str(), child))
            .collect();
        let mut others: Vec<Value> = schema
            .entries("patternProperties")
            .map(|(_, child)| child.clone())
            .collect();
        others.extend(
            schema
                .get("additionalProperties")
                .filter(|rest| **rest != false)
                .map(|rest| {
                    if rest.is_object() {
                        rest.clone()
                    } else {
                        json!({})
                    }
                }),
        );
        let rest = match others.len() {
            0 | 1 => others.pop(),
            _ => Some(json!({ "anyOf": others })),
        };
        // A request must be able to hold every required name, described or not.
        if self.is_input && !properties.is_empty() {
            let undescribed = schema
                .list("required")
                .iter()
                .filter_map(Value::as_str)
                .filter(|key| schema["properties"].get(key).is_none());
            properties.extend(undescribed.map(|key| (key, rest.as_ref().unwrap_or(&Value::Null))));
        }
        let fields = properties.into_iter().map(|(key, child)| {
            let kind = self.kind(child, &place.inner(key));
            let (presence, kind) = match kind {
                _ if requires(schema, key) => (Presence::Required, kind),
                Type::Any => (Presence::Distinct, kind),
                Type::Wrapped(Wrapper::Nullable, _) if self.is_input => (Presence::Distinct, kind),
                _ => (Presence::Optional, non_null(kind)),
            };
            Field {
                key: key.to_owned(),
                label: key.to_owned(),
                has_bare_list: !self.is_input && has_bare_list(child, self.definitions),
                presence,
                kind,
                doc: doc(child),
            }
        });
        Shape::Struct {
            fields: fields.collect(),
            rest: rest.map(|rest| self.kind(&rest, &place.inner("value"))),
        }
    }

    /// An object with a union beside its properties, as one object in which the branches' properties are optional.
    fn widened(&self, flat: &Value) -> Value {
        let mut offered: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for (key, child) in
            schema::all_properties(&json!({ "anyOf": flat["anyOf"] }), self.definitions)
        {
            let known = offered.entry(key).or_default();
            if !known.contains(&child) {
                known.push(child);
            }
        }
        let mut wide = flat.clone();
        for (key, mut children) in offered {
            let own = &mut wide["properties"][key];
            if implied_types(own).is_empty()
                && !SHAPING.iter().any(|keyword| own.get(keyword).is_some())
            {
                *own = if children.len() == 1 {
                    children.remove(0)
                } else {
                    json!({ "anyOf": children })
                };
            }
        }
        wide
    }

    fn union(&mut self, outer: &Value, branches: &[&Value], place: &Place) -> Shape {
        let mut variants: Vec<Variant> = Vec::new();
        let mut listed: Vec<&str> = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            if implied_types(branch)
                .iter()
                .all(|name| ["string", "null"].contains(name))
                && let Some(values) = choices(branch)
            {
                listed.extend(values.iter().filter_map(Value::as_str));
                continue;
            }
            let (hint, mut branch) = tag_of(branch)
                .map_or((Hint::None, Cow::Borrowed(*branch)), |(hint, bare)| {
                    (hint, Cow::Owned(bare))
                });
            if !schema::types(outer).is_empty()
                && implied_types(&flatten(&branch, self.definitions)).is_empty()
                && sole_reference(&branch).is_none()
            {
                branch.to_mut()["type"] = outer["type"].clone();
            }
            let is_object = implied_types(&branch).contains(&"object")
                || branch.get("allOf").is_some()
                || branch.get("$ref").is_some();
            let title = branch
                .text("title")
                .filter(|title| is_object && title.len() <= 48);
            let name = match sole_reference(&branch)
                .filter(|name| *name != FILE)
                .or(title)
            {
                Some(name) => pascal(name),
                None if is_object
                    && branches
                        .iter()
                        .filter(|other| implied_types(other).contains(&"object"))
                        .count()
                        != 1 =>
                {
                    format!("Variant{}", index + 1)
                }
                None => String::new(),
            };
            let word = if !name.is_empty() {
                &name
            } else if is_object {
                "object"
            } else {
                ""
            };
            let kind = non_null(self.kind(
                &branch,
                &if branches.len() == 1 {
                    Place {
                        depth: place.depth + 1,
                        ..place.clone()
                    }
                } else {
                    place.inner(word)
                },
            ));
            if !variants
                .iter()
                .any(|known| known.kind == kind && known.hint == hint)
            {
                variants.push(Variant { name, kind, hint });
            }
        }
        if !listed.is_empty() && !variants.iter().any(|variant| variant.kind == Type::String) {
            let mut seen = std::collections::HashSet::new();
            let shape = Shape::Enum(
                listed
                    .into_iter()
                    .filter(|value| seen.insert(*value))
                    .map(str::to_owned)
                    .collect(),
            );
            if variants.is_empty() {
                return shape;
            }
            let kind =
                Type::Item(self.add(&place.inner("choice"), Origin::Inline, String::new(), shape));
            variants.push(Variant {
                name: "Choice".to_owned(),
                kind,
                hint: Hint::None,
            });
        }
        match &variants[..] {
            [] => Shape::Alias(Type::Unit),
            [only] if only.hint == Hint::None => Shape::Alias(only.kind.clone()),
            _ => Shape::Union(variants),
        }
    }
}

/// The name that a schema stands for, if it adds no shape of its own to it.
fn sole_reference(schema: &Value) -> Option<&str> {
    let shapes = |schema: &Value, besides: &str| {
        SHAPING
            .iter()
            .any(|keyword| *keyword != besides && schema.get(keyword).is_some())
    };
    if let Some(name) = target(schema) {
        return (!shapes(schema, "$ref")).then_some(name);
    }
    let mut members = schema
        .get("allOf")?
        .as_array()?
        .iter()
        .filter(|member| shapes(member, ""));
    match (members.next(), members.next()) {
        (Some(only), None) if !shapes(schema, "allOf") => sole_reference(only),
        _ => None,
    }
}

/// A branch that is a reference with a constraint on one property, as lowering writes a discriminator's subtypes.
fn tag_of(branch: &Value) -> Option<(Hint, Value)> {
    let name = target(branch)?;
    let [(property, tag)] = branch.entries("properties").collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_tag = tag
        .as_object()?
        .keys()
        .all(|keyword| ["enum", "examples", "not"].contains(&keyword.as_str()));
    let values: Vec<String> = tag
        .list("enum")
        .iter()
        .chain(tag.list("examples"))
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect();
    is_tag.then(|| {
        (
            if values.is_empty() {
                Hint::None
            } else {
                Hint::Tag(property.clone(), values)
            },
            schema::reference(name),
        )
    })
}

fn non_null(kind: Type) -> Type {
    match kind {
        Type::Wrapped(Wrapper::Nullable, inner) => *inner,
        other => other,
    }
}

fn doc(schema: &Value) -> String {
    let text = schema
        .text("description")
        .or(schema.text("title"))
        .unwrap_or_default();
    if schema["deprecated"] == true {
        format!("Deprecated. {text}")
    } else {
        text.to_owned()
    }
}
