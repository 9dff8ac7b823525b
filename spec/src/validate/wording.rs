//! Words each problem for the model.

use serde_json::Value;

use super::diagnosis::MOST_PROBLEMS;
use super::graph::{Nodes, ROOT};
use super::node::{Bound, Counts, Id, Link, Node};
use super::order::compare;
use super::types::Types;
use super::verdict::{Address, Fault};
use crate::definition::BODY;
use crate::json::excerpt;
use crate::names::{nearest, suggestion};

const LONGEST_PATH: usize = 120;
const LONGEST_VALUE: usize = 80;
const LONGEST_LIST: usize = 300;

#[derive(Clone, Copy)]
enum Segment<'v> {
    Property(&'v str),
    Item(usize),
}

pub(super) fn describe(problems: &[(Address, Fault)], input: &Value, nodes: Nodes) -> Vec<String> {
    let shown = &problems[..problems.len().min(MOST_PROBLEMS)];
    let mut lines = Vec::new();
    if !shown.is_empty() {
        each_value(input, &mut Vec::new(), &mut |value, path| {
            let own = shown.iter().filter(|(at, _)| *at == Address::of(value));
            lines.extend(own.map(|(_, fault)| line(*fault, value, path, nodes)));
        });
    }
    lines.sort();
    lines.dedup();
    if problems.len() > shown.len() {
        lines.push("and more".to_owned());
    }
    lines
}

fn each_value<'v>(
    value: &'v Value,
    path: &mut Vec<Segment<'v>>,
    visit: &mut impl FnMut(&Value, &[Segment]),
) {
    visit(value, path);
    let members = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, member)| (Segment::Property(name), member));
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (Segment::Item(index), item));
    for (segment, inner) in members.chain(items) {
        path.push(segment);
        each_value(inner, path, visit);
        path.pop();
    }
}

fn line(fault: Fault, value: &Value, path: &[Segment], nodes: Nodes) -> String {
    let subject = if path.is_empty() {
        "the input".to_owned()
    } else {
        place(path)
    };
    let within = |name| place(&[path, &[Segment::Property(name)]].concat());
    let (name, parent) = match path {
        [parent @ .., Segment::Property(name)] => (*name, parent),
        _ => ("", path),
    };
    let complaint = match fault {
        Fault::Required(name) => return format!("{} is required", within(name)),
        Fault::Companion(given, name) => {
            return format!("{} is required with {}", within(name), within(given));
        }
        Fault::Undeclared(id) => {
            return format!(
                "{subject} is not an input{}",
                other_name(name, parent, id, nodes)
            );
        }
        Fault::Misspelt(meant) => {
            return format!("{subject} is not an input{}", hint(parent, meant));
        }
        Fault::Type(Types::NONE) | Fault::Excluded => "this value is not allowed here".to_owned(),
        Fault::Type(types) => format!("want {types}, but got {}", Types::of(value)),
        Fault::RoundedInteger => {
            "this integer would be rounded: it has to fit 64 bits, and have no point or exponent"
                .to_owned()
        }
        Fault::Unlisted(id) => one_of(value, &alternatives([id], nodes)),
        Fault::UnknownTag(union) => {
            let tags = alternatives([union], nodes)
                .into_iter()
                .filter_map(|node| node.property(name));
            one_of(value, &alternatives(tags, nodes))
        }
        Fault::Bound(Bound::AtLeast, limit) => format!("must be >={limit}, but got {value}"),
        Fault::Bound(Bound::AtMost, limit) => format!("must be <={limit}, but got {value}"),
        Fault::Bound(Bound::Above, limit) => format!("must be >{limit}, but got {value}"),
        Fault::Bound(Bound::Below, limit) => format!("must be <{limit}, but got {value}"),
        Fault::Bound(Bound::MultipleOf, step) => {
            format!("must be a multiple of {step}, but got {value}")
        }
        Fault::Length(counts, got) => miscount("length", counts, got),
        Fault::Items(counts, got) => miscount("the number of items", counts, got),
        Fault::Contains(counts, got) => {
            miscount("the number of items that match `contains`", counts, got)
        }
        Fault::Properties(counts, got) => miscount("the number of properties", counts, got),
        Fault::Pattern(pattern) => {
            format!(
                "{} does not match pattern '{}'",
                quoted(value),
                excerpt(pattern, LONGEST_LIST)
            )
        }
        Fault::Format(format) => format!(
            "want {}, but got {}",
            format.example(),
            crate::json::excerpt(&value.to_string(), 60)
        ),
        Fault::Duplicate(first, second) => format!("items at {first} and {second} are equal"),
        Fault::Name => "this name is not allowed for a property".to_owned(),
        Fault::MissingDefinition => {
            "its schema refers to a definition that cannot be read".to_owned()
        }
    };
    format!("{subject}: {complaint}")
}

