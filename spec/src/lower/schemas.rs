//! Converts a document's schemas, in whichever dialect, to the form that [`crate::schema`] describes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::polymorphism::Families;
use super::scope::address;
use super::{Flaws, Scope, cycles, keywords};
use crate::json::Members;
use crate::names::{replace_runs, short_hash};
use crate::schema::{self, FILE, MAPS, SINGLE};

type Object = Map<String, Value>;

/// Requests lack `readOnly` properties, and responses lack `writeOnly` ones.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Input,
    Output,
}

/// Before OpenAPI 3.1, constraints beside a `$ref` are ignored.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Draft4,
    Modern,
}

/// A parent with a discriminator means "any subtype" where it is used, and only itself where it is extended.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Used,
    Extended,
}

/// How deep `allOf` members are copied in to take out a property that a sibling hides.
const DEEPEST_COPY: usize = 8;

/// Converts schemas for one direction, and gathers the definitions they refer to.
pub(crate) struct Schemas<'a> {
    pub scope: Rc<Scope<'a>>,
    pub(super) flaws: &'a Flaws,
    pub(super) families: Rc<Families<'a>>,
    direction: Direction,
    dialect: Dialect,
    names: HashMap<(usize, Role), String>,
    taken: HashSet<String>,
    /// References are converted from this list, so a long chain of them does not deepen the stack.
    pending: Vec<(String, &'a Value, Role)>,
    pub definitions: BTreeMap<String, Value>,
}

impl<'a> Schemas<'a> {
    pub fn new(scope: Rc<Scope<'a>>, flaws: &'a Flaws, direction: Direction, dialect: Dialect) -> Self {
        let families = Rc::new(Families::of(&scope));
        let mut schemas = Self {
            scope,
            flaws,
            families,
            direction,
            dialect,
            names: HashMap::new(),
            taken: HashSet::from([FILE.to_owned()]),
            pending: Vec::new(),
            definitions: BTreeMap::new(),
        };
        schemas.taken.extend(schemas.families.names().map(str::to_owned));
        schemas
    }

    /// Converts a schema and every definition that it reaches.
    pub fn lower(&mut self, raw: &'a Value) -> Value {
        let schema = self.convert(raw);
        let mut fresh = HashMap::new();
        while let Some((name, raw, role)) = self.pending.pop() {
            let definition = self.definition(raw, role);
            self.definitions.insert(name.clone(), definition);
            fresh.insert(name, raw);
        }
        for name in cycles::cut(&mut self.definitions, fresh.keys()) {
            if let Some(raw) = fresh.get(&name) {
                self.flaws.note(raw, "a reference loop is cut here: the schema is defined by nothing but itself");
            }
        }
        schema
    }

    pub(super) fn convert(&mut self, raw: &'a Value) -> Value {
        self.convert_within(raw, Role::Used, &BTreeSet::new(), 0)
    }

    /// `absent` names the properties that another member of the same `allOf` hides.
    pub(super) fn convert_within(
        &mut self,
        raw: &'a Value,
        role: Role,
        absent: &BTreeSet<&'a str>,
        copies: usize,
    ) -> Value {
        let Value::Object(keywords) = raw else {
            if !raw.is_boolean() {
                self.flaws.note(raw, "this is not a schema, so any value is taken here");
            }
            return if raw == false { json!({ "not": {} }) } else { json!({}) };
        };
        let annotations_only = self.dialect == Dialect::Draft4 && raw.text("$ref").is_some();
        let mut absent = absent.clone();
        if keywords.contains_key("properties") || keywords.contains_key("allOf") || keywords.contains_key("required") {
            absent.extend(self.absent_properties(raw));
        }
        let mut out = Object::new();
        for (keyword, value) in keywords {
            if !annotations_only || matches!(keyword.as_str(), "$ref" | "description" | "deprecated") {
                self.keyword(keyword, value, role, &absent, &mut out);
            }
        }
        if let (members @ [_, ..], false) = (raw.list("allOf"), annotations_only) {
            let role = if self.extends(raw) { Role::Extended } else { Role::Used };
            let members = members.iter().map(|member| self.member(member, role, &absent, copies)).collect();
            out.insert("allOf".to_owned(), members);
        }
        let nullable = raw.flag("nullable").or_else(|| raw.flag("x-nullable")) == Some(true);
        if !annotations_only {
            keywords::settle(raw, nullable, &mut out, self.flaws);
            require_marked_properties(raw, &absent, &mut out);
            self.unions(raw, role, &absent, &mut out);
        }
        let mut out = if nullable { keywords::or_null(out) } else { out };
        out.sort_keys();
        Value::Object(out)
    }

