//! All of one tool within a budget, and the parts of it that a model can ask for beyond that.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};

use serde_json::Value;
use toolwire_spec::definition::Definition;
use toolwire_spec::json::Members;
use toolwire_spec::replies::type_name;
use toolwire_spec::schema::{Definitions, flatten, references};
use toolwire_spec::table::Table;

use super::notes::comment;
use super::writer::{ALL, Detail, Writer};
use super::{Focus, fitting};

/// The bytes of a whole signature, without its last note.
const BUDGET: usize = 7_800;
/// What of that is left for the result's types, if they need it.
const FOR_THE_RESULT: usize = 2_000;
/// How many named types are looked at, for one signature or one name.
const MOST_TYPES: usize = 2_000;
const MOST_BRANCHES: usize = 64;
const LEFT_OUT: &str =
    "\n/* For more, search for this tool's name and a type or a place, as in `NAME body.spec` */";

/// `: { id; name; … }`, or nothing if the result's type is unknown.
pub(crate) fn short_return(table: &Table, index: usize, tool: &Definition) -> String {
    table
        .reply(index)
        .map(|reply| returning(tool, &reply.short))
        .unwrap_or_default()
}

fn returning(tool: &Definition, text: &str) -> String {
    if tool.plan().is_some() {
        format!(": {{ body: {text} }}")
    } else {
        format!(": {text}")
    }
}

/// The inputs, `note` and the result, and then a line for each named type that they use.
pub(crate) fn whole_signature(
    schema: &Value,
    table: &Table,
    index: usize,
    tool: &Definition,
    note: &str,
) -> String {
    let (returned, uses) = match table.reply(index) {
        Some(reply) => (returning(tool, &reply.whole.text), reply.whole.uses),
        None => Default::default(),
    };
    let for_the_result = result_types(table, uses.clone(), FOR_THE_RESULT).text.len();
    let room = BUDGET.saturating_sub(for_the_result + note.len() + returned.len());
    let (inputs, input_types) = inputs(schema, table, room);
    let mut text = format!("(input: {inputs}){note}{returned}{}", input_types.text);
    let result_types = result_types(table, uses, BUDGET.saturating_sub(text.len()));
    text += &result_types.text;
    if input_types.is_cut || result_types.is_cut {
        text += LEFT_OUT;
    }
    text
}

/// The type or the place of this name among the tool's inputs, or a type of a result.
pub(crate) fn part_signature(schema: &Value, table: &Table, part: &str) -> Option<String> {
    let named = || {
        let name = used_names(schema, table)
            .into_iter()
            .find(|name| type_name(name) == part)?;
        table.definition(name).cloned()
    };
    let place = || place_within(schema, table, part.trim_start_matches("input."));
    let (mut text, is_cut) = match place().or_else(named) {
        Some(found) => {
            let (own, types) = inputs(&found, table, BUDGET);
            (format!("{part}: {own}{}", types.text), types.is_cut)
        }
        None => {
            table.reply_type(part)?;
            let types = result_types(table, vec![part.to_owned()], BUDGET);
            (types.text.trim_start().to_owned(), types.is_cut)
        }
    };
    if is_cut {
        text += LEFT_OUT;
    }
    Some(text)
}

/// The schema at a place such as `body.spec.containers[0]`. Lists need no step.
pub(crate) fn place_within(
    schema: &Value,
    definitions: &dyn Definitions,
    place: &str,
) -> Option<Value> {
    let mut found = Cow::Borrowed(schema);
    for step in place.split('.').take(32) {
        let name = step.split('[').next().unwrap_or(step);
        found = Cow::Owned(member(&found, definitions, name)?);
    }
    Some(found.into_owned())
}

/// The schema of the member in the object, in the items of the list, or in the first branch that has it.
fn member(schema: &Value, definitions: &dyn Definitions, name: &str) -> Option<Value> {
    let mut pending = VecDeque::from([schema.clone()]);
    for _ in 0..MOST_BRANCHES {
        let next = pending.pop_front()?;
        let flat = flatten(&next, definitions);
        if let Some(found) = flat["properties"].get(name) {
            return Some(found.clone());
        }
        pending.extend(flat.get("items").cloned());
        pending.extend(flat.list("anyOf").iter().take(MOST_BRANCHES).cloned());
    }
    None
}

/// Lines of the form `type Name = ..`.
#[derive(Default)]
struct Types {
    text: String,
    is_cut: bool,
}

/// The schema's type and the named types that it uses, with descriptions as long as `room` allows.
fn inputs(schema: &Value, table: &Table, room: usize) -> (String, Types) {
    let focus = Focus::default();
    let write = |schema: &Value, words: usize| {
        Writer::new(table, Detail::new(words, ALL, ALL), room, &focus)
            .by_name()
            .write(schema)
            .0
    };
    let names = used_names(schema, table);
    let mut last = None;
    for words in [400, 100, 0] {
        let own = write(schema, words);
        let Some(left) = room.checked_sub(own.len()) else {
            continue;
        };
        let mut types = Types::default();
        for name in &names {
            let Some(definition) = table.definition(name) else {
                continue;
            };
            let line = format!(
                "\ntype {} = {}{}",
                type_name(name),
                write(definition, words),
                comment(definition, words)
            );
            if types.text.len() + line.len() > left {
                types.is_cut = true;
                break;
            }
            types.text += &line;
        }
        if !types.is_cut {
            return (own, types);
        }
        // A name alone tells nothing, so without its first type the shortened form is the better one.
        if !types.text.is_empty() {
            last = Some((own, types));
        }
    }
    last.unwrap_or_else(|| {
        (
            fitting(schema, table, room, &focus).0,
            Types {
                text: String::new(),
                is_cut: true,
            },
        )
    })
}

/// The definitions that the schema leads to, nearest first.
fn used_names<'a>(schema: &'a Value, table: &'a Table) -> Vec<&'a str> {
    let mut names = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = VecDeque::from([schema]);
    while let Some(next) = pending.pop_front()
        && names.len() < MOST_TYPES
    {
        let mut found = Vec::new();
        references(next, &mut found);
        for name in found {
            if seen.insert(name) {
                names.push(name);
                pending.extend(table.definition(name));
            }
        }
    }
    names
}

/// The named types of a result, nearest first, as far as `room` goes.
fn result_types(table: &Table, uses: Vec<String>, room: usize) -> Types {
    let mut types = Types::default();
    let mut seen = HashSet::new();
    let mut pending = VecDeque::from(uses);
    while let Some(name) = pending.pop_front() {
        if !seen.insert(name.clone()) {
            continue;
        }
        let Some(named) = table.reply_type(&name) else {
            continue;
        };
        let line = format!("\ntype {name} = {}", named.text);
        if types.text.len() + line.len() <= room {
            types.text += &line;
            pending.extend(named.uses);
            continue;
        }
        types.is_cut = true;
        // The result's own type is worth its start.
        if types.text.is_empty() {
            types.text = format!("{}…", &line[..line.floor_char_boundary(room)]);
        }
    }
    types
}
