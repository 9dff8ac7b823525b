//! Rewrites a schema into the subset that every provider takes: no references, no `allOf`, safe keys. What is dropped
//! here is still checked when the call comes in.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use toolwire_spec::json::{Members, excerpt};
use toolwire_spec::names::{replace_runs, short_hash};
use toolwire_spec::schema::{choices, flatten, implied_types, target, type_of};

use super::restore::{Property, Shape};

/// OpenAI's bounds on a strict schema.
const MOST_LEVELS: usize = 10;
const MOST_ENUM_VALUES: usize = 1_000;
const MOST_CHARACTERS: usize = 120_000;
const LARGE_ENUM: (usize, usize) = (250, 15_000);
/// Well under OpenAI's 5,000 properties, as Gemini has a ceiling on complexity that it does not state.
const MOST_NODES: usize = 1_500;
/// How many schemas may lie within one another. The branches of a union do, and add no level.
const MOST_NESTED: usize = 64;
const FORMATS: [&str; 9] = [
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "time",
    "uuid",
];
const LONGEST_KEY: usize = 64;

/// The schema to show and how to map a call back, and whether it is strict. It is plain if it cannot be.
pub(super) fn portable(schema: &Value, strict: bool) -> (Value, Shape, bool) {
    let attempt = |strict: bool, levels: usize| {
        let mut rewriter = Rewriter {
            root: schema,
            strict,
            levels,
            open: Vec::new(),
            nested: 0,
            nodes: 0,
            enum_values: 0,
            characters: 0,
            is_loose: false,
        };
        let mut root = flatten(schema, schema).into_owned();
        root.as_object_mut().into_iter().for_each(|keywords| {
            keywords.retain(|keyword, _| {
                ["properties", "required", "additionalProperties"].contains(&keyword.as_str())
            })
        });
        let (shown, shape) = rewriter.object(&root, 1);
        let is_within = rewriter.enum_values <= MOST_ENUM_VALUES
            && rewriter.characters <= MOST_CHARACTERS
            && !rewriter.is_loose;
        (levels == 1 || (rewriter.nodes <= MOST_NODES && (is_within || !strict)))
            .then_some((shown, shape, strict))
    };
    let plain = || {
        [MOST_LEVELS, 6, 4, 3, 2, 1]
            .into_iter()
            .find_map(|levels| attempt(false, levels))
    };
    let (mut shown, shape, strict) = strict
        .then(|| attempt(true, MOST_LEVELS))
        .flatten()
        .or_else(plain)
        .unwrap_or((json!({}), Shape::Kept, false));
    shown.sort_all_objects();
    (shown, shape, strict)
}

struct Rewriter<'a> {
    root: &'a Value,
    strict: bool,
    levels: usize,
    /// The definitions being inlined, to notice recursion.
    open: Vec<String>,
    nested: usize,
    nodes: usize,
    enum_values: usize,
    characters: usize,
    /// Whether something takes values that a strict schema cannot describe.
    is_loose: bool,
}

