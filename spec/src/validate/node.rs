//! One schema's keywords, in a form that is quick to check. The schemas inside it are nodes of their own.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Number, Value};

use super::near_miss::FoldedKey;
use super::order::compare;
use super::pattern::Pattern;
use super::types::Types;
use crate::json::Members;
use crate::schema::format::Format;
use crate::schema::{choices, target, types};

/// A node's number in its graph.
pub(super) type Id = usize;

/// Keywords that say nothing about what is valid.
const ANNOTATIONS: [&str; 5] = ["default", "deprecated", "description", "examples", "title"];

#[derive(Default)]
pub(super) struct Node {
    /// Whether it stands for a definition that does not exist.
    pub is_missing: bool,
    pub types: Option<Types>,
    /// `const` and `enum`.
    pub lists: Vec<List>,
    /// The schemas that apply to the same value. A union's branches come first, and `if` before `then` and `else`.
    pub links: Vec<(Link, Id)>,
    pub bounds: Vec<(Bound, Number)>,
    pub length: Counts,
    pub pattern: Option<Arc<Pattern>>,
    pub format: Option<Format>,
    pub unevaluated_properties: Option<Id>,
    pub unevaluated_items: Option<Id>,
    pub array: Option<Box<ArrayRules>>,
    pub object: Option<Box<ObjectRules>>,
    /// The types that `properties`, `items` and the like suggest, though they let any other pass.
    pub implied: Types,
}

pub(super) struct List {
    /// Sorted by [`compare`].
    pub values: Vec<Value>,
    pub types: Types,
}

