//! Calls the app's own functions.

use std::sync::Arc;

use super::{Backend, Call, ResolvedConnection, Sending, Tools};
use crate::base::Origin;
use crate::catalog::Catalog;
use crate::connection::Run;
use crate::{Context, Output, Result};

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
            call.sent.attempt();
            Ok(Output::new(
                (self.run)(call.context.clone(), call.input.clone()).await?,
                Origin::Value,
            ))
        }))
    }
}
