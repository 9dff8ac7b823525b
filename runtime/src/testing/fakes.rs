//! The handle through which a test says how services answer, and sees what they were sent.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwire_spec::lower::Options;

use super::made_up::{Described, mistake};
use super::recording::Recording;
use super::{Reply, Request};
use crate::base::lock;
use crate::catalog::Catalog;
use crate::typed::wire::Payload;
use crate::{Context, Error, RegistryBuilder, Result, Tool};

const CREDENTIAL: &str = "a-credential-for-fakes";
const MOST_REQUESTS: usize = 10_000;

/// Answers in the place of a registry's services. Clones share their stubs and requests, so stubs can be set at any time.
///
/// A stub always comes first. What answers a call without one depends on the constructor.
///
/// | Constructor | A call without a stub gets | Credentials |
/// |---|---|---|
/// | [`new`](Self::new) | A reply that is made up from the document or pin | None needed |
/// | [`replay`](Self::replay) | The recorded reply | None needed |
/// | [`record`](Self::record) | The real service's reply, which is recorded | Real |
/// | [`live`](Self::live) | The real service's reply | Real |
///
/// A local tool runs unless it has a stub.
///
/// ```
/// use toolwire::testing::{Fakes, Reply};
///
/// let fakes = Fakes::new();
/// fakes.stub("github__issues_get", [Reply::unreachable(), Reply::fake()]);
/// let registry = toolwire::Registry::builder().fakes(&fakes).build();
/// ```
#[derive(Clone)]
pub struct Fakes {
    pub(super) mode: Mode,
    pub(super) seed: u64,
    needs_credentials: bool,
    pub(super) shared: Arc<Shared>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    MadeUp,
    Replay,
    Record,
    Live,
}

#[derive(Default)]
pub(super) struct Shared {
    pub stubs: Mutex<HashMap<String, Stub>>,
    /// The tools of MCP connections without a pin.
    pub tools: Mutex<HashMap<String, Arc<Catalog>>>,
    pub recording: Mutex<Recording>,
    pub known: Mutex<Known>,
    requests: Mutex<VecDeque<Request>>,
}

/// What a stub can be for, in the registries that use these fakes.
#[derive(Default)]
pub(super) struct Known {
    /// Those of the static connections and the local tools.
    pub names: BTreeSet<String>,
    pub has_resolvers: bool,
}

type Stub = Arc<dyn Fn(&Request, &Context, &Described) -> Reply + Send + Sync>;

impl RegistryBuilder {
    /// Lets these fakes answer for every connection, also a dynamic one.
    ///
    /// It needs the `testing` feature.
    pub fn fakes(mut self, fakes: &Fakes) -> Self {
        self.is_offline = fakes.is_offline();
        self.fake_credential = fakes.credential();
        self.stand_in = Some(Arc::new(fakes.clone()));
        self
    }
}

impl Fakes {
    /// Fakes that make up each reply: one of the document's examples if it fits the schema, and else a value that does.
    pub fn new() -> Self {
        Self::of(Mode::MadeUp)
    }

    /// Only stubs. Every other call goes to the real service.
    pub fn live() -> Self {
        Self::of(Mode::Live)
    }

    /// Calls the real services, and keeps the exchanges for [`save`](Self::save).
    ///
    /// Only the following is kept out of a recording:
    ///
    /// - All request headers, and the response headers that a caller does not act on.
    /// - The secrets that the calls used.
    /// - Text under a name that ends in `token`, `secret`, `password`, `signature`, `api_key` or the like, whether in JSON, a
    ///   URL, XML or a line of YAML. Also a list of such texts, the `value` or `key` of such an object, and a URL's password.
    ///   Paging tokens such as `nextPageToken` stay, as a replay needs them.
    ///
    /// What has been taken out of a request matches any text in a replay.
    pub fn record() -> Self {
        Self::of(Mode::Record)
    }

    /// Answers from a file that [`save`](Self::save) wrote. A request that is not in it fails, and the error says how it
    /// differs from the nearest.
    pub fn replay(path: impl AsRef<Path>) -> Result<Self> {
        let unusable = |why: String| {
            Error::configuration(format!(
                "cannot replay `{}`: {why}",
                path.as_ref().display()
            ))
        };
        let text = std::fs::read_to_string(&path).map_err(|error| unusable(error.to_string()))?;
        let recording = Recording::parse(&text).map_err(unusable)?;
        let fakes = Self::of(Mode::Replay);
        for (connection, tools) in &recording.tools {
            fakes.tools(connection, tools.clone());
        }
        *lock(&fakes.shared.recording) = recording;
        Ok(fakes)
    }

    fn of(mode: Mode) -> Self {
        Self {
            mode,
            seed: 0,
            needs_credentials: false,
            shared: Arc::default(),
        }
    }

