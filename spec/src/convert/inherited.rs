//! What a schema says together with all that it refers to or extends. Each answer is worked out once.

use std::collections::HashMap;

use serde_json::Value;

use super::name_set::NameSet;
use crate::budget::STEP;
use crate::json::Members;
use crate::references::Scope;
use crate::references::address;

/// Nothing is inherited from further away than this. [`super::cycles`] cuts such a run in any case.
const LONGEST_RUN: usize = 64;

/// A question whose answer is a set of names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    /// Which properties do not travel in this direction.
    Hidden,
    /// Which properties are declared or required.
    Mentioned,
    /// Which properties list their values.
    Enumerated,
    /// Which of the hiding mark, `enum` and `const` the schema has.
    Keywords,
}

#[derive(Clone, Default)]
struct Answer<'a> {
    names: NameSet<'a>,
    /// How many steps away the furthest schema is that the answer draws on.
    run: usize,
}

pub(super) struct Inherited<'a> {
    /// The keyword that hides a property.
    mark: &'static str,
    /// `None` while a schema waits for those that it extends.
    answers: HashMap<(usize, Question), Option<Answer<'a>>>,
}

impl<'a> Inherited<'a> {
    pub fn new(mark: &'static str) -> Self {
        Self {
            mark,
            answers: HashMap::new(),
        }
    }

    pub fn ask(&mut self, question: Question, raw: &'a Value, scope: &Scope<'a>) -> NameSet<'a> {
        let key = |schema| (address(schema), question);
        if let Some(Some(known)) = self.answers.get(&key(raw)) {
            return known.names.clone();
        }
        // A list stands in for the stack, as a run can be as long as the document.
        let mut pending: Vec<(&Value, Option<Vec<&Value>>)> = vec![(raw, None)];
        let (mut answered, mut has_loop) = (Vec::new(), false);
        while let Some((schema, bases)) = pending.pop() {
            match (bases, self.answers.get(&key(schema))) {
                (Some(bases), _) => {
                    self.answer(question, schema, &bases, scope);
                    answered.push((schema, bases));
                }
                (None, Some(known)) => has_loop |= known.is_none(),
                (None, None) => {
                    self.answers.insert(key(schema), None);
                    let bases: Vec<&Value> = bases_of(schema, scope).collect();
                    pending.push((schema, Some(bases.clone())));
                    pending.extend(bases.into_iter().map(|base| (base, None)));
                }
            }
        }
        // A schema in a loop was answered before one that it extends.
        for (schema, bases) in answered.into_iter().filter(|_| has_loop) {
            self.answer(question, schema, &bases, scope);
        }
        self.answers
            .get(&key(raw))
            .cloned()
            .flatten()
            .unwrap_or_default()
            .names
    }

    fn answer(
        &mut self,
        question: Question,
        schema: &'a Value,
        bases: &[&'a Value],
        scope: &Scope<'a>,
    ) {
        let own = self.own(question, schema, scope);
        let known = bases
            .iter()
            .filter_map(|base| self.answers.get(&(address(base), question))?.as_ref());
        let near = known.filter(|answer| answer.run < LONGEST_RUN);
        let run = near.clone().map(|answer| answer.run + 1).max().unwrap_or(0);
        let sets: Vec<NameSet> = near.map(|answer| answer.names.clone()).collect();
        let names = NameSet::union(&sets, own, &scope.budgets.work);
        self.answers
            .insert((address(schema), question), Some(Answer { names, run }));
    }

    /// The answer for the schema alone.
    fn own(&mut self, question: Question, schema: &'a Value, scope: &Scope<'a>) -> Vec<&'a str> {
        let mark = self.mark;
        let properties = schema
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        let properties = properties.map(|(name, property)| (name.as_str(), property));
        let mut having = |keywords: &[&str], property: &'a Value| {
            let found = self.ask(Question::Keywords, property, scope);
            keywords.iter().any(|keyword| found.contains(keyword))
        };
        match question {
            Question::Hidden => {
                let extends = |property: &Value| {
                    property.get("$ref").is_some() || property.get("allOf").is_some()
                };
                let hidden = properties.filter(|(_, property)| {
                    property
                        .flag(mark)
                        .unwrap_or_else(|| extends(property) && having(&[mark], property))
                });
                hidden.map(|(name, _)| name).collect()
            }
            Question::Mentioned => properties
                .map(|(name, _)| name)
                .chain(schema.list("required").iter().filter_map(Value::as_str))
                .collect(),
            Question::Enumerated => properties
                .filter(|(_, property)| having(&["enum", "const"], property))
                .map(|(name, _)| name)
                .collect(),
            Question::Keywords => {
                let listing = ["enum", "const"]
                    .into_iter()
                    .filter(|keyword| schema.get(keyword).is_some());
                listing
                    .chain((schema.flag(mark) == Some(true)).then_some(mark))
                    .collect()
            }
        }
    }
}

/// Whether the schema is `ancestor`, or refers to or extends it in any number of steps.
pub(super) fn descends<'a>(raw: &'a Value, ancestor: &Value, scope: &Scope<'a>) -> bool {
    let mut seen = std::collections::HashSet::new();
    let mut pending = std::collections::VecDeque::from([raw]);
    while let Some(part) = pending
        .pop_front()
        .filter(|_| scope.budgets.work.spend(STEP))
    {
        if address(part) == address(ancestor) {
            return true;
        }
        if seen.insert(address(part)) && scope.budgets.work.spend(STEP * part.list("allOf").len()) {
            pending.extend(bases_of(part, scope));
        }
    }
    false
}

/// What the schema itself extends or refers to.
fn bases_of<'a>(schema: &'a Value, scope: &Scope<'a>) -> impl Iterator<Item = &'a Value> {
    schema.list("allOf").iter().chain(
        schema
            .text("$ref")
            .and_then(|reference| scope.resolve(reference).ok()),
    )
}
