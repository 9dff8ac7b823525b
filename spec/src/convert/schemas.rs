//! Converts a document's schemas, in whichever dialect, to the form that [`crate::schema`] describes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::hiding::Hiding;
use super::inherited::{Inherited, Question};
use super::name_set::NameSet;
use super::namer::{Namer, safe};
use super::polymorphism::Families;
use super::{cycles, keywords};
use crate::budget::weight;
use crate::json::Members;
use crate::references::{Flaws, OVERDRAWN, Scope, address};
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

/// A definition that has its name, and is still to be converted.
pub(super) struct Pending<'a> {
    pub name: String,
    pub raw: &'a Value,
    pub role: Role,
    /// For a variant, the properties that it lacks and how many named schemas they have been taken out of.
    pub hiding: Option<(NameSet<'a>, usize)>,
}

/// Converts schemas for one direction, and gathers the definitions they refer to.
pub(crate) struct Schemas<'a> {
    pub scope: Rc<Scope<'a>>,
    pub(super) flaws: &'a Flaws,
    pub(super) families: Rc<Families<'a>>,
    pub(super) inherited: Inherited<'a>,
    pub(super) hiding: Hiding<'a>,
    dialect: Dialect,
    pub(super) direction: Direction,
    /// The named schemas that have examples, with their names.
    pub with_examples: Vec<(String, &'a Value)>,
    names: HashMap<(usize, Role), String>,
    pub(super) namer: Namer,
    /// References are converted from this list, so a long chain of them does not deepen the stack.
    pub(super) pending: Vec<Pending<'a>>,
    /// How many schemas the one being converted lies within.
    pub(super) depth: usize,
    heights: cycles::Heights,
    pub definitions: BTreeMap<String, Value>,
}

impl<'a> Schemas<'a> {
    pub fn new(
        scope: Rc<Scope<'a>>,
        flaws: &'a Flaws,
        direction: Direction,
        dialect: Dialect,
    ) -> Self {
        let families = Rc::new(Families::of(&scope));
        Self {
            scope,
            flaws,
            namer: Namer::new(families.names()),
            families,
            inherited: Inherited::new(if direction == Direction::Input {
                "readOnly"
            } else {
                "writeOnly"
            }),
            hiding: Hiding::default(),
            dialect,
            direction,
            with_examples: Vec::new(),
            names: HashMap::new(),
            pending: Vec::new(),
            depth: 0,
            heights: HashMap::new(),
            definitions: BTreeMap::new(),
        }
    }

    /// Converts a schema and every definition that it reaches. If that overdraws the work, the result is not whole.
    pub fn lower(&mut self, raw: &'a Value) -> Value {
        if !self.spend_on(raw) {
            return json!({});
        }
        let schema = self.convert(raw);
        let mut fresh = HashMap::new();
        while let Some(Pending {
            name,
            raw,
            role,
            hiding,
        }) = self.pending.pop()
        {
            let definition = if !self.spend_on(raw) {
                json!({})
            } else if let Some((absent, run)) = hiding {
                self.variant(raw, role, &absent, run)
            } else {
                self.definition(raw, role)
            };
            self.definitions.insert(name.clone(), definition);
            if raw.get("example").is_some() || raw.get("examples").is_some() {
                self.with_examples.push((name.clone(), raw));
            }
            fresh.insert(name, raw);
        }
        for name in cycles::cut(&mut self.definitions, &mut self.heights, fresh.keys()) {
            if let Some(raw) = fresh.get(&name) {
                self.flaws.note(
                    raw,
                    "a reference loop is cut here: the schema is defined by nothing but itself",
                );
            }
        }
        schema
    }

    /// Counts the work of converting a schema, and says whether the budget holds. Weighing is work too, so it is left
    /// out once the budget is overdrawn.
    fn spend_on(&self, raw: &Value) -> bool {
        let work = &self.scope.budgets.work;
        !work.is_overdrawn() && work.spend(weight(raw))
    }

