//! The headers that a connection adds to its requests.

use std::collections::{BTreeMap, HashMap};

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use toolwire_spec::rules::headers::check_beside_auth;

use super::Connection;
use crate::{Context, Error, Result, Secret, Token};

/// The value of a header or an environment variable: plain text, a [`Secret`], a [`Token`], or an `Option` of one.
#[derive(Clone)]
pub struct Text(Option<(Secret, bool)>);

impl Text {
    /// The text, which is noted for masking if it is secret.
    pub(crate) fn reveal(&self, context: &Context, always_secret: bool) -> Result<Option<String>> {
        let Some((value, is_secret)) = &self.0 else {
            return Ok(None);
        };
        let value = context.reveal(value)?;
        if *is_secret || always_secret {
            context.keep_secret(&value);
        }
        Ok(Some(value))
    }
}

impl std::fmt::Debug for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Text(..)")
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Some((Secret::new(text), false)))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Secret> for Text {
    fn from(secret: Secret) -> Self {
        Self(Some((secret, true)))
    }
}

impl From<Token> for Text {
    fn from(token: Token) -> Self {
        Secret::new(token.expose()).into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Text {
    fn from(text: Option<T>) -> Self {
        text.map_or(Self(None), Into::into)
    }
}

/// Headers by name. An array, a `Vec` or a map of names and values converts into it.
#[derive(Clone, Debug, Default)]
pub struct Headers(pub(crate) Vec<(String, Text)>);

impl Headers {
    /// No headers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a header.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Text>) -> Self {
        self.0.push((name.into(), value.into()));
        self
    }
}

macro_rules! from_pairs {
    ($([$($extra:tt)*] $pairs:ty),*) => {$(
        impl<K: Into<String>, V: Into<Text>, $($extra)*> From<$pairs> for Headers {
            fn from(pairs: $pairs) -> Self {
                pairs.into_iter().fold(Self::new(), |headers, (name, value)| headers.with(name, value))
            }
        }
    )*};
}

from_pairs!([const N: usize] [(K, V); N], [] Vec<(K, V)>, [] BTreeMap<K, V>, [] HashMap<K, V>);

impl Connection {
    /// The names of the headers that are known without calling a function.
    pub(crate) fn header_names(&self) -> Vec<String> {
        let whole = self
            .headers
            .iter()
            .filter_map(|headers| headers.constant())
            .flat_map(|headers| &headers.0);
        self.header_values
            .iter()
            .map(|(name, _)| name)
            .chain(whole.map(|(name, _)| name))
            .cloned()
            .collect()
    }

    /// The connection's headers for one request.
    #[cfg_attr(not(any(feature = "openapi", feature = "mcp")), allow(dead_code))]
    pub(crate) async fn request_headers(&self, context: &Context) -> Result<HeaderMap> {
        let mut pairs = match &self.headers {
            Some(headers) => headers.get(context).await?.0,
            None => Vec::new(),
        };
        for (name, value) in &self.header_values {
            pairs.push((name.clone(), value.get(context).await?));
        }
        let mut headers = HeaderMap::new();
        for (name, text) in pairs {
            let unfit = || {
                Error::configuration(format!(
                    "the header `{name}` has a name or value that HTTP does not allow"
                ))
            };
            let name = HeaderName::try_from(&name).map_err(|_| unfit())?;
            let Some(value) = text.reveal(context, name == AUTHORIZATION)? else {
                continue;
            };
            check_beside_auth(name.as_str(), self.auth.is_some()).map_err(Error::configuration)?;
            let mut value = HeaderValue::try_from(value).map_err(|_| unfit())?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}
