//! A catalog as one connection has it: under its names, its filter and the effects that it states.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use toolwire_spec::definition::Effect;
use toolwire_spec::inputs::locate;
use toolwire_spec::rules::filling::Filling;
use toolwire_spec::rules::provided::check_taken;
use toolwire_spec::selection::{Filter, Selection};
use toolwire_spec::table::Table;

use super::{Catalog, Entry, View};
use crate::base::{Offered, lock};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Listing {
    pub catalog: Arc<Catalog>,
    pub(super) selected: Arc<Selected>,
}

/// What a selection makes of a table.
pub(super) struct Selected {
    /// By the tool's index. A tool that the filter drops has none.
    tools: Vec<Option<Listed>>,
    indexes: HashMap<String, usize>,
    /// The provided arguments that a model's tools have to take.
    confining: Vec<String>,
    /// Set if a misspelt entry leaves a tool open.
    fault: Option<String>,
    /// For each provided argument that has been looked for, what is wrong if no kept tool takes it.
    taken: Mutex<HashMap<String, Result<(), String>>>,
}

struct Listed {
    qualified: String,
    /// Whether its body is not validated.
    is_unchecked: bool,
    stated_effect: Option<Effect>,
    /// The tool with its stated effect, if the table has another.
    restated: OnceLock<Arc<Entry>>,
    /// Whether it is out of a model's reach, as a provided argument does not confine it.
    is_withheld: OnceLock<bool>,
}

impl Selected {
    pub fn new(table: &Table, selection: &Selection) -> Self {
        let heads = table.heads();
        // This is no error, as a server may show some of its tools only to some users.
        if let Filter::Block(_) = selection.filter {
            for fault in selection.faults(&heads) {
                tracing::warn!("{}", fault.message);
            }
        }
        let mut tools = Vec::new();
        let mut indexes = HashMap::new();
        for (index, (head, name)) in heads.iter().zip(selection.names(&heads)).enumerate() {
            let Some(name) = name else {
                tools.push(None);
                continue;
            };
            let qualified = selection.qualify(&name);
            indexes.insert(qualified.clone(), index);
            let is_exempt =
                selection.confining.is_empty() || selection.is_among(head, &selection.unconfined);
            tools.push(Some(Listed {
                qualified,
                is_unchecked: selection.is_among(head, &selection.unchecked),
                stated_effect: selection.stated_effect(head),
                restated: OnceLock::new(),
                is_withheld: if is_exempt {
                    false.into()
                } else {
                    OnceLock::new()
                },
            }));
        }
        Self {
            tools,
            indexes,
            confining: selection.confining.clone(),
            fault: selection.check_guards(&heads).err(),
            taken: Mutex::default(),
        }
    }
}

impl Listing {
    fn listed(&self, index: usize) -> Option<&Listed> {
        self.selected.tools.get(index)?.as_ref()
    }

    /// Fails if a misspelt entry of the connection's, or pattern of the session's, would be taken in silence.
    pub fn check_spelling(&self, connection: &str, offered: &Offered) -> Result<()> {
        if let Some(fault) = &self.selected.fault {
            return Err(Error::configuration(fault));
        }
        for pattern in offered.patterns() {
            // A pattern that starts with `*` may be meant for another connection.
            let is_for_it = pattern
                .strip_prefix(connection)
                .is_some_and(|rest| rest.starts_with("__"));
            if is_for_it && self.find(pattern).is_none() {
                let names: Vec<&str> = self.kept().map(|(_, name)| name).collect();
                offered.check_spelling(pattern, &names)?;
            }
        }
        Ok(())
    }

    pub fn find(&self, qualified: &str) -> Option<usize> {
        self.selected.indexes.get(qualified).copied()
    }

    /// A tool's qualified name, if the filter keeps it.
    pub fn name(&self, index: usize) -> Option<&str> {
        Some(&self.listed(index)?.qualified)
    }

    /// The index and qualified name of each tool that the filter keeps.
    pub fn kept(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.selected.tools.len()).filter_map(|index| Some((index, self.name(index)?)))
    }

    /// Those of them that a model may see and call.
    pub fn offered<'a>(&'a self, offered: &'a Offered) -> impl Iterator<Item = (usize, &'a str)> {
        self.kept()
            .filter(|(index, _)| self.is_offered(*index, offered) && !self.is_withheld(*index))
    }

    /// Whether the session's confinement lets the tool through.
    pub fn is_offered(&self, index: usize, offered: &Offered) -> bool {
        let effect = || {
            self.entry(index)
                .map_or(Effect::Write, |entry| entry.definition.effect())
        };
        self.name(index).is_some_and(|name| offered.has_tool(name)) && offered.has_effect(effect)
    }

    /// Whether the tool lacks a provided argument, so that only the app's own typed calls may reach it.
    pub fn is_withheld(&self, index: usize) -> bool {
        let lacks_one = || {
            self.selected
                .confining
                .iter()
                .any(|key| !self.takes(index, key))
        };
        self.listed(index)
            .is_none_or(|listed| *listed.is_withheld.get_or_init(lacks_one))
    }

    pub fn takes(&self, index: usize, key: &str) -> bool {
        self.catalog
            .entry(index)
            .is_ok_and(|entry| locate(key, &entry.definition, &self.catalog.table).is_some())
    }

    /// The tool, with the effect that the connection states for it.
    pub fn entry(&self, index: usize) -> Result<Arc<Entry>> {
        let entry = self.catalog.entry(index)?;
        let Some(Listed {
            stated_effect: Some(effect),
            restated,
            ..
        }) = self.listed(index)
        else {
            return Ok(entry);
        };
        let restate = || {
            let mut definition = entry.definition.clone();
            definition.state_effect(*effect);
            Entry::new(definition)
        };
        Ok(restated.get_or_init(restate).clone())
    }

    /// The tool without the inputs that are filled.
    pub fn view(&self, index: usize, entry: &Entry, filling: Filling) -> Arc<View> {
        let is_unchecked = self.listed(index).is_some_and(|listed| listed.is_unchecked);
        let key = (filling, is_unchecked);
        let make = || {
            Arc::new(View::new(
                &entry.definition,
                &key.0,
                is_unchecked,
                &self.catalog.table,
            ))
        };
        lock(&entry.views).get_or_insert_ref(&key, make).clone()
    }

    /// Fails if no kept tool takes the provided argument, which is then likely to be misspelt.
    pub fn check_provided(&self, key: &str) -> Result<()> {
        let tools = self
            .kept()
            .filter_map(|(index, _)| self.catalog.entry(index).ok());
        let check = || {
            check_taken(
                key,
                tools,
                |tool| &tool.definition,
                &self.catalog.table,
                "its tools",
            )
        };
        let mut taken = lock(&self.selected.taken);
        taken
            .entry(key.to_owned())
            .or_insert_with(check)
            .clone()
            .map_err(Error::configuration)
    }
}
