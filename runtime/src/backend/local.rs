//! Calls the app's own functions.

use std::sync::Arc;

use super::{Backend, Call, ResolvedConnection, Sending, Tools};
use crate::auth::SignInRequest;
use crate::base::Reply;
use crate::catalog::Catalog;
use crate::connection::Run;
use crate::{Context, Result};

pub(super) struct Local {
    pub catalog: Arc<Catalog>,
    pub run: Run,
}

#[async_trait::async_trait]
impl Backend for Local {
    async fn list(&self, _: &ResolvedConnection, _: &Context) -> Result<Tools> {
        Ok(Tools::Fixed(self.catalog.clone()))
    }

    async fn prepare<'a>(&'a self, call: Call<'a>) -> Result<Sending<'a>> {
        Ok(Box::pin(async move {
            let attempt = call.sent.attempt();
            let result = (self.run)(call.context.clone(), call.input.clone()).await;
            match &result {
                // A function has to get its tokens before it does anything else.
                Err(error) if SignInRequest::of(error).is_some() => attempt.did_nothing(),
                _ => attempt.answered(),
            }
            Ok(Reply::Value(result?))
        }))
    }
}
