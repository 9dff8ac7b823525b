//! Checks a connection's settings, and works out where it leads.

use reqwest::header::{AUTHORIZATION, HeaderName};
use toolwire_spec::names;
use toolwire_spec::selection::Filter;
use url::Url;

use super::headers::BESIDE_AUTH;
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
        let endpoint =
            self.check().and_then(|()| self.endpoint(url_policy)).map_err(|error| error.about_connection(&name))?;
        let place = endpoint.as_ref().map_or_else(|| self.place(), Url::to_string);
        let auth_id = self.auth.as_ref().and_then(Source::constant).map(|auth| auth.id.clone());
        Ok(Account { name, url_policy, endpoint, place, instance_key: self.instance_key.clone(), auth_id })
    }

    /// The function that gives the connections, if this one is dynamic.
    pub(crate) fn resolver(&self) -> Option<&Source<Connections>> {
        if let Kind::Dynamic(resolver) = &self.kind { Some(resolver) } else { None }
    }

    fn check(&self) -> Result<()> {
        let refuse = |message: &str| Err(Error::configuration(message));
        if let Some(mistake) = self.mistake {
            return refuse(mistake);
        }
        if let Some(setting) = self.idle_setting() {
            return refuse(&match self.resolver() {
                Some(_) => format!("set `{setting}` on the connections that the resolver returns"),
                None => format!("`{setting}` has no effect on this kind of connection: leave it out"),
            });
        }
        if self.description.trim().is_empty() && self.resolver().is_none() {
            return refuse("it has no description; the model reads it to choose a connection");
        }
        for name in self.header_names() {
            let name = HeaderName::try_from(&name)
                .map_err(|_| Error::configuration(format!("`{name}` is not a header name")))?;
            if name == AUTHORIZATION && self.auth.is_some() {
                return refuse(BESIDE_AUTH);
            }
        }
        Ok(())
    }

    fn endpoint(&self, policy: UrlPolicy) -> Result<Option<Url>> {
        match &self.kind {
            #[cfg(feature = "mcp")]
            Kind::Mcp(super::Server::Remote(url)) => {
                policy.parse(self.base_url.as_ref().unwrap_or(url), "its URL").map(Some)
            }
            _ => self.base_url.as_ref().map(|url| policy.parse(url, "its base URL")).transpose(),
        }
    }

    /// What stands for a connection that has no endpoint.
    fn place(&self) -> String {
        match &self.kind {
            #[cfg(feature = "mcp")]
            Kind::Mcp(super::Server::Stdio(words)) => {
                toolwire_spec::json::digest(words.iter().map(|word| word.to_string_lossy().into_owned()))
            }
            #[cfg(feature = "documents")]
            Kind::Document(document) => document.url_text().unwrap_or_default().to_owned(),
            _ => String::new(),
        }
    }

    /// A setting that this kind of connection has no use for. Ignoring it could leave a guard off.
    fn idle_setting(&self) -> Option<&'static str> {
        let has_tools = !matches!(self.kind, Kind::Dynamic(_));
        let has_requests = has_tools;
        #[cfg(feature = "mcp")]
        let has_requests = has_requests && !matches!(self.kind, Kind::Mcp(super::Server::Stdio(_)));
        let idle = [
            ("allow` or `block", !has_tools && self.filter != Filter::All),
            ("rename", !has_tools && !self.renames.is_empty()),
            ("approval", !has_tools && self.approval.is_some()),
            ("provide", !has_tools && !self.provided.is_empty()),
            ("undeclared_arguments", !has_tools && self.undeclared != Undeclared::default()),
            ("to_model_output", !has_tools && self.to_model_output.is_some()),
            ("instance_key", !has_tools && self.instance_key.is_some()),
            ("timeout", !has_tools && self.timeout.is_some()),
            ("base_url", !has_requests && self.base_url.is_some()),
            ("auth", !has_requests && self.auth.is_some()),
            ("headers", !has_requests && (self.headers.is_some() || !self.header_values.is_empty())),
        ]
        .into_iter();
        #[cfg(feature = "mcp")]
        let idle = idle.chain(self.mcp.idle(&self.kind));
        idle.filter_map(|(name, is_idle)| is_idle.then_some(name)).next()
    }
}
