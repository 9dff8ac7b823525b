//! Who a session acts for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolwire_spec::json::digest;

/// A user whom the app has authenticated. Two principals are one person when their id and issuer are equal.
///
/// A paused call stores its principal in the clear, so attributes are no place for secrets.
///
/// ```
/// let user = toolwire::Principal::new("user-7").with_attribute("role", "manager");
/// assert_eq!(user.attribute("role"), Some("manager"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal {
    id: String,
    issuer: Option<String>,
    attributes: BTreeMap<String, String>,
}

impl Principal {
    /// The user with this id.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            issuer: None,
            attributes: BTreeMap::new(),
        }
    }

    /// Names who vouches for the id, where an app has several sources of users.
    pub fn with_issuer(mut self, issuer: impl Into<String>) -> Self {
        self.issuer = Some(issuer.into());
        self
    }

    /// Adds a fact for the app's own functions to read, such as a role.
    pub fn with_attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.insert(name.into(), value.into());
        self
    }

    /// The user's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Who vouches for the id.
    pub fn issuer(&self) -> Option<&str> {
        self.issuer.as_deref()
    }

    /// The attribute of that name.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    /// Every attribute, in the order of their names.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl From<&str> for Principal {
    fn from(id: &str) -> Self {
        Self::new(id)
    }
}

impl From<String> for Principal {
    fn from(id: String) -> Self {
        Self::new(id)
    }
}

/// Stands for the person in stored keys, which outlive a change of attributes.
pub(crate) fn identity(user: Option<&Principal>) -> String {
    let mut parts = Vec::new();
    if let Some(user) = user {
        parts.push(user.id());
        parts.extend(user.issuer());
    }
    digest(parts)
}
