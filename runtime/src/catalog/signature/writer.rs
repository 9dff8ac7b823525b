//! Writes one schema as a type, in a given detail.

use std::collections::HashSet;

use serde_json::Value;
use toolwire_spec::definition::BODY;
use toolwire_spec::json::Members;
use toolwire_spec::replies::{key_text, type_name};
use toolwire_spec::schema::{Definitions, choices, flatten, implied_types, target};

use super::Focus;
use super::notes::comment;

pub(super) const ALL: usize = usize::MAX;
/// Lists and unions nest too, and write nothing on the way in, so neither the depth nor the length stops them.
const MOST_NESTED: usize = 96;
/// Branches of a union that read alike are written and taken back, so the length alone does not bound the work.
const MOST_VISITED: usize = 3_000;
/// With one of these, a part of an intersection says something about the shape.
const SHAPING: [&str; 7] = [
    "$ref",
    "allOf",
    "anyOf",
    "properties",
    "required",
    "enum",
    "items",
];

/// How much to show.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    /// The characters of each description.
    words: usize,
    /// How deep optional properties are shown with their types. One level further they are shown by name alone.
    optional_depth: usize,
    /// The names of optional properties, and the values of an enum.
    most: usize,
    is_only_required: bool,
}

impl Detail {
    pub const REQUIRED: Self = Self {
        is_only_required: true,
        ..Self::new(0, 0, 3)
    };

    pub const fn new(words: usize, optional_depth: usize, most: usize) -> Self {
        Self {
            words,
            optional_depth,
            most,
            is_only_required: false,
        }
    }

    /// The depth past which an object is only called one.
    fn deepest(self) -> usize {
        if self.is_only_required { 1 } else { 24 }
    }
}

type Member<'s> = (&'s str, &'s Value);

pub(super) struct Writer<'a> {
    definitions: &'a dyn Definitions,
    detail: Detail,
    /// Past this, writing stops going deeper.
    length: usize,
    focus: &'a Focus,
    /// Whether references are written as names, or as what they stand for.
    by_name: bool,
    text: String,
    /// The definitions being written, to notice recursion.
    open: Vec<String>,
    /// How many schemas are being written, one within the other.
    nested: usize,
    visited: usize,
    is_cut: bool,
}

impl<'a> Writer<'a> {
    pub fn new(
        definitions: &'a dyn Definitions,
        detail: Detail,
        length: usize,
        focus: &'a Focus,
    ) -> Self {
        Self {
            definitions,
            detail,
            length,
            focus,
            by_name: false,
            text: String::new(),
            open: Vec::new(),
            nested: 0,
            visited: 0,
            is_cut: false,
        }
    }

    pub fn by_name(self) -> Self {
        Self {
            by_name: true,
            ..self
        }
    }

    /// The type, and whether anything is left out.
    pub fn write(mut self, schema: &Value) -> (String, bool) {
        self.schema(schema, 0);
        (self.text, self.is_cut)
    }

    fn schema(&mut self, schema: &Value, depth: usize) {
        let name = target(schema);
        let is_recursive = name.is_some_and(|name| self.open.iter().any(|open| open == name));
        self.visited += 1;
        let is_spent = self.text.len() > self.length
            || self.nested > MOST_NESTED
            || self.visited > MOST_VISITED;
        if is_spent || (is_recursive && !self.by_name) {
            return self.cut("object");
        }
        if self.by_name && (name.is_some() || schema.get("allOf").is_some()) {
            return self.intersection(schema, depth);
        }
        let outer = self.open.len();
        let parts = schema.list("allOf").iter().filter_map(target);
        self.open
            .extend(name.into_iter().chain(parts).map(str::to_owned));
        self.nested += 1;
        self.flat(&flatten(schema, self.definitions), depth);
        self.nested -= 1;
        self.open.truncate(outer);
    }

    fn cut(&mut self, stand_in: &str) {
        self.is_cut = true;
        self.text += stand_in;
    }

    fn intersection(&mut self, schema: &Value, depth: usize) {
        let mut own = schema.clone();
        if let Value::Object(keywords) = &mut own {
            keywords.retain(|keyword, _| keyword != "$ref" && keyword != "allOf");
        }
        let start = self.text.len();
        if let Some(name) = target(schema) {
            self.text += &type_name(name);
        }
        for part in schema.list("allOf").iter().chain([&own]) {
            if SHAPING.iter().any(|keyword| part.get(keyword).is_some()) {
                if self.text.len() > start {
                    self.text += " & ";
                }
                self.grouped(part, depth);
            }
        }
        if self.text.len() == start {
            self.flat(&flatten(schema, self.definitions), depth);
        }
    }

    fn flat(&mut self, schema: &Value, depth: usize) {
        if let Some(values) = choices(schema) {
            return self.union(values, |writer, value| writer.text += &value.to_string());
        }
        let branches = schema.list("anyOf");
        if !branches.is_empty() {
            let has_properties = schema.entries("properties").next().is_some();
            if has_properties {
                self.object(schema, depth);
                self.text += " & (";
            }
            self.union(branches, |writer, branch| writer.schema(branch, depth));
            if has_properties {
                self.text.push(')');
            }
            return;
        }
        let mut types = implied_types(schema);
        if types.is_empty() {
            types.push(if schema.get("required").is_some() {
                "object"
            } else {
                "unknown"
            });
        }
        self.union(&types, |writer, name| match *name {
            "object" => writer.object(schema, depth),
            "array" => writer.array(schema, depth),
            "integer" => writer.text += "number",
            other => writer.text += other,
        });
    }

