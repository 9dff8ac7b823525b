//! A registry's connections and local tools, and which of them a caller has.

mod lookup;
mod resolvers;
mod stalls;
mod survey;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use toolwire_spec::rules::namespace::{self, Conflict};

use crate::backend::{Backends, ResolvedConnection};
use crate::context::Source;
use crate::{Approval, Connection, Error, Limits, LocalTool, Result};
pub(crate) use resolvers::Resolved;
use resolvers::Resolver;
use stalls::Stalls;
pub(crate) use survey::{Surveyed, no_such_tool, unknown_connection};

pub(crate) type ByName = BTreeMap<String, Arc<ResolvedConnection>>;

pub(crate) struct Directory {
    /// The static connections.
    pub connections: Arc<ByName>,
    /// Each local tool as a nameless connection, by the tool's name.
    pub locals: ByName,
    /// The registry's own policy, which holds for every connection.
    pub approval: Option<Source<Approval>>,
    pub backends: Backends,
    resolvers: Vec<Resolver>,
    /// The tool that reads offloaded results. It is found by name, and is never listed.
    reader: OnceLock<Result<Arc<ResolvedConnection>>>,
    stalls: Stalls,
}

impl Directory {
    pub fn new(
        connections: Vec<(String, Connection)>,
        tools: Vec<LocalTool>,
        approval: Option<Source<Approval>>,
        backends: Backends,
        limits: &Limits,
    ) -> Result<Self> {
        let mut directory = Self {
            connections: Arc::default(),
            locals: ByName::new(),
            approval,
            backends,
            resolvers: Vec::new(),
            reader: OnceLock::new(),
            stalls: Stalls::default(),
        };
        for tool in tools {
            let name = tool.name.clone();
            refuse(namespace::inside_built_in(&name))?;
            let local = directory.local(tool, limits)?;
            for other in directory.locals.keys() {
                refuse(namespace::between_tools(other, &name))?;
            }
            directory.locals.insert(name, local);
        }
        let mut statics = ByName::new();
        for (name, connection) in connections {
            if let Some(resolver) = Resolver::of(&name, &connection)? {
                directory.resolvers.push(resolver);
                continue;
            }
            let resolved = ResolvedConnection::new(
                name.clone(),
                connection,
                None,
                &directory.backends,
                limits,
            )?;
            directory.check_free(&name, &statics)?;
            statics.insert(name, Arc::new(resolved));
        }
        for resolver in &directory.resolvers {
            resolver.check(&statics)?;
        }
        directory.connections = Arc::new(statics);
        Ok(directory)
    }

    /// Whether a policy is known to be guarded.
    pub fn has_guard(&self) -> bool {
        let own = self
            .connections
            .values()
            .chain(self.locals.values())
            .map(|each| &each.settings.approval);
        own.chain([&self.approval])
            .flatten()
            .filter_map(Source::constant)
            .any(Approval::is_guarded)
    }

    #[cfg(feature = "serve")]
    pub fn may_have_approvals(&self) -> bool {
        let mut all = self.connections.values().chain(self.locals.values());
        self.approval.is_some()
            || self.has_resolvers()
            || all.any(|each| each.settings.approval.is_some())
    }

    pub fn has_resolvers(&self) -> bool {
        !self.resolvers.is_empty()
    }

    fn local(&self, tool: LocalTool, limits: &Limits) -> Result<Arc<ResolvedConnection>> {
        let connection = ResolvedConnection::new(
            String::new(),
            tool.into_connection()?,
            None,
            &self.backends,
            limits,
        )?;
        Ok(Arc::new(connection))
    }

    /// Checks that no other connection and no local tool is in a connection's namespace.
    fn check_free(&self, name: &str, others: &ByName) -> Result<()> {
        for other in others.keys() {
            refuse(namespace::between_connections(other, name))?;
        }
        for tool in self.locals.keys() {
            refuse(namespace::inside_connection(
                name,
                tool,
                format_args!("the tool `{tool}`"),
            ))?;
        }
        Ok(())
    }
}

fn refuse(conflict: Option<Conflict>) -> Result<()> {
    match conflict {
        Some(conflict) => Err(Error::configuration(conflict.to_string())),
        None => Ok(()),
    }
}
