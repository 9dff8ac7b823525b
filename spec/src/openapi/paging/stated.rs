//! Paging that a document states in an extension: toolwire's own, or a generator's.

use serde_json::Value;

use super::Candidate;
use crate::definition::BODY;
use crate::json::Members;
use crate::page_plan::{PageInput, Paging, Role};
use crate::references::Flaws;

/// `false`, `true`, or an object of [`MEMBERS`].
pub(super) const KEY: &str = "x-toolwire-paging";
const MEMBERS: [&str; 7] = [
    "items", "next", "cursor", "page", "offset", "after", "first",
];
const ROLES: [(&str, Role); 4] = [
    ("cursor", Role::Cursor),
    ("page", Role::Page),
    ("offset", Role::Offset),
    ("after", Role::AfterId),
];

#[derive(Default)]
struct Stated<'a> {
    items: Option<&'a str>,
    next: Option<&'a str>,
    input: Option<(&'a str, Role)>,
    first: Option<i64>,
}

/// Puts what the operation states over what has been inferred, and says whether it states anything.
pub(super) fn apply(
    operation: &Value,
    candidates: &[Candidate],
    paging: &mut Paging,
    flaws: &Flaws,
) -> bool {
    let Some(Stated {
        items,
        next,
        input,
        first,
    }) = own(operation, flaws).or_else(|| of_generators(operation))
    else {
        return false;
    };
    paging.is_shown = true;
    if let Some(items) = items.and_then(place) {
        paging.lists.retain(|other| *other != items);
        paging.lists.insert(0, items);
        paging.is_sure = true;
    }
    paging.next = next.and_then(place).filter(|next| !next.is_empty());
    let Some((name, role)) = input else {
        return true;
    };
    let name = name.strip_prefix("$request.").unwrap_or(name);
    let is_named = |each: &&Candidate| {
        [name.to_owned(), format!("{BODY}.{name}")].contains(&each.place.join("."))
    };
    match candidates.iter().find(is_named) {
        Some(Candidate { place, name, .. }) => {
            let inferred = paging.inputs.iter().find(|mover| mover.place == *place);
            // Fern calls a page's number an offset too.
            let is_page = operation.get(KEY).is_none()
                && inferred.is_some_and(|mover| mover.role == Role::Page && role == Role::Offset);
            let first = first.or(inferred.and_then(|mover| mover.first));
            paging.inputs = vec![PageInput {
                place: place.clone(),
                name: name.clone(),
                role: if is_page { Role::Page } else { role },
                first,
            }];
        }
        None if operation.get(KEY).is_some() => {
            flaws.drop_paging(
                &operation[KEY],
                &format!("the operation has no input `{name}`"),
            );
        }
        None => {}
    }
    true
}

fn own<'a>(operation: &'a Value, flaws: &Flaws) -> Option<Stated<'a>> {
    let stated = operation.get(KEY)?;
    let unknown = stated
        .as_object()
        .into_iter()
        .flatten()
        .find(|(key, _)| !MEMBERS.contains(&key.as_str()));
    if unknown.is_some() || !(stated.is_object() || stated.is_boolean()) {
        flaws.drop_paging(
            stated,
            &format!(
                "it takes `true`, `false`, or an object of `{}`",
                MEMBERS.join("`, `")
            ),
        );
    }
    let input = ROLES
        .iter()
        .find_map(|(key, role)| Some((stated.text(key)?, *role)));
    Some(Stated {
        items: stated.text("items"),
        next: stated.text("next"),
        input,
        first: stated["first"].as_i64(),
    })
}

pub(super) fn has_generators(operation: &Value) -> bool {
    of_generators(operation).is_some()
}

fn of_generators(operation: &Value) -> Option<Stated<'_>> {
    if let Some(azure) = operation.get("x-ms-pageable") {
        let next = Some(azure.text("nextLinkName")?);
        return Some(Stated {
            items: azure.text("itemName"),
            next,
            ..Stated::default()
        });
    }
    if let Some(speakeasy) = operation.get("x-speakeasy-pagination") {
        let outputs = &speakeasy["outputs"];
        let role = |input: &Value| {
            ROLES
                .iter()
                .find(|(name, _)| input.text("type") == Some(name))
                .map(|(_, role)| *role)
        };
        let input = speakeasy
            .list("inputs")
            .iter()
            .find_map(|input| Some((input.text("name")?, role(input)?)));
        let next = outputs.text("nextCursor").or(outputs.text("nextUrl"));
        // A cursor that is taken from the last item has no plain place.
        let input = input.filter(|_| next.is_none_or(|next| place(next).is_some()));
        return Some(Stated {
            items: outputs.text("results"),
            next,
            input,
            first: None,
        });
    }
    let fern = operation
        .get("x-fern-pagination")
        .filter(|stated| **stated != false)?;
    let input = ROLES
        .iter()
        .find_map(|(key, role)| Some((fern.text(key)?, *role)));
    let next = ["next_cursor", "next_uri", "next_path"]
        .iter()
        .find_map(|key| fern.text(key));
    Some(Stated {
        items: fern.text("results"),
        next,
        input,
        first: None,
    })
}

/// Reads `a.b`, `$.a.b` and `$response.a.b`. `@odata.nextLink` is one name.
fn place(text: &str) -> Option<Vec<String>> {
    let names = text
        .strip_prefix("$response")
        .or(text.strip_prefix('$'))
        .unwrap_or(text);
    if names.starts_with('@') || names.starts_with("odata.") {
        return Some(vec![names.to_owned()]);
    }
    let is_plain = text.len() < 300 && !names.contains(['[', '*']);
    is_plain.then(|| {
        names
            .split('.')
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect()
    })
}
