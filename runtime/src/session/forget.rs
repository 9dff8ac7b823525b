//! Deletes what is stored of a user or a tenant.

use super::{Registry, Session};
use crate::base::of_tenant;
use crate::{ErrorKind, Principal, Result, guard, pause, program, result};

/// The kinds of key that belong to one user in one session.
const OWN_KINDS: [&str; 11] = [
    "call", "memo", "moved", "once", "open", "outcome", "program", "refusal", "replies", "result",
    "task",
];

impl Registry {
    /// Revokes a user's grants, and deletes them with the user's pauses, outcomes, programs, memos and results. Stop the
    /// user's work first: a call that is forgotten can be made again.
    ///
    /// If a provider does not take a revocation, all is deleted nonetheless, and this then gives that error. Another
    /// user's pause that this one has approved names them until it expires.
    pub async fn forget_user(&self, tenant: &str, user: impl Into<Principal>) -> Result<()> {
        let user = user.into();
        let session_of = |id: &str| self.session(id).tenant(tenant).user(user.clone());
        let session = session_of("");
        let revoked = session.revoke_grants(true).await;
        let state = &self.0.services.state;

        let (roots, calls) = pause::calls_of_user(state, &session.caller).await?;
        for root in roots {
            let context = session_of(&root).context();
            for kind in OWN_KINDS {
                state.clear(&context.caller().own_key(kind)).await?;
            }
            guard::forget(&context).await?;
        }
        // The calls go last, so that a further try still finds their sessions.
        for key in calls {
            state.clear(&key).await?;
        }
        let context = session.context();
        program::forget(state, tenant, Some(&user)).await?;
        result::forget(&context).await?;
        context.forget_owned().await?;
        revoked
    }

    /// Revokes the grants of a tenant and of its users, and deletes all that is stored for it. It is otherwise like
    /// [`forget_user`](Self::forget_user).
    pub async fn forget_tenant(&self, tenant: &str) -> Result<()> {
        let session = self.session("").tenant(tenant);
        let mut revoked = session.revoke_grants(false).await;
        for user in session.context().owners().await? {
            revoked = revoked.and(session.clone().user(user).revoke_grants(true).await);
        }
        let services = &self.0.services;
        services.tokens.clear();
        pause::forget_tenant(&services.state, tenant).await?;
        program::forget(&services.state, tenant, None).await?;
        services.state.clear(&of_tenant("", Some(tenant))).await?;
        revoked
    }
}

impl Session {
    /// Signs out of each connection whose grant is the user's own, or else of each whose grant is the tenant's.
    async fn revoke_grants(&self, of_the_user: bool) -> Result<()> {
        let context = self.context();
        let resolved = self.directory().resolve(&context, None).await;
        let mut revoked = Ok(());
        for connection in resolved.connections.values() {
            let Some(source) = &connection.settings.auth else {
                continue;
            };
            let context = context.outside_call(&connection.account);
            let signed_out = match source.get(&context).await {
                Ok(auth) if auth.is_for_user() == of_the_user => {
                    crate::auth::sign_out(&context, &auth).await
                }
                Ok(_) => Ok(()),
                Err(error) if error.kind() == ErrorKind::PrincipalRequired => Ok(()),
                Err(error) => Err(error),
            };
            revoked =
                revoked.and(signed_out.map_err(|error| connection.blame(context.masked(error))));
        }
        revoked
    }
}
