//! A connection's tools as one run of bytes, which a build embeds and the runtime decodes a tool at a time.
//!
//! A table lives only in a build's output or in memory. It is not a stored format.

mod samples;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

use crate::definition::Definition;
use crate::json::{excerpt, from_bounded, to_bytes};
use crate::lower::Lowered;
use crate::names::Head;
use crate::packed::{self, PackedList};
use crate::replies::{Reply, Type};
use crate::schema::Definitions;
use crate::search::{self, Need};
pub use samples::Samples;

const TOOLS: usize = 0;
const SCHEMAS: usize = 1;
const TERMS: usize = 2;
const ROUTES: usize = 3;
const REPLIES: usize = 4;
const REPLY_TYPES: usize = 5;
const NEEDS: usize = 6;
const INSTRUCTIONS: usize = 7;
/// How much of a server's instructions a model gets, in characters.
const LONGEST_INSTRUCTIONS: usize = 1_500;

/// The tools of one document or server, their shared schemas, and their search index.
pub struct Table {
    bytes: Cow<'static, [u8]>,
    schemas: Vec<OnceLock<Option<Box<Value>>>>,
}

/// The bytes of a table for these tools.
pub fn write(lowered: &Lowered) -> Vec<u8> {
    let tools = lowered.tools.iter().map(|tool| {
        let Head {
            id,
            stem,
            hash,
            shared,
        } = &tool.head;
        (
            format!("{stem} {hash} {} {id}", u8::from(*shared)),
            to_bytes(&tool.definition),
        )
    });
    let routes = packed::write(
        lowered
            .routes
            .iter()
            .map(|(method, path)| (path, method.clone().into_bytes())),
    );
    sections(&[
        packed::write(tools),
        by_name(&lowered.input_schemas),
        search::write_index(&lowered.tools),
        routes,
        packed::write(
            lowered
                .tools
                .iter()
                .map(|tool| ("", to_bytes(&tool.reply.as_deref()))),
        ),
        by_name(&lowered.reply_types),
        packed::write(
            search::needs(lowered)
                .iter()
                .map(|needs| ("", to_bytes(needs))),
        ),
        excerpt(&lowered.instructions, LONGEST_INSTRUCTIONS).into_bytes(),
    ])
}

/// The bytes of a table that holds schemas alone.
pub fn write_schemas(schemas: &BTreeMap<String, Value>) -> Vec<u8> {
    sections(&[
        Vec::new(),
        by_name(schemas),
        Vec::new(),
        Vec::new(),
        Vec::new(),
        Vec::new(),
        Vec::new(),
        Vec::new(),
    ])
}

fn by_name(values: &BTreeMap<String, impl serde::Serialize>) -> Vec<u8> {
    packed::write(values.iter().map(|(name, value)| (name, to_bytes(value))))
}

fn sections(all: &[Vec<u8>; INSTRUCTIONS + 1]) -> Vec<u8> {
    packed::write(all.iter().map(|section| ("", section)))
}

impl Table {
    /// Opens bytes that [`write()`] made. Nothing is decoded yet.
    pub fn open(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let mut table = Self {
            bytes: bytes.into(),
            schemas: Vec::new(),
        };
        table
            .schemas
            .resize_with(table.section(SCHEMAS).count(), OnceLock::new);
        table
    }

    /// The number of tools.
    pub fn count(&self) -> usize {
        self.section(TOOLS).count()
    }

    /// The heads of the tools, in order.
    pub fn heads(&self) -> Vec<Head> {
        let tools = self.section(TOOLS);
        let head = |index| {
            let mut parts = tools.key(index).splitn(4, ' ');
            let mut next = || parts.next().unwrap_or_default();
            Head {
                stem: next().to_owned(),
                hash: next().to_owned(),
                shared: next() == "1",
                id: next().to_owned(),
            }
        };
        (0..tools.count()).map(head).collect()
    }

    /// Decodes one tool.
    pub fn tool(&self, index: usize) -> Option<Definition> {
        from_bounded(self.section(TOOLS).value(index)).ok()
    }

    /// What a tool returns, if that is known.
    pub fn reply(&self, index: usize) -> Option<Reply> {
        from_bounded(self.section(REPLIES).value(index)).ok()?
    }

    /// A named type that replies use.
    pub fn reply_type(&self, name: &str) -> Option<Type> {
        from_bounded(
            self.section(REPLY_TYPES)
                .value(self.section(REPLY_TYPES).find(name)?),
        )
        .ok()
    }

    /// What an MCP server tells a model about itself.
    pub fn instructions(&self) -> &str {
        str::from_utf8(PackedList(&self.bytes).value(INSTRUCTIONS)).unwrap_or_default()
    }

    /// The ids that a tool needs, and the tools that supply them.
    pub fn needs(&self, index: usize) -> Vec<Need> {
        from_bounded(self.section(NEEDS).value(index)).unwrap_or_default()
    }

    /// The path keys of the document's operations with this method, also of those that are not among the tools.
    pub fn paths(&self, method: &str) -> impl Iterator<Item = &str> {
        let indexes = (0..self.section(ROUTES).count())
            .filter(move |at| self.section(ROUTES).value(*at) == method.as_bytes());
        indexes.map(|at| self.section(ROUTES).key(at))
    }

    pub(crate) fn terms(&self) -> PackedList<'_> {
        self.section(TERMS)
    }

    fn section(&self, section: usize) -> PackedList<'_> {
        PackedList(PackedList(&self.bytes).value(section))
    }
}

impl Definitions for Table {
    fn definition(&self, name: &str) -> Option<&Value> {
        let index = self.section(SCHEMAS).find(name)?;
        self.schemas[index]
            .get_or_init(|| from_bounded(self.section(SCHEMAS).value(index)).ok())
            .as_deref()
    }
}
