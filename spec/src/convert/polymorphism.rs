//! Unions, and the subtypes behind a discriminator.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Map, Value, json};

use super::Schemas;
use super::inherited::{Question, descends};
use super::name_set::NameSet;
use super::schemas::{Direction, Role};
use crate::budget::{Budget, OBJECT, STEP, text_weight};
use crate::json::Members;
use crate::references::Scope;
use crate::references::address;

/// A document's named schemas, and which of them extend which.
pub(super) struct Families<'a> {
    names: HashMap<usize, &'a str>,
    /// What a schema's name is appended to, to make a reference.
    prefix: &'static str,
    children: HashMap<usize, Vec<&'a Value>>,
}

impl<'a> Families<'a> {
    pub fn of(scope: &Scope<'a>) -> Self {
        let (prefix, named): (_, Vec<_>) = match scope.root.get("components") {
            Some(components) => (
                "#/components/schemas/",
                components.entries("schemas").collect(),
            ),
            None => (
                "#/definitions/",
                scope.root.entries("definitions").collect(),
            ),
        };
        let mut names = HashMap::new();
        let mut children: HashMap<usize, Vec<&Value>> = HashMap::new();
        for (name, schema) in named {
            names.insert(address(schema), name.as_str());
            for member in schema.list("allOf") {
                if let Some(reference) = member.text("$ref")
                    && let Ok(parent) = scope.resolve(reference)
                {
                    children.entry(address(parent)).or_default().push(schema);
                }
            }
        }
        Self {
            names,
            prefix,
            children,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.names.values().copied()
    }

    pub fn name_of(&self, raw: &Value) -> Option<&'a str> {
        self.names.get(&address(raw)).copied()
    }

    /// Whether the schema has a discriminator and subtypes, so that using it and extending it differ.
    pub fn is_parent(&self, raw: &Value) -> bool {
        if tag_property(raw).is_none() {
            return false;
        }
        let has_mapping = raw["discriminator"]["mapping"]
            .as_object()
            .is_some_and(|mapping| !mapping.is_empty());
        self.children.contains_key(&address(raw)) || (has_mapping && !lists_branches(raw))
    }

    fn descendants(&self, raw: &'a Value, work: &Budget) -> Vec<&'a Value> {
        let mut found = Vec::new();
        let mut seen = HashSet::from([address(raw)]);
        let mut pending = VecDeque::from([raw]);
        while let Some(parent) = pending.pop_front() {
            for &child in self.children.get(&address(parent)).into_iter().flatten() {
                if !work.spend(STEP) {
                    return found;
                }
                if seen.insert(address(child)) {
                    found.push(child);
                    pending.push_back(child);
                }
            }
        }
        found
    }

    fn reference(&self, name: &str) -> String {
        format!(
            "{}{}",
            self.prefix,
            name.replace('~', "~0").replace('/', "~1")
        )
    }
}

/// Swagger gives the property's name alone.
fn tag_property(raw: &Value) -> Option<&str> {
    let discriminator = raw.get("discriminator")?;
    discriminator
        .as_str()
        .or_else(|| discriminator.text("propertyName"))
}

fn lists_branches(raw: &Value) -> bool {
    !raw.list("oneOf").is_empty() || !raw.list("anyOf").is_empty()
}

#[derive(Default)]
struct Mapping<'a> {
    subtypes: Vec<Subtype<'a>>,
    /// The tags whose schema could not be found.
    unresolved: Vec<&'a str>,
}

struct Subtype<'a> {
    raw: &'a Value,
    reference: String,
    tags: Vec<&'a str>,
}

impl Subtype<'_> {
    /// What its branch counts for. A subtype has one under each of its ancestors.
    fn weight(&self, property: &str) -> usize {
        3 * OBJECT
            + 2 * text_weight(property)
            + 2 * self.tags.iter().map(|tag| text_weight(tag)).sum::<usize>()
    }
}

impl<'a> Schemas<'a> {
    /// Converts a named schema. A parent that is used stands for each of its subtypes, or for itself with another tag.
    pub(super) fn definition(&mut self, raw: &'a Value, role: Role) -> Value {
        if role == Role::Used
            && self.families.is_parent(raw)
            && !lists_branches(raw)
            && let Some(property) = tag_property(raw)
            && let Some(name) = self.families.name_of(raw)
        {
            return self.union_of_subtypes(raw, name, property);
        }
        self.convert_within(raw, role, &NameSet::default(), 0)
    }

    fn union_of_subtypes(&mut self, parent: &'a Value, name: &str, property: &str) -> Value {
        let mut branches = Vec::new();
        let mut all_tags = Vec::new();
        for subtype in self.subtypes(parent) {
            self.scope.budgets.work.spend(subtype.weight(property));
            if let Ok(branch) = self.refer(&subtype.reference, Role::Extended) {
                branches.push(tagged(branch, property, json!({ "enum": subtype.tags })));
                all_tags.extend(subtype.tags);
            }
        }
        if let Ok(mut itself) = self.refer(&self.families.reference(name), Role::Extended) {
            if !all_tags.is_empty() {
                itself["properties"] = json!({ property: { "not": { "enum": all_tags } } });
            }
            branches.push(itself);
        }
        let mut union = json!({ "anyOf": branches });
        if let Some(description) = parent.text("description") {
            union["description"] = description.into();
        }
        union
    }

