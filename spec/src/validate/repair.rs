//! Mends the slips that models make most.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Number, Value};

use super::graph::{Nodes, ROOT};
use super::places::{Place, Places};
use super::types::{Types, is_rounded};
use crate::json::canonicalize;

/// Quoted numbers that are to be sent as they were given, by JSON pointer: a number has no zeros at its ends.
pub type Spellings = BTreeMap<String, String>;

/// Says whether the value at this place is sent as plain text, and not as JSON.
pub type IsText<'a> = &'a dyn Fn(&[String]) -> bool;

/// What repairing an input has found.
#[derive(Default)]
pub struct Repaired {
    /// The numbers that are written otherwise than they were given.
    pub spellings: Spellings,
    /// The integers that are past 64 bits. The input has the nearest that fits in their place, only to be validated.
    pub too_long: Spellings,
    pub(super) steps: usize,
}

/// The number that a text of plain digits stands for. One that is past 64 bits is rounded.
pub fn number_in(text: &str) -> Option<Value> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits
        .splitn(2, '.')
        .all(|run| !run.is_empty() && run.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return None;
    }
    let exact = text
        .parse::<i64>()
        .map(Number::from)
        .or(text.parse::<u64>().map(Number::from));
    let number = exact
        .ok()
        .or_else(|| Number::from_f64(text.parse().ok()?))?;
    let (is_rounded, mut value) = (is_rounded(&number), number.into());
    if !is_rounded {
        canonicalize(&mut value);
    }
    Some(value)
}

/// Repairs the input in place.
pub(super) fn repair(nodes: Nodes, input: &mut Value, is_text: IsText) -> Repaired {
    let mut mender = Mender {
        places: Places::new(nodes),
        is_text,
        path: Vec::new(),
        found: Repaired::default(),
    };
    drop_needless_nulls(input, nodes, &mut mender.places);
    if let Some(root) = mender.places.of_schema(ROOT) {
        mender.mend(
            input,
            root,
            May {
                decode: true,
                wrap: false,
            },
        );
    }
    Repaired {
        steps: mender.found.steps + mender.places.steps,
        ..mender.found
    }
}

/// Takes out of the value at this top-level input each null member that its schema does not take.
pub(super) fn drop_deleting_nulls(nodes: Nodes, input: &mut Value, name: &str) {
    fn drop_within(value: &mut Value, place: Place, places: &mut Places) {
        let Value::Object(members) = value else {
            return;
        };
        members.retain(|name, member| {
            let Some(inner) = places.property(place, name) else {
                return true;
            };
            drop_within(member, inner, places);
            !member.is_null() || places.takes(inner).has(Types::NULL)
        });
    }
    let mut places = Places::new(nodes);
    if let Some((value, place)) = input.get_mut(name).zip(
        places
            .of_schema(ROOT)
            .and_then(|root| places.property(root, name)),
    ) {
        drop_within(value, place, &mut places);
    }
}

/// What may still be done to a value. Each is done once, so that mending ends.
#[derive(Clone, Copy)]
struct May {
    decode: bool,
    wrap: bool,
}

struct Mender<'a> {
    places: Places<'a>,
    is_text: IsText<'a>,
    path: Vec<String>,
    found: Repaired,
}

impl Mender<'_> {
    fn mend(&mut self, value: &mut Value, place: Place, mut may: May) {
        self.found.steps += 1;
        let mut is_wrapped = false;
        if !self.places.admits(place, value) {
            let takes = self.places.takes(place);
            if let Some(text) = value
                .as_str()
                .filter(|text| text.trim_start().starts_with(['{', '[']))
            {
                let Some(decoded) = serde_json::from_str(text).ok().filter(|_| may.decode) else {
                    return;
                };
                (*value, may.decode) = (decoded, false);
            } else if let Some(meant) = self.meant(value, takes) {
                return *value = meant;
            }
            // A text with a comma may be one item or several.
            let is_one_item = !matches!(value, Value::Null | Value::Array(_))
                && value
                    .as_str()
                    .is_none_or(|text| !text.is_empty() && !text.contains(','));
            if may.wrap
                && is_one_item
                && takes.has(Types::ARRAY)
                && !self.places.admits(place, value)
            {
                (*value, is_wrapped) = (Value::Array(vec![value.take()]), true);
            }
        }
        let may = May {
            wrap: !is_wrapped,
            ..may
        };
        match value {
            Value::Object(members) => {
                for (name, member) in members {
                    let inner = self.places.property(place, name);
                    self.mend_within(name.clone(), member, inner, may);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let inner = self.places.item(place);
                    self.mend_within(index.to_string(), item, inner, may);
                }
            }
            _ => {}
        }
    }

    fn mend_within(&mut self, step: String, value: &mut Value, place: Option<Place>, may: May) {
        let Some(place) = place else {
            return self.found.steps += 1;
        };
        self.path.push(step);
        self.mend(value, place, may);
        self.path.pop();
    }

    /// The plain value of another type that was meant. Each kind of slip is one arm.
    fn meant(&mut self, value: &Value, takes: Types) -> Option<Value> {
        match value {
            Value::String(text)
                if takes.has(Types::BOOLEAN) && ["true", "false"].contains(&text.as_str()) =>
            {
                Some((text == "true").into())
            }
            Value::String(text) if takes.has(Types::NUMBER) => self.number(text, takes),
            // Of any other number, the digits as they were written are not known.
            Value::Number(number)
                if takes.has(Types::STRING) && !takes.has(Types::INTEGER) && !number.is_f64() =>
            {
                Some(number.to_string().into())
            }
            Value::Bool(flag) if takes.has(Types::STRING) && !takes.has(Types::BOOLEAN) => {
                Some(flag.to_string().into())
            }
            _ => None,
        }
    }

    fn number(&mut self, text: &str, takes: Types) -> Option<Value> {
        let number = number_in(text)?;
        let is_text = (self.is_text)(&self.path);
        let pointer = || {
            self.path
                .iter()
                .map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1")))
                .collect()
        };
        if number.as_number().is_some_and(is_rounded) && !text.contains('.') {
            is_text.then(|| self.found.too_long.insert(pointer(), text.to_owned()))?;
            return Some(if text.starts_with('-') {
                i64::MIN.into()
            } else {
                u64::MAX.into()
            });
        }
        // A server that wants an integer would refuse the point.
        let is_sendable = takes & Types::NUMBER == Types::NUMBER || !text.contains('.');
        let written = number.to_string();
        if is_text && is_sendable && written != text {
            self.found.spellings.insert(pointer(), text.to_owned());
        }
        Some(number)
    }
}

/// A null for an optional input that takes none means that it is left out.
fn drop_needless_nulls(input: &mut Value, nodes: Nodes, places: &mut Places) {
    let Value::Object(inputs) = input else { return };
    let root = nodes.get(ROOT);
    let required: HashSet<&String> = root.required().iter().collect();
    inputs.retain(|name, value| {
        let optional = root
            .property(name)
            .filter(|_| value.is_null() && !required.contains(name));
        optional
            .and_then(|id| places.of_schema(id))
            .is_none_or(|place| places.takes(place).has(Types::NULL))
    });
}