    fn array(&mut self, schema: &Value, depth: usize) {
        let prefix = schema.list("prefixItems");
        if prefix.is_empty() {
            self.grouped(&schema["items"], depth);
            self.text += "[]";
            return;
        }
        for (index, item) in prefix.iter().enumerate() {
            self.text += if index == 0 { "[" } else { ", " };
            self.schema(item, depth + 1);
        }
        self.text.push(']');
    }

    /// Writes the schema, in parentheses if it is a union.
    fn grouped(&mut self, schema: &Value, depth: usize) {
        let start = self.text.len();
        self.schema(schema, depth);
        let written = &self.text[start..];
        let is_braced = written.starts_with('{') && written.ends_with('}');
        let is_one_object = is_braced && !written.contains("} | ") && !written.contains("} & ");
        if (written.contains(" | ") || written.contains(" & ")) && !is_one_object {
            self.text.insert(start, '(');
            self.text.push(')');
        }
    }

    /// Writes each member that reads otherwise than those before it.
    fn union<T>(&mut self, members: &[T], mut write: impl FnMut(&mut Self, &T)) {
        let mut seen = HashSet::new();
        for (index, member) in members.iter().enumerate() {
            let before = self.text.len();
            if index > 0 {
                self.text += " | ";
            }
            if index >= self.detail.most || self.text.len() > self.length {
                return self.cut("…");
            }
            let start = self.text.len();
            write(self, member);
            if members.len() > 1 && !seen.insert(self.text[start..].to_owned()) {
                self.text.truncate(before);
            }
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) {
        if depth > self.detail.deepest() {
            return self.cut("object");
        }
        let (required, optional) = members(schema);
        let by_pattern = schema
            .entries("patternProperties")
            .next()
            .map(|(_, child)| child);
        let rest = schema.get("additionalProperties").or(by_pattern);
        if required.is_empty() && optional.is_empty() && rest != Some(&Value::Bool(false)) {
            self.text += "Record<string, ";
            self.schema(rest.unwrap_or(&Value::Null), depth + 1);
            return self.text.push('>');
        }
        // A body is optional in many documents, and is still what the call is about.
        let has_type =
            |(key, _): &Member| depth < self.detail.optional_depth || (depth == 0 && *key == BODY);
        let (typed, named): (Vec<Member>, Vec<Member>) = optional.into_iter().partition(has_type);

        let start = self.text.len();
        for (group, mark) in [(required, ""), (typed, "?")] {
            for (key, child) in group {
                self.separate(start);
                self.text += &format!("{}{mark}: ", key_text(key));
                self.schema(child, depth + 1);
                self.comment(child);
            }
        }
        if let Some(rest) = rest
            && rest.is_object()
            && self.text.len() > start
        {
            self.text += "; [key: string]: ";
            self.schema(rest, depth + 1);
        }
        if !named.is_empty() {
            self.separate(start);
            self.names(named, depth);
        }
        self.text += if self.text.len() == start { "{}" } else { " }" };
    }

    /// Opens the object that begins at `start`, or ends its last member.
    fn separate(&mut self, start: usize) {
        self.text += if self.text.len() == start { "{ " } else { "; " };
    }

    /// Names the optional members that matter most.
    fn names(&mut self, mut members: Vec<Member>, depth: usize) {
        let has_room = !self.detail.is_only_required && depth <= self.detail.optional_depth + 1;
        let shown = if has_room { self.detail.most } else { 0 };
        if has_room {
            members.sort_by_cached_key(|(key, schema)| self.focus.rank(key, schema));
        }
        let mut names: Vec<String> = members
            .iter()
            .take(shown)
            .map(|(key, _)| key_text(key) + "?")
            .collect();
        if members.len() > shown {
            names.push("…".to_owned());
        }
        self.cut(&names.join("; "));
    }

    fn comment(&mut self, schema: &Value) {
        if self.by_name {
            self.text += &comment(schema, self.detail.words);
        } else if !self.detail.is_only_required {
            self.text += &comment(&flatten(schema, self.definitions), self.detail.words);
        }
    }
}

/// An object's required members, described or not, and its optional ones.
fn members(schema: &Value) -> (Vec<Member<'_>>, Vec<Member<'_>>) {
    let names = || schema.list("required").iter().filter_map(Value::as_str);
    let needed: HashSet<&str> = names().collect();
    let described = schema
        .entries("properties")
        .map(|(key, child)| (key.as_str(), child));
    let (mut required, optional): (Vec<Member>, Vec<Member>) =
        described.partition(|(key, _)| needed.contains(key));
    for name in names() {
        if schema["properties"].get(name).is_none() {
            required.push((name, &Value::Null));
        }
    }
    (required, optional)
}
