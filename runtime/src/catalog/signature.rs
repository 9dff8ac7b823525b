//! A tool's inputs in the style of TypeScript, which takes a fraction of the tokens of JSON Schema.

use std::collections::HashSet;

use serde_json::Value;
use toolwire_spec::json::{Members, excerpt};
use toolwire_spec::replies::{key_text, type_name};
use toolwire_spec::schema::{Definitions, choices, flatten, implied_types, self_contained, target};

/// The lengths that signatures aim for. What is required is kept even beyond them.
pub(crate) const ERROR_SIGNATURE: usize = 2_000;
const LONGEST_REQUIRED: usize = 16_000;
const LARGEST_WHOLE: usize = 64 << 10;
const DEEPEST: usize = 24;
/// Lists and unions nest too, and write nothing on the way in, so neither the depth nor the length stops them.
const MOST_NESTED: usize = 96;
const SHORTENED: &str = " /* shortened: search for this tool's name to see all */";
const BOUNDS: [&str; 12] = [
    "format",
    "pattern",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
];

/// How much to show.
#[derive(Clone, Copy)]
struct Detail {
    /// The characters of each description.
    words: usize,
    /// How deep optional properties are shown with their types. One level further they are shown by name alone.
    optional_depth: usize,
    /// The names of optional properties, and the values of an enum.
    most: usize,
}

const ALL: usize = usize::MAX;
const LEVELS: [Detail; 6] = [
    Detail {
        words: 80,
        optional_depth: ALL,
        most: ALL,
    },
    Detail {
        words: 0,
        optional_depth: ALL,
        most: ALL,
    },
    Detail {
        words: 0,
        optional_depth: 2,
        most: 12,
    },
    Detail {
        words: 0,
        optional_depth: 1,
        most: 40,
    },
    Detail {
        words: 0,
        optional_depth: 0,
        most: 16,
    },
    Detail {
        words: 0,
        optional_depth: 0,
        most: 4,
    },
];

/// `(input: {..})` in the most detail that fits `length`.
pub(crate) fn signature(schema: &Value, definitions: &dyn Definitions, length: usize) -> String {
    let write = |detail, length| {
        let mut writer = Writer {
            definitions,
            detail,
            length,
            by_name: false,
            text: String::new(),
            open: Vec::new(),
            nested: 0,
            is_cut: false,
        };
        writer.schema(schema, 0);
        writer
    };
    let fitting = LEVELS
        .into_iter()
        .map(|detail| write(detail, length))
        .find(|writer| writer.text.len() <= length);
    let Writer { text, is_cut, .. } =
        fitting.unwrap_or_else(|| write(LEVELS[LEVELS.len() - 1], LONGEST_REQUIRED));
    format!("(input: {text}){}", if is_cut { SHORTENED } else { "" })
}

/// The whole signature, followed by `note` and each named type that it uses.
pub(crate) fn whole_signature(schema: &Value, definitions: &dyn Definitions, note: &str) -> String {
    let whole = self_contained(schema, definitions, LARGEST_WHOLE);
    let detail = Detail {
        words: 400,
        optional_depth: ALL,
        most: ALL,
    };
    let mut writer = Writer {
        definitions: &whole,
        detail,
        length: ALL,
        by_name: true,
        text: "(input: ".to_owned(),
        open: Vec::new(),
        nested: 0,
        is_cut: false,
    };
    writer.schema(&whole, 0);
    writer.text += &format!("){note}");
    for (name, definition) in whole.entries("$defs") {
        writer.text += &format!("\ntype {} = ", type_name(name));
        writer.schema(definition, 1);
        writer.comment(definition);
    }
    writer.text
}

struct Writer<'a> {
    definitions: &'a dyn Definitions,
    detail: Detail,
    /// Past this, writing stops going deeper.
    length: usize,
    /// Whether references are written as names, or as what they stand for.
    by_name: bool,
    text: String,
    /// The definitions being written, to notice recursion.
    open: Vec<String>,
    /// How many schemas are being written, one within the other.
    nested: usize,
    is_cut: bool,
}

