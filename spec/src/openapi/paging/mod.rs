//! Works out from a document how an operation pages.

mod outline;
mod stated;
mod verbs;

use serde_json::Value;

use super::Reader;
use super::lenient::Draft;
use crate::definition::{BODY, BodyKind, Location};
use crate::inputs::InputPath;
use crate::json::{Members, excerpt};
use crate::page_plan::words::{self, plain};
use crate::page_plan::{PageInput, Paging, Role};
use crate::schema::{choices, implied_types};
pub(super) use outline::ReplyOutline;
use verbs::Verb;

const MOST_INPUTS: usize = 300;
const MOST_MOVERS: usize = 12;

/// An input that a page could be chosen by.
struct Candidate {
    place: InputPath,
    name: String,
    /// Its schema in one plain view, if its name has a role.
    schema: Value,
}

impl<'a> Reader<'a> {
    /// `None` for an operation that must not be sent again for a further page.
    pub(super) fn paging(&mut self, draft: &Draft<'_, 'a>) -> Option<Paging> {
        let (method, raw) = (draft.plan.method.as_str(), draft.operation.raw);
        let own = raw.get(stated::KEY);
        if let Some(own) = own
            && let Err(message) = stated::check(own)
        {
            self.flaws.refuse(own, message);
            return None;
        }
        let is_read = ["GET", "QUERY"].contains(&method);
        if own == Some(&Value::Bool(false)) || !(is_read || method == "POST" || own.is_some()) {
            return None;
        }
        let verb = if is_read || own.is_some() {
            Verb::Reads
        } else {
            Verb::of(draft.operation)
        };
        if verb == Verb::Writes || (verb == Verb::Unknown && !stated::has_generators(raw)) {
            return None;
        }
        let (outline, candidates) = (self.reply_outline(draft.operation), self.candidates(draft));
        let has_size = candidates.iter().any(|each| words::is_size(&each.name));
        let is_range = candidates
            .iter()
            .any(|each| ["end", "to", "stop"].contains(&each.name.as_str()));
        let mover = |each: &Candidate| {
            let is_named_by_reply = outline.next_names.contains(&each.name);
            let named = || PageInput {
                place: each.place.clone(),
                name: each.name.clone(),
                role: Role::Cursor,
                first: None,
            };
            mover(each, (has_size || outline.has_total) && !is_range)
                .or_else(|| is_named_by_reply.then(named))
        };
        let inputs = candidates
            .iter()
            .filter_map(mover)
            .take(MOST_MOVERS)
            .collect();
        let mut paging = Paging {
            inputs,
            is_presumed_read: !is_read && own.is_none(),
            ..outline.lists_for(draft.operation)
        };
        let has = |roles: &[Role]| {
            paging
                .inputs
                .iter()
                .any(|mover| roles.contains(&mover.role))
        };
        let has_next = outline.has_next
            || paging
                .inputs
                .iter()
                .any(|mover| outline.next_names.contains(&mover.name));
        let has_cursor = has(&[Role::Cursor]) && has_next;
        let has_mover = has(&[
            Role::Cursor,
            Role::Page,
            Role::Offset,
            Role::AfterId,
            Role::BeforeId,
        ]);
        let has_link = draft
            .plan
            .response_headers
            .iter()
            .any(|name| name == "link");
        let may_be_a_list = !outline.is_known || !paging.lists.is_empty();
        let leads_on =
            (has_next && (has_mover || !outline.has_identity)) || (has_link && outline.is_a_list());
        // Many documents give one item's schema for a whole list.
        paging.is_shown = (may_be_a_list && (has_mover || leads_on))
            || (has_size && has(&[Role::Cursor, Role::Page, Role::Offset]));
        let is_stated = stated::apply(raw, &candidates, &mut paging, self.flaws);
        let only_reads = match verb {
            Verb::Reads => is_read || is_stated || (has_mover && may_be_a_list),
            Verb::Unclear => has_cursor && !paging.lists.is_empty(),
            Verb::Unknown => is_stated && !paging.inputs.is_empty(),
            Verb::Writes => false,
        };
        let is_one_item = outline.has_identity && !has_next && !outline.has_total;
        if !is_stated && !outline.is_a_list() && (!paging.is_shown || is_one_item) {
            (paging.lists, paging.is_sure) = (Vec::new(), false);
        }
        only_reads.then_some(paging)
    }

