//! Connections that depend on the caller.

use std::collections::{BTreeMap, HashMap};

use super::Connection;

/// What a resolver returns. One [`Connection`] takes the resolver's own name, and `None` adds nothing. In a map, or a
/// `Vec` of pairs, each key is a connection's name.
#[derive(Clone, Debug, Default)]
pub struct Connections(pub(crate) Vec<(Option<String>, Connection)>);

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
