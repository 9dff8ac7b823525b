//! The trait for signing in.

use super::{Attempt, Callback, Challenge, Token};
use crate::{Context, Result};

/// A way to get a user's token that may need them to sign in.
///
/// [`start`](Self::start) and [`complete`](Self::complete) may run in different processes.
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
