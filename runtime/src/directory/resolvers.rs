//! Finds the caller's connections. A resolver that fails costs only the names that it could have given.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures_util::future::join_all;
use toolwire_spec::names::suggestion;

use super::{ByName, Directory, unknown_connection};
use crate::backend::ResolvedConnection;

use crate::connection::{Gives, Kind};
use crate::context::{Account, Source};
use crate::{Connection, Connections, Context, Error, ErrorKind, Result};

/// A dynamic connection's function.
pub(super) struct Resolver {
    source: Source<Connections>,
    account: Arc<Account>,
    gives: Gives,
    replaces: Option<Vec<String>>,
}

/// A caller's connections.
pub(crate) struct Resolved {
    pub connections: Arc<ByName>,
    /// Why each of these connections, or resolvers, cannot be used.
    pub unavailable: BTreeMap<String, Error>,
    /// The failure of a resolver that might have given any name.
    pub unknown: Option<Error>,
}

impl Resolver {
    /// The connection as a resolver, if it is dynamic.
    pub fn of(name: &str, connection: &Connection) -> Result<Option<Self>> {
        let Kind::Dynamic(source, gives) = &connection.kind else {
            return Ok(None);
        };
        let account = Arc::new(connection.account(name.to_owned(), None)?);
        Ok(Some(Self {
            source: source.clone(),
            account,
            gives: *gives,
            replaces: connection.replaces.clone(),
        }))
    }

    /// A misspelt name would let a call fall back to the connection that was meant.
    pub fn check(&self, statics: &ByName) -> Result<()> {
        let Some(name) = self
            .replaces
            .iter()
            .flatten()
            .find(|name| !statics.contains_key(*name))
        else {
            return Ok(());
        };
        let hint = suggestion(name, statics.keys().map(String::as_str));
        Err(self.blame(Error::configuration(format!(
            "`replaces` names `{name}`, which is no static connection{hint}"
        ))))
    }

    fn may_give(&self, name: &str, statics: &ByName) -> bool {
        if self.gives != Gives::Many && name != self.account.name {
            return false;
        }
        match &self.replaces {
            Some(replaces) if statics.contains_key(name) => {
                replaces.iter().any(|known| known == name)
            }
            _ => true,
        }
    }

    fn blame(&self, error: Error) -> Error {
        error.about_connection(&self.account.name)
    }
}

impl Resolved {
    /// `None` if the caller has no connection of that name.
    pub fn get(&self, name: &str) -> Result<Option<&Arc<ResolvedConnection>>> {
        if let Some(connection) = self.connections.get(name) {
            return Ok(Some(connection));
        }
        match self.unavailable.get(name).or(self.unknown.as_ref()) {
            Some(error) => Err(error.clone()),
            None => Ok(None),
        }
    }

    pub fn require(&self, name: &str) -> Result<&Arc<ResolvedConnection>> {
        self.get(name)?
            .ok_or_else(|| unknown_connection(name, &self.connections))
    }

    /// Makes this the connection of that name, or the reason why there is none.
    fn set(&mut self, name: String, connection: Result<Arc<ResolvedConnection>>) {
        let connections = Arc::make_mut(&mut self.connections);
        match connection {
            Ok(connection) => {
                self.unavailable.remove(&name);
                connections.insert(name, connection);
            }
            Err(error) => {
                connections.remove(&name);
                self.unavailable.insert(name, error);
            }
        }
    }
}

impl Directory {
    /// The static connections, and over them those of the resolvers. With `wanted`, only the resolvers that could give
    /// that name are run, and the result is right only for it.
    pub async fn resolve(&self, context: &Context, wanted: Option<&str>) -> Resolved {
        let mut resolved = Resolved {
            connections: self.connections.clone(),
            unavailable: BTreeMap::new(),
            unknown: None,
        };
        self.add_dynamic(&mut resolved, context, wanted).await;
        let offered = context.offered();
        if !offered.lists().is_empty() {
            Arc::make_mut(&mut resolved.connections).retain(|name, _| offered.has_connection(name));
            resolved
                .unavailable
                .retain(|name, _| offered.has_connection(name));
        }
        self.set_urls(&mut resolved, context, wanted).await;
        resolved
    }

