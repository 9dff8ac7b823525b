//! Gives a neutral name to a type that several tools share, as the compiler and `Debug` would show one tool's for all.

use std::collections::{BTreeMap, HashMap, HashSet};

use toolwire_syntax::identifiers::capitalized;

use super::{Item, Model, Origin, Shape, Type};

/// Sets these names apart from whatever else a program imports beside `types::*`.
const PREFIX: &str = "Shared";
/// Words that come from a type's place, and say nothing of what it holds.
const VAGUE: [&str; 8] = [
    "Body", "Choice", "Created", "Item", "Object", "Ok", "Response", "Value",
];
const LONGEST: usize = 64;

/// Every earlier name stays. A type keeps its own if no neutral one is free.
pub(super) fn name_shared_types(model: &mut Model) {
    let tools: HashSet<&str> = model
        .tools
        .iter()
        .map(|tool| model.items[tool.item].name.as_str())
        .collect();
    let mut sharers: BTreeMap<usize, Vec<&Item>> = BTreeMap::new();
    for item in model
        .items
        .iter()
        .filter(|item| item.origin == Origin::Inline && !item.name.is_empty() && !item.is_extra)
    {
        if let Shape::Alias(Type::Item(kept)) = item.shape {
            sharers.entry(kept).or_default().push(item);
        }
    }
    let wishes = sharers.into_iter().filter_map(|(index, others)| {
        let kept = &model.items[index];
        let is_anothers = kept.origin == Origin::Inline
            && tools.contains(owner(kept))
            && others.iter().any(|other| owner(other) != owner(kept));
        is_anothers.then(|| (index, wished_names(kept, &others)))
    });
    let wishes: Vec<(usize, Vec<String>)> = wishes.collect();
    let mut claims: HashMap<&str, usize> = HashMap::new();
    for name in wishes
        .iter()
        .flat_map(|(_, names)| names)
        .chain(model.items.iter().map(|item| &item.name))
    {
        *claims.entry(name).or_default() += 1;
    }
    let free = |(index, names): &(usize, Vec<String>)| {
        Some((
            *index,
            names
                .iter()
                .find(|name| claims[name.as_str()] == 1)?
                .clone(),
        ))
    };
    for (index, neutral) in wishes.iter().filter_map(free).collect::<Vec<_>>() {
        let kept = &mut model.items[index];
        let (name, identity) = (
            std::mem::replace(&mut kept.name, neutral),
            kept.identity.clone(),
        );
        let (doc, shape) = (String::new(), Shape::Alias(Type::Item(index)));
        let earlier = Item {
            name,
            identity,
            is_renamed: true,
            doc,
            shape,
            ..*kept
        };
        model.items.push(earlier);
    }
}

/// The tool or the schema that holds the item.
fn owner(item: &Item) -> &str {
    item.identity.split('/').next().unwrap_or_default()
}

/// The words that all its names end in, and before them more and more of what it holds.
fn wished_names(kept: &Item, others: &[&Item]) -> Vec<String> {
    let own = kept.name.strip_prefix(owner(kept)).unwrap_or_default();
    let endings = own
        .match_indices(char::is_uppercase)
        .map(|(at, _)| &own[at..]);
    let ending = endings
        .into_iter()
        .find(|ending| others.iter().all(|other| other.name.ends_with(ending)))
        .unwrap_or_default();
    let members: Vec<&str> = match &kept.shape {
        Shape::Struct { fields, .. } => fields.iter().map(|field| field.key.as_str()).collect(),
        Shape::Enum(values) => values.iter().map(String::as_str).collect(),
        Shape::Union(variants) => variants
            .iter()
            .map(|variant| variant.name.as_str())
            .collect(),
        Shape::Alias(_) => Vec::new(),
    };
    if members.first() == Some(&"Variant1") {
        return Vec::new();
    }
    let is_vague = VAGUE
        .iter()
        .fold(ending.to_owned(), |rest, word| rest.replace(word, ""))
        .is_empty();
    let (least, most) = if is_vague {
        (members.len().min(2), members.len().min(4))
    } else {
        (0, members.len().min(4))
    };
    let name = |count: usize| {
        let held: String = members[..count]
            .iter()
            .map(|member| capitalized(member))
            .collect();
        format!(
            "{PREFIX}{}{ending}",
            if members.is_empty() { "Empty" } else { &held }
        )
    };
    let mut names: Vec<String> = (least..=most)
        .map(name)
        .filter(|name| name.len() <= LONGEST)
        .collect();
    names.dedup();
    names
}