    /// The query and header parameters, the body's members, and the members of those that are about pages.
    fn candidates(&self, draft: &Draft<'_, 'a>) -> Vec<Candidate> {
        let root = &draft.schema["properties"];
        let parameters = draft
            .plan
            .parameters
            .iter()
            .filter(|each| matches!(each.location, Location::Query | Location::Header));
        let mut found = Vec::new();
        for each in parameters.take(MOST_INPUTS) {
            self.add_candidate(
                vec![each.input.clone()],
                plain(own_name(&each.name)),
                &root[&each.input],
                &mut found,
            );
        }
        if draft
            .plan
            .body
            .as_ref()
            .is_some_and(|body| body.kind == BodyKind::Json || body.kind.is_form())
        {
            for (name, schema) in self
                .flat(&root[BODY])
                .entries("properties")
                .take(MOST_INPUTS)
            {
                self.add_candidate(
                    vec![BODY.to_owned(), name.clone()],
                    plain(name),
                    schema,
                    &mut found,
                );
            }
        }
        found
    }

    fn add_candidate(
        &self,
        place: InputPath,
        name: String,
        schema: &Value,
        found: &mut Vec<Candidate>,
    ) {
        let may_hold_others =
            words::is_about_pages(&name) || ["options", "params", "range"].contains(&name.as_str());
        let schema = match may_hold_others || words::role(&name).is_some() {
            true => self.flat(schema).into_owned(),
            false => Value::Null,
        };
        let is_holder =
            may_hold_others && place.len() < 3 && schema.entries("properties").next().is_some();
        if !is_holder || found.len() > MOST_INPUTS {
            return found.push(Candidate {
                place,
                name,
                schema,
            });
        }
        for (inner, schema) in schema.entries("properties").take(MOST_INPUTS) {
            let own = if name == "page" {
                format!("page{}", plain(inner))
            } else {
                plain(inner)
            };
            let schema = words::role(&own).map_or(Value::Null, |_| self.flat(schema).into_owned());
            found.push(Candidate {
                place: [&place[..], std::slice::from_ref(inner)].concat(),
                name: own,
                schema,
            });
        }
    }
}

/// The name without that of an options object before it, as in `queryOptions.page`.
fn own_name(name: &str) -> &str {
    name.split_once('.')
        .filter(|(holder, _)| *holder != "page")
        .map_or(name, |(_, own)| own)
}

/// `is_counted` says that the operation has a page size or a total, without which `start` is rarely an offset.
fn mover(
    Candidate {
        place,
        name,
        schema,
    }: &Candidate,
    is_counted: bool,
) -> Option<PageInput> {
    let (role, types) = (words::role(name)?, implied_types(schema));
    if types == ["boolean"] || choices(schema).is_some() {
        return None;
    }
    let description = excerpt(schema.text("description").unwrap_or_default(), 300).to_lowercase();
    let words: Vec<&str> = description
        .split(|c: char| !c.is_ascii_alphanumeric())
        .collect();
    let says = |any: &str| any.split(' ').any(|word| words.contains(&word));
    let is_time = schema
        .text("format")
        .is_some_and(|format| format.starts_with("date"))
        || (says("time timestamp date datetime epoch unix seconds milliseconds iso utc day year")
            && !says("cursor id"));
    let is_number = types.contains(&"integer") || types.contains(&"number");
    let role = match role {
        _ if !words::is_ambiguous(name) => role,
        _ if is_time => Role::Bound,
        _ if says("cursor token") && !says("id") && role != Role::BeforeId => Role::Cursor,
        Role::Offset | Role::Page
            if says("offset pagination paging skip") && role == Role::Offset =>
        {
            role
        }
        Role::Offset | Role::Page if is_counted && (is_number || says("index page")) => role,
        Role::AfterId | Role::BeforeId if says("id") || (is_counted && name != "since") => role,
        Role::Cursor if !is_number => role,
        _ => Role::Bound,
    };
    let whole = |key| {
        schema
            .get(key)
            .and_then(|value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok()))
    };
    let first = whole("default")
        .or(whole("minimum"))
        .filter(|first| (0..=1).contains(first));
    let is_from_one = ["1-based", "one-based", "1-indexed"]
        .iter()
        .any(|words| description.contains(words));
    Some(PageInput {
        place: place.clone(),
        name: name.clone(),
        role,
        first: first.or(is_from_one.then_some(1)),
    })
}
