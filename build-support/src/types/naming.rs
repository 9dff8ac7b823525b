//! Gives every item and variant its Rust name.

use std::collections::{HashMap, HashSet};

use toolwire_spec::lower::Lowered;
use toolwire_spec::names::short_hash;
use toolwire_spec::selection::{Filter, Selection};
use toolwire_syntax::identifiers::{distinct, pascal};

use super::{Model, Origin, Shape, Type, Wrapper};

/// Names of nested types grow with each level. Past this they end in a hash.
const LONGEST: usize = 96;

/// The qualified name and the struct's name of each lowered tool. A filter has no effect on either.
pub(super) fn tool_names(lowered: &Lowered, selection: &Selection) -> Vec<(String, String)> {
    let unfiltered = Selection { filter: Filter::All, ..selection.clone() };
    let names: Vec<String> = unfiltered.names(&lowered.heads).into_iter().flatten().collect();
    let wanted: Vec<(String, &str)> = names.iter().map(|name| (pascal(name), name.as_str())).collect();
    let structs = distinct(&wanted, &mut HashSet::new());
    let positions: HashMap<(&str, &str), usize> =
        lowered.heads.iter().enumerate().map(|(at, head)| ((head.hash.as_str(), head.id.as_str()), at)).collect();
    let position = |tool: &toolwire_spec::lower::Tool| positions[&(tool.head.hash.as_str(), tool.head.id.as_str())];
    lowered.tools.iter().map(position).map(|at| (selection.qualify(&names[at]), structs[at].clone())).collect()
}

pub(super) fn status(code: Option<u16>) -> String {
    const NAMES: [&str; 7] =
        ["Ok", "Created", "Accepted", "NonAuthoritative", "NoContent", "ResetContent", "PartialContent"];
    match code {
        Some(code) => NAMES
            .get(usize::from(code).wrapping_sub(200))
            .map_or_else(|| format!("Status{code}"), |name| (*name).to_owned()),
        None => "Other".to_owned(),
    }
}

/// A schema that both requests and responses use keeps its name for responses, and is `<Name>Input` in requests.
pub(super) fn name_items(model: &mut Model) {
    let answered = model.items.iter().filter(|item| item.origin == Origin::ResponseSchema);
    let answered: HashSet<String> = answered.map(|item| item.identity.clone()).collect();
    for item in model.items.iter_mut().filter(|item| item.is_input && item.origin != Origin::Tool) {
        let owner = item.identity.split('/').next().unwrap_or_default();
        if answered.contains(owner)
            && let Some(rest) = item.name.strip_prefix(&pascal(owner))
        {
            item.name = format!("{}Input{rest}", pascal(owner));
        }
    }
    let mut taken = HashSet::new();
    for origin in [Origin::ResponseSchema, Origin::RequestSchema, Origin::Inline] {
        // An unnamed schema that came to a plain type needs no name.
        let needs_name = |item: &&mut super::Item| {
            item.origin == origin && !(origin == Origin::Inline && matches!(item.shape, Shape::Alias(_)))
        };
        let items: Vec<_> = model.items.iter_mut().filter(needs_name).collect();
        let short = |name: &str| match name.get(..LONGEST) {
            Some(start) => format!("{start}_{}", short_hash(&[name])),
            None => name.to_owned(),
        };
        let wanted: Vec<(String, &str)> =
            items.iter().map(|item| (short(&item.name), item.identity.as_str())).collect();
        let names = distinct(&wanted, &mut taken);
        items.into_iter().zip(names).for_each(|(item, name)| item.name = name);
    }
    let is_enum: Vec<bool> = model.items.iter().map(|item| matches!(item.shape, Shape::Enum(_))).collect();
    for item in &mut model.items {
        match &mut item.shape {
            Shape::Alias(_) if item.origin == Origin::Inline => item.name.clear(),
            Shape::Union(variants) => {
                let mut seen: HashMap<String, usize> = HashMap::new();
                for variant in variants {
                    let name =
                        if variant.name.is_empty() { describe(&variant.kind, &is_enum) } else { variant.name.clone() };
                    let count = seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                    // No other name holds a double underscore.
                    variant.name = if *count == 1 { name } else { format!("{name}__{count}") };
                }
            }
            _ => {}
        }
    }
}

fn describe(kind: &Type, is_enum: &[bool]) -> String {
    match kind {
        Type::Wrapped(Wrapper::List | Wrapper::Map, inner) if matches!(**inner, Type::Wrapped(..)) => {
            "Nested".to_owned()
        }
        Type::Wrapped(Wrapper::List, inner) => describe(inner, is_enum) + "List",
        Type::Wrapped(Wrapper::Map, _) => "Map".to_owned(),
        Type::Wrapped(_, inner) => describe(inner, is_enum),
        Type::Item(index) => if is_enum[*index] { "Choice" } else { "Object" }.to_owned(),
        plain => format!("{plain:?}"),
    }
}
