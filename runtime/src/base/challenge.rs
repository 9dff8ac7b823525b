//! What a user is shown in order to sign in.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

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
        Self {
            url: Some(url.into()),
            ..Self::default()
        }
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

    /// Saves a value for [`Callback::resume`](crate::auth::Callback::resume). It is stored encrypted, and is not part of the pause.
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

    /// Has each resume try [`Authorizer::complete`](crate::auth::Authorizer::complete), with or without a callback.
    #[must_use]
    pub fn polled(mut self) -> Self {
        self.polled = true;
        self
    }
}

impl fmt::Debug for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Challenge").finish_non_exhaustive()
    }
}
