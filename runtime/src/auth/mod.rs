//! Credentials: where tokens come from, and how a user signs in.

mod authorizer;
mod connect;
mod credential;
#[cfg(feature = "oauth")]
mod oauth;
mod sign_in;
mod tokens;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use toolwire_spec::definition::{Location, Placement};
use toolwire_spec::rules::token::TokenRule;

use crate::Secret;
pub use crate::base::{Challenge, Token};
pub use crate::context::{Attempt, Callback};
use crate::context::{Setting, Source};
pub use authorizer::Authorizer;
pub use connect::Connect;
pub(crate) use credential::Credential;
#[cfg(any(feature = "openapi", feature = "mcp"))]
pub(crate) use credential::Rejection;
#[cfg(feature = "mcp-oauth")]
pub use oauth::McpOAuth;
#[cfg(feature = "oauth")]
pub use oauth::{OAuth, SigningKey};
pub(crate) use sign_in::{SignInRequest, Started};
pub(crate) use tokens::sign_out;

/// A credential. The model never sees it, and it is masked wherever a server echoes it.
///
/// By default the token goes where the operation's security says. An OAuth token is a bearer token, and so is any that
/// goes to an MCP server.
///
/// ```
/// use toolwire::{Auth, Context};
///
/// let for_everyone = Auth::env("GITEA_TOKEN").prefix("token ");
/// let for_each_tenant = Auth::token(|context: Context| format!("the key of {}", context.tenant())).in_header("X-Api-Key");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Auth {
    provider: Provider,
    /// Tells this provider's tokens from another's.
    pub(crate) id: Arc<str>,
    for_user: bool,
    needs_visitor: bool,
    pub(crate) sending: TokenRule,
    display_name: Option<String>,
    instructions: Option<String>,
}

#[derive(Clone)]
enum Provider {
    None,
    Fixed(Secret),
    /// The app's function, which sees the caller.
    Function(Source<Token>),
    Authorizer(Arc<dyn Authorizer>, Trust),
}

/// What is known of an authorizer.
#[derive(Clone, Copy, PartialEq)]
enum Trust {
    /// It is the app's own, and may read anything about the caller.
    Custom,
    /// Its token depends on nothing but the tenant and, in user scope, who the user is.
    BuiltIn,
    /// Like `BuiltIn`, and the server is tried without a token first, to learn how it wants to be signed in to.
    #[cfg_attr(not(feature = "mcp-oauth"), allow(dead_code))]
    Discovering,
}

impl Auth {
    /// No credential. It is for an `auth` function that has none for some callers.
    pub fn none() -> Self {
        Self::of(Provider::None, "")
    }

    /// The token in an environment variable, read for each call.
    pub fn env(variable: impl Into<String>) -> Self {
        Self::of(Provider::Fixed(Secret::env(variable)), "")
    }

