//! Finds the caller's connections, and the one that a tool belongs to. A resolver that fails costs only the names that
//! it could have given.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use toolwire_spec::names::{LONGEST_NAME, SEPARATOR, before_hash, suggestion};

use super::{ByName, Engine, shape, unknown_connection};
use crate::backend::ResolvedConnection;
use crate::base::lock;
use crate::connection::{Gives, Kind};
use crate::context::{Account, Source};
use crate::{Connection, Connections, Context, Error, ErrorKind, Result};

/// A dynamic connection's function.
pub(super) struct Resolver {
    source: Source<Connections>,
    account: Arc<Account>,
    gives: Gives,
    replaces: Option<Vec<String>>,
    warned_of: Mutex<HashSet<String>>,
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
            warned_of: Mutex::default(),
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
        let may_replace = || {
            self.replaces
                .as_ref()
                .is_none_or(|names| names.iter().any(|known| known == name))
        };
        (self.gives == Gives::Many || name == self.account.name)
            && (!statics.contains_key(name) || may_replace())
    }

    /// Warns once for each connection that is replaced by one without its policy or provided arguments.
    fn warn_of_lost_guards(&self, replaced: &ResolvedConnection, new: &Connection) {
        let old = &replaced.settings;
        let policy = (old.approval.is_some() && new.approval.is_none()).then_some("approval");
        let arguments = old.provided.iter().map(|(key, _)| key.as_str());
        let arguments = arguments.filter(|key| new.provided.iter().all(|(other, _)| other != key));
        let lost: Vec<&str> = policy.into_iter().chain(arguments).collect();
        if !lost.is_empty() && lock(&self.warned_of).insert(replaced.name().to_owned()) {
            tracing::warn!(
                resolver = self.account.name,
                connection = replaced.name(),
                lost = lost.join(", "),
                "a resolver replaces a connection without its guards; start from `Context::static_connection`"
            );
        }
    }

    fn blame(&self, error: Error) -> Error {
        error.about_connection(&self.account.name)
    }
}

impl Resolved {
    /// `None` if the caller has no connection of that name.
    pub fn get(&self, name: &str) -> Result<Option<&Arc<ResolvedConnection>>> {
        match (
            self.connections.get(name),
            self.unavailable.get(name).or(self.unknown.as_ref()),
        ) {
            (None, Some(error)) => Err(error.clone()),
            (connection, _) => Ok(connection),
        }
    }

    pub fn require(&self, name: &str) -> Result<&Arc<ResolvedConnection>> {
        self.get(name)?
            .ok_or_else(|| unknown_connection(name, &self.connections))
    }
}

impl Engine {
    /// The static connections, and over them those of the resolvers. With `wanted`, only the resolvers that could give
    /// that name are run, and the result is right only for it.
    pub async fn resolve(&self, context: &Context, wanted: Option<&str>) -> Resolved {
        let is_needed = |resolver: &&Resolver| {
            wanted.is_none_or(|name| resolver.may_give(name, &self.connections))
        };
        let resolvers: Vec<&Resolver> = self.resolvers.iter().filter(is_needed).collect();
        let mut resolved = Resolved {
            connections: self.connections.clone(),
            unavailable: BTreeMap::new(),
            unknown: None,
        };
        if !resolvers.is_empty() {
            let asked: Vec<_> = resolvers
                .iter()
                .map(|resolver| self.ask(resolver, context, wanted.is_some()))
                .collect();
            let given = join_all(asked).await;
            self.merge(
                &mut resolved,
                resolvers.into_iter().zip(given).collect(),
                context,
            );
        }
        if !context.offered().lists().is_empty() {
            Arc::make_mut(&mut resolved.connections)
                .retain(|name, _| context.offered().has_connection(name));
            resolved
                .unavailable
                .retain(|name, _| context.offered().has_connection(name));
        }
        let is_wanted = |each: &&Arc<ResolvedConnection>| {
            each.url_function().is_some() && wanted.is_none_or(|name| name == each.name())
        };
        let unplaced: Vec<Arc<ResolvedConnection>> = resolved
            .connections
            .values()
            .filter(is_wanted)
            .cloned()
            .collect();
        let placing: Vec<_> = unplaced
            .iter()
            .map(|each| each.at_callers_url(context, &self.backends))
            .collect();
        for (connection, placed) in unplaced.iter().zip(join_all(placing).await) {
            let (all, name) = (
                Arc::make_mut(&mut resolved.connections),
                connection.name().to_owned(),
            );
            match placed {
                Ok(placed) => drop(all.insert(name, placed)),
                Err(error) => drop((all.remove(&name), resolved.unavailable.insert(name, error))),
            }
        }
        resolved
    }

    /// One who `insists` waits for the resolver even if it has just stalled.
    async fn ask(
        &self,
        resolver: &Resolver,
        context: &Context,
        insists: bool,
    ) -> Result<Connections> {
        let (context, limit) = (
            context.outside_call(&resolver.account),
            context.listing_limit(),
        );
        let late = Error::of(
            ErrorKind::Timeout,
            format!("its resolver gave no answer in {limit:?}"),
        );
        let (source, theirs) = (resolver.source.clone(), context.clone());
        let work = async move {
            source
                .get(&theirs)
                .await
                .map_err(|error| theirs.masked(error))
        };
        let given = match insists {
            true => tokio::time::timeout(limit, work).await.unwrap_or(Err(late)),
            false => self.stalls.wait(&context, late, work).await,
        };
        given.map_err(|error| resolver.blame(error))
    }

