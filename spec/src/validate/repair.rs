//! Mends the slips that models make most.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Number, Value};

use super::graph::{Nodes, ROOT};
use super::marks::Marks;
use super::node::{Id, Link, Node};
use super::slips::{Slip, Slips, is_json_text};
use super::types::{Types, is_rounded};
use super::walk::judge;
use crate::json::canonicalize;

/// Mending a value can show slips inside it, as when JSON text is decoded. This bounds how often they are looked for.
const MOST_PASSES: usize = 6;

/// Quoted numbers that are to be sent as they were given, by JSON pointer: a number has no zeros at its ends.
pub type Spellings = BTreeMap<String, String>;

/// Writes the input's quoted numbers as they were given.
pub fn spell(input: &mut Value, spellings: &Spellings) {
    for (pointer, digits) in spellings {
        if let Some(number) = input.pointer_mut(pointer) {
            *number = digits.as_str().into();
        }
    }
}

/// Says whether the value at this place is sent as plain text, and not as JSON.
pub type IsText<'a> = &'a dyn Fn(&[String]) -> bool;

/// What repairing an input has found.
#[derive(Default)]
pub struct Repaired {
    /// The numbers that are written otherwise than they were given.
    pub spellings: Spellings,
    /// The JSON pointers of the integers that are past 64 bits. They stay quoted in the input.
    pub long_integers: Vec<String>,
    pub(super) steps: usize,
}

/// Repairs the input in place.
pub(super) fn repair(nodes: Nodes, input: &mut Value, is_text: IsText) -> Repaired {
    let mut mender = Mender {
        root: nodes.get(ROOT),
        is_text,
        path: Vec::new(),
        converted: BTreeSet::new(),
        may_decode: true,
        has_changed: false,
        repaired: Repaired::default(),
    };
    for _ in 0..MOST_PASSES {
        let (slips, steps) = judge::<Slips>(nodes, input, &[]);
        mender.repaired.steps += steps;
        mender.has_changed = false;
        mender.drop_or_mend_inputs(input, &slips.marks);
        // Text inside decoded text is not decoded, so only the first pass decodes.
        if mender.may_decode {
            mender.decode_untyped_inputs(input, nodes);
            mender.may_decode = false;
        }
        if !mender.has_changed {
            break;
        }
        input.sort_all_objects();
    }
    mender.repaired
}

/// Takes out of the value at this top-level input each null member that its schema does not take.
pub(super) fn drop_refused_nulls(nodes: Nodes, input: &mut Value, name: &str) {
    let (slips, _) = judge::<Slips>(nodes, input, &[]);
    let Value::Object(inputs) = input else { return };
    for (position, (input_name, value)) in inputs.iter_mut().enumerate() {
        if input_name == name
            && let Some(marks) = slips.marks.at(position)
        {
            drop_marked_nulls(value, marks);
        }
    }
}

fn drop_marked_nulls(value: &mut Value, marks: &Marks<Types>) {
    if let Value::Array(items) = value {
        for (position, item) in items.iter_mut().enumerate() {
            if let Some(marks) = marks.at(position) {
                drop_marked_nulls(item, marks);
            }
        }
    }
    let Value::Object(members) = value else {
        return;
    };
    let mut dropped = HashSet::new();
    for (position, (name, member)) in members.iter_mut().enumerate() {
        let Some(marks) = marks.at(position) else {
            continue;
        };
        if member.is_null() {
            dropped.insert(name.clone());
        } else {
            drop_marked_nulls(member, marks);
        }
    }
    members.retain(|name, _| !dropped.contains(name));
}

struct Mender<'a> {
    root: &'a Node,
    is_text: IsText<'a>,
    /// The place of the value that is being mended.
    path: Vec<String>,
    /// The JSON pointers of the plain values that have been converted. None is converted twice, or moved.
    converted: BTreeSet<String>,
    may_decode: bool,
    has_changed: bool,
    repaired: Repaired,
}