#[derive(PartialEq)]
pub(super) enum Link {
    Branch,
    /// `$ref`, or a member of `allOf`.
    Part,
    Not,
    If,
    Then,
    Else,
    /// It applies if the object has this property.
    With(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bound {
    AtLeast,
    AtMost,
    Above,
    Below,
    MultipleOf,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Counts {
    pub least: usize,
    pub most: Option<usize>,
}

#[derive(Default, PartialEq)]
pub(super) struct ArrayRules {
    pub count: Counts,
    pub is_unique: bool,
    pub prefix: Vec<Id>,
    pub items: Option<Id>,
    pub contains: Option<(Id, Counts)>,
}

pub(super) struct ObjectRules {
    pub count: Counts,
    pub required: Vec<String>,
    /// A property, and one that has to come with it.
    pub companions: Vec<(String, String)>,
    /// Sorted by name.
    pub properties: Vec<(String, Id)>,
    /// The properties that can have only one value. They rule a union's branch out before anything in it is read.
    pub tags: Vec<(String, Value)>,
    pub patterns: Vec<(Arc<Pattern>, Id)>,
    pub is_closed: bool,
    pub others: Option<Id>,
    /// Whether `additionalProperties` describes values, so that any key is meant to be taken.
    pub is_map: bool,
    /// Whether `additionalProperties` is there and takes anything.
    pub expects_others: bool,
    /// The names in `properties` and `required`, ready to be compared with a key that is not among them.
    pub folded_keys: Vec<(String, FoldedKey)>,
    pub names: Option<Id>,
}

/// Gives out what a node holds of other schemas, so that reading one never recurses.
pub(super) trait Reader<'a> {
    fn inner(&mut self, schema: &'a Value) -> Id;
    fn definition(&mut self, name: &str) -> Id;
    fn pattern(&mut self, written: &str) -> Arc<Pattern>;
}

/// The definition that the schema refers to, if it does nothing else.
pub(super) fn alias(schema: &Value) -> Option<&str> {
    let adds_nothing = |keyword: &String| keyword == "$ref" || is_annotation(keyword);
    if schema.as_object()?.keys().all(adds_nothing) {
        target(schema)
    } else {
        None
    }
}

fn is_annotation(keyword: &str) -> bool {
    ANNOTATIONS.contains(&keyword)
}

impl Node {
    pub fn read<'a>(schema: &'a Value, reader: &mut impl Reader<'a>) -> Self {
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
        let stated = types(schema)
            .into_iter()
            .map(Types::named)
            .reduce(|all, one| all | one);
        let lists = [
            schema.get("const").map(std::slice::from_ref),
            schema["enum"].as_array().map(Vec::as_slice),
        ];
        let implied = if has(&["properties", "additionalProperties", "patternProperties"]) {
            Types::OBJECT
        } else if has(&["items", "prefixItems"]) {
            Types::ARRAY
        } else {
            Types::NONE
        };
        let has_object_rules = implied == Types::OBJECT
            || has(&[
                "required",
                "dependentRequired",
                "propertyNames",
                "minProperties",
                "maxProperties",
            ]);
        let links = links(schema, reader);
        let array = ArrayRules::read(schema, reader);
        let mut node = Self {
            is_missing: false,
            types: if schema == false {
                Some(Types::NONE)
            } else {
                stated
            },
            lists: lists.into_iter().flatten().map(List::of).collect(),
            links,
            bounds: bounds(schema),
            length: Counts::read(schema, "minLength", "maxLength"),
            pattern: schema
                .text("pattern")
                .map(|written| reader.pattern(written)),
            format: schema.text("format").and_then(Format::named),
            unevaluated_properties: schema
                .get("unevaluatedProperties")
                .map(|rest| reader.inner(rest)),
            unevaluated_items: schema
                .get("unevaluatedItems")
                .map(|rest| reader.inner(rest)),
            array: None,
            object: None,
            implied,
        };
        if array != ArrayRules::default() {
            node.array = Some(Box::new(array));
        }
        if has_object_rules {
            node.object = Some(Box::new(ObjectRules::read(schema, reader)));
        }
        node
    }

    /// The types that `type`, `const` and `enum` leave, if it has any of these.
    pub fn stated_types(&self) -> Option<Types> {
        let listed = self.lists.iter().map(|list| list.types);
        listed.chain(self.types).reduce(|all, one| all & one)
    }

    /// The schema for the members or items of this value that no other keyword has evaluated.
    pub fn unevaluated(&self, value: &Value) -> Option<Id> {
        match value {
            Value::Object(_) => self.unevaluated_properties,
            Value::Array(_) => self.unevaluated_items,
            _ => None,
        }
    }

    /// Whether its own keywords evaluate the member of this name, or else the item at this position.
    pub fn evaluates(&self, name: Option<&str>, position: usize) -> bool {
        match (name, &self.object, &self.array) {
            (Some(name), Some(rules), _) => {
                let takes_others =
                    rules.is_closed || rules.expects_others || rules.others.is_some();
                takes_others
                    || self.property(name).is_some()
                    || rules
                        .patterns
                        .iter()
                        .any(|(pattern, _)| pattern.matches(name))
            }
            (None, _, Some(rules)) => {
                position < rules.prefix.len() || rules.items.is_some() || rules.contains.is_some()
            }
            _ => false,
        }
    }

    pub fn properties(&self) -> &[(String, Id)] {
        self.object.as_ref().map_or(&[], |rules| &rules.properties)
    }

    pub fn property(&self, name: &str) -> Option<Id> {
        let properties = self.properties();
        properties
            .binary_search_by(|(known, _)| known.as_str().cmp(name))
            .ok()
            .map(|index| properties[index].1)
    }

    pub fn required(&self) -> &[String] {
        self.object.as_ref().map_or(&[], |rules| &rules.required)
    }
}

fn links<'a>(schema: &'a Value, reader: &mut impl Reader<'a>) -> Vec<(Link, Id)> {
    let mut inner: Vec<(Link, &Value)> = schema
        .list("anyOf")
        .iter()
        .map(|branch| (Link::Branch, branch))
        .collect();
    inner.extend(schema.list("allOf").iter().map(|part| (Link::Part, part)));
    inner.extend(schema.get("not").map(|refused| (Link::Not, refused)));
    if schema.get("if").is_some() {
        for (link, keyword) in [(Link::If, "if"), (Link::Then, "then"), (Link::Else, "else")] {
            if let Some(clause) = schema.get(keyword) {
                inner.push((link, clause));
            }
        }
    }
    inner.extend(
        schema
            .entries("dependentSchemas")
            .map(|(name, schema)| (Link::With(name.clone()), schema)),
    );
    let mut links: Vec<_> = inner
        .into_iter()
        .map(|(link, schema)| (link, reader.inner(schema)))
        .collect();
    links.extend(target(schema).map(|name| (Link::Part, reader.definition(name))));
    links
}

fn bounds(schema: &Value) -> Vec<(Bound, Number)> {
    let keywords = [
        (Bound::AtLeast, "minimum"),
        (Bound::AtMost, "maximum"),
        (Bound::Above, "exclusiveMinimum"),
        (Bound::Below, "exclusiveMaximum"),
        (Bound::MultipleOf, "multipleOf"),
    ];
    let mut bounds = Vec::new();
    for (bound, keyword) in keywords {
        let Some(limit) = schema[keyword].as_number() else {
            continue;
        };
        // In binary floating point 19.99 is no multiple of 0.01, so only whole steps are checked.
        if bound != Bound::MultipleOf || limit.is_u64() {
            bounds.push((bound, limit.clone()));
        }
    }
    bounds
}

fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

fn names(list: &Value) -> impl Iterator<Item = String> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(str::to_owned)
}