    /// Chooses other made-up replies. The same seed, tool and input give the same reply.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gets each token from its `Auth` as usual, to test a sign-in. A provider may then be asked over the network.
    #[must_use]
    pub fn real_credentials(self) -> Self {
        Self {
            needs_credentials: true,
            ..self
        }
    }

    /// Answers the tool's requests with these replies in order. The last one repeats. It replaces an earlier stub.
    pub fn stub(&self, tool: &str, replies: impl IntoIterator<Item = Reply>) {
        let replies = Mutex::new(replies.into_iter().collect::<VecDeque<_>>());
        self.stub_with(tool, move |request| {
            let mut replies = lock(&replies);
            let next = if replies.len() > 1 {
                replies.pop_front()
            } else {
                replies.front().cloned()
            };
            next.unwrap_or_else(|| mistake(format!("the stub of `{}` has no reply", request.tool)))
        });
    }

    /// Answers the tool's requests with a function.
    pub fn stub_with(
        &self,
        tool: &str,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) {
        lock(&self.shared.stubs).insert(
            tool.to_owned(),
            Arc::new(move |request, _, _| answer(request)),
        );
    }

    /// Answers a typed tool with a function from its input to its output.
    pub fn stub_typed<T>(&self, answer: impl Fn(T) -> T::Output + Send + Sync + 'static)
    where
        T: Tool<Output: Serialize> + DeserializeOwned,
    {
        let stub = move |_: &Request, context: &Context, _: &Described| match T::deserialize(
            context.input(),
        ) {
            Ok(input) => Reply::ok(answer(input)),
            Err(error) => untyped(T::NAME, "input", &error),
        };
        lock(&self.shared.stubs).insert(T::NAME.to_owned(), Arc::new(stub));
    }

    /// Answers a typed tool with its made-up reply, once the function has changed that. It spares a test the fields that it
    /// does not care about.
    pub fn stub_changed<T>(&self, change: impl Fn(T, &mut T::Output) + Send + Sync + 'static)
    where
        T: Tool<Output: Serialize> + DeserializeOwned,
    {
        let stub = move |request: &Request, context: &Context, tool: &Described| {
            let fake = tool.usual_fake(request);
            let output = T::__output(&Payload::of(&fake));
            match (T::deserialize(context.input()), output) {
                (Ok(input), Ok(mut output)) => {
                    change(input, &mut output);
                    Reply::ok(output)
                }
                (Err(error), _) => untyped(T::NAME, "input", &error),
                (_, Err(fault)) => untyped(
                    T::NAME,
                    "made-up reply",
                    &format!("expected {} at `{}`", fault.expected, fault.place()),
                ),
            }
        };
        lock(&self.shared.stubs).insert(T::NAME.to_owned(), Arc::new(stub));
    }

    /// Gives the tools of an MCP connection that has no pin, as the array of `tools/list`. Give them before its first call.
    pub fn tools(&self, connection: &str, tools: Value) {
        let lowered = toolwire_spec::mcp::lower(
            connection,
            &tools,
            Options {
                selection: None,
                responses: true,
                errors: false,
            },
        );
        lock(&self.shared.tools).insert(connection.to_owned(), Catalog::with_samples(lowered));
    }

    /// The last 10,000 requests, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.shared.requests).iter().cloned().collect()
    }

    /// Writes what has been [recorded](Self::record), without its secrets. The same exchanges give the same file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if self.mode != Mode::Record {
            return Err(Error::configuration(
                "only `Fakes::record()` has something to save",
            ));
        }
        let text = lock(&self.shared.recording).to_text();
        let unwritable =
            |error| Error::configuration(format!("cannot write `{}`: {error}", path.display()));
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(unwritable)?;
        }
        std::fs::write(path, text).map_err(unwritable)
    }

    pub(super) fn is_offline(&self) -> bool {
        matches!(self.mode, Mode::MadeUp | Mode::Replay)
    }

    /// What stands in for every token and every secret that would be read.
    pub(super) fn credential(&self) -> Option<&'static str> {
        if self.is_offline() && !self.needs_credentials {
            Some(CREDENTIAL)
        } else {
            None
        }
    }

    pub(super) fn note(&self, request: &Request) {
        let mut requests = lock(&self.shared.requests);
        if requests.len() == MOST_REQUESTS {
            requests.pop_front();
        }
        requests.push_back(request.clone());
    }
}

impl Default for Fakes {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Fakes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fakes")
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}

fn untyped(tool: &str, what: &str, error: &dyn fmt::Display) -> Reply {
    mistake(format!(
        "the {what} of `{tool}` does not fit its type, so stub it with `stub_with`: {error}"
    ))
}
