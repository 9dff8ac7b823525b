//! Connections that depend on the caller.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwire_spec::json::{digest, to_bytes};

use super::{Bound, Connection, Kind, check_free};
use crate::context::Call;
use crate::util::after;
use crate::{Context, Error, ErrorKind, Result, Session};

const MEMO_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const LARGEST_MEMO: usize = 1 << 20;

/// What a resolver returns. One [`Connection`] takes the resolver's own name, and `None` adds nothing. In a map, or a
/// `Vec` of pairs, each key is a connection's name.
#[derive(Clone, Debug, Default)]
pub struct Connections(Vec<(Option<String>, Connection)>);

impl From<Connection> for Connections {
    fn from(connection: Connection) -> Self {
        Self(vec![(None, connection)])
    }
}

impl From<Option<Connection>> for Connections {
    fn from(connection: Option<Connection>) -> Self {
        connection.map(Self::from).unwrap_or_default()
    }
}

macro_rules! from_named {
    ($($named:ty),*) => {$(
        impl<K: Into<String>> From<$named> for Connections {
            fn from(named: $named) -> Self {
                Self(named.into_iter().map(|(name, connection)| (Some(name.into()), connection)).collect())
            }
        }
    )*};
}

from_named!(Vec<(K, Connection)>, BTreeMap<K, Connection>, HashMap<K, Connection>);

/// The caller's connections by name: the static ones, and over them those of every resolver.
pub(crate) async fn resolve(session: &Session) -> Result<Arc<BTreeMap<String, Arc<Bound>>>> {
    let shared = &session.registry.0;
    if shared.resolvers.is_empty() {
        return Ok(shared.connections.clone());
    }
    let context = Context::new(session, Call::default());
    let resolved = try_join_all(shared.resolvers.iter().map(|resolver| run(resolver, context.on(resolver)))).await?;
    let mut all = (*shared.connections).clone();
    let mut makers: HashMap<String, &str> = HashMap::new();
    for (resolver, connections) in shared.resolvers.iter().zip(resolved) {
        for bound in connections {
            let name = bound.name().to_owned();
            if let Some(first) = makers.insert(name.clone(), resolver.name()) {
                let second = resolver.name();
                return Err(Error::configuration(format!(
                    "the resolvers `{first}` and `{second}` both return a connection `{name}`"
                )));
            }
            all.remove(&name);
            check_free(&name, all.keys(), &shared.locals).map_err(|error| resolver.blame(error))?;
            all.insert(name, Arc::new(bound));
        }
    }
    Ok(Arc::new(all))
}

async fn run(resolver: &Bound, context: Context) -> Result<Vec<Bound>> {
    let Kind::Dynamic(source) = &resolver.settings.kind else { return Ok(Vec::new()) };
    let limits = &context.shared().limits;
    let late = |_| Err(Error::of(ErrorKind::Timeout, format!("its resolver gave no answer in {:?}", limits.listing)));
    let resolved = tokio::time::timeout(limits.listing, source.get(&context)).await.unwrap_or_else(late);
    let bind = |(name, connection): (Option<String>, Connection)| {
        let bound = Bound::new(name.unwrap_or_else(|| resolver.name().to_owned()), connection, Some(resolver), limits)?;
        let mistake = match &bound.settings {
            _ if bound.is_resolver() => "a resolver cannot return another resolver",
            Connection { auth: Some(_), instance_key: None, .. } => {
                "a dynamic connection with `auth` needs an `instance_key`"
            }
            _ => return Ok(bound),
        };
        Err(bound.blame(Error::configuration(mistake)))
    };
    resolved.map_err(|error| resolver.blame(error))?.0.into_iter().map(bind).collect()
}

pub(crate) async fn memo<T, Later>(context: &Context, key: &str, compute: impl FnOnce() -> Later) -> Result<T>
where
    T: Serialize + DeserializeOwned,
    Later: Future<Output = Result<T>>,
{
    let state = &context.shared().state;
    let key = context.session.own_key("memo") + &digest([context.connection(), key]);
    let mut row = state.row::<Value>(key.clone()).await?;
    // A value that an earlier release of the app stored may no longer fit its type.
    if let Some(known) = row.value.take().and_then(|value| serde_json::from_value(value).ok()) {
        return Ok(known);
    }
    let value = serde_json::to_value(compute().await?)?;
    if to_bytes(&value).len() > LARGEST_MEMO {
        return Err(Error::of(ErrorKind::TooLarge, format!("a memo holds at most {LARGEST_MEMO} bytes")));
    }
    // Of two that race, both go on with the one that was stored.
    let kept = match state.replace(&mut row, value.clone(), after(MEMO_LIFE)).await? {
        true => value,
        false => state.row(key).await?.value.unwrap_or(value),
    };
    Ok(serde_json::from_value(kept)?)
}
