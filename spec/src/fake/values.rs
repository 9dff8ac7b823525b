//! Makes a value of a schema. What is optional gives way as the value grows, so that recursive schemas end.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::scalars;
use crate::json::Members;
use crate::schema::{choices, flatten, implied_types, requires, target};
use crate::table::Samples;
use crate::validate::Validator;

/// Optional members and the items of lists are made down to this depth.
const FULL_DEPTH: usize = 3;
/// Past this depth, or this many values, a value is null whatever its schema says.
const DEEPEST: usize = 40;
const MOST_VALUES: usize = 20_000;
/// Past this many values, only what is required is made.
const ENOUGH_VALUES: usize = 2_000;
const MOST_BRANCHES: usize = 8;

pub(super) struct Maker<'a> {
    samples: &'a Samples,
    random: &'a mut Rng,
    is_lean: bool,
    /// An example is the same for each item, which a list of unique items cannot use.
    takes_examples: bool,
    made: usize,
}

pub(super) fn is_valid(value: &mut Value, schema: &Value, samples: &Samples) -> bool {
    value.sort_all_objects();
    Validator::new(schema).accepts(value, &samples.schemas)
}

impl<'a> Maker<'a> {
    /// A lean one makes only what is required.
    pub fn new(
        samples: &'a Samples,
        random: &'a mut Rng,
        is_lean: bool,
        takes_examples: bool,
    ) -> Self {
        Self {
            samples,
            random,
            is_lean,
            takes_examples,
            made: 0,
        }
    }

    /// `name` is the member that holds the value.
    pub fn value(&mut self, schema: &Value, name: &str, depth: usize) -> Value {
        self.made += 1;
        if depth > DEEPEST || self.made > MOST_VALUES {
            return Value::Null;
        }
        let flat = flatten(schema, &self.samples.schemas);
        let named = target(schema).and_then(|name| self.samples.example_of(name));
        let mut examples = named
            .into_iter()
            .chain(flat.list("examples").iter().cloned())
            .filter(|_| self.takes_examples);
        if let Some(example) =
            examples.find_map(|mut it| (!it.is_null() && self.fits(&mut it, schema)).then_some(it))
        {
            self.made += size(&example);
            return example;
        }
        if let Some(listed) = choices(&flat) {
            let listed: Vec<&Value> = listed.iter().filter(|value| !value.is_null()).collect();
            self.made += listed.len() / 100;
            let choice = self.random.choice(listed).cloned().unwrap_or_default();
            self.made += size(&choice) - 1;
            return choice;
        }
        if !flat.list("anyOf").is_empty() {
            return self.union(&flat, name, depth);
        }
        let types = implied_types(&flat);
        match types.iter().copied().find(|name| *name != "null") {
            _ if types.contains(&"null")
                && (types.len() == 1 || depth > FULL_DEPTH || self.is_lean) =>
            {
                Value::Null
            }
            Some("object") => self.object(&flat, depth),
            Some("array") => self.list(&flat, name, depth),
            Some("boolean") => self.random.bool().into(),
            Some(kind @ ("integer" | "number")) => {
                scalars::number(&flat, kind == "integer", self.random)
            }
            None if depth == 0 || flat.get("required").is_some() => self.object(&flat, depth),
            _ => {
                let (text, steps) = scalars::text(&flat, name, self.random);
                self.made += (text.len() + steps) / 100;
                text.into()
            }
        }
    }

    fn fits(&self, value: &mut Value, schema: &Value) -> bool {
        is_valid(value, schema, self.samples)
    }

    fn has_room(&self, depth: usize) -> bool {
        !self.is_lean && depth < FULL_DEPTH && self.made < ENOUGH_VALUES
    }

