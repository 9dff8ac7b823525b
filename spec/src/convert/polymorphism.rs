//! Unions, and the subtypes behind a discriminator.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::inherited::{Question, descends};
use super::name_set::NameSet;
use super::schemas::{Direction, Role};
use super::{Schemas, marks};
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
        let mut children: HashMap<usize, Vec<&Value>> = HashMap::new();
        for (_, child) in &named {
            for parent in child
                .list("allOf")
                .iter()
                .filter_map(|member| scope.resolve(member.text("$ref")?).ok())
            {
                children.entry(address(parent)).or_default().push(child);
            }
        }
        let names = named
            .into_iter()
            .map(|(name, schema)| (address(schema), name.as_str()))
            .collect();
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
        tag_property(raw).is_some()
            && (self.children.contains_key(&address(raw))
                || (!lists_branches(raw)
                    && raw["discriminator"]["mapping"]
                        .as_object()
                        .is_some_and(|map| !map.is_empty())))
    }

    fn descendants(&self, raw: &'a Value, work: &Budget) -> Vec<&'a Value> {
        let (mut found, mut seen) = (vec![raw], HashSet::from([address(raw)]));
        let mut next = 0;
        while let Some(parent) = found.get(next) {
            let children = self
                .children
                .get(&address(parent))
                .into_iter()
                .flatten()
                .take_while(|_| work.spend(STEP));
            found.extend(children.filter(|child| seen.insert(address(child))));
            next += 1;
        }
        found.split_off(1)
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
        let open_parent =
            role == Role::Used && self.families.is_parent(raw) && !lists_branches(raw);
        let (Some(property), Some(name), true) =
            (tag_property(raw), self.families.name_of(raw), open_parent)
        else {
            return self.convert_within(raw, role, &Default::default(), 0);
        };
        let (mut subtypes, _) = self.mapped(raw);
        let mapped: HashSet<usize> = subtypes
            .iter()
            .map(|subtype| address(subtype.raw))
            .collect();
        for child in self.families.descendants(raw, &self.scope.budgets.work) {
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
        subtypes.retain(|subtype| address(subtype.raw) != address(raw));
        let (mut branches, mut all_tags) = (Vec::new(), Vec::new());
        for subtype in subtypes {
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
        if let Some(description) = raw.text("description") {
            union["description"] = description.into();
        }
        union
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
            if raw.list(keyword).is_empty() {
                self.malformed(keyword, listed);
                continue;
            }
            let (mapped, unplaced) = self.mapped(raw);
            if let Some(property) = tag_property(raw)
                .filter(|_| self.direction == Direction::Input && !unplaced.is_empty())
            {
                let tags = mapped
                    .iter()
                    .flat_map(|subtype| &subtype.tags)
                    .chain(&unplaced);
                marks::note_tags(property, &tags.copied().collect::<Vec<_>>(), out);
            }
            let mapped = mapped
                .into_iter()
                .map(|subtype| (address(subtype.raw), subtype))
                .collect();
            let branches: Vec<Value> = raw
                .list(keyword)
                .iter()
                .map(|branch| self.branch(raw, branch, absent, &mapped))
                .collect();
            let inherits = |branch: &'a Value| descends(branch, raw, &self.scope);
            if self.families.is_parent(raw) && raw.list(keyword).iter().all(inherits) {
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
        let schema = self.convert_within(branch, role, &Default::default(), 0);
        let subtype = mapped.get(&address(target));
        if !self.scope.budgets.work.spend(
            subtype.map_or_else(|| 2 * text_weight(property), |known| known.weight(property)),
        ) {
            return schema;
        }
        let tag = match (subtype, self.families.name_of(target)) {
            (Some(subtype), _) => json!({ "enum": subtype.tags }),
            // The standard makes the schema's name the tag, but too many documents mean otherwise to enforce it.
            (None, Some(name))
                if !self
                    .inherited
                    .ask(Question::Enumerated, target, &self.scope)
                    .contains(property) =>
            {
                json!({ "examples": [name] })
            }
            (None, _) => json!({}),
        };
        tagged(schema, property, tag)
    }

    /// The subtypes that the discriminator's `mapping` names, and the tags that lead nowhere.
    fn mapped(&self, raw: &'a Value) -> (Vec<Subtype<'a>>, Vec<&'a str>) {
        let (mut subtypes, mut places, mut unplaced) =
            (Vec::<Subtype>::new(), HashMap::new(), Vec::new());
        for (tag, value) in raw["discriminator"].entries("mapping") {
            let text = value.as_str().unwrap_or_default();
            let reference = if text.contains(['#', '/']) {
                text.to_owned()
            } else {
                self.families.reference(text)
            };
            match self.scope.resolve(&reference) {
                Ok(target) => match *places.entry(address(target)).or_insert(subtypes.len()) {
                    place if place < subtypes.len() => subtypes[place].tags.push(tag),
                    _ => subtypes.push(Subtype {
                        raw: target,
                        reference,
                        tags: vec![tag],
                    }),
                },
                // A bundler that copies the branches in leaves the mapping pointing to their files. No subtype is lost.
                Err(_) if lists_branches(raw) => unplaced.push(tag.as_str()),
                Err(reason) => self
                    .flaws
                    .note(value, format!("this subtype is dropped: {reason}")),
            }
        }
        (subtypes, unplaced)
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
