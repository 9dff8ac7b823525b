//! A table of tools, with what has been decoded and prepared from it so far.

mod returned;
pub(crate) mod routes;
mod signature;
mod validate;
mod view;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use lru::LruCache;
use serde_json::Value;
use toolwire_spec::definition::Definition;
use toolwire_spec::lower::Warning;
use toolwire_spec::rules::filling::Filling;
use toolwire_spec::rules::provided::check_taken;
use toolwire_spec::selection::{Filter, Selection};
use toolwire_spec::table::{self, Table};

use crate::base::{bounded, lock};
use crate::{Error, Result};
pub(crate) use returned::{short_return, whole_return};
pub(crate) use signature::{ERROR_SIGNATURE, signature, whole_signature};
pub(crate) use validate::{Checked, PAGE_HANDLE};
pub(crate) use view::View;

/// How many different views of one table, and of one tool, are kept ready.
const MOST_VIEWS: usize = 32;

/// The tools of one document or server, which any number of connections may share.
pub(crate) struct Catalog {
    pub table: Table,
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub warnings: Vec<Warning>,
    /// What fake replies are made from.
    #[cfg(feature = "testing")]
    pub samples: OnceLock<table::Samples>,
    #[cfg_attr(not(feature = "openapi"), allow(dead_code))]
    pub routes: routes::Routes,
    entries: Vec<OnceLock<Option<Arc<Entry>>>>,
    names: Mutex<LruCache<Selection, Arc<Names>>>,
}

/// One decoded tool.
pub(crate) struct Entry {
    pub definition: Definition,
    /// The ids that it needs, once a search has shown it.
    pub needs: OnceLock<Vec<toolwire_spec::search::Need>>,
    views: Mutex<LruCache<(Filling, bool), Arc<View>>>,
}

/// A catalog under one connection's names and filter.
#[derive(Clone)]
pub(crate) struct Listing {
    pub catalog: Arc<Catalog>,
    names: Arc<Names>,
}

struct Names {
    qualified: Vec<Option<String>>,
    indexes: HashMap<String, usize>,
    /// The tools whose bodies are not validated.
    unchecked: HashSet<usize>,
    /// For each provided argument that has been looked for, what is wrong if no kept tool takes it.
    taken: Mutex<HashMap<String, Result<(), String>>>,
}

impl Catalog {
    pub fn new(bytes: Cow<'static, [u8]>, warnings: Vec<Warning>) -> Arc<Self> {
        let table = Table::open(bytes);
        let entries = (0..table.count()).map(|_| OnceLock::new()).collect();
        Arc::new(Self {
            table,
            warnings,
            #[cfg(feature = "testing")]
            samples: OnceLock::new(),
            routes: Default::default(),
            entries,
            names: bounded(MOST_VIEWS),
        })
    }

    /// The catalog of tools in the form of MCP's `tools/list`.
    pub fn of_listed(tools: &Value) -> Arc<Self> {
        let lowered = toolwire_spec::mcp::lower("tools", tools, Default::default());
        Self::new(table::write(&lowered).into(), lowered.warnings)
    }

    /// The catalog of tools that were lowered with their responses.
    #[cfg(feature = "testing")]
    pub fn with_samples(lowered: toolwire_spec::lower::Lowered) -> Arc<Self> {
        let samples = table::Samples::open(table::Samples::write(&lowered));
        let catalog = Self::new(table::write(&lowered).into(), lowered.warnings);
        catalog.samples.get_or_init(|| samples);
        catalog
    }

    pub fn listing(self: &Arc<Self>, selection: &Selection) -> Listing {
        let make = || {
            let heads = self.table.heads();
            // This is no error, as a server may show some of its tools only to some users.
            if let Filter::Block(_) = selection.filter {
                selection
                    .faults(&heads)
                    .iter()
                    .for_each(|fault| tracing::warn!("{}", fault.message));
            }
            let names = selection.names(&heads);
            let qualified: Vec<Option<String>> = names
                .iter()
                .map(|name| Some(selection.qualify(name.as_ref()?)))
                .collect();
            let indexes = qualified
                .iter()
                .enumerate()
                .filter_map(|(index, name)| Some((name.clone()?, index)))
                .collect();
            let unchecked = (0..heads.len())
                .filter(|at| selection.is_among(&heads[*at], &selection.unchecked))
                .collect();
            Arc::new(Names {
                qualified,
                indexes,
                unchecked,
                taken: Mutex::default(),
            })
        };
        Listing {
            catalog: self.clone(),
            names: lock(&self.names).get_or_insert_ref(selection, make).clone(),
        }
    }

    pub fn entry(&self, index: usize) -> Result<Arc<Entry>> {
        let decode = || {
            Some(Arc::new(Entry {
                definition: self.table.tool(index)?,
                needs: OnceLock::new(),
                views: bounded(MOST_VIEWS),
            }))
        };
        let entry = self
            .entries
            .get(index)
            .and_then(|entry| entry.get_or_init(decode).clone());
        entry.ok_or_else(|| {
            Error::configuration(
                "the compiled tools cannot be read: use one version of toolwire and toolwire-build",
            )
        })
    }
}

impl Listing {
    pub fn find(&self, qualified: &str) -> Option<usize> {
        self.names.indexes.get(qualified).copied()
    }

    /// A tool's qualified name, if the filter keeps it.
    pub fn name(&self, index: usize) -> Option<&str> {
        self.names.qualified.get(index)?.as_deref()
    }

    /// The index and qualified name of each tool that the filter keeps.
    pub fn kept(&self) -> impl Iterator<Item = (usize, &str)> {
        self.names
            .qualified
            .iter()
            .enumerate()
            .filter_map(|(index, name)| Some((index, name.as_deref()?)))
    }

    /// The tool without the inputs that are filled.
    pub fn view(&self, index: usize, entry: &Entry, filling: Filling) -> Arc<View> {
        let (key, mut views) = (
            (filling, self.names.unchecked.contains(&index)),
            lock(&entry.views),
        );
        // Comparing with the last one takes less time than hashing.
        if let Some((_, view)) = views.iter().next().filter(|(last, _)| **last == key) {
            return view.clone();
        }
        let make = || {
            Arc::new(View::new(
                &entry.definition,
                &key.0,
                key.1,
                &self.catalog.table,
            ))
        };
        views.get_or_insert_ref(&key, make).clone()
    }

    /// The kept tools that do not take the provided argument.
    #[cfg(feature = "cli")]
    pub fn lacking(&self, key: &str) -> Vec<&str> {
        let takes = |entry: Arc<Entry>| {
            toolwire_spec::inputs::locate(key, &entry.definition, &self.catalog.table).is_some()
        };
        self.kept()
            .filter(|(index, _)| !self.catalog.entry(*index).is_ok_and(takes))
            .map(|(_, name)| name)
            .collect()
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
        lock(&self.names.taken)
            .entry(key.to_owned())
            .or_insert_with(check)
            .clone()
            .map_err(Error::configuration)
    }
}
