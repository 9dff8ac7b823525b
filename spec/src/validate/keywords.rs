//! Checks the keywords that need no other schema.

use std::cell::OnceCell;

use serde_json::{Map, Value};

use super::node::{ArrayRules, Counts, Id, Node, ObjectRules};
use super::numbers::Numeral;
use super::order::{compare, duplicate};
use super::types::{Types, is_rounded};
use super::verdict::{Address, Fault, Listing, Verdict};

/// A value, with what is costly to find out about it and the same under every schema.
pub(super) struct Subject<'v> {
    pub value: &'v Value,
    types: Types,
    numeral: Option<Numeral<'v>>,
    length: OnceCell<usize>,
    duplicate: OnceCell<Option<(usize, usize)>>,
}

impl<'v> Subject<'v> {
    /// With `is_long_integer`, the value is a text that counts as the integer that it spells.
    pub fn new(value: &'v Value, is_long_integer: bool) -> Self {
        let numeral = match value {
            Value::Number(number) => Some(Numeral::Parsed(number)),
            Value::String(digits) if is_long_integer => Some(Numeral::Long(digits)),
            _ => None,
        };
        let types = if is_long_integer {
            Types::INTEGER
        } else {
            Types::of(value)
        };
        Self {
            value,
            types,
            numeral,
            length: OnceCell::new(),
            duplicate: OnceCell::new(),
        }
    }

    /// The verdict so far, and whether the node's other schemas are still worth checking.
    pub fn check<'a, V: Verdict<'a>>(&self, id: Id, node: &'a Node) -> (V, bool) {
        let mut verdict = V::default();
        if let Some(fault) = self.misfit(id, node, &mut verdict) {
            verdict.misfit(
                self.value,
                node.stated_types().unwrap_or(Types::NONE),
                fault,
            );
            return (verdict, false);
        }
        if let Some(numeral) = self.numeral {
            for (bound, limit) in &node.bounds {
                if !numeral.satisfies(*bound, limit) {
                    verdict.fail(self.address(), Fault::Bound(*bound, limit));
                }
            }
        } else if let Value::String(text) = self.value {
            self.check_text(text, node, &mut verdict);
        } else if let Value::Array(items) = self.value
            && let Some(rules) = &node.array
        {
            self.check_array(items, rules, &mut verdict);
        } else if let Value::Object(members) = self.value
            && let Some(rules) = &node.object
        {
            self.check_object(members, rules, &mut verdict);
        }
        let goes_on = !verdict.is_final();
        (verdict, goes_on)
    }

    fn address(&self) -> Address {
        Address::of(self.value)
    }

    /// A fault after which nothing else about the value is worth saying.
    fn misfit<'a>(
        &self,
        id: Id,
        node: &'a Node,
        verdict: &mut impl Verdict<'a>,
    ) -> Option<Fault<'a>> {
        if node.is_missing {
            return Some(Fault::MissingDefinition);
        }
        let mut fault = None;
        for list in &node.lists {
            if list.has(self.value) {
                verdict.note(Listing::Listed);
                continue;
            }
            verdict.note(if list.values.len() == 1 {
                Listing::NotTheOne
            } else {
                Listing::NotAmongSeveral
            });
            if !list.types.has(self.types) {
                verdict.want(list.types);
            }
            fault = Some(Fault::Unlisted(id));
        }
        if let Some(types) = node.types
            && !types.has(self.types)
        {
            if types.has(Types::INTEGER) && self.value.as_number().is_some_and(is_rounded) {
                return Some(Fault::RoundedInteger);
            }
            verdict.want(types);
            return fault.or(Some(Fault::Type(types)));
        }
        fault
    }

    fn check_text<'a>(&self, text: &str, node: &'a Node, verdict: &mut impl Verdict<'a>) {
        if node.length != Counts::default() {
            let length = *self.length.get_or_init(|| text.chars().count());
            if !node.length.allow(length) {
                verdict.fail(self.address(), Fault::Length(node.length, length));
                return;
            }
        }
        if let Some(format) = node.format
            && !format.takes(text)
        {
            verdict.fail(self.address(), Fault::Format(format));
        }
        if let Some(pattern) = &node.pattern
            && !pattern.matches(text)
        {
            verdict.fail(self.address(), Fault::Pattern(&pattern.written));
        }
    }

    fn check_array<'a>(&self, items: &[Value], rules: &ArrayRules, verdict: &mut impl Verdict<'a>) {
        if !rules.count.allow(items.len()) {
            verdict.fail(self.address(), Fault::Items(rules.count, items.len()));
        }
        if rules.is_unique
            && let Some((first, second)) = *self.duplicate.get_or_init(|| duplicate(items))
        {
            verdict.fail(self.address(), Fault::Duplicate(first, second));
        }
    }

    fn check_object<'a, V: Verdict<'a>>(
        &self,
        members: &Map<String, Value>,
        rules: &'a ObjectRules,
        verdict: &mut V,
    ) {
        // A thorough walk finds a wrong tag among the other properties, and words it there.
        if !V::IS_THOROUGH {
            for (name, tag) in &rules.tags {
                if members
                    .get(name)
                    .is_some_and(|given| compare(given, tag).is_ne())
                {
                    verdict.fail(self.address(), Fault::Excluded);
                    return;
                }
            }
        }
        if !rules.count.allow(members.len()) {
            verdict.fail(
                self.address(),
                Fault::Properties(rules.count, members.len()),
            );
        }
        for name in &rules.required {
            if !members.contains_key(name) {
                verdict.lack(self.address(), name, members);
            }
        }
        for (name, companion) in &rules.companions {
            if members.contains_key(name) && !members.contains_key(companion) {
                verdict.fail(self.address(), Fault::Companion(name, companion));
            }
        }
    }
}