    fn merge(
        &self,
        resolved: &mut Resolved,
        mut answers: Vec<(&Resolver, Result<Connections>)>,
        context: &Context,
    ) {
        let Resolved {
            connections,
            unavailable,
            unknown,
        } = resolved;
        let all = Arc::make_mut(connections);
        let mut makers: HashMap<String, &str> = HashMap::new();
        // Failures come first, so that they take away only static connections.
        answers.sort_by_key(|(_, given)| given.is_ok());
        for (resolver, given) in answers {
            let maker = &resolver.account.name;
            let given = given.unwrap_or_else(|error| {
                for name in self
                    .connections
                    .keys()
                    .filter(|name| resolver.may_give(name, &self.connections))
                {
                    all.remove(name);
                    unavailable.insert(name.clone(), error.clone());
                }
                *unknown = unknown
                    .take()
                    .or((resolver.gives == Gives::Many).then(|| error.clone()));
                unavailable.insert(maker.clone(), error);
                Connections::default()
            });
            for (name, connection) in given.0 {
                let name = name.unwrap_or_else(|| maker.clone());
                if !resolver.may_give(&name, &self.connections) {
                    let mistake = format!(
                        "it returns `{name}`, a static connection that its `replaces` does not name"
                    );
                    unavailable
                        .insert(maker.clone(), resolver.blame(Error::configuration(mistake)));
                    continue;
                }
                all.remove(&name);
                let checked = match makers.insert(name.clone(), maker) {
                    Some(first) => Err(Error::configuration(format!(
                        "the resolvers `{first}` and `{maker}` both return a connection `{name}`"
                    ))),
                    None => self.check_given(resolver, &name, connection, all, context),
                };
                match checked {
                    Ok(connection) => drop((
                        unavailable.remove(&name),
                        all.insert(name, Arc::new(connection)),
                    )),
                    Err(error) => drop(unavailable.insert(name, error)),
                }
            }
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
        let (account, limits) = (Some(&*resolver.account), &context.services().limits);
        let resolved =
            ResolvedConnection::new(name.to_owned(), connection, account, &self.backends, limits)?;
        if resolved.settings.auth.is_some() && resolved.settings.instance_key.is_none() {
            return Err(resolved.blame(Error::configuration(
                "a dynamic connection with `auth` needs an `instance_key`",
            )));
        }
        self.check_free(name, others)
            .map_err(|error| resolver.blame(error))?;
        if let Some(replaced) = self.connections.get(name) {
            resolver.warn_of_lost_guards(replaced, &resolved.settings);
        }
        Ok(resolved)
    }

    /// The qualified name that a tool has on another connection with the same document.
    pub async fn name_on(&self, context: &Context, tool: &str, other: &str) -> Result<String> {
        let local = || {
            Error::configuration(format!(
                "`{tool}` is a local tool, so it is on no connection"
            ))
        };
        let (own, bare) = tool.split_once(SEPARATOR).ok_or_else(local)?;
        let moved = format!("{other}{SEPARATOR}{bare}");
        if moved.len() <= LONGEST_NAME && before_hash(bare).is_none() {
            return Ok(moved);
        }
        // Where a long name is cut depends on the length of its connection's.
        let connection = self
            .resolve(context, Some(other))
            .await
            .require(other)?
            .clone();
        let (context, limit) = (
            context.outside_call(&connection.account),
            context.listing_limit(),
        );
        let late = |_| {
            Err(Error::of(
                ErrorKind::Timeout,
                format!("its tools were not listed in {limit:?}"),
            ))
        };
        let listed = tokio::time::timeout(limit, connection.list(&context))
            .await
            .unwrap_or_else(late);
        let (listing, _) = listed.map_err(|error| connection.blame(context.masked(error)))?;
        let index = listing
            .catalog
            .table
            .heads()
            .iter()
            .position(|head| head.name(own) == bare);
        Ok(index
            .and_then(|index| listing.name(index))
            .map_or(moved, str::to_owned))
    }

    /// The connection that the call's tool belongs to, or is named after.
    pub(super) async fn connection_of(&self, context: &Context) -> Result<Arc<ResolvedConnection>> {
        let tool = context.qualified_tool();
        if tool == shape::READ_TOOL {
            return self
                .reader
                .get_or_init(|| self.local(shape::reader(), &context.services().limits))
                .clone();
        }
        if let Some(local) = self.locals.get(tool) {
            return Ok(local.clone());
        }
        let name = tool
            .split_once(SEPARATOR)
            .map_or(tool, |(connection, _)| connection);
        let connection = match self.resolvers.is_empty() {
            true => self
                .connections
                .get(name)
                .filter(|_| context.offered().has_connection(name))
                .cloned(),
            false => Box::pin(self.resolve(context, Some(name)))
                .await
                .get(name)?
                .cloned(),
        };
        match connection {
            Some(connection) if connection.url_function().is_some() => {
                Box::pin(connection.at_callers_url(context, &self.backends)).await
            }
            Some(connection) => Ok(connection),
            None => Err(Box::pin(self.unknown_tool(context)).await),
        }
    }
}
