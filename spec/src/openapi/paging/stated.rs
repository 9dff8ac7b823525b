//! Paging that a document states in an extension: toolwire's own, or a generator's.

use serde_json::Value;

use super::Candidate;
use crate::definition::BODY;
use crate::inputs::{self, InputPath};
use crate::json::{Members, excerpt};
use crate::openapi::Reader;
use crate::openapi::lenient::Draft;
use crate::page_plan::words::plain;
use crate::page_plan::{PageInput, Paging, Role};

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

impl<'a> Reader<'a> {
    /// Puts what the operation states over what has been inferred, and says whether it states anything.
    pub(super) fn apply_stated(
        &self,
        draft: &Draft<'_, 'a>,
        candidates: &[Candidate],
        paging: &mut Paging,
    ) -> bool {
        let operation = draft.operation.raw;
        let is_own = operation.get(KEY).is_some();
        let Some(stated) = own(operation).or_else(|| of_generators(operation)) else {
            return false;
        };
        paging.is_shown = true;
        if let Some(items) = stated.items.and_then(place) {
            paging.lists.retain(|other| *other != items);
            paging.lists.insert(0, items);
            paging.is_sure = true;
        }
        paging.next = stated.next.and_then(place).filter(|next| !next.is_empty());
        let Some((name, mut role)) = stated.input else {
            return true;
        };
        if let Some((list, id)) = stated.next.and_then(in_last_item) {
            paging.lists = vec![list];
            paging.is_sure = true;
            paging.item_id = Some(id);
            role = Role::AfterId;
        }
        let name = name.strip_prefix("$request.").unwrap_or(name);
        let Some(place) = self.find_input(draft, name) else {
            if is_own {
                let name = excerpt(name, 100);
                self.flaws.refuse(
                    &operation[KEY],
                    format!("`{KEY}` names `{name}`, but the operation has no such input"),
                );
            }
            return true;
        };
        // Fern calls a page's number an offset too.
        let is_page = paging
            .inputs
            .iter()
            .any(|input| input.place == place && input.role == Role::Page);
        if !is_own && is_page && role == Role::Offset {
            role = Role::Page;
        }
        let mut input = match candidates.iter().find(|candidate| candidate.place == place) {
            Some(candidate) => candidate.with_role(role),
            None => PageInput {
                name: plain(name.rsplit('.').next().unwrap_or(name)),
                place,
                role,
                first: None,
            },
        };
        input.first = stated.first.or(input.first);
        paging.inputs = vec![input];
        paging.is_stated = true;
        true
    }

    /// The place of the input with this dotted name, which may start in the body.
    fn find_input(&self, draft: &Draft<'_, 'a>, name: &str) -> Option<InputPath> {
        let locate = |key: &str| inputs::locate_in(key, draft.schema, &self.inputs.definitions);
        let in_body = format!("{BODY}.{name}");
        if let Some(place) = locate(name).or_else(|| locate(&in_body)) {
            return Some(place);
        }
        // An object that declares no members, such as the variables of a query, takes any.
        let (holder, member) = name.rsplit_once('.')?;
        let mut place = locate(holder)?;
        let mut schema = draft.schema.clone();
        for step in &place {
            schema = self.flat(&schema)["properties"][step].clone();
        }
        place.push(member.to_owned());
        self.flat(&schema)
            .entries("properties")
            .next()
            .is_none()
            .then_some(place)
    }
}

/// Reads `$.vaults[-1].name` as the place of a list, and a place in its last item.
fn in_last_item(text: &str) -> Option<(Vec<String>, Vec<String>)> {
    let (list, id) = text
        .split_once("[-1]")
        .or(text.split_once("[-1:]"))
        .or(text.split_once("[(@.length-1)]"))?;
    Some((place(list)?, place(id)?))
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
        // Any other JSONPath is left to the guesses.
        let is_understood =
            next.is_none_or(|next| place(next).is_some() || in_last_item(next).is_some());
        let input = if is_understood { input } else { None };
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
