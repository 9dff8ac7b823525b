//! One test binary, as each further one would link the whole runtime again.

mod auth;
mod connections;
mod defaults;
mod fixtures;
mod guard;
mod hosts;
mod mcp;
mod middleware;
mod model;
mod openapi;
mod operations;
mod pauses;
mod programs;
mod recursion;
mod released;
mod stalls;
mod testing;

/// What nearly every test uses.
mod prelude {
    pub use std::sync::Arc;
    pub use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
    pub use std::time::Duration;

    pub use futures_util::future::join_all;
    pub use toolwire::{
        Answer, Approval, Auth, Connection, Context, Error, ErrorKind, Limits, Outcome, Principal,
        Registry, Secret, Token, ToolCall, Value, json,
    };
    pub use toolwire_runtime_tests::browser::CALLBACK;
    pub use toolwire_runtime_tests::calls::*;
    pub use toolwire_runtime_tests::portal::{Portal, come_back};
    pub use toolwire_testing::mock::{self, Mock, Seen, reply};
    pub use toolwire_testing::{assert_has, eventually};

    pub const HOUR: Duration = Duration::from_secs(3600);
    pub const KEY: &str = "a key for tests, and for nothing else";
    pub const PEER: &str = env!("CARGO_BIN_EXE_peer");

    /// The registry, and the session `chat` of the user `u1`, with a callback URL.
    pub fn signing_in(builder: toolwire::RegistryBuilder) -> (Registry, toolwire::Session) {
        let registry = builder.callback_url(CALLBACK).build().unwrap();
        (registry.clone(), registry.session("chat").user("u1"))
    }

    /// The bearer token of each request so far.
    pub fn bearers(server: &Mock) -> Vec<String> {
        server
            .seen()
            .iter()
            .map(|seen| seen.bearer().to_owned())
            .collect()
    }

    pub fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
        let mut limits = Limits::default();
        change(&mut limits);
        limits
    }
}
