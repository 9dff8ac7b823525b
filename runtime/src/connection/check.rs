//! Checks a connection's settings, and works out where it leads.

use reqwest::header::HeaderName;
use toolwire_spec::names;
use toolwire_spec::rules::headers::check_beside_auth;
use toolwire_spec::rules::settings::{self, Setting};
use toolwire_spec::selection::{Filter, Selection};
use url::Url;

use super::{Connection, Connections, Kind, Undeclared};
use crate::context::{Account, Source};
use crate::transport::UrlPolicy;
use crate::{Error, Result};

impl Connection {
    /// The connection's account under this name, if its settings can stand. `resolver` is the one that returned it.
    pub(crate) fn account(&self, name: String, resolver: Option<&Account>) -> Result<Account> {
        if !matches!(self.kind, Kind::Local(..)) {
            names::check_connection(&name).map_err(Error::configuration)?;
        }
        let url_policy = match resolver.map(|resolver| resolver.url_policy) {
            _ if self.private_network => UrlPolicy::Private,
            Some(UrlPolicy::Private) => UrlPolicy::Private,
            Some(_) => UrlPolicy::Public,
            None => UrlPolicy::Secure,
        };
        let endpoint = self
            .check()
            .and_then(|()| self.endpoint(url_policy))
            .map_err(|error| error.about_connection(&name))?;
        let place = endpoint
            .as_ref()
            .map_or_else(|| self.place(), Url::to_string);
        let auth_id = self
            .auth
            .as_ref()
            .and_then(Source::constant)
            .map(|auth| auth.id.clone());
        Ok(Account {
            name,
            url_policy,
            endpoint,
            place,
            instance_key: self.instance_key.clone(),
            auth_id,
        })
    }

    /// Which tools the connection keeps under this name, and what it states about them.
    pub(crate) fn selection(&self, connection: String) -> Selection {
        let confines = matches!(self.undeclared, Undeclared::Warn | Undeclared::Error)
            || (self.undeclared == Undeclared::Add && self.kind() == Some(settings::Kind::OpenApi));
        let provided = self.provided.iter().map(|(key, _)| key.clone());
        Selection {
            connection,
            filter: self.filter.clone(),
            renames: self.renames.clone(),
            unchecked: self.unchecked.clone(),
            reads: self.reads.clone(),
            destructive: self.destructive.clone(),
            confining: if confines {
                provided.collect()
            } else {
                Vec::new()
            },
            unconfined: self.unconfined.clone(),
        }
    }

    /// The function that gives the connections, if this one is dynamic.
    fn resolver(&self) -> Option<&Source<Connections>> {
        if let Kind::Dynamic(resolver, _) = &self.kind {
            Some(resolver)
        } else {
            None
        }
    }

    /// Whether the build has seen the tools, and has warned of what it found.
    #[cfg(feature = "cli")]
    pub(crate) fn is_compiled(&self) -> bool {
        matches!(self.kind, Kind::Compiled(..)) || self.mcp.pin.is_some()
    }

    /// The tools that the build has made of its document or pin.
    #[cfg(feature = "testing")]
    pub(crate) fn built_catalog(&self) -> Option<&std::sync::Arc<crate::catalog::Catalog>> {
        match &self.kind {
            #[cfg(feature = "openapi")]
            Kind::Compiled(catalog, _) => Some(catalog),
            #[cfg(feature = "mcp")]
            Kind::Mcp(_) => self.mcp.pin.as_ref(),
            _ => None,
        }
    }

    /// The instructions in its MCP server's pin, if there are any.
    pub(crate) fn pinned_instructions(&self) -> Option<&str> {
        #[cfg(feature = "mcp")]
        if let Some(pin) = &self.mcp.pin
            && !pin.table.instructions().is_empty()
        {
            return Some(pin.table.instructions());
        }
        None
    }

    /// Whether its server can make a call wait for the user.
    pub(crate) fn may_ask_questions(&self) -> bool {
        #[cfg(feature = "mcp")]
        if self.mcp.pauses_for_questions {
            return true;
        }
        false
    }

