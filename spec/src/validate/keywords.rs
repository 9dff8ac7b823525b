//! Checks the keywords that need no other schema.

use std::cell::OnceCell;

use serde_json::{Map, Value};

use super::node::{Bound, Counts, Id, Node, ObjectRules};
use super::order::{compare, duplicate};
use super::types::{Types, float, is_rounded};
use super::verdict::{Address, Fault, Listing, Verdict};

/// A value, with what is costly to find out about it and the same under every schema.
pub(super) struct Subject<'v> {
    pub value: &'v Value,
    types: Types,
    length: OnceCell<usize>,
    duplicate: OnceCell<Option<(usize, usize)>>,
}

impl<'v> Subject<'v> {
    pub fn new(value: &'v Value) -> Self {
        Self {
            value,
            types: Types::of(value),
            length: OnceCell::new(),
            duplicate: OnceCell::new(),
        }
    }

    /// The verdict so far, and whether the node's other schemas are still worth checking.
    pub fn check<'a, V: Verdict<'a>>(&self, id: Id, node: &'a Node) -> (V, bool) {
        let (mut verdict, at) = (V::default(), Address::of(self.value));
        if let Some(fault) = self.misfit(id, node, &mut verdict) {
            verdict.fail(at, fault);
            return (verdict, false);
        }
        let mut fail = |fault| verdict.fail(at, fault);
        match (self.value, &node.array, &node.object) {
            (Value::Number(number), ..) => {
                let broken = node
                    .bounds
                    .iter()
                    .filter(|(bound, limit)| !holds(float(number), *bound, float(limit)));
                broken.for_each(|(bound, limit)| fail(Fault::Bound(*bound, limit)));
            }
            (Value::String(text), ..) => {
                let length = || *self.length.get_or_init(|| text.chars().count());
                if node.length != Counts::default() && !node.length.allow(length()) {
                    fail(Fault::Length(node.length, length()));
                } else if let Some(pattern) = node
                    .pattern
                    .as_ref()
                    .filter(|pattern| !pattern.matches(text))
                {
                    fail(Fault::Pattern(&pattern.written));
                }
            }
            (Value::Array(items), Some(rules), _) => {
                if !rules.count.allow(items.len()) {
                    fail(Fault::Items(rules.count, items.len()));
                }
                if rules.is_unique
                    && let Some((first, second)) = *self.duplicate.get_or_init(|| duplicate(items))
                {
                    fail(Fault::Duplicate(first, second));
                }
            }
            (Value::Object(members), _, Some(rules)) => {
                check_object(members, rules, at, &mut verdict)
            }
            _ => {}
        }
        let goes_on = !verdict.is_final();
        (verdict, goes_on)
    }

    /// A fault after which nothing else about the value is worth saying.
    fn misfit<'a>(
        &self,
        id: Id,
        node: &'a Node,
        verdict: &mut impl Verdict<'a>,
    ) -> Option<Fault<'a>> {
        let mut fault = node.is_missing.then_some(Fault::MissingDefinition);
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
        let Some(types) = node.types.filter(|types| !types.has(self.types)) else {
            return fault;
        };
        if types.has(Types::INTEGER) && self.value.as_number().is_some_and(is_rounded) {
            return Some(Fault::RoundedInteger);
        }
        verdict.want(types);
        fault.or(Some(Fault::Type(types)))
    }
}

fn holds(number: f64, bound: Bound, limit: f64) -> bool {
    match bound {
        Bound::AtLeast => number >= limit,
        Bound::AtMost => number <= limit,
        Bound::Above => number > limit,
        Bound::Below => number < limit,
        Bound::MultipleOf => (number / limit).fract() == 0.0,
    }
}

fn check_object<'a, V: Verdict<'a>>(
    members: &Map<String, Value>,
    rules: &'a ObjectRules,
    at: Address,
    verdict: &mut V,
) {
    // A thorough walk finds a wrong tag among the other properties, and words it there.
    let is_wrong = |(name, tag): &(String, Value)| {
        members
            .get(name)
            .is_some_and(|given| compare(given, tag).is_ne())
    };
    if !V::IS_THOROUGH && rules.tags.iter().any(is_wrong) {
        return verdict.fail(at, Fault::Excluded);
    }
    if !rules.count.allow(members.len()) {
        verdict.fail(at, Fault::Properties(rules.count, members.len()));
    }
    for name in rules
        .required
        .iter()
        .filter(|name| !members.contains_key(*name))
    {
        verdict.fail(at, Fault::Required(name));
    }
    for (name, companion) in &rules.companions {
        if members.contains_key(name) && !members.contains_key(companion) {
            verdict.fail(at, Fault::Companion(name, companion));
        }
    }
}
