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
    /// The copies that are being made, each with its run. To meet one of them again is to go round for ever.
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
        if absent.len() > 0
            && run < LONGEST_RUN
            && let Some(reference) = member.text("$ref")
            && let Ok(named) = self.scope.follow(member)
            && let without = self.names_to_take_out(named, absent)
            && !without.is_empty()
        {
            let variant = Variant {
                schema: address(named),
                role,
                without,
            };
            if let Some(name) = self.hiding.names.get(&variant) {
                self.scope.budgets.work.spend(name.len());
                return schema::reference(name);
            }
            let weight = *self
                .hiding
                .weights
                .entry(variant.schema)
                .or_insert_with(|| weight(named));
            if self.may_copy(&variant, run) && self.scope.budgets.copies.afford(weight) {
                self.hiding.inner_copies = if self.hiding.open.is_empty() {
                    0
                } else {
                    self.hiding.inner_copies + 1
                };
                self.hiding.open.push((variant, run));
                let copy = self.convert_within(named, role, absent, run + 1);
                self.hiding.open.pop();
                return copy;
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
                return schema::reference(self.hiding.names.entry(variant).or_insert(name));
            }
            self.flaws
                .note(member, "a property that its sibling hides is left in: too many schemas are extended this way");
        }
        self.convert_within(member, role, absent, run)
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
        let Hiding {
            open,
            inner_copies,
            in_variant,
            ..
        } = &self.hiding;
        let is_open = open
            .iter()
            .any(|(other, other_run)| (other, *other_run) == (variant, run));
        let has_room = open.is_empty() || (*inner_copies < MOST_INNER_COPIES && !is_open);
        has_room && !in_variant && self.depth < DEEPEST_COPY
    }

    /// Those of `absent` that the schema mentions and does not hide itself, in order.
    fn names_to_take_out(&mut self, named: &'a Value, absent: &NameSet<'a>) -> Vec<&'a str> {
        // `absent` holds all that the schema hides.
        let hidden = self.inherited.ask(Question::Hidden, named, &self.scope);
        let further = absent.len().saturating_sub(hidden.len());
        if further == 0 {
            return Vec::new();
        }
        let (mentioned, none) = (
            self.inherited.ask(Question::Mentioned, named, &self.scope),
            NameSet::default(),
        );
        let fewest = if mentioned.len() < further {
            mentioned.unshared(&none)
        } else {
            absent.unshared(&hidden)
        };
        let mut names: Vec<&str> = fewest
            .take_while(|name| self.scope.budgets.work.spend(text_weight(name)))
            .filter(|name| {
                absent.contains(name) && mentioned.contains(name) && !hidden.contains(name)
            })
            .collect();
        names.sort_unstable();
        names
    }
}
