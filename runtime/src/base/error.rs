//! The one error type.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed, in words that a model can act on.
///
/// The model reads the message. It never sees the [`source`](std::error::Error::source).
///
/// ```
/// fn advice(error: &toolwire::Error) -> &'static str {
///     match error.kind() {
///         _ if error.may_have_run() => "check at the service before you repeat it",
///         toolwire::ErrorKind::Transport => "try again later",
///         _ => "give up",
///     }
/// }
/// ```
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    reason: Option<String>,
    retryable: bool,
    may_have_run: bool,
    is_repeat: bool,
    is_logged: bool,
    partial: Option<Value>,
    /// What a program had done when it failed.
    report: Option<Map<String, Value>>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    /// A value of a higher layer that has to pass through the app's functions, such as the sign-in that is needed.
    attachment: Option<Arc<dyn Any + Send + Sync>>,
}

/// The kind of an [`Error`]. It serialises in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A connection or the registry is set up wrongly.
    Configuration,
    /// No tool or connection has that name.
    UnknownTool,
    /// The input does not fit the tool.
    InvalidInput,
    /// A policy or a person refused the call.
    Denied,
    /// A user's credential is needed, and the session has no user.
    PrincipalRequired,
    /// Someone has to sign in.
    AuthorizationRequired,
    /// Signing in or getting a token failed. [`Error::reason`] says why.
    AuthorizationFailed,
    /// The approver's own credential is needed, and they have not signed in.
    ApproverAuthorizationRequired,
    /// The server could not be reached, or broke off.
    Transport,
    /// The deadline passed.
    Timeout,
    /// The app cancelled the call.
    Cancelled,
    /// A size limit was passed.
    TooLarge,
    /// The tool ran, and reported a failure.
    Tool,
    /// What was approved or pinned is not what would run now.
    Changed,
    /// The pause or callback is unknown, or has expired.
    UnknownPause,
    /// The pause has already ended, or its call has been sent.
    Settled,
    /// This caller may not answer the pause.
    NotAllowed,
    /// The store failed.
    Store,
    /// One of the app's own functions failed.
    App,
    /// The service has asked for a longer wait than the call has time for, so nothing was sent.
    RateLimited,
}

impl Error {
    /// An error of the app's own. The model reads `message`.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::App, message)
    }

    /// An error of the app's own, whose text the model should not see.
    pub fn other(source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::new("the app failed while handling the call").caused_by(source)
    }

    /// Says that the user has to sign in. An [`Authorizer`](crate::auth::Authorizer) returns it when it has no token.
    pub fn authorization_required() -> Self {
        Self::of(ErrorKind::AuthorizationRequired, "the user has to sign in")
            .with_reason("authorization_required")
    }

    /// Says that signing in failed. Unless it is `retryable`, the user is not asked again in this turn.
    pub fn authorization_failed(reason: impl Into<String>, retryable: bool) -> Self {
        let reason = reason.into();
        let advice = if retryable {
            "it may be tried again"
        } else {
            "do not try again unless the user asks"
        };
        let mut error = Self::of(
            ErrorKind::AuthorizationFailed,
            format!("authorization failed ({reason}); {advice}"),
        );
        error.0.retryable = retryable;
        error.with_reason(reason)
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// A word for an authorization failure, such as `principal_required` or `sign_in_cancelled`.
    pub fn reason(&self) -> Option<&str> {
        self.0.reason.as_deref()
    }

    /// Whether an authorization failure is worth another try, or whether an approved call that failed before it was
    /// sent is still ready to be [resumed](crate::Session::resume).
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// Whether the server may have acted on the call, although no result came back.
    pub fn may_have_run(&self) -> bool {
        self.0.may_have_run
    }

    /// What had been read of a list when one of its pages failed, in the form of a result.
    pub fn partial(&self) -> Option<&Value> {
        self.0.partial.as_ref()
    }

    pub(crate) fn with_partial(mut self, partial: Value) -> Self {
        self.0.partial = Some(partial);
        self
    }

    /// The message, and what had been read, for a model that takes a failure only as text.
    #[cfg(any(feature = "serve", feature = "rig"))]
    pub(crate) fn whole_text(&self) -> String {
        if let Some(partial) = self.partial() {
            format!("{self}\n{partial}")
        } else if let Some(report) = self.report() {
            format!("{self}\n{}", Value::Object(report.clone()))
        } else {
            self.to_string()
        }
    }

    pub(crate) fn report(&self) -> Option<&Map<String, Value>> {
        self.0.report.as_ref()
    }

    #[cfg(feature = "programs")]
    pub(crate) fn with_report(mut self, report: Map<String, Value>) -> Self {
        self.0.report = Some(report);
        self
    }

    pub(crate) fn is_repeat(&self) -> bool {
        self.0.is_repeat
    }

    pub(crate) fn repeated(mut self) -> Self {
        self.0.is_repeat = true;
        self
    }

    /// The chain of its causes, if it is a failure of the app, the store or a connection that has not been logged yet.
    pub(crate) fn take_for_the_log(&mut self) -> Option<String> {
        use ErrorKind::{App, AuthorizationFailed, Configuration, Store, Timeout, Transport};
        const MOST_CAUSES: usize = 8;
        if self.0.is_logged
            || !matches!(
                self.kind(),
                App | AuthorizationFailed | Configuration | Store | Timeout | Transport
            )
        {
            return None;
        }
        self.0.is_logged = true;
        let causes = std::iter::successors(std::error::Error::source(self), |cause| cause.source());
        let causes: Vec<String> = causes.take(MOST_CAUSES).map(ToString::to_string).collect();
        Some(causes.join(": "))
    }

    /// Sets the flags, and leaves the message as it is.
    pub(crate) fn with_flags(mut self, retryable: bool, may_have_run: bool) -> Self {
        self.0.retryable = retryable;
        self.0.may_have_run = may_have_run;
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Inner {
            kind,
            message,
            reason: None,
            retryable: false,
            may_have_run: false,
            is_repeat: false,
            is_logged: false,
            partial: None,
            report: None,
            source: None,
            attachment: None,
        }))
    }

    pub(crate) fn configuration(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Configuration, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn with_reason(mut self, reason: impl Into<String>) -> Self {
        self.0.reason = Some(reason.into());
        self
    }

    pub(crate) fn caused_by(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    pub(crate) fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    pub(crate) fn about_connection(self, name: &str) -> Self {
        self.reworded(|message| format!("connection `{name}`: {message}"))
    }

    /// Marks the call as possibly done.
    pub(crate) fn after_sending(mut self) -> Self {
        if !self.0.may_have_run {
            self.0.may_have_run = true;
            self.0.message += "; the call may have run, so check before repeating it";
        }
        self
    }

    pub(crate) fn with_attachment(mut self, attachment: impl Any + Send + Sync) -> Self {
        self.0.attachment = Some(Arc::new(attachment));
        self
    }

    pub(crate) fn attachment<T: Any>(&self) -> Option<&T> {
        self.0.attachment.as_ref()?.downcast_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// The source is left out, as the app's own errors may hold anything.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hint = if self.0.source.is_some() {
            " (its cause is in `source()`)"
        } else {
            ""
        };
        write!(f, "{:?}: {}{hint}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

macro_rules! convert {
    ($make:ident: $($from:ty),*) => {$(
        impl From<$from> for Error {
            fn from(error: $from) -> Self {
                Self::$make(error)
            }
        }
    )*};
}

convert!(new: String, &str);
convert!(other: Box<dyn std::error::Error + Send + Sync>, std::io::Error, std::env::VarError, serde_json::Error, reqwest::Error);
