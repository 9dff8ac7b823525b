//! Calls MCP servers, through rmcp.

mod call;
mod client;
mod connect;
mod duplex;
mod either;
mod failure;
mod handler;
mod http;
mod incoming;
mod log;
mod masked;
mod pool;
mod process;
mod resources;
mod result;
mod rounds;
mod route;
mod sse;
mod stdio;
mod streamable;
mod task;

use std::sync::Arc;

use super::{Access, Backend, Call, ResolvedConnection, Sending, Tools};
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
        let opened = self.open(connection, context, &mut credential).await?;
        Ok(Tools::Listed(
            opened.listed.catalog().await?,
            Box::new(Access {
                credential,
                _lease: Box::new(opened.lease),
            }),
        ))
    }

    async fn prepare<'a>(&'a self, call: Call<'a>) -> Result<Sending<'a>> {
        Ok(Box::pin(call::Prepared::new(self, call).await?.send()))
    }

    /// With a pin nothing has asked the server yet whether it wants a sign-in.
    async fn connect(&self, connection: &ResolvedConnection, context: &Context) -> Result<()> {
        let mut credential = connection.credential(context).await?;
        self.open(connection, context, &mut credential).await?;
        Ok(())
    }

    /// The list of tools may be minutes old, so the server is asked for it again.
    async fn check_health(&self, connection: &ResolvedConnection, context: &Context) -> Result<()> {
        let mut credential = connection.credential(context).await?;
        let opened = self.open(connection, context, &mut credential).await?;
        let route = route::Route::of(context, connection, &credential).await?;
        let requester = handler::Requester::of(connection, context);
        match opened
            .client
            .request(
                &requester,
                route.as_ref(),
                "tools/list",
                serde_json::json!({}),
            )
            .await
        {
            Ok(_) | Err(failure::Failure::Answered(_)) => Ok(()),
            Err(failure) => Err(failure.into_error()),
        }
    }

    #[cfg(feature = "testing")]
    async fn listed(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
    ) -> Result<Option<serde_json::Value>> {
        if connection.settings.mcp.pin.is_some() {
            return Ok(None);
        }
        let mut credential = connection.credential(context).await?;
        let opened = self.open(connection, context, &mut credential).await?;
        Ok(Some(serde_json::Value::clone(&opened.listed.tools)))
    }

    #[cfg(feature = "cli")]
    async fn pin(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
        _: super::Pull<'_>,
    ) -> Result<Option<toolwire_spec::pin::Pin>> {
        let mut credential = connection.credential(context).await?;
        let opened = self.open(connection, context, &mut credential).await?;
        let tools = opened.listed.tools.as_array().cloned().unwrap_or_default();
        Ok(Some(toolwire_spec::pin::Pin::mcp(
            tools,
            opened.listed.instructions.clone(),
        )))
    }
}
