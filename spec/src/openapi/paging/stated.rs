//! Paging that a document states in an extension: toolwire's own, or a generator's.

use serde_json::Value;

use super::Candidate;
use crate::definition::BODY;
use crate::json::{Members, excerpt};
use crate::page_plan::{PageInput, Paging, Role};
use crate::references::Flaws;

/// `false`, `true`, or an object of [`MEMBERS`].
pub(super) const KEY: &str = crate::extensions::PAGING;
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
    }) = own(operation).or_else(|| of_generators(operation))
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
            let name = excerpt(name, 100);
            flaws.refuse(
                &operation[KEY],
                format!("`{KEY}` names `{name}`, but the operation has no such input"),
            );
        }
        None => {}
    }
    true
}

/// What is wrong with the value of toolwire's own extension, if anything.
pub(super) fn check(stated: &Value) -> Result<(), String> {
    let known = MEMBERS.join("`, `");
    let members = match stated {
        Value::Bool(_) => return Ok(()),
        Value::Object(members) if !members.is_empty() => members,
        _ => {
            return Err(format!(
                "`{KEY}` takes `true` or `false` without quotes, or an object with some of `{known}`"
            ));
        }
    };
    for (key, value) in members {
        let (is_sound, expected) = match key.as_str() {
            "items" | "next" => {
                // An empty path is the reply itself, which may be the list but not its cursor.
                let path = value.as_str().and_then(place);
                (
                    path.is_some_and(|path| key == "items" || !path.is_empty()),
                    "a path in the reply, such as `result.rows`",
                )
            }
            "first" => (value.is_i64(), "a whole number"),
            "cursor" | "page" | "offset" | "after" => (value.is_string(), "the name of an input"),
            _ => {
                return Err(format!(
                    "`{KEY}` has no member `{}`; it has `{known}`",
                    excerpt(key, 100)
                ));
            }
        };
        if !is_sound {
            return Err(format!("`{key}` of `{KEY}` has to be {expected}"));
        }
    }
    if ROLES
        .iter()
        .filter(|(key, _)| members.contains_key(*key))
        .count()
        > 1
    {
        return Err(format!(
            "`{KEY}` takes only one of `cursor`, `page`, `offset` and `after`"
        ));
    }
    if members.contains_key("first")
        && !members.contains_key("page")
        && !members.contains_key("offset")
    {
        return Err(format!(
            "`first` of `{KEY}` has no effect without `page` or `offset`"
        ));
    }
    Ok(())
}

fn own(operation: &Value) -> Option<Stated<'_>> {
    let stated = operation.get(KEY)?;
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