impl List {
    fn of(values: &[Value]) -> Self {
        let mut values: Vec<Value> = values.iter().map(sorted).collect();
        values.sort_unstable_by(compare);
        Self {
            types: values
                .iter()
                .fold(Types::NONE, |all, value| all | Types::of(value)),
            values,
        }
    }

    pub fn has(&self, value: &Value) -> bool {
        self.values
            .binary_search_by(|listed| compare(listed, value))
            .is_ok()
    }
}

impl Counts {
    fn read(schema: &Value, least: &str, most: &str) -> Self {
        let count = |keyword: &str| {
            schema[keyword]
                .as_u64()
                .map(|count| count.try_into().unwrap_or(usize::MAX))
        };
        Self {
            least: count(least).unwrap_or(0),
            most: count(most),
        }
    }

    pub fn allow(self, count: usize) -> bool {
        self.least <= count && self.most.is_none_or(|most| count <= most)
    }
}

impl ArrayRules {
    fn read<'a>(schema: &'a Value, reader: &mut impl Reader<'a>) -> Self {
        let contains = schema.get("contains").map(|wanted| {
            let mut counts = Counts::read(schema, "minContains", "maxContains");
            if !schema["minContains"].is_u64() {
                counts.least = 1;
            }
            (reader.inner(wanted), counts)
        });
        Self {
            count: Counts::read(schema, "minItems", "maxItems"),
            is_unique: schema["uniqueItems"] == true,
            prefix: schema
                .list("prefixItems")
                .iter()
                .map(|item| reader.inner(item))
                .collect(),
            items: schema.get("items").map(|items| reader.inner(items)),
            contains,
        }
    }
}

impl ObjectRules {
    fn read<'a>(schema: &'a Value, reader: &mut impl Reader<'a>) -> Self {
        let required: Vec<String> = names(&schema["required"]).collect();
        let mut companions = Vec::new();
        for (name, list) in schema.entries("dependentRequired") {
            companions.extend(names(list).map(|companion| (name.clone(), companion)));
        }
        let mut properties = Vec::new();
        let mut tags = Vec::new();
        for (name, property) in schema.entries("properties") {
            properties.push((name.clone(), reader.inner(property)));
            if let Some([only]) = choices(property) {
                tags.push((name.clone(), sorted(only)));
            }
        }
        let mut patterns = Vec::new();
        for (written, property) in schema.entries("patternProperties") {
            patterns.push((reader.pattern(written), reader.inner(property)));
        }
        let keys: BTreeSet<&String> = properties
            .iter()
            .map(|(name, _)| name)
            .chain(&required)
            .collect();
        let folded_keys = keys
            .into_iter()
            .map(|key| (key.clone(), FoldedKey::new(key)))
            .collect();

        let others = &schema["additionalProperties"];
        let is_map = others
            .as_object()
            .is_some_and(|keywords| !keywords.keys().all(|keyword| is_annotation(keyword)));
        Self {
            count: Counts::read(schema, "minProperties", "maxProperties"),
            required,
            companions,
            properties,
            tags,
            patterns,
            is_closed: others == false,
            others: others.is_object().then(|| reader.inner(others)),
            is_map,
            expects_others: others == true || (others.is_object() && !is_map),
            folded_keys,
            names: schema.get("propertyNames").map(|names| reader.inner(names)),
        }
    }
}