    fn keyword(&mut self, keyword: &str, value: &'a Value, role: Role, absent: &BTreeSet<&'a str>, out: &mut Object) {
        let converted = match (keyword, value) {
            ("$ref", Value::String(reference)) => match self.refer(reference, role) {
                Ok(schema) => schema["$ref"].clone(),
                Err(reason) => return self.flaws.note(value, format!("{reason}, so any value is taken here")),
            },
            ("additionalProperties" | "items", Value::Bool(_)) => value.clone(),
            ("items" | "prefixItems", Value::Array(items)) if !items.is_empty() => {
                out.insert("prefixItems".to_owned(), items.iter().map(|item| self.convert(item)).collect());
                return;
            }
            ("required", Value::Array(names)) => {
                let mut seen = HashSet::new();
                let names = names.iter().filter_map(Value::as_str);
                let names: Vec<&str> = names.filter(|name| !absent.contains(name) && seen.insert(*name)).collect();
                if names.is_empty() {
                    return;
                }
                names.into()
            }
            ("required", Value::Bool(_)) | ("allOf", Value::Array(_)) | ("anyOf" | "oneOf", _) => return,
            (_, Value::Object(map)) if MAPS.contains(&keyword) => {
                let mut kept = Object::new();
                for (name, child) in map {
                    if keyword == "patternProperties" && schema::pattern::translate(name).is_err() {
                        self.flaws.note(child, "this pattern is unusable, so any property is taken here");
                        kept.insert(String::new(), json!({}));
                    } else if !absent.contains(name.as_str()) {
                        kept.insert(name.clone(), self.convert(child));
                    }
                }
                Value::Object(kept)
            }
            (_, Value::Object(_) | Value::Bool(_)) if SINGLE.contains(&keyword) => self.convert(value),
            ("$ref" | "allOf" | "prefixItems" | "required", _) => return self.malformed(keyword, value),
            _ if MAPS.contains(&keyword) || SINGLE.contains(&keyword) => return self.malformed(keyword, value),
            _ => return keywords::copy(keyword, value, out, self.flaws),
        };
        out.insert(keyword.to_owned(), converted);
    }

    pub(super) fn malformed(&self, keyword: &str, value: &Value) {
        self.flaws.note(value, format!("`{keyword}` is dropped: it does not have the form that JSON Schema gives it"));
    }

    /// Whether an `allOf` makes a new type, rather than wrapping one reference to give it a description.
    fn extends(&self, raw: &Value) -> bool {
        let adds = |part: &&Value| part.get("$ref").is_some() || part.get("properties").is_some();
        self.families.name_of(raw).is_some() || raw.list("allOf").iter().chain([raw]).filter(adds).count() > 1
    }

    /// One member of an `allOf`.
    fn member(&mut self, member: &'a Value, role: Role, absent: &BTreeSet<&'a str>, copies: usize) -> Value {
        if !absent.is_empty()
            && copies < DEEPEST_COPY
            && member.get("$ref").is_some()
            && let Ok(named) = self.scope.follow(member)
        {
            let own = self.absent_properties(named);
            let family = self.family(named);
            let mentions = |name: &str| {
                family.iter().any(|part| part["properties"].get(name).is_some() || schema::requires(part, name))
            };
            if absent.difference(&own).any(|name| mentions(name)) {
                return self.convert_within(named, role, absent, copies + 1);
            }
        }
        self.convert_within(member, role, absent, copies)
    }

