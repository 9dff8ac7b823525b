//! A connection with its name, once it has been checked.

use std::sync::{Arc, OnceLock};

use reqwest::header::{AUTHORIZATION, HeaderName};
use toolwire_spec::json::digest;
use toolwire_spec::names::{self, in_namespace};
use toolwire_spec::selection::Selection;
use url::Url;

use super::{Connection, Kind, Locals};
use crate::catalog::{Catalog, Listing};
use crate::net::Reach;
use crate::{Context, Error, Limits, Result};

pub(crate) struct Bound {
    pub settings: Connection,
    pub selection: Selection,
    pub reach: Reach,
    /// Whether a resolver made it, for one search or call.
    #[cfg_attr(not(feature = "documents"), allow(dead_code))]
    pub is_resolved: bool,
    /// The base URL that the author gave, or the MCP server's URL.
    pub endpoint: Option<Url>,
    /// The tools, if they are the same for every caller.
    listing: OnceLock<Listing>,
}

impl Bound {
    pub fn new(name: String, settings: Connection, resolver: Option<&Self>, limits: &Limits) -> Result<Self> {
        let is_local = matches!(settings.kind, Kind::Local(..));
        if !is_local {
            names::check_connection(&name).map_err(Error::configuration)?;
        }
        let selection =
            Selection { connection: name, filter: settings.filter.clone(), renames: settings.renames.clone() };
        let reach = match resolver {
            _ if settings.private_network => Reach::Private,
            Some(resolver) if resolver.reach == Reach::Private => Reach::Private,
            Some(_) => Reach::Public,
            None => Reach::Secure,
        };
        let mut bound = Self {
            settings,
            selection,
            reach,
            is_resolved: resolver.is_some(),
            endpoint: None,
            listing: OnceLock::new(),
        };
        bound.check(limits).map_err(|error| bound.blame(error))?;
        Ok(bound)
    }

    #[cfg_attr(not(feature = "documents"), allow(unused_variables))]
    fn check(&mut self, limits: &Limits) -> Result<()> {
        let settings = &self.settings;
        let refuse = |message: &str| Err(Error::configuration(message));
        if let Some(mistake) = settings.mistake {
            return refuse(mistake);
        }
        if let Some(setting) = settings.idle_setting() {
            return refuse(&match self.is_resolver() {
                true => format!("set `{setting}` on the connections that the resolver returns"),
                false => format!("`{setting}` has no effect on this kind of connection: leave it out"),
            });
        }
        if settings.description.trim().is_empty() && !self.is_resolver() {
            return refuse("it has no description; the model reads it to choose a connection");
        }
        for name in self.header_names() {
            let name = HeaderName::try_from(&name)
                .map_err(|_| Error::configuration(format!("`{name}` is not a header name")))?;
            if name == AUTHORIZATION && settings.auth.is_some() {
                return refuse(super::headers::BESIDE_AUTH);
            }
        }
        self.endpoint = match &settings.kind {
            #[cfg(feature = "mcp")]
            Kind::Mcp(crate::mcp::Server::Remote(url)) => {
                Some(self.reach.parse(settings.base_url.as_ref().unwrap_or(url), "its URL")?)
            }
            _ => settings.base_url.as_ref().map(|url| self.reach.parse(url, "its base URL")).transpose()?,
        };
        #[cfg(feature = "documents")]
        if let Kind::Document(document) = &settings.kind {
            document.check(self, limits)?;
        }
        Ok(())
    }

    pub fn name(&self) -> &str {
        &self.selection.connection
    }

    pub fn is_resolver(&self) -> bool {
        matches!(self.settings.kind, Kind::Dynamic(_))
    }

    /// Says which connection an error is about.
    pub fn blame(&self, error: Error) -> Error {
        error.reworded(|message| format!("connection `{}`: {message}", self.name()))
    }

    /// The names of the headers that are known without calling a function.
    pub fn header_names(&self) -> Vec<String> {
        let whole =
            self.settings.headers.iter().filter_map(|headers| headers.constant()).flat_map(|headers| &headers.0);
        self.settings.header_values.iter().map(|(name, _)| name).chain(whole.map(|(name, _)| name)).cloned().collect()
    }

    /// The caller's tools.
    #[cfg_attr(not(any(feature = "documents", feature = "mcp")), allow(unused_variables))]
    pub async fn listing(&self, context: &Context) -> Result<Listing> {
        if let Some(listing) = self.listing.get() {
            return Ok(listing.clone());
        }
        let catalog: Arc<Catalog> = match &self.settings.kind {
            #[cfg(feature = "openapi")]
            Kind::Compiled(catalog, _) => catalog.clone(),
            #[cfg(feature = "documents")]
            Kind::Document(document) => Box::pin(document.catalog(self, context)).await?,
            #[cfg(feature = "mcp")]
            Kind::Mcp(_) => match &self.settings.mcp.pin {
                Some(pin) => pin.clone(),
                None => return Ok(Box::pin(crate::mcp::catalog(context, self)).await?.listing(&self.selection)),
            },
            Kind::Local(catalog, _) => catalog.clone(),
            Kind::Dynamic(_) => return Err(Error::configuration("a resolver has no tools of its own")),
        };
        Ok(self.listing.get_or_init(|| catalog.listing(&self.selection)).clone())
    }

    /// Stands for the account at the endpoint. Tokens, grants, clients and pauses are tied to it.
    pub async fn instance(&self, context: &Context) -> Result<String> {
        let key = match &self.settings.instance_key {
            Some(key) => key.get(&Context { approver: None, ..context.clone() }).await?,
            None => String::new(),
        };
        let place = match (&self.endpoint, &self.settings.kind) {
            (Some(url), _) => url.to_string(),
            #[cfg(feature = "mcp")]
            (None, Kind::Mcp(crate::mcp::Server::Stdio(words))) => {
                digest(words.iter().map(|word| word.to_string_lossy().into_owned()))
            }
            #[cfg(feature = "documents")]
            (None, Kind::Document(document)) => document.url_text().unwrap_or_default().to_owned(),
            _ => String::new(),
        };
        Ok(digest([self.name(), &place, &key]))
    }
}

/// Checks that no other connection and no local tool is in a connection's namespace.
pub(crate) fn check_free<'a>(name: &str, mut others: impl Iterator<Item = &'a String>, locals: &Locals) -> Result<()> {
    if let Some(other) = others.find(|other| in_namespace(name, other)) {
        return Err(Error::configuration(format!(
            "the connections `{other}` and `{name}` have one name: rename either"
        )));
    }
    match locals.names().find(|tool| in_namespace(name, tool)) {
        Some(tool) => Err(Error::configuration(format!(
            "the tool `{tool}` is inside the namespace of the connection `{name}`: rename either"
        ))),
        None => Ok(()),
    }
}