    /// Makes a lowered schema a definition, and returns the name that it got.
    #[cfg(feature = "openapi")]
    pub fn define(&mut self, wanted: &str, schema: Value) -> String {
        let name = self.namer.free(wanted, "");
        self.definitions.insert(name.clone(), schema);
        name
    }

    pub(super) fn convert(&mut self, raw: &'a Value) -> Value {
        self.convert_within(raw, Role::Used, &NameSet::default(), 0)
    }

    /// `absent` names the properties that another member of the same `allOf` hides.
    pub(super) fn convert_within(
        &mut self,
        raw: &'a Value,
        role: Role,
        absent: &NameSet<'a>,
        run: usize,
    ) -> Value {
        let keywords = match raw {
            Value::Object(keywords) => keywords,
            Value::Bool(true) => return json!({}),
            Value::Bool(false) => return json!({ "not": {} }),
            _ => {
                self.flaws
                    .note(raw, "this is not a schema, so any value is taken here");
                return json!({});
            }
        };
        let annotations_only = self.dialect == Dialect::Draft4 && raw.text("$ref").is_some();
        let nullable = raw.flag("nullable").or_else(|| raw.flag("x-nullable")) == Some(true);
        let mut absent = absent.clone();
        if keywords.contains_key("properties")
            || keywords.contains_key("allOf")
            || keywords.contains_key("required")
        {
            let own = self.inherited.ask(Question::Hidden, raw, &self.scope);
            absent = NameSet::union(&[own, absent], Vec::new(), &self.scope.budgets.work);
        }
        self.depth += 1;
        let mut out = Object::new();
        for (keyword, value) in keywords {
            if !annotations_only
                || matches!(keyword.as_str(), "$ref" | "description" | "deprecated")
            {
                self.keyword(keyword, value, role, &absent, &mut out);
            }
        }
        if !annotations_only {
            let members = raw.list("allOf");
            if !members.is_empty() {
                let role = if self.extends(raw) {
                    Role::Extended
                } else {
                    Role::Used
                };
                let members = members
                    .iter()
                    .map(|member| self.member(member, role, &absent, run))
                    .collect();
                out.insert("allOf".to_owned(), members);
            }
            keywords::settle(raw, nullable, &mut out, self.flaws);
            require_marked_properties(raw, &absent, &mut out);
            self.unions(raw, role, &absent, &mut out);
        }
        self.depth -= 1;
        if nullable {
            out = keywords::or_null(out);
        }
        if self.direction == Direction::Input {
            keywords::copy_loosening(raw, &mut out);
        }
        out.sort_keys();
        Value::Object(out)
    }