    /// The first branch that gives a valid value. Where there is no room, those that hold nothing come first.
    fn union(&mut self, flat: &Value, name: &str, depth: usize) -> Value {
        let mut common = flat.clone();
        common
            .as_object_mut()
            .map(|keywords| keywords.remove("anyOf"));
        let has_room = self.has_room(depth);
        let cost = |branch: &Value| match implied_types(branch)[..] {
            ["null"] if has_room => 3,
            ["null"] => 0,
            [] | ["object", ..] => 2,
            _ => 1,
        };
        let mut branches: Vec<&Value> = flat.list("anyOf").iter().collect();
        // A document names the usual answer first.
        if depth > 0 || self.is_lean {
            self.random.shuffle(&mut branches);
        }
        branches.sort_by_key(|branch| {
            if depth == 0 {
                cost(branch) / 3
            } else {
                cost(branch)
            }
        });
        let mut value = Value::Null;
        for branch in branches.into_iter().take(MOST_BRANCHES) {
            let is_nested = flatten(branch, &self.samples.schemas)
                .get("anyOf")
                .is_some();
            value = self.value(
                &json!({ "allOf": [branch, common] }),
                name,
                depth + usize::from(is_nested),
            );
            if self.made > MOST_VALUES || self.fits(&mut value, flat) {
                break;
            }
        }
        value
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let count = |keyword| schema[keyword].as_u64().map(|count| count as usize);
        let (least, most) = (
            count("minProperties").unwrap_or(0),
            count("maxProperties").unwrap_or(usize::MAX),
        );
        let others = schema
            .get("additionalProperties")
            .filter(|others| others.is_object());
        let mut members = Map::new();
        for name in schema.list("required").iter().filter_map(Value::as_str) {
            let member = schema["properties"]
                .get(name)
                .or(others)
                .unwrap_or(&Value::Null);
            members.insert(name.to_owned(), self.value(member, name, depth + 1));
        }
        for (name, member) in schema
            .entries("properties")
            .filter(|(name, _)| !requires(schema, name))
        {
            if members.len() < most && (members.len() < least || self.has_room(depth)) {
                let mut value = self.value(member, name, depth + 1);
                members.extend(self.fits(&mut value, member).then(|| (name.clone(), value)));
            }
        }
        let is_a_map = members.is_empty() && others.is_some() && self.has_room(depth);
        let (keys, others) = match schema.entries("patternProperties").next() {
            Some((pattern, member)) => (json!({ "pattern": pattern }), member),
            None => (
                schema["propertyNames"].clone(),
                others.unwrap_or(&Value::Null),
            ),
        };
        for _ in members.len()
            ..least
                .max(is_a_map.into())
                .min(most)
                .min(MOST_VALUES.saturating_sub(self.made))
        {
            let key = self
                .value(&keys, "key", depth + 1)
                .as_str()
                .unwrap_or_default()
                .to_owned();
            members.insert(key, self.value(others, "", depth + 1));
        }
        members.into()
    }

    fn list(&mut self, schema: &Value, name: &str, depth: usize) -> Value {
        let count = |keyword| schema[keyword].as_u64().map(|count| count as usize);
        let (first, usual) = (
            schema.list("prefixItems"),
            if self.has_room(depth) {
                1 + usize::from(depth < 2)
            } else {
                0
            },
        );
        let least = count("minItems")
            .unwrap_or(0)
            .max(schema.get("contains").is_some().into());
        let wanted = usual
            .max(first.len())
            .max(least)
            .min(count("maxItems").unwrap_or(usize::MAX));
        let mut items: Vec<Value> = Vec::new();
        // An example would make all items the same, so a repeat is kept only where the list would be too short.
        for tried in 0..wanted.saturating_mul(4) {
            if items.len() == wanted || self.made > MOST_VALUES {
                break;
            }
            let contained = schema.get("contains").filter(|_| tried == first.len());
            let item = self.value(
                first
                    .get(items.len())
                    .or(contained)
                    .unwrap_or(&schema["items"]),
                name,
                depth + 1,
            );
            let is_repeat = items.iter().rev().take(100).any(|known| *known == item);
            match (is_repeat, items.len() < least.max(first.len())) {
                (true, false) => break,
                (true, true) if schema["uniqueItems"] == true => {}
                _ => items.push(item),
            }
        }
        items.into()
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(members) => 1 + members.values().map(size).sum::<usize>(),
        other => 1 + other.as_str().map_or(0, str::len) / 100,
    }
}
