//! What the command line needs of a session beyond the public API.

use std::time::Duration;

use reqwest::header::HeaderMap;
use toolwire_spec::pin::Pin;

use super::Session;
use crate::backend::{self, Pull};
use crate::base::{Audience, Reading};
use crate::connection::Kind;
use crate::directory::unknown_connection;
use crate::model::{self, ToolDefinition};
use crate::pause::StoredPause;
use crate::transport::UrlPolicy;
use crate::{Document, Error, ErrorKind, Outcome, Result, ToolCall, Undeclared};

const MOST_NAMED: usize = 5;

impl Session {
    /// Sets how long a call, a listing or a sync may take, over the registry's limits.
    pub(crate) fn with_timeout(mut self, timeout: Option<Duration>) -> Self {
        std::sync::Arc::make_mut(&mut self.caller).timeout = timeout;
        self
    }

    /// Tells `listener` of the events of this session's calls and answers.
    pub(crate) fn with_listener(
        mut self,
        listener: impl Fn(&crate::Event) + Send + Sync + 'static,
    ) -> Self {
        std::sync::Arc::make_mut(&mut self.caller).listener = Some(std::sync::Arc::new(listener));
        self
    }

    /// Like [`call`](Self::call), with nothing cut. The body of a single successful response is left to be read as it arrives.
    pub(crate) async fn call_to_download(&self, call: ToolCall) -> Outcome {
        self.dispatcher()
            .call(
                &self.context(),
                call,
                Reading {
                    streams: true,
                    is_typed: false,
                    ..Audience::Rust.into()
                },
            )
            .await
    }

    /// Takes a session that a lasting store does not know for a new conversation. Without such a store nothing is known
    /// of earlier commands, so the session counts as exposed. So it does after a command that looks at no results.
    pub(crate) async fn begin_unless_known(&self) -> Result<()> {
        let services = &self.registry.0.services;
        if !services.state.is_the_apps {
            return Ok(());
        }
        if services.tracks_exposure {
            return self.begin_conversation().await;
        }
        // A state that cannot be read makes a guard ask too, and must not stop this command.
        if let Err(error) = self.mark_untrusted("an earlier command", "").await {
            tracing::debug!(%error, "the session could not be marked as exposed");
        }
        Ok(())
    }

    /// Whether a program has made the paused calls of these ids, which have commas between them. Only the calls of one
    /// program can be answered together, so the first decides.
    pub(crate) async fn is_of_a_program(&self, pause_ids: &str) -> bool {
        let pause_id = pause_ids.split(',').next().unwrap_or_default();
        let stored =
            StoredPause::load(&self.registry.0.services.state, &self.caller, pause_id).await;
        stored.is_ok_and(|stored| stored.pause.program.is_some())
    }

    fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
        let limit = self
            .caller
            .timeout
            .unwrap_or(self.registry.0.services.limits.call);
        let late = move |_| {
            Err(Error::of(
                ErrorKind::Timeout,
                format!("it took more than {limit:?}"),
            ))
        };
        async move { tokio::time::timeout(limit, work).await.unwrap_or_else(late) }
    }

    /// The names of the static connections, or only `wanted`, which has to be one of them.
    pub(crate) fn connection_names(&self, wanted: Option<&str>) -> Result<Vec<String>> {
        let connections = &self.directory().connections;
        match wanted {
            Some(name) if connections.contains_key(name) => Ok(vec![name.to_owned()]),
            Some(name) => Err(unknown_connection(name, connections)),
            None => Ok(connections.keys().cloned().collect()),
        }
    }

    pub(crate) fn selection(&self, name: &str) -> toolwire_spec::selection::Selection {
        self.directory()
            .connections
            .get(name)
            .map(|each| each.selection.clone())
            .unwrap_or_default()
    }

    /// Hands over every definition, one at a time.
    pub(crate) async fn each_tool(
        &self,
        with_schemas: bool,
        mut take: impl FnMut(ToolDefinition) -> Result<()>,
    ) -> Result<()> {
        model::each_tool(
            self.directory(),
            &self.context(),
            &["*"],
            with_schemas,
            |tool| take(tool?),
        )
        .await
    }

    /// For each connection whose tools are known only at run time, its document's flaws, and the tools that its
    /// provided arguments do not confine. Without `is_whole` the harmless flaws are only counted.
    pub(crate) async fn warnings(&self, is_whole: bool) -> Vec<Vec<String>> {
        let is_checked = |settings: &crate::Connection| {
            settings.undeclared == Undeclared::Warn
                && !settings.provided.is_empty()
                && !settings.is_compiled()
        };
        let connections = self.directory().connections.values();
        let wanted = connections.filter(|each| {
            matches!(each.settings.kind, Kind::Document(_)) || is_checked(&each.settings)
        });
        let mut warnings = Vec::new();
        for each in self
            .directory()
            .survey(&self.context(), wanted.collect::<Vec<_>>().into_iter())
            .await
        {
            let (Ok(listing), settings) = (&each.listing, &each.connection.settings) else {
                continue;
            };
            let mut unconfined = Vec::new();
            for (key, _) in settings.provided.iter().filter(|_| is_checked(settings)) {
                let lacking = listing.kept().filter(|(index, _)| {
                    listing.is_withheld(*index) && !listing.takes(*index, key)
                });
                let names: Vec<&str> = lacking.map(|(_, name)| name).collect();
                let most = if is_whole {
                    names.len()
                } else {
                    names.len().min(MOST_NAMED)
                };
                let mut named = format!("`{}`", names[..most].join("`, `"));
                if names.len() > most {
                    named += &format!(" and {} more", names.len() - most);
                }
                if !names.is_empty() {
                    unconfined.push(format!(
                        "the provided argument `{key}` does not confine {named}, which a model therefore cannot call"
                    ));
                }
            }
            let flaws = match is_whole {
                true => listing
                    .catalog
                    .warnings
                    .iter()
                    .map(ToString::to_string)
                    .collect(),
                false => toolwire_spec::lower::brief(
                    &listing.catalog.warnings,
                    "the verb `tools` gives the details",
                ),
            };
            warnings.push([unconfined, flaws].concat());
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
        let Some(connection) = self.directory().connections.get(name) else {
            return Ok(None);
        };
        // A document is the same for every host.
        let is_mcp = matches!(connection.settings.kind, Kind::Mcp(_));
        let connection = &if is_mcp {
            connection
                .at_callers_url(&self.context(), &self.directory().backends)
                .await?
        } else {
            connection.clone()
        };
        let context = self.context().on(&connection.account);
        let pin = self
            .in_time(
                connection
                    .backend
                    .pin(connection, &context, Pull { headers, progress }),
            )
            .await;
        pin.map_err(|error| context.masked(error))
    }

    pub(crate) async fn pull_document(
        &self,
        document: &Document,
        headers: &HeaderMap,
        private_network: bool,
        progress: &mut (dyn FnMut(usize) + Send),
    ) -> Result<()> {
        let Some(url) = document.url_text() else {
            return Ok(());
        };
        let policy = if private_network {
            UrlPolicy::Private
        } else {
            UrlPolicy::Secure
        };
        let bundle = self
            .in_time(backend::pull(
                &self.context(),
                policy,
                url,
                headers,
                progress,
            ))
            .await?;
        document.keep_pulled(bundle, self.limits())
    }
}