impl Writer<'_> {
    fn schema(&mut self, schema: &Value, depth: usize) {
        let name = target(schema);
        if self.text.len() > self.length
            || (!self.by_name
                && (depth > DEEPEST
                    || self.nested > MOST_NESTED
                    || name.is_some_and(|name| self.open.iter().any(|open| open == name))))
        {
            self.is_cut = true;
            return self.text.push_str("object");
        }
        if self.by_name && (name.is_some() || schema.get("allOf").is_some()) {
            return self.intersection(schema, depth);
        }
        let outer = self.open.len();
        self.open.extend(
            name.into_iter()
                .chain(schema.list("allOf").iter().filter_map(target))
                .map(str::to_owned),
        );
        self.nested += 1;
        self.flat(&flatten(schema, self.definitions), depth);
        self.nested -= 1;
        self.open.truncate(outer);
    }

    fn intersection(&mut self, schema: &Value, depth: usize) {
        let mut own = schema.clone();
        own.as_object_mut().into_iter().for_each(|keywords| {
            keywords.retain(|keyword, _| keyword != "$ref" && keyword != "allOf")
        });
        let shapes = |part: &&Value| {
            [
                "$ref",
                "allOf",
                "anyOf",
                "properties",
                "required",
                "enum",
                "items",
            ]
            .iter()
            .any(|key| part.get(key).is_some())
        };
        let mut written = target(schema)
            .map(|name| self.text += &type_name(name))
            .is_some();
        for part in schema.list("allOf").iter().chain([&own]).filter(shapes) {
            self.text += if std::mem::replace(&mut written, true) {
                " & "
            } else {
                ""
            };
            self.grouped(part, depth);
        }
        if !written {
            self.flat(&flatten(schema, self.definitions), depth);
        }
    }

    fn flat(&mut self, schema: &Value, depth: usize) {
        let branches = schema.list("anyOf");
        if let Some(values) = choices(schema) {
            return self.joined(values, |writer, value| writer.text += &value.to_string());
        }
        if !branches.is_empty() {
            if schema.entries("properties").next().is_none() {
                return self.joined(branches, |writer, branch| writer.schema(branch, depth));
            }
            self.object(schema, depth);
            self.text += " & (";
            self.joined(branches, |writer, branch| writer.schema(branch, depth));
            return self.text.push(')');
        }
        let mut types = implied_types(schema);
        if types.is_empty() {
            types.push(if schema.get("required").is_some() {
                "object"
            } else {
                "unknown"
            });
        }
        self.joined(&types, |writer, name| match *name {
            "object" => writer.object(schema, depth),
            "integer" => writer.text += "number",
            "array" if schema.get("prefixItems").is_some() => {
                for (index, item) in schema.list("prefixItems").iter().enumerate() {
                    writer.text += if index == 0 { "[" } else { ", " };
                    writer.schema(item, depth + 1);
                }
                writer.text.push(']');
            }
            "array" => {
                writer.grouped(&schema["items"], depth);
                writer.text += "[]";
            }
            other => writer.text += other,
        });
    }

    /// Writes the schema, in parentheses if it is a union.
    fn grouped(&mut self, schema: &Value, depth: usize) {
        let start = self.text.len();
        self.schema(schema, depth);
        let written = &self.text[start..];
        let is_one_object = written.starts_with('{')
            && written.ends_with('}')
            && !written.contains("} | ")
            && !written.contains("} & ");
        if (written.contains(" | ") || written.contains(" & ")) && !is_one_object {
            self.text.insert(start, '(');
            self.text.push(')');
        }
    }

    fn joined<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            self.text += if index == 0 { "" } else { " | " };
            if index >= self.detail.most || self.text.len() > self.length {
                self.is_cut = true;
                return self.text.push('…');
            }
            write(self, item);
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) {
        let needed: HashSet<&str> = schema
            .list("required")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let (mut required, optional): (Vec<(&str, &Value)>, Vec<_>) = schema
            .entries("properties")
            .map(|(key, child)| (key.as_str(), child))
            .partition(|(key, _)| needed.contains(key));
        let undescribed = schema
            .list("required")
            .iter()
            .filter_map(Value::as_str)
            .filter(|key| schema["properties"].get(key).is_none());
        required.extend(undescribed.map(|key| (key, &Value::Null)));
        let rest = schema.get("additionalProperties").or(schema
            .entries("patternProperties")
            .next()
            .map(|(_, child)| child));
        if required.is_empty() && optional.is_empty() && rest != Some(&Value::Bool(false)) {
            self.text += "Record<string, ";
            self.schema(rest.unwrap_or(&Value::Null), depth + 1);
            return self.text.push('>');
        }
        // A body is optional in many documents, and is still what the call is about.
        let (typed, named): (Vec<_>, Vec<_>) = optional.into_iter().partition(|(key, _)| {
            depth < self.detail.optional_depth || (depth == 0 && *key == "body")
        });
        let start = self.text.len();
        let members = required
            .iter()
            .map(|member| (member, ""))
            .chain(typed.iter().map(|member| (member, "?")));
        for ((key, child), mark) in members {
            self.text += &format!(
                "{}{}{mark}: ",
                if self.text.len() == start { "{ " } else { "; " },
                key_text(key)
            );
            self.schema(child, depth + 1);
            self.comment(child);
        }
        if let Some(rest) = rest.filter(|rest| rest.is_object() && self.text.len() > start) {
            self.text += "; [key: string]: ";
            self.schema(rest, depth + 1);
        }
        if !named.is_empty() {
            let shown = if depth <= self.detail.optional_depth + 1 {
                self.detail.most
            } else {
                0
            };
            let names = named
                .iter()
                .take(shown)
                .map(|(key, _)| format!("{}?", key_text(key)));
            let names: Vec<String> = names
                .chain((named.len() > shown).then(|| "…".to_owned()))
                .collect();
            self.text += &format!(
                "{}{}",
                if self.text.len() == start { "{ " } else { "; " },
                names.join("; ")
            );
            self.is_cut = true;
        }
        self.text += if self.text.len() == start { "{}" } else { " }" };
    }

    /// What a type does not say, and a valid call depends on.
    fn comment(&mut self, schema: &Value) {
        let flat = if self.by_name {
            std::borrow::Cow::Borrowed(schema)
        } else {
            flatten(schema, self.definitions)
        };
        // The description of an XML body is all that tells its elements.
        let is_xml = flat
            .text("contentMediaType")
            .is_some_and(|name| name.ends_with("xml"));
        let words = self.detail.words * if is_xml { 12 } else { 1 };
        let described = flat
            .text("description")
            .filter(|_| self.detail.words > 0)
            .map(|text| excerpt(text, words));
        let mut notes: Vec<String> = described.into_iter().collect();
        let others = flat
            .list("anyOf")
            .iter()
            .filter(|branch| implied_types(branch) != ["null"])
            .collect::<Vec<_>>();
        let bounded = [
            (&*flat, ""),
            (
                if let [only] = others[..] {
                    only
                } else {
                    &Value::Null
                },
                "",
            ),
            (&flat["items"], "each "),
        ];
        for (schema, whose) in bounded {
            notes.extend(
                implied_types(schema)
                    .contains(&"integer")
                    .then(|| format!("{whose}integer")),
            );
            let bounds = BOUNDS
                .iter()
                .chain((self.detail.words > 0).then_some(&"default"))
                .filter_map(|key| Some((key, schema.get(key)?)));
            // A short signature leaves out the bounds that no sensible value breaks.
            let matters = |(key, value): &(&&str, &Value)| {
                self.detail.words > 0
                    || !(**key == "maxLength" && value.as_u64() >= Some(500)
                        || **key == "format"
                            && value.as_str().is_some_and(|name| name.starts_with("int")))
            };
            notes.extend(bounds.filter(matters).map(|(key, value)| {
                format!(
                    "{whose}{key}: {}",
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), str::to_owned)
                )
            }));
        }
        if !notes.is_empty() {
            self.text += &format!(" /* {} */", notes.join("; ").replace("*/", "*\\/"));
        }
    }
}
