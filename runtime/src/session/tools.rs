//! What a session shows the model.

use super::Session;
use crate::Result;
use crate::model::{self, SearchReply, ToolDefinition};

impl Session {
    /// Finds the tools that match a query, as `connection_search` does. A first word such as `linear__` confines it
    /// to that connection. It gives at most 50 results, and never starts a sign-in.
    ///
    /// Connections are asked for their tools concurrently, and one that fails or takes over 10 seconds is `unavailable`. That
    /// caller's searches then skip a slow connection for 30 seconds, or until its list arrives after all. The next try waits
    /// for only one second.
    ///
    /// # Ranking
    ///
    /// A tool's whole name ranks first. Then come its name without the connection, the tools of a connection that the query
    /// names, the start of a name, and keywords. A query that starts like `linear__` searches only that connection.
    ///
    /// Keywords are scored by BM25F over the id, summary, path, tags, method and description, with English stemming and common
    /// synonyms of the query's verb. The index is made at build time, unless the tools are known only at run time.
    ///
    /// A tool ranks higher the more of its name the query covers, and if it is about the verb's object, as "issues" is in "list
    /// open issues". It ranks lower if it is deprecated, or if its effect goes against the query, as a DELETE does for "add a
    /// label".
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
