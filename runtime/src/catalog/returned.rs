//! The part of a signature that says what a tool returns.

use std::collections::{HashSet, VecDeque};

use toolwire_spec::definition::Definition;
use toolwire_spec::table::Table;

/// Past this, the types that are furthest from the result are only named. Of Stripe's, each leads to nearly all others.
const LARGEST_TYPES: usize = 12_000;

/// `: { id; name; … }`, or nothing if the result's type is unknown.
pub(crate) fn short_return(table: &Table, index: usize, tool: &Definition) -> String {
    table
        .reply(index)
        .map(|reply| returning(tool, &reply.short))
        .unwrap_or_default()
}

/// The same with the whole type, and a line for each named type that it uses.
pub(crate) fn whole_return(table: &Table, index: usize, tool: &Definition) -> (String, String) {
    let Some(whole) = table.reply(index).map(|reply| reply.whole) else {
        return Default::default();
    };
    let (mut lines, mut seen, mut is_cut) = (String::new(), HashSet::new(), false);
    let mut pending = VecDeque::from(whole.uses);
    while let Some(name) = pending.pop_front() {
        let Some(named) = seen
            .insert(name.clone())
            .then(|| table.reply_type(&name))
            .flatten()
        else {
            continue;
        };
        // The result's own type is worth more than those behind it.
        if lines.len() + named.text.len() > LARGEST_TYPES * if lines.is_empty() { 4 } else { 1 } {
            is_cut = true;
            continue;
        }
        lines += &format!("\ntype {name} = {}", named.text);
        pending.extend(named.uses);
    }
    (
        returning(tool, &whole.text),
        lines
            + if is_cut {
                "\n/* further types are left out */"
            } else {
                ""
            },
    )
}

fn returning(tool: &Definition, text: &str) -> String {
    if tool.plan().is_some() {
        format!(": {{ body: {text} }}")
    } else {
        format!(": {text}")
    }
}
