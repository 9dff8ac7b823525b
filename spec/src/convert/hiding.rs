//! Takes a property that one member of an `allOf` hides out of the named schemas that the other members refer to.
//!
//! Such a schema is copied in without the property. Where copying would not end or would multiply, it gets a second
//! definition instead: a variant.

use std::collections::HashMap;

use serde_json::Value;

use super::Schemas;
use super::inherited::Question;
use super::name_set::NameSet;
use super::schemas::{Pending, Role};
use crate::budget::{STEP, text_weight, weight};
use crate::json::Members;
use crate::references::address;
use crate::schema;

/// Through how many named schemas in a row a property is taken out.
const LONGEST_RUN: usize = 8;
/// How deep in a schema a copy may start.
const DEEPEST_COPY: usize = 32;
/// How many further copies one copy may hold.
const MOST_INNER_COPIES: usize = 200;

/// A named schema without some of its properties.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Variant<'a> {
    schema: usize,
    role: Role,
    without: Vec<&'a str>,
}

#[derive(Default)]
pub(super) struct Hiding<'a> {
    /// The copies that are being made, each with its run. Starting one of them again would never end.
    open: Vec<(Variant<'a>, usize)>,
    inner_copies: usize,
    /// Whether a variant is being converted. It holds no copies.
    in_variant: bool,
    names: HashMap<Variant<'a>, String>,
    weights: HashMap<usize, usize>,
}

impl<'a> Schemas<'a> {
    /// One member of an `allOf`. `run` counts the named schemas that `absent` has been taken out of on the way here.
    pub(super) fn member(
        &mut self,
        member: &'a Value,
        role: Role,
        absent: &NameSet<'a>,
        run: usize,
    ) -> Value {
        match self.member_without(member, role, absent, run) {
            Some(schema) => schema,
            None => self.convert_within(member, role, absent, run),
        }
    }

    /// A copy or a variant of the schema that the member refers to, if that has properties to take out.
    fn member_without(
        &mut self,
        member: &'a Value,
        role: Role,
        absent: &NameSet<'a>,
        run: usize,
    ) -> Option<Value> {
        if absent.len() == 0 || run >= LONGEST_RUN {
            return None;
        }
        let reference = member.text("$ref")?;
        let named = self.scope.follow(member).ok()?;
        let without = self.names_to_take_out(named, absent);
        if without.is_empty() {
            return None;
        }
        let variant = Variant {
            schema: address(named),
            role,
            without,
        };
        if let Some(name) = self.hiding.names.get(&variant) {
            self.scope.budgets.work.spend(name.len());
            return Some(schema::reference(name));
        }
        let weight = *self
            .hiding
            .weights
            .entry(variant.schema)
            .or_insert_with(|| weight(named));
        if self.may_copy(&variant, run) && self.scope.budgets.copies.afford(weight) {
            if self.hiding.open.is_empty() {
                self.hiding.inner_copies = 0;
            } else {
                self.hiding.inner_copies += 1;
            }
            self.hiding.open.push((variant, run));
            let copy = self.convert_within(named, role, absent, run + 1);
            self.hiding.open.pop();
            return Some(copy);
        }
        if self
            .scope
            .budgets
            .variants
            .afford(weight + STEP * variant.without.len())
        {
            let name = self.namer.free(reference, "Part");
            let absent = NameSet::union(&[], variant.without.clone(), &self.scope.budgets.work);
            self.pending.push(Pending {
                name: name.clone(),
                raw: named,
                role,
                hiding: Some((absent, run + 1)),
            });
            self.hiding.names.insert(variant, name.clone());
            return Some(schema::reference(&name));
        }
        self.flaws.note(
            member,
            "a property that its sibling hides is left in: too many schemas are extended this way",
        );
        None
    }

    /// Converts the definition of a variant.
    pub(super) fn variant(
        &mut self,
        raw: &'a Value,
        role: Role,
        absent: &NameSet<'a>,
        run: usize,
    ) -> Value {
        self.hiding.in_variant = true;
        let definition = self.convert_within(raw, role, absent, run);
        self.hiding.in_variant = false;
        definition
    }

    fn may_copy(&self, variant: &Variant, run: usize) -> bool {
        let hiding = &self.hiding;
        if hiding.in_variant || self.depth >= DEEPEST_COPY {
            return false;
        }
        let is_open = hiding
            .open
            .iter()
            .any(|(other, other_run)| other == variant && *other_run == run);
        hiding.open.is_empty() || (hiding.inner_copies < MOST_INNER_COPIES && !is_open)
    }

    /// Those of `absent` that the schema mentions and does not hide itself, in order.
    fn names_to_take_out(&mut self, named: &'a Value, absent: &NameSet<'a>) -> Vec<&'a str> {
        // `absent` holds all that the schema hides.
        let hidden = self.inherited.ask(Question::Hidden, named, &self.scope);
        let further = absent.len().saturating_sub(hidden.len());
        if further == 0 {
            return Vec::new();
        }
        let mentioned = self.inherited.ask(Question::Mentioned, named, &self.scope);
        // Either set may be huge, so go through the smaller one.
        let none = NameSet::default();
        let candidates = if mentioned.len() < further {
            mentioned.unshared(&none)
        } else {
            absent.unshared(&hidden)
        };
        let mut names = Vec::new();
        for name in candidates {
            if !self.scope.budgets.work.spend(text_weight(name)) {
                break;
            }
            if absent.contains(name) && mentioned.contains(name) && !hidden.contains(name) {
                names.push(name);
            }
        }
        names.sort_unstable();
        names
    }
}