/// A long path loses its middle, as its end says most.
fn place(path: &[Segment]) -> String {
    let mut letters = Vec::new();
    for (position, segment) in path.iter().enumerate() {
        match segment {
            Segment::Property(name) => {
                if position > 0 {
                    letters.push('.');
                }
                letters.extend(excerpt(name, LONGEST_PATH).chars());
            }
            Segment::Item(index) => letters.extend(format!("[{index}]").chars()),
        }
    }
    if letters.len() > LONGEST_PATH {
        letters.splice(
            LONGEST_PATH / 3..letters.len() - 2 * LONGEST_PATH / 3,
            ['…'],
        );
    }
    format!("`{}`", String::from_iter(letters))
}

fn miscount(what: &str, counts: Counts, got: usize) -> String {
    match counts.most {
        Some(most) if got > most => format!("{what} must be <={most}, but got {got}"),
        _ => format!("{what} must be >={}, but got {got}", counts.least),
    }
}

fn alternatives<'a>(ids: impl IntoIterator<Item = Id>, nodes: Nodes<'a>) -> Vec<&'a Node> {
    nodes.reach(ids, |link| matches!(link, Link::Part | Link::Branch))
}

/// Says which values the schemas list, and which of them is nearest.
fn one_of(given: &Value, schemas: &[&Node]) -> String {
    // A list that has the value, such as a parent's list of all tags, is not what refused it.
    let lists = schemas
        .iter()
        .flat_map(|node| &node.lists)
        .filter(|list| !list.has(given));
    let mut values: Vec<&Value> = lists.flat_map(|list| &list.values).collect();
    values.sort_by(|left, right| compare(left, right));
    values.dedup_by(|left, right| compare(left, right).is_eq());
    let mut shown = Vec::new();
    let mut length = 0;
    for text in values.iter().map(|value| quoted(value)) {
        length += text.len() + ", ".len();
        if length > LONGEST_LIST && !shown.is_empty() {
            break;
        }
        shown.push(text);
    }
    let more = if values.len() > shown.len() {
        format!(" and {} more", values.len() - shown.len())
    } else {
        String::new()
    };
    let texts = values
        .iter()
        .filter_map(|value| value.as_str())
        .filter(|text| text.len() <= LONGEST_VALUE);
    let hint = given
        .as_str()
        .map(|given| suggestion(given, texts))
        .unwrap_or_default();
    match values.len() {
        0 => "this value is not allowed here".to_owned(),
        1 => format!("value must be {}", shown.concat()),
        _ => format!("value must be one of {}{more}{hint}", shown.join(", ")),
    }
}

fn quoted(value: &Value) -> String {
    match value {
        Value::String(text) => {
            let start: String = text.chars().take(LONGEST_VALUE).collect();
            format!(
                "'{}{}'",
                start.escape_debug(),
                if start.len() < text.len() { "…" } else { "" }
            )
        }
        other => excerpt(&other.to_string(), LONGEST_VALUE),
    }
}

/// Suggests a property of the schema that refused `name`. At the top, one of the body may be meant too.
fn other_name(name: &str, parent: &[Segment], id: Id, nodes: Nodes) -> String {
    let names = |node: &Node| {
        node.properties()
            .iter()
            .map(|(name, _)| name.clone())
            .collect::<Vec<_>>()
    };
    let mut known = names(nodes.get(id));
    let mut wanted = name.to_owned();
    if parent.is_empty() {
        let body = alternatives(nodes.get(ROOT).property(BODY), nodes);
        known.extend(
            body.into_iter()
                .flat_map(names)
                .map(|name| format!("{BODY}.{name}")),
        );
        let in_body = format!("{BODY}.{name}");
        if known.contains(&in_body) {
            wanted = in_body;
        }
    }
    match nearest(&wanted, known.iter().map(String::as_str), 1).first() {
        Some(meant) => hint(parent, meant),
        None => String::new(),
    }
}

fn hint(parent: &[Segment], meant: &str) -> String {
    format!(
        "; did you mean {}?",
        place(&[parent, &[Segment::Property(meant)]].concat())
    )
}
