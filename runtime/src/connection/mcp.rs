//! The settings that only an MCP connection has.

use std::ffi::OsString;
use std::sync::Arc;

use serde_json::Value;

use crate::catalog::Catalog;
use crate::connection::Kind;
use crate::context::{Setting, Source};
use crate::{Connection, Text};

#[derive(Clone)]
pub(crate) enum Server {
    Remote(Source<String>),
    Stdio(Vec<OsString>),
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub pin: Option<Arc<Catalog>>,
    pub env: Vec<(String, Source<Text>)>,
    pub skips_discovery: bool,
    pub forwards_principal: bool,
    pub refuses_drift: bool,
    pub elicitation: Option<Source<Value>>,
    pub pauses_for_questions: bool,
    pub offers_resources: bool,
    pub client_scope: ClientScope,
}

/// Who shares one client of an MCP server, and so one process of a server on stdio and whatever state it keeps.
///
/// Callers whose environment, headers or token differ never share one.
///
/// It needs the `mcp` feature.
///
/// # Child processes
///
/// The child's whole process group is ended when its client closes or the app ends, even by a signal. On Unix a small
/// `/bin/sh` process does that. Without that shell, only the child itself is ended, and it can outlive an app that exits
/// without dropping the registry.
///
/// # Clients
///
/// - All pages of tools are listed, up to 1,000 or a repeated page. The list is kept for five minutes, or until the
///   server says that it changed.
/// - An expired MCP session (a 404, or a 400 that names its id) is replaced once. A call that may have run is never sent
///   again.
/// - A reply that is unreadable, too large or has the wrong id fails the call at once. On stdio, an unreadable line may be
///   only a log line, so the call waits 3 seconds for a reply. After a 202 it waits too, as the reply may come on another
///   stream.
/// - The server is told when a call is cancelled. Its progress reports become events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientScope {
    /// One root session of one user.
    Session,
    /// One user of one tenant, or one root session that has no user.
    #[default]
    User,
    /// Everyone in a tenant.
    Tenant,
    /// Everyone. It is for a server that keeps no state.
    App,
}

impl Connection {
    /// The tools of the MCP server at this URL, over Streamable HTTP or else the older HTTP+SSE. The URL may be a
    /// function, as for [`base_url`](Self::base_url).
    ///
    /// It needs the `mcp` feature.
    pub fn mcp<Form>(url: impl Setting<String, Form>) -> Self {
        Self::of(Kind::Mcp(Server::Remote(url.into_source())))
    }

    /// The tools of an MCP server that runs as a child process, by default one for each user. The program is looked up in the
    /// app's `PATH`, but the child's environment holds only what [`env`](Self::env) gives it.
    ///
    /// It needs the `mcp` feature.
    pub fn command(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        let mistake = words.is_empty().then_some("its command is empty");
        Self {
            mistake,
            ..Self::of(Kind::Mcp(Server::Stdio(words)))
        }
    }

    /// Sets one environment variable of the child process. A [`Secret`](crate::Secret) is masked in results.
    pub fn env<Form>(mut self, name: impl Into<String>, value: impl Setting<Text, Form>) -> Self {
        self.mcp.env.push((name.into(), value.into_source()));
        self
    }

    /// Says who shares one client, and so one process of a server on stdio. The default is each user.
    pub fn client_scope(mut self, scope: ClientScope) -> Self {
        self.mcp.client_scope = scope;
        self
    }

    /// Whether to try `server/discover` before `initialize`. The default is true.
    pub fn protocol_version_discovery(mut self, discover: bool) -> Self {
        self.mcp.skips_discovery = !discover;
        self
    }

    /// Tells the server who the user is, in eve's `eve-forwarded-principal` header. It is not signed, so the server
    /// has to trust the connection's credential.
    pub fn forward_principal(mut self, forward: bool) -> Self {
        self.mcp.forwards_principal = forward;
        self
    }

    /// Refuses to call a tool that differs from its pin, or has none. Without this, the difference is only an event.
    pub fn refuse_drift(mut self, refuse: bool) -> Self {
        self.mcp.refuses_drift = refuse;
        self
    }

    /// Adds the tools `resources_list`, `resources_templates_list` and `resources_read`, if the server has resources. They
    /// are filtered, approved and pinned like its other tools.
    pub fn resources(mut self, offer: bool) -> Self {
        self.mcp.offers_resources = offer;
        self
    }

    /// Makes a form or a link from the server a [`Pause`](crate::Pause) of the kind [`Question`](crate::PauseKind::Question).
    /// That takes protocol 2026-07-28. An older server's forms still go to [`elicitation`](Self::elicitation).
    pub fn pause_for_questions(mut self, pause: bool) -> Self {
        self.mcp.pauses_for_questions = pause;
        self
    }

    /// Answers a form that the server asks for during a call. [`Context::output`](crate::Context::output) holds its
    /// `message` and `requestedSchema`. Return an object, whose missing fields get their defaults, or null to decline.
    pub fn elicitation<Form>(mut self, answer: impl Setting<Value, Form>) -> Self {
        self.mcp.elicitation = Some(answer.into_source());
        self
    }
}
