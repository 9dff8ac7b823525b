//! The trait for signing in, and what passes through it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::Token;
use crate::{Context, Error, Result};

/// A way to get a user's token that may need them to sign in.
///
/// [`start`](Self::start) and [`complete`](Self::complete) may run in different processes.
#[async_trait::async_trait]
pub trait Authorizer: Send + Sync + 'static {
    /// The user's token, or [`Error::authorization_required`] if they have to sign in.
    async fn token(&self, context: &Context) -> Result<Token>;

    /// Starts a sign-in, and says what to show the user.
    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge>;

    /// Ends the sign-in, and keeps whatever [`token`](Self::token) will need. For a [polled](Challenge::polled)
    /// challenge, [`Error::authorization_required`] means that the user has not finished yet.
    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token>;

    /// Learns that a server refused this token, so that [`token`](Self::token) gives another.
    async fn evict(&self, context: &Context, rejected: &Token) -> Result<()> {
        let _ = (context, rejected);
        Ok(())
    }

    /// Ends the user's grant, for [`Session::sign_out`](crate::Session::sign_out).
    async fn revoke(&self, context: &Context) -> Result<()> {
        let _ = context;
        Ok(())
    }
}

/// One attempt to sign in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub(crate) state: String,
    pub(crate) redirect_uri: Option<String>,
    /// The `WWW-Authenticate` header that led to it.
    pub(crate) refusal: Option<String>,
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
        Url::parse_with_params(self.redirect_uri()?, [("state", &self.state)]).map(String::from).map_err(Error::other)
    }
}

/// What the user has to do to sign in.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Challenge {
    /// The page to open. It is for this user alone.
    pub url: Option<String>,
    /// A code to type in there.
    pub user_code: Option<String>,
    /// What else to tell the user.
    pub instructions: Option<String>,
    /// The service's name.
    pub display_name: Option<String>,
    /// Whether no callback will come, so that the app should call [`resume`](crate::Session::resume) now and then.
    pub polled: bool,
    #[serde(skip)]
    pub(crate) resume: Value,
    #[serde(skip)]
    pub(crate) life: Option<Duration>,
    /// The state to expect, where the provider's library makes its own.
    #[serde(skip)]
    pub(crate) state: Option<String>,
}

impl Challenge {
    /// A challenge to open this page.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Sets a code to type in.
    #[must_use]
    pub fn with_user_code(mut self, code: impl Into<String>) -> Self {
        self.user_code = Some(code.into());
        self
    }

    /// Sets what else to tell the user.
    #[must_use]
    pub fn with_instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Sets the service's name.
    #[must_use]
    pub fn with_display_name(mut self, name: impl Into<String>) -> Self {
        self.display_name = Some(name.into());
        self
    }

    /// Saves a value for [`Callback::resume`]. It is stored encrypted, and is not part of the pause.
    #[must_use]
    pub fn with_resume(mut self, resume: impl Into<Value>) -> Self {
        self.resume = resume.into();
        self
    }

    /// Sets how long the challenge lasts.
    #[must_use]
    pub fn expires_in(mut self, life: Duration) -> Self {
        self.life = Some(life);
        self
    }

    /// Has each resume try [`Authorizer::complete`], with or without a callback.
    #[must_use]
    pub fn polled(mut self) -> Self {
        self.polled = true;
        self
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

    /// The value given to [`Challenge::with_resume`].
    pub fn resume(&self) -> &Value {
        &self.resume
    }

    /// The attempt that this ends.
    pub fn attempt(&self) -> &Attempt {
        &self.attempt
    }
}

macro_rules! opaque_debug {
    ($($name:ident),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(Attempt, Callback, Challenge);
