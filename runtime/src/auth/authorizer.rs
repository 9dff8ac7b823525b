//! The trait for signing in.

use super::{Attempt, Callback, Challenge, Token};
use crate::{Context, Result};

/// A way to get a user's token that may need them to sign in.
///
/// [`start`](Self::start) and [`complete`](Self::complete) may run in different processes.
///
/// - `token` returns the user's token, or `Error::authorization_required()` if they have to sign in.
/// - `start` returns the `Challenge` to show. The callback must carry `attempt.state()` as its `state` parameter.
///   `Challenge::with_resume` stores a value, encrypted, for the next step.
/// - `complete` gets the callback's parameters and that value. It saves what `token` will need, and returns the token.
/// - `evict` and `revoke` are optional. They tell you of a refused token and of a sign-out.
///
/// Return `Error::authorization_failed(reason, retryable)` to end an attempt.
#[async_trait::async_trait]
pub trait Authorizer: Send + Sync + 'static {
    /// The user's token, or [`Error::authorization_required`](crate::Error::authorization_required) if they have to sign in.
    async fn token(&self, context: &Context) -> Result<Token>;

    /// Starts a sign-in, and says what to show the user.
    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge>;

    /// Ends the sign-in, and keeps whatever [`token`](Self::token) will need. For a [polled](Challenge::polled)
    /// challenge, [`Error::authorization_required`](crate::Error::authorization_required) means that the user has not finished yet.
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
