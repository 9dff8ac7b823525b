//! Calls MCP servers, through rmcp.

mod call;
mod client;
mod connect;
mod failure;
mod handler;
mod masked;
mod pool;
mod route;
mod sse;
mod streamable;

use std::sync::Arc;

use super::{Backend, Call, ResolvedConnection, Sending, Tools};
use crate::connection::Server;
use crate::{Context, Result};
pub(super) use pool::Pool;

pub(super) struct Mcp {
    pub server: Server,
    pub pool: Arc<Pool>,
}

#[async_trait::async_trait]
impl Backend for Mcp {
    async fn list(&self, connection: &ResolvedConnection, context: &Context) -> Result<Tools> {
        if let Some(pin) = &connection.settings.mcp.pin {
            return Ok(Tools::Fixed(pin.clone()));
        }
        let mut credential = connection.credential(context).await?;
        let (_, listed) = self.open(connection, context, &mut credential).await?;
        Ok(Tools::Listed(listed.catalog(), credential))
    }

    async fn prepare<'a>(&'a self, call: Call<'a>) -> Result<Sending<'a>> {
        Ok(Box::pin(call::Prepared::new(self, call).await?.send()))
    }

    /// With a pin nothing has asked the server yet whether it wants a sign-in.
    async fn connect(&self, connection: &ResolvedConnection, context: &Context) -> Result<()> {
        self.open(connection, context, &mut connection.credential(context).await?).await.map(drop)
    }

    #[cfg(feature = "cli")]
    async fn pin(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
        _: super::Pull<'_>,
    ) -> Result<Option<toolwire_spec::pin::Pin>> {
        let (_, listed) = self.open(connection, context, &mut connection.credential(context).await?).await?;
        Ok(Some(toolwire_spec::pin::Pin::mcp(listed.tools.as_array().cloned().unwrap_or_default())))
    }
}
