//! Gives every item, field and variant its Rust name.

use std::collections::{HashMap, HashSet};

use toolwire_spec::lower::Lowered;
use toolwire_spec::names::short_hash;
use toolwire_spec::selection::{Filter, Selection};
use toolwire_syntax::identifiers::{distinct, pascal, snake};

use super::{Field, Model, Origin, Shape, Type, Wrapper};

/// Names of nested types grow with each level. Past this they end in a hash.
const LONGEST: usize = 96;
/// The field for properties that a schema allows without naming them.
pub(crate) const REST: &str = "additional_properties";
/// The variant for values that the document does not list.
const UNLISTED: &str = "Unlisted";

/// The qualified name and the struct's name of each lowered tool. A filter has no effect on either.
pub(super) fn tool_names(lowered: &Lowered, selection: &Selection) -> Vec<(String, String)> {
    let unfiltered = Selection {
        filter: Filter::All,
        ..selection.clone()
    };
    let names: Vec<String> = unfiltered
        .names(&lowered.heads)
        .into_iter()
        .flatten()
        .collect();
    let wanted: Vec<(String, &str)> = names
        .iter()
        .map(|name| (pascal(name), name.as_str()))
        .collect();
    let ((standard, extra), mut taken) = (
        wanted.split_at(wanted.len() - lowered.extra),
        HashSet::new(),
    );
    let structs = [distinct(standard, &mut taken), distinct(extra, &mut taken)].concat();
    let positions: HashMap<(&str, &str), usize> = lowered
        .heads
        .iter()
        .enumerate()
        .map(|(at, head)| ((head.hash.as_str(), head.id.as_str()), at))
        .collect();
    let position = |tool: &toolwire_spec::lower::Tool| {
        positions[&(tool.head.hash.as_str(), tool.head.id.as_str())]
    };
    lowered
        .tools
        .iter()
        .map(position)
        .map(|at| (selection.qualify(&names[at]), structs[at].clone()))
        .collect()
}

/// The Rust name of each field. `has_rest` says whether the struct also has the field [`REST`].
pub(crate) fn fields(fields: &[Field], has_rest: bool) -> Vec<String> {
    let wanted: Vec<(String, &str)> = fields
        .iter()
        .map(|field| (snake(&field.label), field.label.as_str()))
        .collect();
    distinct(
        &wanted,
        &mut has_rest.then(|| REST.to_owned()).into_iter().collect(),
    )
}

/// The variant for each value of a string enum, and the variant for all other values.
pub(crate) fn choices(values: &[String]) -> (Vec<String>, String) {
    let wanted: Vec<(String, &str)> = values
        .iter()
        .map(|value| (pascal(value), value.as_str()))
        .collect();
    let listed = distinct(&wanted, &mut HashSet::new());
    let mut unlisted = UNLISTED.to_owned();
    while listed.contains(&unlisted) {
        unlisted += "Value";
    }
    (listed, unlisted)
}

pub(super) fn status(code: Option<u16>) -> String {
    const NAMES: [&str; 7] = [
        "Ok",
        "Created",
        "Accepted",
        "NonAuthoritative",
        "NoContent",
        "ResetContent",
        "PartialContent",
    ];
    match code {
        Some(code) => NAMES
            .get(usize::from(code).wrapping_sub(200))
            .map_or_else(|| format!("Status{code}"), |name| (*name).to_owned()),
        None => "Other".to_owned(),
    }
}

pub(super) fn failure(code: &str) -> String {
    let name = match code {
        "400" => "BadRequest",
        "401" => "Unauthorized",
        "403" => "Forbidden",
        "404" => "NotFound",
        "409" => "Conflict",
        "410" => "Gone",
        "412" => "PreconditionFailed",
        "422" => "Unprocessable",
        "429" => "TooManyRequests",
        "500" => "InternalServerError",
        "503" => "ServiceUnavailable",
        "4XX" => "ClientError",
        "5XX" => "ServerError",
        "DEFAULT" => "Other",
        other => {
            return format!(
                "Status{}",
                other.replace(|c: char| !c.is_ascii_alphanumeric(), "")
            );
        }
    };
    name.to_owned()
}

