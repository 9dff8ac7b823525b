//! A program that uses the whole public API of `toolwire` and `toolwire-build`. It stops compiling when something goes
//! away or changes type. Only `inputs` and `stored` have tests that run.
//!
//! Add to it what a release adds. Narrow or remove a line only for a break that the changelog names.
#![allow(
    dead_code,
    clippy::extra_unused_lifetimes,
    clippy::let_and_return,
    clippy::type_complexity
)]

#[macro_use]
mod pins;

mod adapters;
mod auth;
mod build_script;
mod connections;
mod inputs;
mod macros;
mod model;
mod pauses;
mod requests;
mod sessions;
mod stored;
mod test_kit;
mod traits;
mod typed;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use axum::routing::MethodRouter;
use futures_util::Stream;
use rig_core::DynModel;
use rig_core::operation::Completion;
use rig_core::tool::{DynamicTool, ToolContext};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::TcpListener;
use toolwire::auth::{
    Attempt, Authorizer, Callback, Challenge, Connect, McpOAuth, OAuth, SigningKey,
};
use toolwire::middleware::{self, AwsCredentials, AwsSigV4, Middleware, Next};
use toolwire::model::{
    Dialect, ProviderTools, SearchReply, SearchResult, ToolDefinition, Turn, TurnState, Unavailable,
};
use toolwire::serve::Server;
use toolwire::store::{MemoryStore, SqlStore, Store};
use toolwire::testing::{self, ContextBuilder, Fakes, Reply};
use toolwire::{
    Answer, Approval, Auth, Bytes, ClientScope, Connection, Connections, Context, Decision,
    Document, Download, Error, ErrorKind, Event, EventKind, Events, File, Headers, InboxPage,
    InboxQuery, Items, Judge, Limits, Lines, LocalTool, Mismatch, ModelOutput, On, Outcome, Output,
    Paged, Pages, Pause, PauseKind, PauseStatus, Principal, Registry, RegistryBuilder, Resolution,
    Response, Result, Retry, RunError, Secret, ServerEvent, Session, Setting, Text, Token, Tool,
    ToolCall, Undeclared, Value, async_trait, json, reqwest, rig,
};
use toolwire_build::Builder;

use self::pins::{Plain, Serde, Shared};