    /// A reference to the definition for what `reference` points to.
    pub(super) fn refer(&mut self, reference: &str, role: Role) -> Result<Value, String> {
        let raw = self.scope.resolve(reference)?;
        let role = if self.families.is_parent(raw) { role } else { Role::Used };
        if let Some(name) = self.names.get(&(address(raw), role)) {
            return Ok(schema::reference(name));
        }
        let own = self.families.name_of(raw).filter(|name| role == Role::Used && *name != FILE && safe(name) == *name);
        let name = own.map(str::to_owned).unwrap_or_else(|| self.free_name(reference, role));
        self.names.insert((address(raw), role), name.clone());
        self.pending.push((name.clone(), raw, role));
        Ok(schema::reference(&name))
    }

    fn free_name(&mut self, reference: &str, role: Role) -> String {
        const PLUMBING: [&str; 7] = ["", "schema", "content", "items", "allOf", "anyOf", "oneOf"];
        let reference = percent_decode_str(reference).decode_utf8_lossy();
        let telling = |step: &&str| !PLUMBING.contains(step) && !step.contains("~1") && step.parse::<u32>().is_err();
        let step = reference.rsplit(['/', '#']).find(telling).unwrap_or_default();
        let step = [".json", ".yaml", ".yml"].iter().find_map(|end| step.strip_suffix(end)).unwrap_or(step);
        let stem = Some(safe(step)).filter(|stem| !stem.is_empty()).unwrap_or_else(|| "Schema".to_owned());
        let stem = if role == Role::Extended { stem + "Base" } else { stem };
        // The place of a file on disk must not reach a name.
        let hash = short_hash(&[reference.rsplit_once('#').map_or(step, |(_, pointer)| pointer)]);
        let mut name = stem.clone();
        for attempt in 1.. {
            if self.taken.insert(name.clone()) {
                break;
            }
            name = if attempt == 1 { format!("{stem}_{hash}") } else { format!("{stem}_{hash}_{attempt}") };
        }
        name
    }

    /// The schema, and all that it refers to or extends.
    pub(super) fn family(&self, raw: &'a Value) -> Vec<&'a Value> {
        let (mut parts, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![raw];
        while let Some(part) = pending.pop() {
            if seen.insert(address(part)) {
                pending.extend(part.list("allOf"));
                pending.extend(part.text("$ref").and_then(|reference| self.scope.resolve(reference).ok()));
                parts.push(part);
            }
        }
        parts
    }

    /// The properties that do not travel in this direction.
    fn absent_properties(&self, raw: &'a Value) -> BTreeSet<&'a str> {
        let mark = if self.direction == Direction::Input { "readOnly" } else { "writeOnly" };
        let is_marked = |property: &'a Value| match property.flag(mark) {
            Some(marked) => marked,
            None if property.get("$ref").is_none() && property.get("allOf").is_none() => false,
            None => self.family(property).iter().any(|part| part.flag(mark) == Some(true)),
        };
        let properties = self.family(raw).into_iter().filter_map(|part| part.get("properties")?.as_object()).flatten();
        properties.filter(|(_, property)| is_marked(property)).map(|(name, _)| name.as_str()).collect()
    }
}

fn safe(name: &str) -> String {
    replace_runs(name, |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

/// JSON Schema's third draft, still common in documents, puts `required: true` on the property itself.
fn require_marked_properties(raw: &Value, absent: &BTreeSet<&str>, out: &mut Object) {
    for (name, property) in raw.get("properties").and_then(Value::as_object).into_iter().flatten() {
        if property.get("required") == Some(&Value::Bool(true))
            && !absent.contains(name.as_str())
            && !schema::requires(raw, name)
            && let Value::Array(required) = out.entry("required").or_insert_with(|| json!([]))
        {
            required.push(name.as_str().into());
        }
    }
}
