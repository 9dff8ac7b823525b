//! Finds the caller's connections, and the one that a tool belongs to.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use toolwire_spec::names::SEPARATOR;

use super::{ByName, Engine, shape};
use crate::backend::ResolvedConnection;
use crate::context::{Account, Source};
use crate::{Connection, Connections, Context, Error, ErrorKind, Result};

/// A dynamic connection's function.
pub(super) struct Resolver {
    pub source: Source<Connections>,
    pub account: Arc<Account>,
}

impl Engine {
    /// The caller's connections by name: the static ones, and over them those of every resolver.
    pub async fn resolve(&self, context: &Context) -> Result<Arc<ByName>> {
        if self.resolvers.is_empty() {
            return Ok(self.connections.clone());
        }
        let resolved = try_join_all(self.resolvers.iter().map(|resolver| self.ask(resolver, context))).await?;
        let mut all = (*self.connections).clone();
        let mut makers: HashMap<String, &str> = HashMap::new();
        for (resolver, connections) in self.resolvers.iter().zip(resolved) {
            let second = &resolver.account.name;
            for connection in connections {
                let name = connection.name().to_owned();
                if let Some(first) = makers.insert(name.clone(), second) {
                    return Err(Error::configuration(format!(
                        "the resolvers `{first}` and `{second}` both return a connection `{name}`"
                    )));
                }
                all.remove(&name);
                self.check_free(&name, &all).map_err(|error| error.about_connection(second))?;
                all.insert(name, Arc::new(connection));
            }
        }
        Ok(Arc::new(all))
    }

    async fn ask(&self, resolver: &Resolver, context: &Context) -> Result<Vec<ResolvedConnection>> {
        let (account, limits) = (&resolver.account, &context.services().limits);
        let context = context.outside_call(account);
        let late =
            |_| Err(Error::of(ErrorKind::Timeout, format!("its resolver gave no answer in {:?}", limits.listing)));
        let given = tokio::time::timeout(limits.listing, resolver.source.get(&context)).await.unwrap_or_else(late);
        let resolve = |(name, connection): (Option<String>, Connection)| {
            let name = name.unwrap_or_else(|| account.name.clone());
            let resolved = ResolvedConnection::new(name, connection, Some(account), &self.backends, limits)?;
            if resolved.settings.auth.is_some() && resolved.settings.instance_key.is_none() {
                let mistake = "a dynamic connection with `auth` needs an `instance_key`";
                return Err(resolved.blame(Error::configuration(mistake)));
            }
            Ok(resolved)
        };
        given.map_err(|error| error.about_connection(&account.name))?.0.into_iter().map(resolve).collect()
    }

    /// The connection that the call's tool belongs to, or is named after.
    pub(super) async fn connection_of(&self, context: &Context) -> Result<Arc<ResolvedConnection>> {
        let name = context.qualified_tool();
        if name == shape::READ_TOOL {
            return self.reader.get_or_init(|| self.local(shape::reader(), &context.services().limits)).clone();
        }
        if let Some(local) = self.locals.get(name) {
            return Ok(local.clone());
        }
        let connections = self.resolve(context).await?;
        match connections.get(name.split_once(SEPARATOR).map_or(name, |(connection, _)| connection)) {
            Some(connection) => Ok(connection.clone()),
            None => Err(Box::pin(self.unknown_tool(context, &connections)).await),
        }
    }
}