/// A schema that both requests and responses use keeps its name for responses, and is `<Name>Input` in requests.
pub(super) fn name_items(model: &mut Model) {
    let answered = model
        .items
        .iter()
        .filter(|item| item.origin == Origin::ResponseSchema);
    let answered: HashMap<String, bool> = answered
        .map(|item| (item.identity.clone(), item.is_extra))
        .collect();
    for item in model
        .items
        .iter_mut()
        .filter(|item| item.is_input && item.origin != Origin::Tool)
    {
        let owner = item.identity.split('/').next().unwrap_or_default();
        if answered
            .get(owner)
            .is_some_and(|is_extra| item.is_extra || !is_extra)
            && let Some(rest) = item.name.strip_prefix(&pascal(owner))
        {
            item.name = format!("{}Input{rest}", pascal(owner));
        }
    }
    let mut taken = HashSet::new();
    let origins = [
        Origin::ResponseSchema,
        Origin::RequestSchema,
        Origin::Inline,
    ];
    for (is_extra, origin) in [false, true]
        .into_iter()
        .flat_map(|is_extra| origins.map(|origin| (is_extra, origin)))
    {
        // An unnamed schema that came to a plain type needs no name.
        let needs_name = |item: &&mut super::Item| {
            (item.is_extra, item.origin) == (is_extra, origin)
                && !(origin == Origin::Inline && matches!(item.shape, Shape::Alias(_)))
        };
        let items: Vec<_> = model.items.iter_mut().filter(needs_name).collect();
        let wanted: Vec<(String, &str)> = items
            .iter()
            .map(|item| (shortened(&item.name), item.identity.as_str()))
            .collect();
        let names = distinct(&wanted, &mut taken);
        items
            .into_iter()
            .zip(names)
            .for_each(|(item, name)| item.name = name);
    }
    let is_enum: Vec<bool> = model
        .items
        .iter()
        .map(|item| matches!(item.shape, Shape::Enum(_)))
        .collect();
    for item in &mut model.items {
        match &mut item.shape {
            Shape::Alias(_) if item.origin == Origin::Inline => item.name.clear(),
            Shape::Union(variants) => {
                let mut seen: HashMap<String, usize> = HashMap::new();
                for variant in variants {
                    let name = if variant.name.is_empty() {
                        describe(&variant.kind, &is_enum)
                    } else {
                        variant.name.clone()
                    };
                    let count = seen
                        .entry(name.clone())
                        .and_modify(|count| *count += 1)
                        .or_insert(1);
                    // No other name holds a double underscore.
                    variant.name = if *count == 1 {
                        name
                    } else {
                        format!("{name}__{count}")
                    };
                }
            }
            _ => {}
        }
    }
}

fn shortened(name: &str) -> String {
    match name.get(..LONGEST) {
        Some(start) => format!("{start}_{}", short_hash(&[name])),
        None => name.to_owned(),
    }
}

/// The name of a variant that has none of its own, after the type that it holds.
fn describe(kind: &Type, is_enum: &[bool]) -> String {
    let name = match kind {
        Type::Wrapped(Wrapper::List | Wrapper::Map, inner)
            if matches!(**inner, Type::Wrapped(..)) =>
        {
            "Nested"
        }
        Type::Wrapped(Wrapper::List, inner) => return describe(inner, is_enum) + "List",
        Type::Wrapped(Wrapper::Map, _) => "Map",
        Type::Wrapped(Wrapper::Nullable | Wrapper::Boxed, inner) => {
            return describe(inner, is_enum);
        }
        Type::Formatted(_, plain) => return describe(plain, is_enum),
        Type::Item(index) if is_enum[*index] => "Choice",
        Type::Item(_) => "Object",
        Type::Any => "Any",
        Type::Unit => "Unit",
        Type::Bool => "Bool",
        Type::Integer => "Integer",
        Type::Float => "Float",
        Type::String => "String",
        Type::File => "File",
    };
    name.to_owned()
}

#[cfg(test)]
mod tests {
    use super::super::{Hint, Item, Presence, Variant};
    use super::*;

    fn item(name: &str, identity: &str, origin: Origin, is_input: bool) -> Item {
        let shape = Shape::Enum(Vec::new());
        Item {
            name: name.into(),
            identity: identity.into(),
            origin,
            is_input,
            is_extra: false,
            is_renamed: false,
            doc: String::new(),
            shape,
        }
    }

    fn named(items: Vec<Item>) -> Vec<Item> {
        let mut model = Model {
            untyped: Vec::new(),
            items,
            tools: Vec::new(),
        };
        name_items(&mut model);
        model.items
    }

    fn hashed(name: &str, text: &str) -> String {
        format!("{name}_{}", &short_hash(&[text])[..4])
    }

    #[test]
    fn a_status_has_its_standard_name_or_its_number() {
        for (code, name) in [
            (Some(200), "Ok"),
            (Some(201), "Created"),
            (Some(202), "Accepted"),
            (Some(203), "NonAuthoritative"),
            (Some(204), "NoContent"),
            (Some(205), "ResetContent"),
            (Some(206), "PartialContent"),
            (Some(207), "Status207"),
            (Some(101), "Status101"),
            (None, "Other"),
        ] {
            assert_eq!(status(code), name);
        }
    }