    /// A token, or a function that gets one. A token with an expiry is cached for its tenant and user until shortly
    /// before then. One without is asked for on each call.
    pub fn token<Form, S: Setting<Token, Form> + 'static>(token: S) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        // Two closures of one type may have captured different accounts.
        let serial = if size_of::<S>() == 0 {
            0
        } else {
            MADE.fetch_add(1, Ordering::Relaxed) + 1
        };
        match token.into_source() {
            Source::Constant(token) => Self::of(Provider::Fixed(Secret::new(token.expose())), ""),
            function => Self::of(
                Provider::Function(function),
                &format!("function {:?} {serial}", std::any::TypeId::of::<S>()),
            ),
        }
    }

    /// A sign-in of the app's own making, for each user. `id` names the provider, and must stay the same across
    /// releases and replicas, as paused calls refer to it.
    pub fn interactive(id: &str, authorizer: impl Authorizer) -> Self {
        Self::of(
            Provider::Authorizer(Arc::new(authorizer), Trust::Custom),
            &format!("interactive {id}"),
        )
        .for_user()
    }

    /// Tokens from the Vercel Connect connector with this UID, for each user. See [`Connect`].
    pub fn connect(connector: impl Into<Connect>) -> Self {
        let connector = connector.into();
        let id = connector.id();
        Self::of(
            Provider::Authorizer(Arc::new(connector), Trust::BuiltIn),
            &id,
        )
        .for_user()
    }

    /// Tokens from an OAuth 2 server: for each user, or with client credentials or a service account for the app.
    ///
    /// It needs the `oauth` feature.
    #[cfg(feature = "oauth")]
    pub fn oauth(oauth: OAuth) -> Self {
        let id = oauth.id();
        let for_user = oauth.is_interactive();
        let sending = TokenRule {
            is_oauth: true,
            ..TokenRule::default()
        };
        Self {
            for_user,
            sending,
            ..Self::of(Provider::Authorizer(Arc::new(oauth), Trust::BuiltIn), &id)
        }
    }

    /// MCP's standard authorization, for each user. It needs no set-up but the registry's callback URL: the server is
    /// asked how to sign in, and toolwire registers itself as a client.
    ///
    /// It needs the `mcp-oauth` feature.
    #[cfg(feature = "mcp-oauth")]
    pub fn mcp_oauth() -> Self {
        Self::mcp_oauth_with(McpOAuth::new())
    }

    /// [`mcp_oauth`](Self::mcp_oauth) with a client that is registered already, or with other scopes.
    ///
    /// It needs the `mcp-oauth` feature.
    #[cfg(feature = "mcp-oauth")]
    pub fn mcp_oauth_with(settings: McpOAuth) -> Self {
        let id = settings.id();
        let for_user = settings.is_interactive();
        Self {
            for_user,
            ..Self::of(
                Provider::Authorizer(Arc::new(settings), Trust::Discovering),
                &id,
            )
        }
    }

    /// Makes the token the user's own. A session without a user then fails with `principal_required`.
    pub fn for_user(mut self) -> Self {
        self.for_user = true;
        self
    }

    /// Makes the token the app's. A sign-in then serves the whole tenant.
    pub fn for_app(mut self) -> Self {
        self.for_user = false;
        self
    }

    /// Lets this sign-in go ahead although toolwire cannot check who completes it: one by device code, or one in a
    /// session without a user. A user who passes such a link on gets the grant of whoever follows it. See
    /// [`require_visitor`](crate::RegistryBuilder::require_visitor).
    pub fn without_visitor(mut self) -> Self {
        self.needs_visitor = false;
        self
    }

    /// Sends the token as `Authorization: Bearer`.
    pub fn bearer(self) -> Self {
        self.placed(Placement::Bearer)
    }

    /// Sends the token as `Authorization: Basic`. A token of the form `user:password` is encoded first.
    pub fn basic(self) -> Self {
        self.placed(Placement::Basic)
    }

    /// Sends the token as the value of this header.
    pub fn in_header(self, name: impl Into<String>) -> Self {
        self.placed(Placement::Key(Location::Header, name.into()))
    }

    /// Sends the token as this query parameter.
    pub fn in_query(self, name: impl Into<String>) -> Self {
        self.placed(Placement::Key(Location::Query, name.into()))
    }

    /// Sends the token as this cookie.
    pub fn in_cookie(self, name: impl Into<String>) -> Self {
        self.placed(Placement::Key(Location::Cookie, name.into()))
    }

    /// Puts this text before the token, as `"token "` for Gitea or `"Bot "` for Discord. In `Authorization` it takes the
    /// place of `Bearer `.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.sending.prefix = Some(prefix.into());
        self
    }

    /// The service's name in a sign-in. It wins over the provider's, and the default is the connection's name.
    pub fn display_name(mut self, name: impl Into<String>) -> Self {
        self.display_name = Some(name.into());
        self
    }

    /// What to tell the user in a sign-in.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    fn placed(mut self, placement: Placement) -> Self {
        self.sending.placement = Some(placement);
        self
    }

    fn of(provider: Provider, id: &str) -> Self {
        Self {
            provider,
            id: id.into(),
            for_user: false,
            needs_visitor: true,
            sending: TokenRule::default(),
            display_name: None,
            instructions: None,
        }
    }

    pub(crate) fn is_for_user(&self) -> bool {
        self.for_user
    }

    pub(crate) fn may_ask_for_sign_in(&self) -> bool {
        matches!(
            self.provider,
            Provider::Authorizer(..) | Provider::Function(_)
        )
    }

    fn discovers(&self) -> bool {
        matches!(self.provider, Provider::Authorizer(_, Trust::Discovering))
    }

    fn authorizer(&self) -> Option<&dyn Authorizer> {
        match &self.provider {
            Provider::Authorizer(authorizer, _) => Some(&**authorizer),
            _ => None,
        }
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth")
            .field("for_user", &self.for_user)
            .finish_non_exhaustive()
    }
}