    /// The schemas that the parent's mapping names, and then the others that extend it.
    fn subtypes(&self, parent: &'a Value) -> Vec<Subtype<'a>> {
        let mut subtypes = self.mapping(parent).subtypes;
        let mapped: HashSet<usize> = subtypes
            .iter()
            .map(|subtype| address(subtype.raw))
            .collect();
        for child in self.families.descendants(parent, &self.scope.budgets.work) {
            if let Some(name) = self.families.name_of(child)
                && !mapped.contains(&address(child))
            {
                let tag = child
                    .text("x-ms-discriminator-value")
                    .or(child.text("x-discriminator-value"))
                    .unwrap_or(name);
                subtypes.push(Subtype {
                    raw: child,
                    reference: self.families.reference(name),
                    tags: vec![tag],
                });
            }
        }
        subtypes.retain(|subtype| address(subtype.raw) != address(parent));
        subtypes
    }

    /// Writes `anyOf` and `oneOf` alike as `anyOf`, since the branches of real documents overlap.
    pub(super) fn unions(
        &mut self,
        raw: &'a Value,
        role: Role,
        absent: &NameSet<'a>,
        out: &mut Map<String, Value>,
    ) {
        if role == Role::Extended && self.families.is_parent(raw) {
            return;
        }
        for keyword in ["anyOf", "oneOf"] {
            let Some(listed) = raw.get(keyword) else {
                continue;
            };
            let written = raw.list(keyword);
            if written.is_empty() {
                self.malformed(keyword, listed);
                continue;
            }
            let mapping = self.mapping(raw);
            // No branch shows a tag whose subtype was not found, so the discriminator is kept for the model to see.
            if self.direction == Direction::Input
                && !mapping.unresolved.is_empty()
                && let Some(property) = tag_property(raw)
            {
                let resolved = mapping.subtypes.iter().flat_map(|subtype| &subtype.tags);
                let tags: Vec<&str> = resolved.chain(&mapping.unresolved).copied().collect();
                out.insert(
                    "discriminator".to_owned(),
                    json!({ "propertyName": property, "x-tags": tags }),
                );
            }
            let mapped = mapping
                .subtypes
                .into_iter()
                .map(|subtype| (address(subtype.raw), subtype))
                .collect();
            let branches: Vec<Value> = written
                .iter()
                .map(|branch| self.branch(raw, branch, absent, &mapped))
                .collect();
            // Branches that extend the parent repeat all that it says.
            if self.families.is_parent(raw)
                && written
                    .iter()
                    .all(|branch| descends(branch, raw, &self.scope))
            {
                out.retain(|keyword, _| keyword == "description");
            }
            if !out.contains_key("anyOf") {
                out.insert("anyOf".to_owned(), branches.into());
            } else if let Value::Array(members) = out.entry("allOf").or_insert_with(|| json!([])) {
                members.push(json!({ "anyOf": branches }));
            }
        }
    }

    fn branch(
        &mut self,
        union: &'a Value,
        branch: &'a Value,
        absent: &NameSet<'a>,
        mapped: &HashMap<usize, Subtype<'a>>,
    ) -> Value {
        let target = branch
            .text("$ref")
            .and_then(|reference| self.scope.resolve(reference).ok());
        let (Some(property), Some(target)) = (tag_property(union), target) else {
            return self.convert_within(branch, Role::Used, absent, 0);
        };
        let role = if address(target) == address(union) {
            Role::Extended
        } else {
            Role::Used
        };
        let schema = self.convert_within(branch, role, &NameSet::default(), 0);
        let subtype = mapped.get(&address(target));
        let cost = match subtype {
            Some(subtype) => subtype.weight(property),
            None => 2 * text_weight(property),
        };
        if !self.scope.budgets.work.spend(cost) {
            return schema;
        }
        let tag = if let Some(subtype) = subtype {
            json!({ "enum": subtype.tags })
        } else if let Some(name) = self.families.name_of(target)
            && !self
                .inherited
                .ask(Question::Enumerated, target, &self.scope)
                .contains(property)
        {
            // The standard makes the schema's name the tag, but too many documents mean otherwise to enforce it.
            json!({ "examples": [name] })
        } else {
            json!({})
        };
        tagged(schema, property, tag)
    }

    /// Reads the discriminator's `mapping`.
    fn mapping(&self, raw: &'a Value) -> Mapping<'a> {
        let mut mapping = Mapping::default();
        let mut positions: HashMap<usize, usize> = HashMap::new();
        for (tag, value) in raw["discriminator"].entries("mapping") {
            let text = value.as_str().unwrap_or_default();
            let reference = if text.contains(['#', '/']) {
                text.to_owned()
            } else {
                self.families.reference(text)
            };
            match self.scope.resolve(&reference) {
                Ok(target) => match positions.get(&address(target)) {
                    Some(&position) => mapping.subtypes[position].tags.push(tag),
                    None => {
                        positions.insert(address(target), mapping.subtypes.len());
                        mapping.subtypes.push(Subtype {
                            raw: target,
                            reference,
                            tags: vec![tag],
                        });
                    }
                },
                // A bundler that copies the branches in leaves the mapping pointing to their files. No subtype is lost.
                Err(_) if lists_branches(raw) => mapping.unresolved.push(tag),
                Err(reason) => self
                    .flaws
                    .note(value, format!("this subtype is dropped: {reason}")),
            }
        }
        mapping
    }
}

fn tagged(mut branch: Value, property: &str, tag: Value) -> Value {
    if branch.get("$ref").is_some()
        && branch.get("properties").is_none()
        && branch.get("required").is_none()
    {
        branch["properties"] = json!({ property: tag });
        branch["required"] = json!([property]);
    }
    branch
}
