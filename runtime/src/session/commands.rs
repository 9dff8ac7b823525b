//! What the command line needs of a session beyond the public API.

use reqwest::header::HeaderMap;
use toolwire_spec::pin::Pin;

use super::Session;
use crate::backend::{self, Pull};
use crate::connection::Kind;
use crate::model::{self, ToolDefinition};
use crate::transport::UrlPolicy;
use crate::{Document, Result, engine};

impl Session {
    /// The names of the static connections, or only `wanted`, which has to be one of them.
    pub(crate) fn connection_names(&self, wanted: Option<&str>) -> Result<Vec<String>> {
        let connections = &self.engine().connections;
        match wanted {
            Some(name) if connections.contains_key(name) => Ok(vec![name.to_owned()]),
            Some(name) => Err(engine::unknown_connection(name, connections)),
            None => Ok(connections.keys().cloned().collect()),
        }
    }

    /// Hands over every definition, one at a time.
    pub(crate) async fn each_tool(
        &self,
        with_schemas: bool,
        take: impl FnMut(ToolDefinition) -> Result<()>,
    ) -> Result<()> {
        model::each_tool(self.engine(), &self.context(), &["*"], with_schemas, take).await
    }

    /// The flaws of each document that is read at run time.
    pub(crate) async fn document_warnings(&self) -> Vec<Vec<String>> {
        let mut warnings = Vec::new();
        for connection in self.engine().connections.values() {
            if matches!(connection.settings.kind, Kind::Document(_))
                && let Ok((listing, _)) = connection.list(&self.context().on(&connection.account)).await
            {
                warnings.push(listing.catalog.warnings.clone());
            }
        }
        warnings
    }

    /// What a static connection's pin would hold now, if it is of a kind that has one.
    pub(crate) async fn live_pin(
        &self,
        name: &str,
        headers: Option<&HeaderMap>,
        progress: &mut (dyn FnMut(usize) + Send),
    ) -> Result<Option<Pin>> {
        let Some(connection) = self.engine().connections.get(name) else { return Ok(None) };
        let context = self.context().on(&connection.account);
        let pin = connection.backend.pin(connection, &context, Pull { headers, progress }).await;
        pin.map_err(|error| context.masked(error))
    }

    pub(crate) async fn pull_document(
        &self,
        url: &str,
        headers: &HeaderMap,
        private_network: bool,
        progress: &mut (dyn FnMut(usize) + Send),
    ) -> Result<Document> {
        let policy = if private_network { UrlPolicy::Private } else { UrlPolicy::Secure };
        Document::pulled(url, &backend::pull(&self.context(), policy, url, headers, progress).await?)
    }
}
