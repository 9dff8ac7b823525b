//! Sorts the values of an input into targets and content.

use serde_json::Value;
use toolwire_spec::definition::BODY;
use toolwire_spec::json::excerpt;
use toolwire_spec::labels::{members, steps, within_item, within_member};

use super::Guarded;
use super::words::{links_in, text_of};

/// An input with more targets or links than this is put to a person.
const MOST_VALUES: usize = 1_000;

/// The values that have to be vouched for, each with its place.
#[derive(Default)]
pub(super) struct Inputs {
    pub targets: Vec<(String, String)>,
    /// The targets that are numbers, and not text.
    pub numbers: Vec<(String, String)>,
    /// The links, domains and mail addresses in the content.
    pub links: Vec<(String, String)>,
}

struct Sorter<'a> {
    call: &'a Guarded<'a>,
    path: Vec<String>,
    found: Inputs,
}

impl Inputs {
    /// `None` if there are too many.
    pub fn of(call: &Guarded<'_>) -> Option<Self> {
        let labels: Vec<Vec<String>> = call
            .labels
            .content
            .iter()
            .map(|label| steps(label))
            .collect();
        let labels: Vec<&[String]> = labels
            .iter()
            .map(Vec::as_slice)
            .filter(|steps| !steps.is_empty())
            .collect();
        let mut sorter = Sorter {
            call,
            path: Vec::new(),
            found: Self::default(),
        };
        sorter.sort(&call.input, &[call.view.accepted().clone()], &labels);
        (!sorter.is_full()).then_some(sorter.found)
    }
}

impl Sorter<'_> {
    /// `labels` holds what is left of each content label that leads here.
    fn sort(&mut self, value: &Value, schemas: &[Value], labels: &[&[String]]) {
        let is_preset = self
            .call
            .view
            .presets
            .iter()
            .any(|(place, preset)| *place == self.path && preset == value);
        if self.is_full() || is_preset {
            return;
        }
        if labels.iter().any(|steps| steps.is_empty()) {
            return self.find_links(value);
        }
        match value {
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    let labels: Vec<_> = labels
                        .iter()
                        .filter_map(|steps| within_item(steps, index))
                        .collect();
                    self.sort(item, schemas, &labels);
                }
            }
            Value::Object(own) if !own.is_empty() => {
                let declared: Vec<_> = schemas
                    .iter()
                    .flat_map(|schema| members(schema, self.call.definitions))
                    .collect();
                for (key, member) in own {
                    let labels: Vec<_> = labels
                        .iter()
                        .filter_map(|steps| within_member(steps, key))
                        .collect();
                    let schemas: Vec<Value> = declared
                        .iter()
                        .filter(|(name, _)| name == key)
                        .map(|(_, schema)| schema.clone())
                        .collect();
                    // The model has chosen a key that no schema declares, unless a label names it.
                    let is_labelled = !labels.is_empty()
                        && self
                            .call
                            .labels
                            .content
                            .iter()
                            .any(|label| steps(label).contains(key));
                    self.path.push(key.clone());
                    if schemas.is_empty() && !is_labelled {
                        self.found.targets.push((self.place(), key.clone()));
                    }
                    self.sort(member, &schemas, &labels);
                    self.path.pop();
                }
            }
            Value::Object(_) if self.path.is_empty() || self.path == [BODY] => {}
            Value::Number(_) => {
                self.found.targets.push((self.place(), text_of(value)));
                self.found.numbers.push((self.place(), text_of(value)));
            }
            // An empty list or a null is a target too, as it may clear something.
            other => self.found.targets.push((self.place(), text_of(other))),
        }
    }

    fn find_links(&mut self, content: &Value) {
        match content {
            Value::String(text) => self.add_links(text),
            Value::Array(items) => {
                for item in items {
                    self.find_links(item);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.add_links(key);
                    self.find_links(member);
                }
            }
            _ => {}
        }
    }

    fn add_links(&mut self, text: &str) {
        for link in links_in(text) {
            if !self.is_full() {
                self.found.links.push((self.place(), link.to_owned()));
            }
        }
    }

    fn place(&self) -> String {
        excerpt(&self.path.join("."), 100)
    }

    fn is_full(&self) -> bool {
        self.found.targets.len() + self.found.links.len() > MOST_VALUES
    }
}
