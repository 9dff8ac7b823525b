//! A table of tools, with what has been decoded and prepared from it so far.

mod listing;

pub(crate) mod routes;
pub(crate) mod signature;
mod validate;
mod view;

use std::borrow::Cow;

use std::sync::{Arc, Mutex, OnceLock};

use lru::LruCache;
use serde_json::Value;
use toolwire_spec::definition::Definition;
use toolwire_spec::lower::Warning;
use toolwire_spec::rules::filling::Filling;

use toolwire_spec::selection::Selection;
use toolwire_spec::table::{self, Table};

use crate::base::{bounded, lock};
use crate::{Error, Result};
pub(crate) use listing::Listing;
use listing::Selected;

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
    selections: Mutex<LruCache<Selection, Arc<Selected>>>,
}

/// One decoded tool.
pub(crate) struct Entry {
    pub definition: Definition,
    /// The ids that it needs, once a search has shown it.
    pub needs: OnceLock<Vec<toolwire_spec::search::Need>>,
    views: Mutex<LruCache<(Filling, bool), Arc<View>>>,
}

impl Entry {
    fn new(definition: Definition) -> Arc<Self> {
        Arc::new(Self {
            definition,
            needs: OnceLock::new(),
            views: bounded(MOST_VIEWS),
        })
    }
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
            selections: bounded(MOST_VIEWS),
        })
    }

    /// The catalog of tools in the form of MCP's `tools/list`.
    pub fn of_listed(tools: &Value, instructions: &str) -> Arc<Self> {
        let mut lowered = toolwire_spec::mcp::lower("tools", tools, Default::default());
        lowered.instructions = instructions.to_owned();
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
        let make = || Arc::new(Selected::new(&self.table, selection));
        Listing {
            catalog: self.clone(),
            selected: lock(&self.selections)
                .get_or_insert_ref(selection, make)
                .clone(),
        }
    }

    pub fn entry(&self, index: usize) -> Result<Arc<Entry>> {
        let decode = || Some(Entry::new(self.table.tool(index)?));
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
