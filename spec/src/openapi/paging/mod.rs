//! Works out from a document how an operation pages.

mod inputs;
mod outline;
mod stated;

use super::Reader;
use super::lenient::Draft;
use super::verbs::Verb;
use crate::definition::Effect;
use crate::page_plan::words::is_among;
use crate::page_plan::{Paging, Role};
use inputs::Candidate;
pub(super) use outline::ReplyOutline;

const MOST_PAGE_INPUTS: usize = 12;

impl<'a> Reader<'a> {
    /// Gives the plan its paging. That of a write is kept aside, in case the author states that it reads.
    pub(super) fn find_paging(&mut self, draft: &mut Draft<'_, 'a>) {
        let raw = draft.operation.raw;
        let own = raw.get(stated::KEY);
        if let Some(own) = own
            && let Err(message) = stated::check(own)
        {
            self.flaws.refuse(own, message);
            return;
        }
        let may_page = is_among(&draft.plan.method, "GET QUERY POST") || own.is_some();
        if !may_page || own.is_some_and(|own| *own == false) {
            return;
        }

        let outline = self.reply_outline(draft.operation);
        let candidates = self.candidates(draft);
        let mut paging = inferred(draft, &outline, &candidates);
        let has_cursor = has_role(&paging, |role| role == Role::Cursor) && paging.declares_next;
        let has_page_input = has_role(&paging, |role| role != Role::Bound);
        let may_be_a_list = !outline.is_known || !paging.lists.is_empty();
        let is_stated = self.apply_stated(draft, &candidates, &mut paging);

        let only_reads = match draft.stated_effect {
            Some(effect) => effect == Effect::Read,
            None if own.is_some() || draft.plan.method != "POST" => true,
            None => {
                paging.is_presumed_read = true;
                match Verb::of(draft.operation) {
                    Verb::Reads => is_stated || (has_page_input && may_be_a_list),
                    Verb::Syncs => has_cursor && !paging.lists.is_empty(),
                    Verb::Unknown => is_stated && !paging.inputs.is_empty(),
                    Verb::Writes => false,
                }
            }
        };
        let is_one_item = outline.has_identity && !paging.declares_next && !outline.has_total;
        if !is_stated && !outline.is_a_list() && (!paging.is_shown || is_one_item) {
            paging.lists.clear();
            paging.is_sure = false;
        }
        if only_reads {
            draft.plan.paging = Some(paging);
        } else if paging.is_shown {
            draft.plan.paging_if_read = Some(paging);
        }
    }
}

fn has_role(paging: &Paging, is_wanted: impl Fn(Role) -> bool) -> bool {
    paging.inputs.iter().any(|input| is_wanted(input.role))
}

/// What the names and schemas of an operation's inputs and reply show.
fn inferred(draft: &Draft<'_, '_>, outline: &ReplyOutline, candidates: &[Candidate]) -> Paging {
    let mut paging = outline.lists_for(draft.operation);
    paging.size = candidates.iter().find_map(Candidate::as_size);
    let is_range = candidates
        .iter()
        .any(|candidate| is_among(&candidate.name, "end to stop"));
    let is_counted = (paging.size.is_some() || outline.has_total) && !is_range;
    paging.declares_next = outline.has_next;
    for candidate in candidates {
        let is_named_by_reply = outline.next_names.contains(&candidate.name);
        paging.declares_next |= is_named_by_reply;
        if let Some(role) = candidate
            .role(is_counted)
            .or(is_named_by_reply.then_some(Role::Cursor))
        {
            paging.inputs.push(candidate.with_role(role));
        }
    }
    paging.inputs.sort_by_key(|input| input.role == Role::Bound);
    paging.inputs.truncate(MOST_PAGE_INPUTS);

    let has_page_input = has_role(&paging, |role| role != Role::Bound);
    let has_link = draft
        .plan
        .response_headers
        .iter()
        .any(|name| name == "link");
    let may_be_a_list = !outline.is_known || !paging.lists.is_empty();
    let leads_on =
        (paging.declares_next && !outline.has_identity) || (has_link && outline.is_a_list());
    // Many documents give one item's schema for a whole list.
    let has_sized_pages =
        paging.size.is_some() && has_role(&paging, |role| role == Role::Cursor || role.counts());
    paging.is_shown = (may_be_a_list && (has_page_input || leads_on)) || has_sized_pages;
    paging.declares_next |= has_link;
    paging
}
