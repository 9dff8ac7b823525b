//! A program that uses the whole public API of `toolwire` and `toolwire-build`. Nothing here runs: it stops compiling
//! when something goes away or changes type. Add to it what a release adds, and never change or remove a line.
#![allow(
    dead_code,
    clippy::extra_unused_lifetimes,
    clippy::let_and_return,
    clippy::type_complexity
)]

mod functions;
mod macros;
mod traits;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::MethodRouter;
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
use toolwire::middleware::{self, Middleware};
use toolwire::model::{
    Dialect, ProviderTools, SearchReply, SearchResult, ToolDefinition, Turn, TurnState, Unavailable,
};
use toolwire::serve::Server;
use toolwire::store::{MemoryStore, SqlStore, Store};
use toolwire::testing::{self, ContextBuilder, Fakes, Reply};
use toolwire::{
    Answer, Approval, Auth, ClientScope, Connection, Connections, Context, Decision, Document,
    Download, Error, ErrorKind, Event, EventKind, File, Headers, InboxPage, InboxQuery, Items,
    Judge, Limits, LocalTool, Mismatch, ModelOutput, Outcome, Output, Paged, Pages, Pause,
    PauseKind, PauseStatus, Principal, Registry, RegistryBuilder, Resolution, Response, Result,
    Retry, RunError, Secret, Session, Setting, Text, Token, Tool, ToolCall, Undeclared, Value,
    async_trait, json, reqwest, rig,
};
use toolwire_build::Builder;
