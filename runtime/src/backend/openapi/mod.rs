//! Calls OpenAPI operations.

mod body;
#[cfg(feature = "documents")]
pub(super) mod documents;
mod health;
mod linked;
mod pace;
mod path;
mod provided;
mod request;
mod reserved;
mod response;
mod route_collisions;
mod send;
mod style;
mod waits;

use std::sync::Arc;

use super::{Backend, Call, ResolvedConnection, Sending, Tools};
use crate::catalog::Catalog;
use crate::{Context, Error, Result};
use request::Request;

pub(super) enum OpenApi {
    /// A table that the build made, and the URL of its document, if it has one.
    Compiled(
        Arc<Catalog>,
        #[cfg_attr(not(feature = "cli"), allow(dead_code))] Option<&'static str>,
    ),
    #[cfg(feature = "documents")]
    Document(crate::Document, Arc<documents::Cache>),
}

#[async_trait::async_trait]
impl Backend for OpenApi {
    #[cfg_attr(not(feature = "documents"), allow(unused_variables))]
    async fn list(&self, _: &ResolvedConnection, context: &Context) -> Result<Tools> {
        Ok(Tools::Fixed(match self {
            Self::Compiled(catalog, _) => catalog.clone(),
            #[cfg(feature = "documents")]
            Self::Document(document, cache) => cache.catalog(document, context).await?,
        }))
    }

    async fn prepare<'a>(&'a self, call: Call<'a>) -> Result<Sending<'a>> {
        let plan = call
            .tool
            .definition
            .plan()
            .ok_or_else(|| Error::configuration("this tool is not an operation"))?;
        let headers = call
            .connection
            .settings
            .request_headers(call.with_approver)
            .await?;
        let request = Request::new(&call, plan, headers)?;
        Ok(request.send(call))
    }

    async fn check_health(&self, connection: &ResolvedConnection, context: &Context) -> Result<()> {
        health::check(connection, context).await
    }

    #[cfg(feature = "cli")]
    async fn pin(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
        pull: super::Pull<'_>,
    ) -> Result<Option<toolwire_spec::pin::Pin>> {
        let (url, first) = match self {
            Self::Compiled(catalog, url) => (*url, catalog.entry(0).ok()),
            Self::Document(document, _) => (document.url_text(), None),
        };
        let Some(url) = url else { return Ok(None) };
        let headers = match pull.headers {
            Some(headers) => headers.clone(),
            None => {
                let first = first.as_ref().and_then(|entry| entry.definition.plan());
                documents::own_headers(connection, context, url, first).await?
            }
        };
        Ok(Some(
            documents::pull(context, context.url_policy(), url, &headers, pull.progress)
                .await?
                .into_pin(),
        ))
    }
}
