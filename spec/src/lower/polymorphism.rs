//! Unions, and the subtypes behind a discriminator.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::schemas::Role;
use super::scope::address;
use super::{Schemas, Scope};
use crate::json::Members;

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
            Some(components) => ("#/components/schemas/", components.entries("schemas").collect()),
            None => ("#/definitions/", scope.root.entries("definitions").collect()),
        };
        let mut children: HashMap<usize, Vec<&Value>> = HashMap::new();
        for (_, child) in &named {
            for parent in child.list("allOf").iter().filter_map(|member| scope.resolve(member.text("$ref")?).ok()) {
                children.entry(address(parent)).or_default().push(child);
            }
        }
        let names = named.into_iter().map(|(name, schema)| (address(schema), name.as_str())).collect();
        Self { names, prefix, children }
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
                || (!lists_branches(raw) && raw["discriminator"].entries("mapping").next().is_some()))
    }

    fn descendants(&self, raw: &'a Value) -> Vec<&'a Value> {
        let (mut found, mut seen) = (vec![raw], HashSet::from([address(raw)]));
        let mut next = 0;
        while let Some(parent) = found.get(next) {
            let children = self.children.get(&address(parent)).into_iter().flatten();
            found.extend(children.filter(|child| seen.insert(address(child))));
            next += 1;
        }
        found.split_off(1)
    }

    fn reference(&self, name: &str) -> String {
        format!("{}{}", self.prefix, name.replace('~', "~0").replace('/', "~1"))
    }
}

/// Swagger gives the property's name alone.
fn tag_property(raw: &Value) -> Option<&str> {
    let discriminator = raw.get("discriminator")?;
    discriminator.as_str().or_else(|| discriminator.text("propertyName"))
}

fn lists_branches(raw: &Value) -> bool {
    !raw.list("oneOf").is_empty() || !raw.list("anyOf").is_empty()
}

struct Subtype<'a> {
    raw: &'a Value,
    reference: String,
    tags: Vec<&'a str>,
}

impl<'a> Schemas<'a> {
    /// Converts a named schema. A parent that is used stands for each of its subtypes, or for itself with another tag.
    pub(super) fn definition(&mut self, raw: &'a Value, role: Role) -> Value {
        let open_parent = role == Role::Used && self.families.is_parent(raw) && !lists_branches(raw);
        let (Some(property), Some(name), true) = (tag_property(raw), self.families.name_of(raw), open_parent) else {
            return self.convert_within(raw, role, &Default::default(), 0);
        };
        let mut subtypes = self.mapped(raw);
        for child in self.families.descendants(raw) {
            if let Some(name) = self.families.name_of(child)
                && !subtypes.iter().any(|known| address(known.raw) == address(child))
            {
                let tag =
                    child.text("x-ms-discriminator-value").or(child.text("x-discriminator-value")).unwrap_or(name);
                subtypes.push(Subtype { raw: child, reference: self.families.reference(name), tags: vec![tag] });
            }
        }
        subtypes.retain(|subtype| address(subtype.raw) != address(raw));
        let (mut branches, mut all_tags) = (Vec::new(), Vec::new());
        for subtype in subtypes {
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
        absent: &BTreeSet<&'a str>,
        out: &mut Map<String, Value>,
    ) {
        if role == Role::Extended && self.families.is_parent(raw) {
            return;
        }
        for keyword in ["anyOf", "oneOf"] {
            let Some(listed) = raw.get(keyword) else { continue };
            if raw.list(keyword).is_empty() {
                self.malformed(keyword, listed);
                continue;
            }
            let mapped = self.mapped(raw);
            let branches: Vec<Value> =
                raw.list(keyword).iter().map(|branch| self.branch(raw, branch, absent, &mapped)).collect();
            let inherits = |branch: &'a Value| self.family(branch).iter().any(|part| address(part) == address(raw));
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
        absent: &BTreeSet<&'a str>,
        mapped: &[Subtype<'a>],
    ) -> Value {
        let target = branch.text("$ref").and_then(|reference| self.scope.resolve(reference).ok());
        let (Some(property), Some(target)) = (tag_property(union), target) else {
            return self.convert_within(branch, Role::Used, absent, 0);
        };
        let role = if address(target) == address(union) { Role::Extended } else { Role::Used };
        let schema = self.convert_within(branch, role, &Default::default(), 0);
        let tag = match mapped.iter().find(|subtype| address(subtype.raw) == address(target)) {
            Some(subtype) => json!({ "enum": subtype.tags }),
            None => {
                let lists_values = |part: &&'a Value| {
                    let declared = self.family(&part["properties"][property]);
                    declared.iter().any(|each| each.get("enum").or(each.get("const")).is_some())
                };
                // The standard makes the schema's name the tag, but too many documents mean otherwise to enforce it.
                let name = self.families.name_of(target).filter(|_| !self.family(target).iter().any(lists_values));
                name.map_or_else(|| json!({}), |name| json!({ "examples": [name] }))
            }
        };
        tagged(schema, property, tag)
    }

    /// The subtypes that the discriminator's `mapping` names.
    fn mapped(&self, raw: &'a Value) -> Vec<Subtype<'a>> {
        let mut subtypes: Vec<Subtype> = Vec::new();
        for (tag, value) in raw["discriminator"].entries("mapping") {
            let text = value.as_str().unwrap_or_default();
            let reference = if text.contains(['#', '/']) { text.to_owned() } else { self.families.reference(text) };
            match self.scope.resolve(&reference) {
                Ok(target) => match subtypes.iter_mut().find(|known| address(known.raw) == address(target)) {
                    Some(known) => known.tags.push(tag),
                    None => subtypes.push(Subtype { raw: target, reference, tags: vec![tag] }),
                },
                Err(reason) => self.flaws.note(value, format!("this subtype is dropped: {reason}")),
            }
        }
        subtypes
    }
}

fn tagged(mut branch: Value, property: &str, tag: Value) -> Value {
    if branch.get("$ref").is_some() && branch.get("properties").is_none() && branch.get("required").is_none() {
        branch["properties"] = json!({ property: tag });
        branch["required"] = json!([property]);
    }
    branch
}
