//! Runs calls. `steps.rs` has the steps of one, in order.

mod answer;
mod connections;
mod edits;
mod offloaded;
mod pager;
mod policies;
#[cfg_attr(not(feature = "programs"), path = "program/absent.rs")]
mod program;
mod provide;
mod run;
mod shape;
mod sign_in;
mod stalls;
mod steps;
mod survey;
mod waiting;
mod whole_list;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use toolwire_spec::rules::namespace::{self, Conflict};

use crate::backend::{Backends, ResolvedConnection};
use crate::context::Source;
use crate::{Approval, Connection, Error, Limits, LocalTool, Result};
pub(crate) use connections::Resolved;
use connections::Resolver;
pub(crate) use pager::{Pager, Read};
pub(crate) use program::Programs;
pub(crate) use shape::READ_TOOL;
pub(crate) use sign_in::begin_turn;
use stalls::Stalls;
pub(crate) use survey::{Surveyed, no_such_tool, unknown_connection};
pub(crate) use waiting::{check_waiting, pauses};
pub(crate) use whole_list::refusal;

pub(crate) type ByName = BTreeMap<String, Arc<ResolvedConnection>>;

/// A registry's connections, tools and policy.
pub(crate) struct Engine {
    /// The static connections.
    pub connections: Arc<ByName>,
    /// Each local tool as a nameless connection, by the tool's name.
    pub locals: ByName,
    resolvers: Vec<Resolver>,
    /// The tool that reads offloaded results. It is found by name, and is never listed.
    reader: OnceLock<Result<Arc<ResolvedConnection>>>,
    approval: Option<Source<Approval>>,
    pub backends: Backends,
    stalls: Stalls,
    /// Set if the app has turned programs on.
    pub programs: Option<Programs>,
}

impl Engine {
    pub fn new(
        connections: Vec<(String, Connection)>,
        tools: Vec<LocalTool>,
        approval: Option<Source<Approval>>,
        backends: Backends,
        limits: &Limits,
    ) -> Result<Self> {
        let mut by_name = ByName::new();
        let (connections_by_name, locals, resolvers, reader) = Default::default();
        let mut engine = Self {
            connections: connections_by_name,
            locals,
            resolvers,
            reader,
            approval,
            backends,
            stalls: Stalls::default(),
            programs: None,
        };
        for tool in tools {
            let name = tool.name.clone();
            refuse(namespace::inside_built_in(&name))?;
            let local = engine.local(tool, limits)?;
            refuse(
                engine
                    .locals
                    .keys()
                    .find_map(|other| namespace::between_tools(other, &name)),
            )?;
            engine.locals.insert(name, local);
        }
        for (name, connection) in connections {
            if let Some(resolver) = Resolver::of(&name, &connection)? {
                engine.resolvers.push(resolver);
            } else {
                let resolved = ResolvedConnection::new(
                    name.clone(),
                    connection,
                    None,
                    &engine.backends,
                    limits,
                )?;
                engine.check_free(&name, &by_name)?;
                by_name.insert(name, Arc::new(resolved));
            }
        }
        engine
            .resolvers
            .iter()
            .try_for_each(|resolver| resolver.check(&by_name))?;
        Ok(Self {
            connections: Arc::new(by_name),
            ..engine
        })
    }

    pub fn has_resolvers(&self) -> bool {
        !self.resolvers.is_empty()
    }

    fn local(&self, tool: LocalTool, limits: &Limits) -> Result<Arc<ResolvedConnection>> {
        ResolvedConnection::new(
            String::new(),
            tool.into_connection()?,
            None,
            &self.backends,
            limits,
        )
        .map(Arc::new)
    }

    /// Checks that no other connection and no local tool is in a connection's namespace.
    fn check_free(&self, name: &str, others: &ByName) -> Result<()> {
        refuse(
            others
                .keys()
                .find_map(|other| namespace::between_connections(other, name)),
        )?;
        let trespass = |tool: &String| {
            namespace::inside_connection(name, tool, format_args!("the tool `{tool}`"))
        };
        refuse(self.locals.keys().find_map(trespass))
    }
}

fn refuse(conflict: Option<Conflict>) -> Result<()> {
    conflict.map_or(Ok(()), |conflict| {
        Err(Error::configuration(conflict.to_string()))
    })
}
