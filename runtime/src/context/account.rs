//! Which service a context is about, and which account there.

use std::sync::Arc;

use toolwire_spec::json::digest;
use url::Url;

use super::{Context, Source};
use crate::Result;
use crate::transport::UrlPolicy;

/// The facts about a connection that tokens, clients and pauses depend on.
pub(crate) struct Account {
    /// The connection's name, which is empty for a local tool.
    pub name: String,
    pub url_policy: UrlPolicy,
    /// The base URL that the author gave, or the MCP server's URL.
    #[cfg_attr(not(any(feature = "openapi", feature = "mcp")), allow(dead_code))]
    pub endpoint: Option<Url>,
    /// The endpoint, or else the command or the document's URL.
    pub place: String,
    pub instance_key: Option<Source<String>>,
    /// The id of the connection's own `Auth`, if that is a constant.
    pub auth_id: Option<Arc<str>>,
}

impl Context {
    pub(crate) fn account(&self) -> Option<&Account> {
        self.account.as_deref()
    }

    /// Stands for the account at the endpoint. Tokens, grants, clients and pauses are tied to it.
    pub(crate) async fn instance(&self) -> Result<String> {
        let Some(account) = &self.account else {
            return Ok(String::new());
        };
        let key = match &account.instance_key {
            Some(key) => key.get(&self.without_approver()).await?,
            None => String::new(),
        };
        Ok(digest([&account.name, &account.place, &key]))
    }

    pub(crate) fn url_policy(&self) -> UrlPolicy {
        self.account()
            .map_or(UrlPolicy::Secure, |account| account.url_policy)
    }

    /// Where URLs may lead that the connection's server names. A public server may name only public ones.
    #[cfg(feature = "oauth")]
    pub(crate) fn server_url_policy(&self) -> UrlPolicy {
        let server = self.account().and_then(|account| account.endpoint.as_ref());
        let is_on_loopback = server.is_some_and(toolwire_spec::endpoint::is_loopback);
        match self.url_policy() {
            UrlPolicy::Secure if !is_on_loopback => UrlPolicy::Public,
            policy => policy,
        }
    }
}
