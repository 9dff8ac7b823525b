//! What an authorizer is told about a sign-in.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{Error, Result, Token};

/// Whose token is wanted, and from which provider.
#[derive(Clone)]
pub(crate) struct Holder {
    /// Stands for the tenant, the connection's instance, the provider and, in user scope, the user.
    pub key: String,
    pub is_user: bool,
    /// The `WWW-Authenticate` header with which the server has just refused their token.
    pub refusal: Option<String>,
}

/// How far a resumed call is with the sign-in that it waited for. `holder` is a [`Holder::key`].
#[derive(Clone, Default)]
pub(crate) enum Completion {
    #[default]
    None,
    /// The callback is to be used when this holder's token is next asked for.
    Due {
        holder: String,
        callback: Box<Callback>,
    },
    /// `refusal` is the one that the sign-in answered.
    Done {
        holder: String,
        token: Token,
        refusal: Option<String>,
    },
    Failed {
        holder: String,
    },
}

/// One attempt to sign in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub(crate) state: String,
    pub(crate) redirect_uri: Option<String>,
    /// The `WWW-Authenticate` header that led to it.
    pub(crate) refusal: Option<String>,
    /// Whether only a callback that names the requester as its visitor can end it. Earlier releases did not store this.
    pub(crate) needs_visitor: Option<bool>,
}

impl Attempt {
    /// An unguessable value that works once. The callback must carry it as its `state` parameter.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The registry's callback URL, for a provider that passes [`state`](Self::state) on by itself, as OAuth does.
    pub fn redirect_uri(&self) -> Result<&str> {
        let missing = || {
            let error = Error::authorization_failed("authorization_callback_unavailable", false);
            error.reworded(|message| format!("{message}: the registry has no `callback_url`"))
        };
        self.redirect_uri.as_deref().ok_or_else(missing)
    }

    /// The registry's callback URL with the state in its query.
    pub fn callback_url(&self) -> Result<String> {
        Url::parse_with_params(self.redirect_uri()?, [("state", &self.state)])
            .map(String::from)
            .map_err(Error::other)
    }
}

/// What came back from a sign-in, with what was saved when it started.
#[derive(Clone, Serialize, Deserialize)]
pub struct Callback {
    pub(crate) attempt: Attempt,
    pub(crate) resume: Value,
    /// `None` until a callback has come.
    pub(crate) parameters: Option<BTreeMap<String, String>>,
}

impl Callback {
    /// A parameter of the callback's query or form.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.as_ref()?.get(name).map(String::as_str)
    }

    /// The value given to [`Challenge::with_resume`](crate::auth::Challenge::with_resume).
    pub fn resume(&self) -> &Value {
        &self.resume
    }

    /// The attempt that this ends.
    pub fn attempt(&self) -> &Attempt {
        &self.attempt
    }
}

impl fmt::Debug for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attempt").finish_non_exhaustive()
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callback").finish_non_exhaustive()
    }
}