    async fn add_dynamic(&self, resolved: &mut Resolved, context: &Context, wanted: Option<&str>) {
        let mut asked = Vec::new();
        for resolver in &self.resolvers {
            if wanted.is_none_or(|name| resolver.may_give(name, &self.connections)) {
                asked.push(async move {
                    (
                        resolver,
                        self.ask(resolver, context, wanted.is_some()).await,
                    )
                });
            }
        }
        let mut answers = join_all(asked).await;
        // Failures come first, so that they take away only static connections.
        answers.sort_by_key(|(_, given)| given.is_ok());
        let mut makers = HashMap::new();
        for (resolver, given) in answers {
            match given {
                Ok(given) => self.add_given(resolved, resolver, given, &mut makers, context),
                Err(error) => self.note_failure(resolved, resolver, error),
            }
        }
    }

    /// Moves each connection whose URL is a function to the one that this gives for the caller.
    async fn set_urls(&self, resolved: &mut Resolved, context: &Context, wanted: Option<&str>) {
        let mut asked = Vec::new();
        for (name, connection) in resolved.connections.iter() {
            if connection.url_function().is_some() && wanted.is_none_or(|wanted| wanted == name) {
                asked.push(async move {
                    (
                        name.clone(),
                        connection.at_callers_url(context, &self.backends).await,
                    )
                });
            }
        }
        let answers = join_all(asked).await;
        for (name, connection) in answers {
            resolved.set(name, connection);
        }
    }

    /// With `retry_stalled`, the resolver is called even if it timed out recently.
    async fn ask(
        &self,
        resolver: &Resolver,
        context: &Context,
        retry_stalled: bool,
    ) -> Result<Connections> {
        let context = context.outside_call(&resolver.account);
        let limit = context.listing_limit();
        let late = Error::of(
            ErrorKind::Timeout,
            format!("its resolver gave no answer in {limit:?}"),
        );
        let work = {
            let source = resolver.source.clone();
            let context = context.clone();
            async move {
                source
                    .get(&context)
                    .await
                    .map_err(|error| context.masked(error))
            }
        };
        let given = if retry_stalled {
            tokio::time::timeout(limit, work).await.unwrap_or(Err(late))
        } else {
            self.stalls.wait(&context, late, work).await
        };
        given.map_err(|error| resolver.blame(error))
    }

    /// A static connection that the resolver might have replaced must not be used in its place.
    fn note_failure(&self, resolved: &mut Resolved, resolver: &Resolver, error: Error) {
        for name in self.connections.keys() {
            if resolver.may_give(name, &self.connections) {
                resolved.set(name.clone(), Err(error.clone()));
            }
        }
        if resolver.gives == Gives::Many && resolved.unknown.is_none() {
            resolved.unknown = Some(error.clone());
        }
        resolved
            .unavailable
            .insert(resolver.account.name.clone(), error);
    }

    /// `makers` says which resolver has given each name so far.
    fn add_given(
        &self,
        resolved: &mut Resolved,
        resolver: &Resolver,
        given: Connections,
        makers: &mut HashMap<String, String>,
        context: &Context,
    ) {
        let maker = &resolver.account.name;
        for (name, connection) in given.0 {
            let name = name.unwrap_or_else(|| maker.clone());
            if !resolver.may_give(&name, &self.connections) {
                let mistake = format!(
                    "it returns `{name}`, a static connection that its `replaces` does not name"
                );
                let error = resolver.blame(Error::configuration(mistake));
                resolved.unavailable.insert(maker.clone(), error);
                continue;
            }
            Arc::make_mut(&mut resolved.connections).remove(&name);
            let checked = match makers.insert(name.clone(), maker.clone()) {
                Some(first) => Err(Error::configuration(format!(
                    "the resolvers `{first}` and `{maker}` both return a connection `{name}`"
                ))),
                None => {
                    self.check_given(resolver, &name, connection, &resolved.connections, context)
                }
            };
            resolved.set(name, checked.map(Arc::new));
        }
    }

    fn check_given(
        &self,
        resolver: &Resolver,
        name: &str,
        connection: Connection,
        others: &ByName,
        context: &Context,
    ) -> Result<ResolvedConnection> {
        let connection = match self.connections.get(name) {
            Some(replaced) => connection.inheriting(&replaced.settings),
            None => connection,
        };
        let account = Some(&*resolver.account);
        let limits = &context.services().limits;
        let resolved =
            ResolvedConnection::new(name.to_owned(), connection, account, &self.backends, limits)?;
        if resolved.settings.auth.is_some() && resolved.settings.instance_key.is_none() {
            return Err(resolved.blame(Error::configuration(
                "a dynamic connection with `auth` needs an `instance_key`",
            )));
        }
        self.check_free(name, others)
            .map_err(|error| resolver.blame(error))?;
        Ok(resolved)
    }
}
