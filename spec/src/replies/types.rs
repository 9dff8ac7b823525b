//! Writes a reply's whole type. Each schema that is referred to is written once, under a name.

use std::collections::HashSet;

use serde_json::Value;

use super::{Replies, Type, key_text};
use crate::budget::{STEP, text_weight};
use crate::fields::words;
use crate::json::Members;
use crate::references::{Scope, address};
use crate::schema::{choices, implied_types};

pub(super) const UNKNOWN: &str = "unknown";
const DEEPEST: usize = 16;
const MOST_CHOICES: usize = 12;
const LONGEST_CHOICE: usize = 40;
const LONGEST_NAME: usize = 60;

impl Replies {
    pub(super) fn write_with_all_that_it_uses<'a>(
        &mut self,
        scope: &Scope<'a>,
        schema: &'a Value,
    ) -> Type {
        let mut writer = Writer {
            replies: self,
            scope,
            uses: Vec::new(),
            unwritten: Vec::new(),
        };
        let whole = writer.whole(schema);
        while let Some((name, schema)) = writer.unwritten.pop() {
            let written = writer.whole(schema);
            writer.replies.types.insert(name, written);
        }
        whole
    }

    pub(super) fn free_name(&mut self, wanted: &str) -> String {
        let capitalized = |word: &String| -> String {
            let letters = word.chars().filter(char::is_ascii_alphanumeric).enumerate();
            letters
                .map(|(at, letter)| {
                    if at == 0 {
                        letter.to_ascii_uppercase()
                    } else {
                        letter
                    }
                })
                .collect()
        };
        let mut plain: String = words(wanted).iter().map(capitalized).collect();
        plain.truncate(LONGEST_NAME);
        if !plain.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            plain.insert_str(0, "Type");
        }
        let further = (self.taken.len()..).map(|number| format!("{plain}{number}"));
        let mut names = [plain.clone(), format!("{plain}Result")]
            .into_iter()
            .chain(further);
        names
            .find(|name| self.taken.insert(name.clone()))
            .unwrap_or_default()
    }
}

struct Writer<'w, 'a> {
    replies: &'w mut Replies,
    scope: &'w Scope<'a>,
    uses: Vec<String>,
    unwritten: Vec<(String, &'a Value)>,
}

impl<'a> Writer<'_, 'a> {
    fn whole(&mut self, schema: &'a Value) -> Type {
        let text = self.alternatives(schema, 0).join(" | ");
        Type {
            text,
            uses: distinct(std::mem::take(&mut self.uses)),
        }
    }

    /// The members of the union that the schema is.
    fn alternatives(&mut self, schema: &'a Value, depth: usize) -> Vec<String> {
        if depth > DEEPEST || !self.scope.budgets.work.spend(STEP) {
            return vec![UNKNOWN.to_owned()];
        }
        let mut found = match schema.text("$ref") {
            Some(reference) => self.referred(reference, schema, depth),
            None => self.own(schema, depth),
        };
        found.extend((schema.flag("nullable") == Some(true)).then(|| "null".to_owned()));
        distinct(found)
    }

    fn referred(&mut self, reference: &str, schema: &'a Value, depth: usize) -> Vec<String> {
        let Ok(target) = self.scope.follow(schema) else {
            return vec![UNKNOWN.to_owned()];
        };
        if ![
            "properties",
            "items",
            "allOf",
            "anyOf",
            "oneOf",
            "additionalProperties",
        ]
        .iter()
        .any(|key| target.get(key).is_some())
        {
            return self.alternatives(target, depth + 1);
        }
        if !self.replies.names.contains_key(&address(target)) {
            let name = self
                .replies
                .free_name(reference.rsplit('/').next().unwrap_or_default());
            self.unwritten.push((name.clone(), target));
            self.replies.names.insert(address(target), name);
        }
        let name = self.replies.names[&address(target)].clone();
        self.uses.push(name.clone());
        vec![name]
    }

    fn own(&mut self, schema: &'a Value, depth: usize) -> Vec<String> {
        let is_short = |value: &Value| {
            value
                .as_str()
                .map_or(value.is_number(), |text| text.len() <= LONGEST_CHOICE)
        };
        if let Some(values) = choices(schema)
            .filter(|all| (1..=MOST_CHOICES).contains(&all.len()) && all.iter().all(is_short))
        {
            return values.iter().map(Value::to_string).collect();
        }
        let mut parts: Vec<Vec<String>> = schema
            .list("allOf")
            .iter()
            .map(|part| self.alternatives(part, depth + 1))
            .collect();
        let branches = schema.list("oneOf").iter().chain(schema.list("anyOf"));
        parts.push(distinct(
            branches
                .flat_map(|branch| self.alternatives(branch, depth + 1))
                .collect(),
        ));
        parts.retain(|part| !part.is_empty() && *part != [UNKNOWN]);
        if parts.is_empty() || schema.get("properties").is_some() {
            let names = if choices(schema).is_some() {
                crate::schema::types(schema)
            } else {
                implied_types(schema)
            };
            let names = distinct(
                names
                    .into_iter()
                    .take(MOST_CHOICES)
                    .map(str::to_owned)
                    .collect(),
            );
            parts.push(
                names
                    .iter()
                    .map(|name| self.of_type(name, schema, depth))
                    .collect(),
            );
        }
        parts.retain(|part| !part.is_empty());
        match parts.len() {
            0 => vec![UNKNOWN.to_owned()],
            1 => parts.concat(),
            _ => vec![
                parts
                    .iter()
                    .map(|part| grouped(part))
                    .collect::<Vec<_>>()
                    .join(" & "),
            ],
        }
    }

    fn of_type(&mut self, name: &str, schema: &'a Value, depth: usize) -> String {
        match name {
            "array" => grouped(&self.alternatives(&schema["items"], depth + 1)) + "[]",
            "object" => self.object(schema, depth),
            "integer" => "number".to_owned(),
            "boolean" | "null" | "number" | "string" => name.to_owned(),
            _ => UNKNOWN.to_owned(),
        }
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> String {
        let required: HashSet<&str> = schema
            .list("required")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let mut members = Vec::new();
        for (key, child) in schema
            .entries("properties")
            .filter(|(_, child)| child.flag("writeOnly") != Some(true))
        {
            self.scope.budgets.work.spend(text_weight(key));
            let mark = if required.contains(key.as_str()) {
                ""
            } else {
                "?"
            };
            members.push(format!(
                "{}{mark}: {}",
                key_text(key),
                self.alternatives(child, depth + 1).join(" | ")
            ));
        }
        match members.is_empty() {
            true => {
                format!(
                    "Record<string, {}>",
                    self.alternatives(&schema["additionalProperties"], depth + 1)
                        .join(" | ")
                )
            }
            false => format!("{{ {} }}", members.join("; ")),
        }
    }
}

fn grouped(alternatives: &[String]) -> String {
    match alternatives {
        [only] if !only.contains(" & ") => only.clone(),
        _ => format!("({})", alternatives.join(" | ")),
    }
}

fn distinct(mut texts: Vec<String>) -> Vec<String> {
    if texts.len() > 1 {
        let mut seen = HashSet::new();
        texts.retain(|text| seen.insert(text.clone()));
    }
    texts
}