impl Rewriter<'_> {
    fn schema(&mut self, schema: &Value, level: usize) -> (Value, Shape) {
        self.nodes += 1;
        let names: Vec<String> = [schema]
            .into_iter()
            .chain(schema.list("allOf"))
            .filter_map(target)
            .map(str::to_owned)
            .collect();
        // Each of the tool's own inputs is shown, however many there are.
        let is_past_bounds =
            (self.nodes > MOST_NODES && self.nested > 0) || self.nested > MOST_NESTED;
        let is_cut = is_past_bounds || names.iter().any(|name| self.open.contains(name));
        let (flat, outer) = (flatten(schema, self.root), self.open.len());
        self.open.extend(names);
        self.nested += 1;
        let mut branches = self.branches(&flat, if is_cut { usize::MAX / 2 } else { level });
        self.nested -= 1;
        self.open.truncate(outer);
        let (mut shown, shape) = match branches.len() {
            0 => self.loose(json!({})),
            1 => branches.remove(0),
            _ => {
                let (shown, shapes): (Vec<Value>, Vec<Shape>) = branches.into_iter().unzip();
                (json!({ "anyOf": shown }), Shape::Union(shapes))
            }
        };
        let default = flat
            .get("default")
            .map(|default| format!("Default: {default}."));
        let description: Vec<String> = flat
            .text("description")
            .map(str::to_owned)
            .into_iter()
            .chain(default)
            .collect();
        if !description.is_empty() {
            shown["description"] = excerpt(&description.join(" "), 1_000).into();
        }
        (shown, shape)
    }

    /// One schema for each alternative: a branch of the union, or one of the types.
    fn branches(&mut self, flat: &Value, level: usize) -> Vec<(Value, Shape)> {
        let mut common = flat.as_object().cloned().unwrap_or_default();
        common.retain(|keyword, _| {
            ![
                "anyOf",
                "description",
                "default",
                "title",
                "examples",
                "deprecated",
            ]
            .contains(&keyword.as_str())
        });
        if !flat.list("anyOf").is_empty() && level <= self.levels + 1 {
            let with_common = |branch: &Value| {
                if common.is_empty() {
                    branch.clone()
                } else {
                    json!({ "allOf": [branch, common] })
                }
            };
            return flat
                .list("anyOf")
                .iter()
                .map(|branch| self.schema(&with_common(branch), level))
                .collect();
        }
        implied_types(flat)
            .into_iter()
            .filter_map(|name| self.of_type(name, flat, level))
            .collect()
    }

    fn of_type(&mut self, name: &str, schema: &Value, level: usize) -> Option<(Value, Shape)> {
        let mut shown = json!({ "type": name });
        let bounds: &[&str] = match name {
            "object" if level > self.levels => {
                return Some(self.loose(json!({ "type": "object", "properties": {} })));
            }
            "array" if level > self.levels => {
                return Some(self.loose(json!({ "type": "array", "items": {} })));
            }
            "object" => return Some(self.object(schema, level)),
            "array" => {
                let mut members = schema.list("prefixItems").to_vec();
                members.extend(
                    schema
                        .get("items")
                        .filter(|items| items.is_object())
                        .cloned(),
                );
                let (items, shape) = self.schema(
                    &if members.len() == 1 {
                        members.remove(0)
                    } else {
                        json!({ "anyOf": members })
                    },
                    level + 1,
                );
                shown["items"] = items;
                ["minItems", "maxItems"].into_iter().for_each(|key| {
                    schema
                        .get(key)
                        .into_iter()
                        .for_each(|bound| shown[key] = bound.clone())
                });
                return Some((shown, Shape::List(Box::new(shape))));
            }
            "string" => &["format", "pattern"],
            "integer" | "number" => &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
            _ => &[],
        };
        let is_taken = |key: &str, text: &str| {
            if key == "format" {
                FORMATS.contains(&text)
            } else {
                !["\\p", "\\P", "(?", "\\b", "[[:"]
                    .iter()
                    .any(|mark| text.contains(mark))
            }
        };
        for (key, bound) in bounds
            .iter()
            .filter_map(|key| Some((*key, schema.get(key)?)))
        {
            if bound.as_str().is_none_or(|text| is_taken(key, text)) {
                shown[key] = bound.clone();
            }
        }
        let Some(values) = choices(schema).filter(|_| name != "null") else {
            return Some((shown, Shape::Kept));
        };
        let values: Vec<Value> = values
            .iter()
            .filter(|value| type_of(value) == name || (name == "number" && value.is_number()))
            .cloned()
            .collect();
        let characters: usize = values.iter().map(|value| value.to_string().len()).sum();
        (self.enum_values, self.characters) = (
            self.enum_values + values.len() + 1,
            self.characters + characters,
        );
        self.is_loose |= values.len() >= LARGE_ENUM.0 && characters > LARGE_ENUM.1;
        shown["enum"] = values.clone().into();
        (!values.is_empty()).then_some((shown, Shape::Choice(values)))
    }

    fn object(&mut self, schema: &Value, level: usize) -> (Value, Shape) {
        let mut declared: Vec<(&str, &Value)> = schema
            .entries("properties")
            .map(|(key, child)| (key.as_str(), child))
            .collect();
        declared.extend(
            schema
                .list("required")
                .iter()
                .filter_map(Value::as_str)
                .filter(|key| schema["properties"].get(key).is_none())
                .map(|key| (key, &Value::Null)),
        );
        let mut taken: HashSet<String> = declared
            .iter()
            .map(|(key, _)| *key)
            .filter(|key| is_safe(key))
            .map(str::to_owned)
            .collect();
        let needed: HashSet<&str> = schema
            .list("required")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let (mut shown, mut required, mut properties) = (Map::new(), Vec::new(), Vec::new());
        for (key, child) in declared {
            let name = if is_safe(key) {
                key.to_owned()
            } else {
                safe_key(key, &mut taken)
            };
            let (mut child, shape) = self.schema(child, level + 1);
            let is_required = needed.contains(key);
            if self.strict && !is_required {
                child = or_null(child);
            }
            self.characters += name.len();
            required.extend((is_required || self.strict).then(|| name.clone()));
            shown.insert(name.clone(), child);
            properties.push(Property {
                shown: name,
                key: key.to_owned(),
                is_required,
                null_is_absent: self.strict && !is_required,
                shape,
            });
        }
        let given = schema.get("additionalProperties");
        let is_open = given.map_or(properties.is_empty(), |rest| *rest != false)
            || schema.get("patternProperties").is_some();
        let mut shown = json!({ "type": "object", "properties": shown, "required": required });
        let mut rest = None;
        if is_open {
            self.is_loose = true;
            let (values, shape) = given
                .filter(|rest| rest.is_object())
                .map_or((Value::Bool(true), Shape::Kept), |rest| {
                    self.schema(rest, level + 1)
                });
            (shown["additionalProperties"], rest) = (values, Some(Box::new(shape)));
        } else if self.strict || given.is_some() {
            shown["additionalProperties"] = false.into();
        }
        (shown, Shape::Object(properties, rest))
    }

    fn loose(&mut self, shown: Value) -> (Value, Shape) {
        self.is_loose = true;
        (shown, Shape::Kept)
    }
}

fn is_safe(key: &str) -> bool {
    key.len() <= LONGEST_KEY
        && key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `match[year]` as `match_year`, with a hash if that is taken or too long.
pub(super) fn safe_key(key: &str, taken: &mut HashSet<String>) -> String {
    let words = replace_runs(key, |c| c.is_ascii_alphanumeric() || c == '_');
    let words = if words.starts_with(|c: char| c.is_ascii_alphabetic()) {
        words
    } else {
        format!("_{words}")
    };
    let mut name = words.clone();
    while name.len() > LONGEST_KEY || !taken.insert(name.clone()) {
        name = format!(
            "{}_{}",
            &words[..words.len().min(LONGEST_KEY - 9)],
            short_hash(&[key, &name])
        );
    }
    name
}

fn or_null(mut schema: Value) -> Value {
    let null = json!({ "type": "null" });
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.extend((!branches.contains(&null)).then_some(null));
    } else if let Some(name) = schema.text("type").filter(|name| *name != "null") {
        schema["type"] = json!([name, "null"]);
        schema
            .get_mut("enum")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|values| values.push(Value::Null));
    }
    schema
}
