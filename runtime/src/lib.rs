//! Gives a Rust agent the tools of services it does not own: OpenAPI operations and MCP servers, typed, checked by
//! the compiler and searchable by the model, with approvals, sign-in and credentials that the model never sees.
//!
//! An agent declares each service in a file of `agent/connections/` with [`#[connection]`](macro@connection), calls
//! `toolwire_build::generate()` from its build script, and mounts the result with [`include_connections!`]. Each
//! connection can also be built at run time:
//!
//! ```no_run
//! # #[cfg(feature = "mcp")]
//! # async fn example() -> toolwire::Result<()> {
//! use toolwire::{Approval, Auth, Connection, Outcome, Registry, ToolCall, json};
//!
//! let linear = Connection::mcp("https://mcp.linear.app/mcp")
//!     .description("Linear workspace.")
//!     .auth(Auth::env("LINEAR_TOKEN"))
//!     .approval(Approval::writes());
//! let registry = Registry::builder().connection("linear", linear).build()?;
//!
//! let session = registry.session("chat-1").tenant("acme").user("user-7");
//! match session.call(ToolCall::new("linear__list_issues", json!({}))).await {
//!     Outcome::Done(output) => println!("{}", output.value()),
//!     Outcome::Failed(error) => println!("{error}"),
//!     Outcome::Paused(pause) => println!("{}", pause.prompt),
//! }
//! # Ok(()) }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `openapi` (default) | Calls to OpenAPI operations |
//! | `mcp` (default) | Calls to MCP servers |
//! | `documents` | OpenAPI documents that are read at run time |
//! | `oauth`, `mcp-oauth` | OAuth 2, and MCP's standard authorization |
//! | `aws` | Signing requests for AWS |
//! | `programs` | `connection_run`, with which a model runs a program over the tools |
//! | `sqlite`, `postgres` | Stores that survive a restart |
//! | `axum` | The route for sign-in callbacks |
//! | `serve` | A registry as an MCP server |
//! | `jwt` | Sign-in to that server with an issuer's access tokens |
//! | `rig` | A registry as the tools of a rig agent |
//! | `testing` | Fakes, stubs and recordings, for an agent's tests |
//! | `cli` | The verbs of the `toolwire` command in an agent's own binary |
#![warn(missing_docs)]
#![cfg_attr(not(feature = "programs"), forbid(unsafe_code))]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod adapters;
mod answers;
pub mod auth;
mod backend;
mod base;
mod call;
mod catalog;
#[cfg(feature = "cli")]
pub mod cli;
mod connection;
mod context;
mod directory;
mod guard;
pub mod middleware;
pub mod model;
mod pause;
#[cfg_attr(not(feature = "programs"), path = "program/absent.rs")]
mod program;
mod result;
#[cfg(feature = "programs")]
mod sandbox;
mod session;
pub mod store;
#[cfg(feature = "testing")]
pub mod testing;
mod transport;
mod typed;

#[doc(hidden)]
#[path = "generated/mod.rs"]
pub mod __private;

/// For implementing [`Store`](store::Store), [`Authorizer`](auth::Authorizer) and [`Judge`].
pub use async_trait::async_trait;
/// A chunk of a body, for [`File::from_stream`] and [`Download`].
pub use bytes::Bytes;
/// The HTTP library, for [`RegistryBuilder::http`] and [`Response::headers`].
pub use reqwest;
pub use serde_json::{Value, json};

#[cfg(feature = "axum")]
pub use adapters::axum;
#[cfg(feature = "rig")]
pub use adapters::rig;
#[cfg(feature = "serve")]
pub use adapters::serve;
pub use auth::Auth;
pub use base::{
    Answer, Error, ErrorKind, Event, EventKind, InboxPage, InboxQuery, Limits, Outcome, Output,
    Pause, PauseKind, PauseStatus, Principal, Reason, ReasonKind, Resolution, Result, Secret,
    Token, ToolCall,
};
#[cfg(feature = "mcp")]
pub use connection::ClientScope;
#[cfg(feature = "documents")]
pub use connection::Document;
pub use connection::{
    Approval, Connection, Connections, Decision, Headers, Judge, LocalTool, ModelOutput, Retry,
    Text, Undeclared,
};
pub use context::{Context, Setting};
pub use session::{Health, Items, Pages, Registry, RegistryBuilder, Session};
pub use toolwire_spec::definition::Effect;
pub use typed::{
    Download, ErrorBody, Events, Fallible, File, Lines, Mismatch, On, Paged, Response, RunError,
    ServerEvent, Tool,
};

