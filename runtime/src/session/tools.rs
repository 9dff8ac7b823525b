//! What a session shows the model.

use super::Session;
use crate::Result;
use crate::model::{self, SearchReply, ToolDefinition};

impl Session {
    /// Finds the tools that match a query, as `connection_search` does. A first word such as `linear__` confines it
    /// to that connection. It gives at most 50 results, and never starts a sign-in.
    pub async fn search(&self, query: &str, limit: usize) -> Result<SearchReply> {
        model::search(self.directory(), &self.context(), query, limit).await
    }

    /// The definitions of the tools whose qualified names match a pattern, in which `*` is a wildcard. A connection
    /// that needs a sign-in gives one tool with its own name. It fails if a connection that could match does.
    pub async fn tools(&self, patterns: &[&str]) -> Result<Vec<ToolDefinition>> {
        let mut tools = Vec::new();
        let keep = |tool: Result<_>| tool.map(|tool| tools.push(tool));
        model::each_tool(self.directory(), &self.context(), patterns, true, keep).await?;
        Ok(tools)
    }

    /// The definitions of all tools, other than those of connections that are unavailable. It fails only if that
    /// leaves none.
    #[cfg(feature = "serve")]
    pub(crate) async fn available_tools(&self) -> Result<Vec<ToolDefinition>> {
        let (mut tools, mut failure) = (Vec::new(), None);
        let keep = |tool: Result<_>| {
            match tool {
                Ok(tool) => tools.push(tool),
                Err(error) => {
                    tracing::warn!(%error, "a connection's tools are left out");
                    failure = Some(error);
                }
            }
            Ok(())
        };
        model::each_tool(self.directory(), &self.context(), &["*"], true, keep).await?;
        if let Some(failure) = failure.filter(|_| tools.is_empty()) {
            return Err(failure);
        }
        let may_cut = self
            .directory()
            .connections
            .values()
            .any(|each| each.settings.to_model_output.is_some());
        tools.extend(may_cut.then(ToolDefinition::reader));
        Ok(tools)
    }

    /// A short text for the prompt that names the caller's connections and the local tools. It changes only when they do.
    pub async fn listing(&self) -> Result<String> {
        model::listing(self.directory(), &self.context()).await
    }

    #[cfg(feature = "serve")]
    pub(crate) fn runs_programs(&self) -> bool {
        self.dispatcher().programs.is_on()
    }
}