impl Mender<'_> {
    /// Mends the whole input. A null for an optional input that takes none means that it is left out.
    fn drop_or_mend_inputs(&mut self, input: &mut Value, marks: &Marks<Types>) {
        let mut dropped = HashSet::new();
        for (position, (name, value)) in input.as_object().into_iter().flatten().enumerate() {
            let is_refused_null = value.is_null() && marks.at(position).is_some();
            if is_refused_null && self.root.property(name).is_some() {
                dropped.insert(name.clone());
            }
        }
        for name in self.root.required() {
            dropped.remove(name);
        }
        self.mend(input, marks, false);
        if let Value::Object(inputs) = input {
            inputs.retain(|name, _| !dropped.contains(name));
            self.has_changed |= !dropped.is_empty();
        }
    }

    fn mend(&mut self, value: &mut Value, marks: &Marks<Types>, is_member: bool) {
        if let Some(wanted) = marks.own() {
            if let Some(meant) = self.meant(value, wanted, is_member) {
                *value = meant;
                self.has_changed = true;
            }
            return;
        }
        match value {
            Value::Object(members) => {
                for (position, (name, member)) in members.iter_mut().enumerate() {
                    let Some(marks) = marks.at(position) else {
                        continue;
                    };
                    self.path.push(name.clone());
                    self.mend(member, marks, true);
                    self.path.pop();
                }
            }
            Value::Array(items) => {
                for (position, item) in items.iter_mut().enumerate() {
                    let Some(marks) = marks.at(position) else {
                        continue;
                    };
                    self.path.push(position.to_string());
                    self.mend(item, marks, false);
                    self.path.pop();
                }
            }
            _ => {}
        }
    }

    /// The value that was meant, if it is clear.
    fn meant(&mut self, value: &Value, wanted: Types, is_member: bool) -> Option<Value> {
        let pointer = self.pointer();
        if self.holds_converted(&pointer) {
            return None;
        }
        let converted = match Slip::of(value, wanted)? {
            Slip::JsonText if self.may_decode => return decode(value),
            // An item is not wrapped: for a list of lists, `[1, 2]` may mean `[[1, 2]]` or `[[1], [2]]`.
            Slip::OneItem if is_member => return Some(Value::Array(vec![value.clone()])),
            Slip::JsonText | Slip::OneItem | Slip::Null => return None,
            Slip::QuotedBoolean => Some(Value::Bool(value == "true")),
            Slip::QuotedNumber => self.unquote(value.as_str()?, wanted, &pointer),
            Slip::Unquoted => Some(Value::String(value.to_string())),
        };
        self.converted.insert(pointer);
        converted
    }

    /// Whether the value at this pointer, or one inside it, has been converted.
    fn holds_converted(&self, pointer: &str) -> bool {
        let inside = format!("{pointer}/");
        let next = self.converted.range(inside.clone()..).next();
        self.converted.contains(pointer) || next.is_some_and(|next| next.starts_with(&inside))
    }

    /// The number for a quoted one, unless sending it would lose digits.
    fn unquote(&mut self, text: &str, wanted: Types, pointer: &str) -> Option<Value> {
        let is_text = (self.is_text)(&self.path);
        let has_point = text.contains('.');
        let number = parse_number(text)?;
        if is_rounded(&number) && !has_point {
            if is_text {
                self.repaired.long_integers.push(pointer.to_owned());
            }
            return None;
        }
        // A server that wants an integer would refuse the point.
        let is_sent_as_given = is_text && (wanted.includes(Types::NUMBER) || !has_point);
        if !is_sent_as_given && !has_same_digits(&number, text) {
            return None;
        }
        let mut value = Value::Number(number.clone());
        if !is_rounded(&number) {
            canonicalize(&mut value);
        }
        let written = value.to_string();
        if is_sent_as_given && written != text {
            self.repaired
                .spellings
                .insert(pointer.to_owned(), text.to_owned());
        }
        Some(value)
    }

    fn pointer(&self) -> String {
        let mut pointer = String::new();
        for step in &self.path {
            pointer.push('/');
            pointer.push_str(&step.replace('~', "~0").replace('/', "~1"));
        }
        pointer
    }

    /// A schema with `properties` or `items` and no `type` lets JSON text pass, so such text is not found as a slip.
    fn decode_untyped_inputs(&mut self, input: &mut Value, nodes: Nodes) {
        let Value::Object(inputs) = input else { return };
        for (name, value) in inputs {
            if !is_json_text(value) {
                continue;
            }
            let parts = nodes.reach([ROOT], |link| *link == Link::Part);
            let schemas = parts
                .iter()
                .filter_map(|part| part.property(name))
                .collect();
            if implies_no_text(schemas, nodes)
                && let Some(decoded) = decode(value)
            {
                *value = decoded;
                self.has_changed = true;
            }
        }
    }
}

/// Whether these schemas are written for objects or arrays, and none of their branches for text.
fn implies_no_text(schemas: Vec<Id>, nodes: Nodes) -> bool {
    let all = nodes.reach(schemas, |link| matches!(link, Link::Part | Link::Branch));
    for node in &all {
        if node
            .stated_types()
            .is_some_and(|types| types.has(Types::STRING))
        {
            return false;
        }
        for (link, id) in &node.links {
            if *link == Link::Branch && takes_anything(nodes.get(*id)) {
                return false;
            }
        }
    }
    all.iter().any(|node| node.implied != Types::NONE)
}

fn takes_anything(node: &Node) -> bool {
    node.stated_types().is_none()
        && node.implied == Types::NONE
        && node.links.is_empty()
        && node.required().is_empty()
}

fn decode(text: &Value) -> Option<Value> {
    serde_json::from_str(text.as_str()?).ok()
}

/// An integer of 64 bits if the digits are one, and otherwise the nearest float.
fn parse_number(text: &str) -> Option<Number> {
    if let Ok(integer) = text.parse::<i64>() {
        return Some(integer.into());
    }
    if let Ok(integer) = text.parse::<u64>() {
        return Some(integer.into());
    }
    Number::from_f64(text.parse().ok()?)
}

/// Whether the number, written out, has the digits of the text, apart from zeros at either end.
fn has_same_digits(number: &Number, text: &str) -> bool {
    let Some(float) = number.as_f64() else {
        return false;
    };
    let ends = ['-', '0', '.'];
    !number.is_f64() || float.to_string().trim_matches(ends) == text.trim_matches(ends)
}