/// Declares a connection, on a module of the connection's name.
///
/// ```
/// # #[cfg(feature = "mcp")]
/// #[toolwire::connection(
///     url = "https://mcp.linear.app/mcp",
///     description = "Linear workspace.",
///     auth = Auth::env("LINEAR_TOKEN"),
///     provided_arguments(team = |context| context.tenant().to_owned()),
/// )]
/// mod linear {
///     use toolwire::Auth;
/// }
/// ```
///
/// It takes exactly one of `spec` (a path beside the file, or a URL), `spec_inline`, `spec_value` (the name of a document
/// that the build script gives), `url`, `command` and `dynamic`.
/// `operations(..)` and `tools(..)` take an `allow` or a `block` list. `provided_arguments(..)`, `headers(..)`,
/// `env(..)`, `rename(..)` and `describe(..)` take `name = value` pairs. `overlay` takes a path beside the file, or a list.
/// `typed`, `typed_errors` and `formats(..)` say which Rust types the build generates. `provided_arguments` is the method
/// `provide`, and `headers` is `header`. Every other key is the method of [`Connection`] with its name, and its value is an expression in the module's scope.
///
pub use toolwire_macros::connection;
/// Writes a generated input, or that of a local tool, by the names of its fields. A required field that is missing does not compile.
///
/// ```text
/// input!(IssuesCreate { repo: "website", body: { title: "A crash", labels: ["bug"], assignee?: owner } })
/// ```
///
/// - A value is converted with `into`, and an optional field takes it without `Some`. `name` alone is `name: name`.
/// - `name?: value` takes an `Option`, and `name: null` sends null to a field that allows it.
/// - `{ .. }` is a nested struct and `[..]` a list, to any depth. A list also takes any iterator, and a map one of pairs.
pub use toolwire_macros::input;
/// Makes a function a local tool. Its doc comment is the description, and its parameters are the inputs, apart from
/// one of type [`Context`]. A struct named after the function holds the inputs, and implements [`Tool`].
///
/// ```
/// /// Adds two numbers.
/// #[toolwire::tool(read_only = true)]
/// async fn add(a: i64, b: i64) -> toolwire::Result<i64> {
///     Ok(a + b)
/// }
///
/// let registry = toolwire::Registry::builder().tool(Add::tool()).build()?;
/// # Ok::<(), toolwire::Error>(())
/// ```
///
/// The keys are `description`, and the methods of [`LocalTool`]. In a file of `agent/tools/` the build registers it.
///
pub use toolwire_macros::tool;

/// Expands to `pub mod connections`: a module for each file of `agent/connections/` with its typed tools, one for each
/// file of `agent/tools/`, and `registry()`. The build script has to call `toolwire_build::generate()`.
#[macro_export]
macro_rules! include_connections {
    () => {
        /// The agent's connections and tools.
        #[allow(dead_code)]
        pub mod connections {
            ::core::include!(::core::concat!(
                ::core::env!(
                    "OUT_DIR",
                    "call `toolwire_build::generate()` from this package's build.rs"
                ),
                "/toolwire/connections.rs"
            ));
        }
    };
}

/// A [`RegistryBuilder`] of MCP and dynamic [`#[connection]`](macro@connection) modules, with no build script. They may
/// be in other crates. Two with one name do not compile.
///
/// ```
/// # #[cfg(feature = "mcp")] {
/// #[toolwire::connection(url = "https://mcp.linear.app/mcp", description = "Linear workspace.")]
/// mod linear {}
///
/// let registry = toolwire::registry![linear].build().unwrap();
/// # }
/// ```
#[macro_export]
macro_rules! registry {
    ($($($step:ident)::+),* $(,)?) => {{
        $crate::__distinct!($([$($step)::+])*);
        $crate::Registry::builder()
            $(.connection($($step)::+::__TOOLWIRE_DECLARATION.name, $($step)::+::__toolwire_connection(&[])))*
    }};
}

/// Compares each module with those after it, so that the message can name both.
#[doc(hidden)]
#[macro_export]
macro_rules! __distinct {
    (@alone [$($step:ident)::+]) => {
        const _: () = ::core::assert!(
            !$($step)::+::__TOOLWIRE_DECLARATION.has_document,
            ::core::concat!("`", ::core::stringify!($($step)::+), "` has a document, so it needs the build script: put it in agent/connections/"),
        );
    };
    (@pair [$($first:ident)::+] [$($other:ident)::+]) => {
        const _: () = ::core::assert!(
            !$($first)::+::__TOOLWIRE_DECLARATION.name.eq_ignore_ascii_case($($other)::+::__TOOLWIRE_DECLARATION.name),
            ::core::concat!("the connections `", ::core::stringify!($($first)::+), "` and `", ::core::stringify!($($other)::+), "` have one name: rename either"),
        );
    };
    () => {};
    ($first:tt $($other:tt)*) => {
        $crate::__distinct!(@alone $first);
        $($crate::__distinct!(@pair $first $other);)*
        $crate::__distinct!($($other)*);
    };
}