    /// Whether a call can wait for a sign-in. Any function of the app's may ask for a token.
    pub(crate) fn may_ask_for_sign_in(&self) -> bool {
        fn is_function<T>(source: &Source<T>) -> bool {
            matches!(source, Source::Function(_))
        }
        #[cfg(feature = "mcp")]
        if self.mcp.env.iter().any(|(_, value)| is_function(value)) {
            return true;
        }
        matches!(self.kind, Kind::Local(..))
            || !self.middleware.is_empty()
            || self
                .auth
                .as_ref()
                .is_some_and(|auth| auth.constant().is_none_or(crate::Auth::may_ask_for_sign_in))
            || self.headers.as_ref().is_some_and(is_function)
            || self
                .header_values
                .iter()
                .any(|(_, value)| is_function(value))
            || self.provided.iter().any(|(_, value)| is_function(value))
    }

    fn check(&self) -> Result<()> {
        let refuse = |message: &str| Err(Error::configuration(message));
        if let Some(mistake) = self.mistake {
            return refuse(mistake);
        }
        if let Some(setting) = self.idle_setting() {
            return refuse(&match self.resolver() {
                Some(_) => format!("set `{setting}` on the connections that the resolver returns"),
                None => {
                    format!("`{setting}` has no effect on this kind of connection: leave it out")
                }
            });
        }
        if self.description.trim().is_empty() && self.resolver().is_none() {
            return refuse("it has no description; the model reads it to choose a connection");
        }
        let provided = || self.provided.iter().map(|(key, _)| key.as_str());
        if let Some(name) = self
            .secret_arguments
            .iter()
            .find(|name| !provided().any(|key| key == *name))
        {
            let hint = names::suggestion(name, provided());
            return refuse(&format!(
                "`secret_arguments` names `{name}`, which is no provided argument{hint}"
            ));
        }
        for name in self
            .header_names()
            .into_iter()
            .chain(self.idempotency_key.clone())
        {
            HeaderName::try_from(&name)
                .map_err(|_| Error::configuration(format!("`{name}` is not a header name")))?;
            check_beside_auth(&name, self.auth.is_some()).map_err(Error::configuration)?;
        }
        Ok(())
    }

    /// Where the author sends its requests.
    pub(crate) fn url(&self) -> Option<&Source<String>> {
        match &self.kind {
            #[cfg(feature = "mcp")]
            Kind::Mcp(super::Server::Remote(url)) => self.base_url.as_ref().or(Some(url)),
            _ => self.base_url.as_ref(),
        }
    }

    fn endpoint(&self, policy: UrlPolicy) -> Result<Option<Url>> {
        let what = match self.kind {
            #[cfg(feature = "mcp")]
            Kind::Mcp(_) => "its URL",
            _ => "its base URL",
        };
        self.url()
            .and_then(Source::constant)
            .map(|url| policy.parse(url, what))
            .transpose()
    }

    /// What stands for a connection that has no endpoint.
    fn place(&self) -> String {
        match &self.kind {
            #[cfg(feature = "mcp")]
            Kind::Mcp(super::Server::Stdio(words)) => toolwire_spec::json::digest(
                words.iter().map(|word| word.to_string_lossy().into_owned()),
            ),
            #[cfg(feature = "documents")]
            Kind::Document(document) => document.url_text().unwrap_or_default().to_owned(),
            _ => String::new(),
        }
    }

    fn kind(&self) -> Option<settings::Kind> {
        Some(match &self.kind {
            #[cfg(feature = "openapi")]
            Kind::Compiled(..) => settings::Kind::OpenApi,
            #[cfg(feature = "documents")]
            Kind::Document(_) => settings::Kind::OpenApi,
            #[cfg(feature = "mcp")]
            Kind::Mcp(super::Server::Remote(_)) => settings::Kind::Remote,
            #[cfg(feature = "mcp")]
            Kind::Mcp(super::Server::Stdio(_)) => settings::Kind::Stdio,
            Kind::Dynamic(..) => settings::Kind::Dynamic,
            // `LocalTool` has no method for a setting that would be idle.
            Kind::Local(..) => return None,
        })
    }

