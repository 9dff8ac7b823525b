//! A connection with its name and its backend, once it has been checked.

use std::sync::{Arc, OnceLock};

use toolwire_spec::definition::{Definition, Labels, Location};
use toolwire_spec::rules::filling::Filling;
use toolwire_spec::selection::Selection;

use super::throttle::Throttle;
use super::{Access, Backend, Backends, Tools};
use crate::auth::Credential;
use crate::catalog::{Entry, Listing, View};
use crate::context::{Account, Source};
use crate::middleware::Chain;
use crate::{Auth, Connection, Context, Error, ErrorKind, Limits, Result};

pub(crate) struct ResolvedConnection {
    pub settings: Connection,
    pub selection: Selection,
    pub account: Arc<Account>,
    pub backend: Box<dyn Backend>,
    /// The registry's, and then its own.
    pub middleware: Chain,
    pub throttle: Arc<Throttle>,
    /// The settings' `auth`, if it is the same for every call, which then share it.
    constant_auth: Option<Arc<Auth>>,
    /// The tools, if they are the same for every caller.
    listing: OnceLock<Listing>,
}

impl ResolvedConnection {
    /// `resolver` is the one that returned the connection, if one did.
    #[cfg_attr(not(feature = "documents"), allow(unused_variables))]
    pub fn new(
        name: String,
        mut settings: Connection,
        resolver: Option<&Account>,
        backends: &Backends,
        limits: &Limits,
    ) -> Result<Self> {
        let account = settings.account(name.clone(), resolver)?;
        let backend = match &backends.stand_in {
            Some(stand_in) => stand_in.backend(&mut settings, backends),
            None => backends.of(&settings.kind),
        };
        let backend = backend.map_err(|error| error.about_connection(&name))?;
        let selection = settings.selection(name);
        let middleware = backends
            .middleware
            .iter()
            .chain(&settings.middleware)
            .cloned()
            .collect();
        let constant_auth = settings
            .auth
            .as_ref()
            .and_then(Source::constant)
            .cloned()
            .map(Arc::new);
        let connection = Self {
            settings,
            selection,
            account: Arc::new(account),
            backend,
            middleware,
            throttle: backends.throttle.clone(),
            constant_auth,
            listing: OnceLock::new(),
        };
        #[cfg(feature = "documents")]
        if let crate::connection::Kind::Document(document) = &connection.settings.kind {
            super::openapi::documents::check(document, &connection, resolver.is_some(), limits)
                .map_err(|error| connection.blame(error))?;
        }
        Ok(connection)
    }

    /// The function that gives each caller's URL, if it has one.
    pub fn url_function(&self) -> Option<&Source<String>> {
        self.settings.url().filter(|url| url.constant().is_none())
    }

    /// The connection at the URL that its function gives for this caller.
    pub async fn at_callers_url(
        self: &Arc<Self>,
        context: &Context,
        backends: &Backends,
    ) -> Result<Arc<Self>> {
        let Some(function) = self.url_function() else {
            return Ok(self.clone());
        };
        let limit = context.listing_limit();
        let context = context.outside_call(&self.account);
        let late = |_| {
            Err(Error::of(
                ErrorKind::Timeout,
                format!("the function for its URL gave no answer in {limit:?}"),
            ))
        };
        let url = tokio::time::timeout(limit, function.get(&context))
            .await
            .unwrap_or_else(late);
        let settings = self
            .settings
            .clone()
            .base_url(url.map_err(|error| self.blame(context.masked(error)))?);
        Self::new(
            self.name().to_owned(),
            settings,
            Some(&self.account),
            backends,
            &context.services().limits,
        )
        .map(Arc::new)
    }

    pub fn name(&self) -> &str {
        &self.account.name
    }

    /// The labels of a tool, with those of the connection.
    pub fn labels(&self, tool: &Definition) -> Labels {
        let own = &self.settings.labels;
        Labels {
            content: [&tool.labels.content[..], &own.content].concat(),
            trusted: [&tool.labels.trusted[..], &own.trusted].concat(),
        }
    }

    /// Says which connection an error is about.
    pub fn blame(&self, error: Error) -> Error {
        error.about_connection(self.name())
    }

    pub async fn credential(&self, context: &Context) -> Result<Credential> {
        let auth = match (&self.constant_auth, &self.settings.auth) {
            (Some(auth), _) => auth.clone(),
            (None, Some(function)) => Arc::new(function.get(context).await?),
            (None, None) => return Ok(Credential::default()),
        };
        Credential::get(context, auth).await
    }

    /// Whether the tools are known, and the same for every caller.
    pub fn has_fixed_listing(&self) -> bool {
        self.listing.get().is_some()
    }

    /// The caller's tools, and what it took to list them.
    pub async fn list(&self, context: &Context) -> Result<(Listing, Option<Access>)> {
        let (listing, access) = match self.listing.get() {
            Some(listing) => (listing.clone(), None),
            None => match self.backend.list(self, context).await? {
                Tools::Fixed(catalog) => (
                    self.listing
                        .get_or_init(|| catalog.listing(&self.selection))
                        .clone(),
                    None,
                ),
                Tools::Listed(catalog, access) => (catalog.listing(&self.selection), Some(*access)),
            },
        };
        listing.check_spelling(self.name(), context.offered())?;
        Ok((listing, access))
    }

    /// The tool, and how this connection shows it to the caller.
    pub async fn view(
        &self,
        listing: &Listing,
        index: usize,
        context: &Context,
    ) -> Result<(Arc<Entry>, Arc<View>)> {
        let entry = listing.entry(index)?;
        let view = listing.view(
            index,
            &entry,
            self.filling(&entry.definition, context).await,
        );
        Ok((entry, view))
    }

    async fn filling(&self, tool: &Definition, context: &Context) -> Filling {
        let settings = &self.settings;
        let provided = settings
            .provided
            .iter()
            .map(|(key, _)| key.clone())
            .collect();
        let mut filling = Filling::new(
            tool,
            provided,
            settings.header_names(),
            settings.auth.is_some(),
        );
        let Some(plan) = tool.plan() else {
            return filling;
        };
        filling.credentials.extend(
            settings
                .auth
                .as_ref()
                .and_then(|auth| auth.constant()?.sending.placement.clone()),
        );
        // A function that fails here fails again before the request, and is reported then.
        if let Some(function @ Source::Function(_)) = &settings.headers
            && plan
                .parameters
                .iter()
                .any(|parameter| parameter.location == Location::Header)
            && let Ok(headers) = function.get(context).await
        {
            filling
                .headers
                .extend(headers.0.into_iter().map(|(name, _)| name));
            filling.headers.sort();
        }
        filling
    }
}
