//! Runs calls. `steps.rs` has the steps of one, in order.

mod answer;
mod connections;
mod policies;
mod provide;
mod run;
mod shape;
mod sign_in;
mod steps;
mod survey;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use toolwire_spec::names;

use crate::backend::{Backends, ResolvedConnection};
use crate::context::Source;
use crate::{Approval, Connection, Error, Limits, LocalTool, Result};
pub(crate) use answer::{check_waiting, pauses, withdraw};
use connections::Resolver;
pub(crate) use sign_in::begin_turn;
pub(crate) use survey::{Surveyed, no_such_tool, survey, unknown_connection};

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
    backends: Backends,
}

impl Engine {
    pub fn new(
        connections: Vec<(String, Connection)>,
        tools: Vec<LocalTool>,
        approval: Option<Source<Approval>>,
        limits: &Limits,
    ) -> Result<Self> {
        let (mut by_name, backends) = (ByName::new(), Backends::new(limits));
        let (connections_by_name, locals, resolvers, reader) = Default::default();
        let mut engine = Self { connections: connections_by_name, locals, resolvers, reader, approval, backends };
        for tool in tools {
            let name = tool.name.clone();
            if names::in_namespace(names::CALL_TOOL, &name) || names::in_namespace(names::SEARCH_TOOL, &name) {
                return Err(Error::configuration(format!(
                    "the tool `{name}` is inside the namespace of a built-in tool: rename it"
                )));
            }
            if engine.locals.insert(name.clone(), engine.local(tool, limits)?).is_some() {
                return Err(Error::configuration(format!("two tools are named `{name}`: rename either")));
            }
        }
        for (name, connection) in connections {
            if let Some(source) = connection.resolver() {
                let account = Arc::new(connection.account(name, None)?);
                engine.resolvers.push(Resolver { source: source.clone(), account });
            } else {
                let resolved = ResolvedConnection::new(name.clone(), connection, None, &engine.backends, limits)?;
                engine.check_free(&name, &by_name)?;
                by_name.insert(name, Arc::new(resolved));
            }
        }
        Ok(Self { connections: Arc::new(by_name), ..engine })
    }

    fn local(&self, tool: LocalTool, limits: &Limits) -> Result<Arc<ResolvedConnection>> {
        ResolvedConnection::new(String::new(), tool.into_connection()?, None, &self.backends, limits).map(Arc::new)
    }

    /// Checks that no other connection and no local tool is in a connection's namespace.
    fn check_free(&self, name: &str, others: &ByName) -> Result<()> {
        if let Some(other) = others.keys().find(|other| names::in_namespace(name, other)) {
            return Err(Error::configuration(format!(
                "the connections `{other}` and `{name}` have one name: rename either"
            )));
        }
        match self.locals.keys().find(|tool| names::in_namespace(name, tool)) {
            Some(tool) => Err(Error::configuration(format!(
                "the tool `{tool}` is inside the namespace of the connection `{name}`: rename either"
            ))),
            None => Ok(()),
        }
    }
}
