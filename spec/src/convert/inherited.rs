//! What a schema says together with all that it refers to or extends. Each answer is worked out once.

use std::collections::{HashMap, HashSet, VecDeque};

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
    /// Which of the hiding keyword, `enum` and `const` the schema has.
    Keywords,
}

#[derive(Clone, Default)]
struct Answer<'a> {
    names: NameSet<'a>,
    /// How many steps away the furthest schema is that the answer draws on.
    run: usize,
}

pub(super) struct Inherited<'a> {
    /// `readOnly` for requests, and `writeOnly` for responses.
    hiding_keyword: &'static str,
    /// `None` while a schema waits for those that it extends.
    answers: HashMap<(usize, Question), Option<Answer<'a>>>,
}

impl<'a> Inherited<'a> {
    pub fn new(hiding_keyword: &'static str) -> Self {
        Self {
            hiding_keyword,
            answers: HashMap::new(),
        }
    }

    pub fn ask(&mut self, question: Question, raw: &'a Value, scope: &Scope<'a>) -> NameSet<'a> {
        let key = |schema| (address(schema), question);
        if let Some(Some(known)) = self.answers.get(&key(raw)) {
            return known.names.clone();
        }
        // This does not recurse, as a run can be as long as the document. Each schema is pushed twice: first to find
        // its bases, and then with them, to be answered after they are.
        let mut pending: Vec<(&Value, Option<Vec<&Value>>)> = vec![(raw, None)];
        let mut answered = Vec::new();
        let mut has_loop = false;
        while let Some((schema, bases)) = pending.pop() {
            if let Some(bases) = bases {
                self.answer(question, schema, &bases, scope);
                answered.push((schema, bases));
            } else if let Some(known) = self.answers.get(&key(schema)) {
                has_loop |= known.is_none();
            } else {
                self.answers.insert(key(schema), None);
                let bases: Vec<&Value> = bases_of(schema, scope).collect();
                pending.push((schema, Some(bases.clone())));
                pending.extend(bases.into_iter().map(|base| (base, None)));
            }
        }
        // In a loop, some schema was answered before one that it extends, so answer them all again.
        if has_loop {
            for (schema, bases) in answered {
                self.answer(question, schema, &bases, scope);
            }
        }
        match self.answers.get(&key(raw)) {
            Some(Some(answer)) => answer.names.clone(),
            _ => NameSet::default(),
        }
    }

    fn answer(
        &mut self,
        question: Question,
        schema: &'a Value,
        bases: &[&'a Value],
        scope: &Scope<'a>,
    ) {
        let own = self.own(question, schema, scope);
        let mut run = 0;
        let mut sets = Vec::new();
        for base in bases {
            if let Some(Some(answer)) = self.answers.get(&(address(base), question))
                && answer.run < LONGEST_RUN
            {
                run = run.max(answer.run + 1);
                sets.push(answer.names.clone());
            }
        }
        let names = NameSet::union(&sets, own, &scope.budgets.work);
        self.answers
            .insert((address(schema), question), Some(Answer { names, run }));
    }

    /// The answer for the schema alone.
    fn own(&mut self, question: Question, schema: &'a Value, scope: &Scope<'a>) -> Vec<&'a str> {
        let properties = schema
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        let mut names = Vec::new();
        match question {
            Question::Hidden => {
                for (name, property) in properties {
                    if self.is_hidden(property, scope) {
                        names.push(name.as_str());
                    }
                }
            }
            Question::Mentioned => {
                names.extend(properties.map(|(name, _)| name.as_str()));
                names.extend(schema.list("required").iter().filter_map(Value::as_str));
            }
            Question::Enumerated => {
                for (name, property) in properties {
                    let keywords = self.ask(Question::Keywords, property, scope);
                    if keywords.contains("enum") || keywords.contains("const") {
                        names.push(name.as_str());
                    }
                }
            }
            Question::Keywords => {
                names.extend(
                    ["enum", "const"]
                        .into_iter()
                        .filter(|keyword| schema.get(keyword).is_some()),
                );
                if schema.flag(self.hiding_keyword) == Some(true) {
                    names.push(self.hiding_keyword);
                }
            }
        }
        names
    }

    fn is_hidden(&mut self, property: &'a Value, scope: &Scope<'a>) -> bool {
        if let Some(stated) = property.flag(self.hiding_keyword) {
            return stated;
        }
        let inherits = property.get("$ref").is_some() || property.get("allOf").is_some();
        inherits
            && self
                .ask(Question::Keywords, property, scope)
                .contains(self.hiding_keyword)
    }
}

/// Whether the schema is `ancestor`, or refers to or extends it in any number of steps.
pub(super) fn descends<'a>(raw: &'a Value, ancestor: &Value, scope: &Scope<'a>) -> bool {
    let work = &scope.budgets.work;
    let mut seen = HashSet::new();
    let mut pending = VecDeque::from([raw]);
    while let Some(part) = pending.pop_front() {
        if !work.spend(STEP) {
            break;
        }
        if address(part) == address(ancestor) {
            return true;
        }
        if seen.insert(address(part)) && work.spend(STEP * part.list("allOf").len()) {
            pending.extend(bases_of(part, scope));
        }
    }
    false
}

/// What the schema itself extends or refers to.
fn bases_of<'a>(schema: &'a Value, scope: &Scope<'a>) -> impl Iterator<Item = &'a Value> {
    let referred = schema
        .text("$ref")
        .and_then(|reference| scope.resolve(reference).ok());
    schema.list("allOf").iter().chain(referred)
}