    #[test]
    fn a_variant_is_named_after_what_it_holds() {
        for (kind, name) in [
            (Type::Any, "Any"),
            (Type::Unit, "Unit"),
            (Type::Bool, "Bool"),
            (Type::Integer, "Integer"),
            (Type::Float, "Float"),
            (Type::String, "String"),
            (Type::File, "File"),
            (Type::Item(0), "Object"),
            (Type::Item(1), "Choice"),
            (Type::Item(1).within(Wrapper::List), "ChoiceList"),
            (Type::Float.within(Wrapper::Map), "Map"),
            (Type::Bool.within(Wrapper::Nullable), "Bool"),
            (
                Type::String.within(Wrapper::List).within(Wrapper::Map),
                "Nested",
            ),
        ] {
            assert_eq!(describe(&kind, &[false, true]), name);
        }
    }

    #[test]
    fn variants_that_want_one_name_are_numbered() {
        let variant = |name: &str| Variant {
            name: name.into(),
            kind: Type::Bool,
            hint: Hint::None,
        };
        let shape = Shape::Union(["", "Own", "", ""].map(variant).into());
        let items = named(vec![Item {
            shape,
            ..item("Either", "either", Origin::Inline, false)
        }]);
        let Shape::Union(variants) = &items[0].shape else {
            panic!("no union")
        };
        assert_eq!(
            variants.iter().map(|each| &each.name).collect::<Vec<_>>(),
            ["Bool", "Own", "Bool__2", "Bool__3"]
        );
    }

    #[test]
    fn responses_pick_their_names_before_requests_and_unnamed_schemas() {
        let rows = [
            (
                item("IssueState", "issue/state", Origin::Inline, true),
                "IssueInputState".to_owned(),
            ),
            (
                item("Issue", "issue", Origin::RequestSchema, true),
                "IssueInput".to_owned(),
            ),
            (
                item("Draft", "draft", Origin::RequestSchema, true),
                "Draft".to_owned(),
            ),
            (
                item("IssueState", "issue/state", Origin::Inline, false),
                hashed("IssueState", "issue/state"),
            ),
            (
                item("IssueState", "issue-state", Origin::ResponseSchema, false),
                "IssueState".to_owned(),
            ),
            (
                item("Issue", "issue", Origin::ResponseSchema, false),
                "Issue".to_owned(),
            ),
            (
                item("Issue", "issue", Origin::Tool, true),
                "Issue".to_owned(),
            ),
        ];
        let (items, expected): (Vec<Item>, Vec<String>) = rows.into_iter().unzip();
        assert_eq!(
            named(items)
                .into_iter()
                .map(|item| item.name)
                .collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn a_long_name_ends_in_a_hash_of_the_whole() {
        let (short, long) = ("A".repeat(95), "A".repeat(200));
        assert_eq!(shortened(&short), short);
        assert_eq!(
            shortened(&long),
            format!("{short}A_{}", short_hash(&[&long]))
        );
    }

    #[test]
    fn of_fields_that_want_one_name_only_the_exact_one_keeps_it() {
        let field = |key: &&str| Field {
            key: (*key).into(),
            label: (*key).into(),
            has_bare_list: false,
            presence: Presence::Optional,
            kind: Type::Any,
            doc: String::new(),
        };
        for (keys, has_rest, expected) in [
            (
                &["pageSize", "type", "self"][..],
                false,
                vec!["page_size".into(), "r#type".into(), "self_".into()],
            ),
            (&["+1", "2fa"], false, vec!["plus_1".into(), "_2fa".into()]),
            (
                &["pageSize", "page_size"],
                false,
                vec![hashed("page_size", "pageSize"), "page_size".into()],
            ),
            (&[REST], false, vec![REST.into()]),
            (&[REST], true, vec![hashed(REST, REST)]),
        ] {
            assert_eq!(
                fields(&keys.iter().map(field).collect::<Vec<_>>(), has_rest),
                expected
            );
        }
    }

    #[test]
    fn the_variant_for_unlisted_values_gives_way_to_listed_ones() {
        for (values, listed, unlisted) in [
            (["in-print", "-1"], ["InPrint", "Minus1"], "Unlisted"),
            (["unlisted", "1.10"], ["Unlisted", "V1_10"], "UnlistedValue"),
            (
                ["unlisted", "unlisted_value"],
                ["Unlisted", "UnlistedValue"],
                "UnlistedValueValue",
            ),
        ] {
            assert_eq!(
                choices(&values.map(String::from)),
                (listed.map(String::from).into(), unlisted.into())
            );
        }
    }
}