    /// A setting that this kind of connection has no use for. A description or `private_network` is let pass:
    /// programs may set them on every connection, and ignoring them leaves no guard off.
    fn idle_setting(&self) -> Option<&'static str> {
        let kind = self.kind()?;
        let given = [
            (
                Setting::Filter,
                "allow` or `block",
                self.filter != Filter::All,
            ),
            (Setting::Rename, "rename", !self.renames.is_empty()),
            (Setting::Effects, "reads", !self.reads.is_empty()),
            (
                Setting::Effects,
                "destructive",
                !self.destructive.is_empty(),
            ),
            (
                Setting::Labels,
                "content` or `trusted",
                !self.labels.is_empty(),
            ),
            (
                Setting::UndeclaredArguments,
                "accept_undeclared",
                !self.unconfined.is_empty(),
            ),
            (
                Setting::UncheckedBodies,
                "unchecked_bodies",
                !self.unchecked.is_empty(),
            ),
            (Setting::Approval, "approval", self.approval.is_some()),
            (
                Setting::ProvidedArguments,
                "provide",
                !self.provided.is_empty(),
            ),
            (
                Setting::SecretArguments,
                "secret_arguments",
                !self.secret_arguments.is_empty(),
            ),
            (
                Setting::UndeclaredArguments,
                "undeclared_arguments",
                self.undeclared != Undeclared::default(),
            ),
            (
                Setting::ToModelOutput,
                "to_model_output",
                self.to_model_output.is_some(),
            ),
            (
                Setting::InstanceKey,
                "instance_key",
                self.instance_key.is_some(),
            ),
            (Setting::Timeout, "timeout", self.timeout.is_some()),
            (
                Setting::Middleware,
                "middleware",
                !self.middleware.is_empty(),
            ),
            (
                Setting::RefusedToken,
                "refused_token",
                self.refused_token.is_some(),
            ),
            (
                Setting::MaxConcurrent,
                "max_concurrent",
                self.max_concurrent.is_some(),
            ),
            (Setting::Retry, "retry", self.retry.is_some()),
            (
                Setting::IdempotencyKey,
                "idempotency_key",
                self.idempotency_key.is_some(),
            ),
            (Setting::BaseUrl, "base_url", self.base_url.is_some()),
            (Setting::Auth, "auth", self.auth.is_some()),
            (
                Setting::Headers,
                "headers",
                self.headers.is_some() || !self.header_values.is_empty(),
            ),
            #[cfg(feature = "mcp")]
            (Setting::Env, "env", !self.mcp.env.is_empty()),
            #[cfg(feature = "mcp")]
            (
                Setting::ForwardPrincipal,
                "forward_principal",
                self.mcp.forwards_principal,
            ),
            #[cfg(feature = "mcp")]
            (
                Setting::ProtocolVersionDiscovery,
                "protocol_version_discovery",
                self.mcp.skips_discovery,
            ),
            #[cfg(feature = "mcp")]
            (Setting::RefuseDrift, "refuse_drift", self.mcp.refuses_drift),
            #[cfg(feature = "mcp")]
            (
                Setting::Elicitation,
                "elicitation",
                self.mcp.elicitation.is_some(),
            ),
            #[cfg(feature = "mcp")]
            (
                Setting::ClientScope,
                "client_scope",
                self.mcp.client_scope != super::ClientScope::default(),
            ),
            #[cfg(feature = "mcp")]
            (
                Setting::Elicitation,
                "pause_for_questions",
                self.mcp.pauses_for_questions,
            ),
            #[cfg(feature = "mcp")]
            (Setting::Resources, "resources", self.mcp.offers_resources),
            (Setting::Replaces, "replaces", self.replaces.is_some()),
        ];
        given.into_iter().find_map(|(setting, method, is_set)| {
            (is_set && !setting.applies_to(kind)).then_some(method)
        })
    }
}