    fn keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        role: Role,
        absent: &NameSet<'a>,
        out: &mut Object,
    ) {
        let converted = match (keyword, value) {
            ("$ref", Value::String(reference)) => match self.refer(reference, role) {
                Ok(schema) => schema["$ref"].clone(),
                Err(reason) => {
                    return self
                        .flaws
                        .note(value, format!("{reason}, so any value is taken here"));
                }
            },
            ("additionalProperties" | "items", Value::Bool(_)) => value.clone(),
            ("items" | "prefixItems", Value::Array(items)) if !items.is_empty() => {
                out.insert(
                    "prefixItems".to_owned(),
                    items.iter().map(|item| self.convert(item)).collect(),
                );
                return;
            }
            ("required", Value::Array(names)) => {
                let mut seen = HashSet::new();
                let names = names.iter().filter_map(Value::as_str);
                let names: Vec<&str> = names
                    .filter(|name| !absent.contains(name) && seen.insert(*name))
                    .collect();
                if names.is_empty() {
                    return;
                }
                names.into()
            }
            ("dependencies", Value::Object(map)) => return self.dependencies(map, out),
            ("required", Value::Bool(_)) | ("allOf", Value::Array(_)) | ("anyOf" | "oneOf", _) => {
                return;
            }
            (_, Value::Object(map)) if MAPS.contains(&keyword) => {
                let mut kept = Object::new();
                for (name, child) in map {
                    if keyword == "patternProperties" && schema::pattern::translate(name).is_err() {
                        self.flaws.note(
                            child,
                            "this pattern is unusable, so any property is taken here",
                        );
                        kept.insert(String::new(), json!({}));
                    } else if !absent.contains(name.as_str()) {
                        kept.insert(name.clone(), self.convert(child));
                    }
                }
                Value::Object(kept)
            }
            (_, Value::Object(_) | Value::Bool(_)) if SINGLE.contains(&keyword) => {
                self.convert(value)
            }
            ("$ref" | "allOf" | "prefixItems" | "required", _) => {
                return self.malformed(keyword, value);
            }
            _ if MAPS.contains(&keyword) || SINGLE.contains(&keyword) => {
                return self.malformed(keyword, value);
            }
            _ => return keywords::copy(keyword, value, out, self.flaws),
        };
        out.insert(keyword.to_owned(), converted);
    }

    /// Older drafts have one keyword for `dependentRequired` and `dependentSchemas`.
    fn dependencies(&mut self, map: &'a Object, out: &mut Object) {
        for (name, dependency) in map {
            let (keyword, converted) = if keywords::is_name_list(dependency) {
                ("dependentRequired", dependency.clone())
            } else {
                ("dependentSchemas", self.convert(dependency))
            };
            out.entry(keyword).or_insert_with(|| json!({}))[name] = converted;
        }
    }

    pub(super) fn malformed(&self, keyword: &str, value: &Value) {
        self.flaws.note(
            value,
            format!("`{keyword}` is dropped: it does not have the form that JSON Schema gives it"),
        );
    }

    /// Whether an `allOf` makes a new type, rather than wrapping one reference to give it a description.
    fn extends(&self, raw: &Value) -> bool {
        let adds = |part: &&Value| part.get("$ref").is_some() || part.get("properties").is_some();
        self.families.name_of(raw).is_some()
            || raw.list("allOf").iter().chain([raw]).filter(adds).count() > 1
    }

    /// A reference to the definition for what `reference` points to.
    pub(super) fn refer(&mut self, reference: &str, role: Role) -> Result<Value, String> {
        let raw = self.scope.resolve(reference)?;
        let role = if self.families.is_parent(raw) {
            role
        } else {
            Role::Used
        };
        if let Some(name) = self.names.get(&(address(raw), role)) {
            // A short reference can stand for a long name.
            if !self.scope.budgets.work.spend(name.len()) {
                return Err(OVERDRAWN.to_owned());
            }
            return Ok(schema::reference(name));
        }
        let name = match (role, self.families.name_of(raw)) {
            (Role::Used, Some(own)) if own != FILE && safe(own) == own => own.to_owned(),
            (Role::Used, _) => self.namer.free(reference, ""),
            (Role::Extended, _) => self.namer.free(reference, "Base"),
        };
        self.names.insert((address(raw), role), name.clone());
        self.pending.push(Pending {
            name: name.clone(),
            raw,
            role,
            hiding: None,
        });
        Ok(schema::reference(&name))
    }
}

/// JSON Schema's third draft, still common in documents, puts `required: true` on the property itself.
fn require_marked_properties(raw: &Value, absent: &NameSet, out: &mut Object) {
    let Some(Value::Object(properties)) = raw.get("properties") else {
        return;
    };
    let listed: HashSet<&str> = raw
        .list("required")
        .iter()
        .filter_map(Value::as_str)
        .collect();
    for (name, property) in properties {
        if property.get("required") == Some(&Value::Bool(true))
            && !absent.contains(name)
            && !listed.contains(name.as_str())
            && let Value::Array(required) = out.entry("required").or_insert_with(|| json!([]))
        {
            required.push(name.as_str().into());
        }
    }
}
