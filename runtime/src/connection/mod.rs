//! What an author declares: connections, their settings, and local tools.

mod approval;
mod check;
#[cfg(feature = "documents")]
mod document;
mod dynamic;
mod headers;
mod inherit;
mod local;
#[cfg(feature = "mcp")]
mod mcp;
mod model_output;
mod retry;

use std::any::type_name;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolwire_spec::definition::Labels;
use toolwire_spec::selection::Filter;

use crate::Auth;
use crate::catalog::Catalog;
use crate::context::{Setting, Source};
use crate::middleware::Middleware;
pub(crate) use approval::Rule;
pub use approval::{Approval, Decision, Judge};
#[cfg(feature = "documents")]
pub use document::Document;
#[cfg(feature = "documents")]
pub(crate) use document::{bundle_limits, refused};
pub use dynamic::Connections;
pub use headers::{Headers, Text};
pub use local::LocalTool;
pub(crate) use local::Run;
#[cfg(feature = "mcp")]
pub use mcp::ClientScope;
#[cfg(feature = "mcp")]
pub(crate) use mcp::Server;
pub use model_output::ModelOutput;
pub use retry::Retry;

/// A service whose tools an agent may call. `#[toolwire::connection]` expands to this builder, and most of the
/// attribute's keys are the method of the same name.
///
/// The connection gets its name when it is added to a registry.
///
/// ```
/// # #[cfg(feature = "mcp")] {
/// use toolwire::{Approval, Auth, Connection};
///
/// let linear = Connection::mcp("https://mcp.linear.app/mcp")
///     .description("Linear workspace.")
///     .auth(Auth::env("LINEAR_TOKEN"))
///     .block(["delete_*"])
///     .approval(Approval::writes());
/// # }
/// ```
///
/// # Names of tools
///
/// If a name would pass 64 characters, or several would collide, each ends in a hash of its method and path, or for MCP of
/// its original name. Approvals and filters go by name, so a name must never pass to another operation when a document
/// grows or is reordered.
///
/// # Validation
///
/// An integer has to fit 64 bits. From 2^53 on, one with a decimal point or an exponent is refused, as its digits may have
/// been rounded.
///
/// Validation forgives common slips of models and documents. Policies and approvers see the corrected input, while
/// generated types follow the document as it is written.
///
/// | Case | Treatment |
/// |---|---|
/// | Null for an optional parameter or form field | Left out |
/// | Null for an optional property of a JSON body | Sent |
/// | A required body with no required member, left out | Sent as `{}`, except by a PUT |
/// | An object or array given as JSON text | Decoded once |
/// | `"5"` for 5, `"false"` for false, 1042 for `"1042"`, one item for a list | Converted |
/// | Quoted digits in a path, query or form | Sent exactly as given |
/// | `additionalProperties: false` beside `allOf` or a union | Applies to the whole, not to each part |
/// | `int-or-string` | Takes either |
/// | An enum with `modelAsString` | Takes any text |
/// | `name[]` typed as one value | Takes a list too |
/// | Null in a merge patch, or where the document's examples have it | Accepted |
/// | A `pattern` between slashes | Read without them |
/// | `oneOf` | Checked as `anyOf`, as real branches overlap |
/// | `format` | `date`, `date-time` and `uuid` are checked, unless the document's own examples break them |
/// | `multipleOf` with a fraction | Not checked, as in floating point 19.99 is no multiple of 0.01 |
/// | A `pattern` with look-around, back-references or an unknown class | Dropped with a warning, to keep matching linear |
/// | A `pattern` too large to compile, such as `.{1,32768}` | Not checked, with a `tracing` warning |
///
/// # Requests
///
/// **Values that span segments** keep their slashes, and may be empty at the end of a path. They are recognised by:
///
/// - `x-multi-segment`, `x-ms-skip-url-encoding` or OpenAPI 3.2's `allowReserved`;
/// - a placeholder such as `{+name}`, `{key+}` or `{name=shelves/*}`;
/// - a `pattern` that demands a slash;
/// - Google's style of resource name: it follows the version in a Google API, or its description has a form such as
///   `projects/*`.
///
/// An object's keys are sent in sorted order. In a form, an object without a style is sent as JSON text. In multipart,
/// files come last, and OpenAPI 3.2's parts by position cannot be sent, as the input is an object.
///
/// # Results
///
/// Text with a few bad bytes still counts as text, and so does plain UTF-8 labelled `octet-stream` or with a
/// vendor's type. Half a surrogate pair becomes U+FFFD.
///
/// An integer past 64 bits comes as a string of digits. A decimal is read as the nearest `f64`, so more than 17 digits are
/// rounded. The same rounding applies to a decimal in an input, and to a long integer there if the schema does not ask for
/// an integer.
#[derive(Clone)]
#[must_use]
pub struct Connection {
    pub(crate) kind: Kind,
    pub(crate) description: String,
    pub(crate) filter: Filter,
    pub(crate) renames: Vec<(String, String)>,
    pub(crate) unchecked: Vec<String>,
    pub(crate) reads: Vec<String>,
    pub(crate) destructive: Vec<String>,
    pub(crate) labels: Labels,
    /// Patterns for the tools that a model may call although they lack a provided argument.
    pub(crate) unconfined: Vec<String>,
    pub(crate) base_url: Option<Source<String>>,
    pub(crate) auth: Option<Source<Auth>>,
    pub(crate) headers: Option<Source<Headers>>,
    pub(crate) header_values: Vec<(String, Source<Text>)>,
    pub(crate) approval: Option<Source<Approval>>,
    pub(crate) provided: Vec<(String, Source<Value>)>,
    pub(crate) secret_arguments: Vec<String>,
    pub(crate) undeclared: Undeclared,
    pub(crate) to_model_output: Option<Source<ModelOutput>>,
    pub(crate) instance_key: Option<Source<String>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) middleware: Vec<Arc<dyn Middleware>>,
    pub(crate) refused_token: Option<Source<bool>>,
    pub(crate) max_concurrent: Option<usize>,
    pub(crate) retry: Option<Retry>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) private_network: bool,
    pub(crate) replaces: Option<Vec<String>>,
    #[cfg(feature = "mcp")]
    pub(crate) mcp: mcp::Settings,
    /// Reported when the registry is built.
    pub(crate) mistake: Option<&'static str>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// A table that the build made, and the URL of its document, if it has one.
    #[cfg(feature = "openapi")]
    Compiled(Arc<Catalog>, Option<&'static str>),
    #[cfg(feature = "documents")]
    Document(Document),
    #[cfg(feature = "mcp")]
    Mcp(Server),
    Local(Arc<Catalog>, Run),
    Dynamic(Source<Connections>, Gives),
}

/// What a resolver's type says that it returns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gives {
    /// At most one connection, with the resolver's own name.
    One,
    /// Connections of any names.
    Many,
}

/// What to do about a tool that does not declare a provided argument, and so is not confined by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undeclared {
    /// No model can see or call the tool, and the build names it. The app's own typed calls reach it.
    #[default]
    Warn,
    /// The build fails. A tool that is known only at run time is refused when it is called.
    Error,
    /// Anyone may call the tool, which is then not confined.
    Accept,
    /// An MCP tool gets the argument all the same.
    Add,
}

impl Connection {
    pub(crate) fn of(kind: Kind) -> Self {
        Self {
            kind,
            description: String::new(),
            filter: Filter::All,
            renames: Vec::new(),
            unchecked: Vec::new(),
            reads: Vec::new(),
            destructive: Vec::new(),
            labels: Labels::default(),
            unconfined: Vec::new(),
            base_url: None,
            auth: None,
            headers: None,
            header_values: Vec::new(),
            approval: None,
            provided: Vec::new(),
            secret_arguments: Vec::new(),
            undeclared: Undeclared::default(),
            to_model_output: None,
            instance_key: None,
            timeout: None,
            middleware: Vec::new(),
            refused_token: None,
            max_concurrent: None,
            retry: None,
            idempotency_key: None,
            private_network: false,
            replaces: None,
            #[cfg(feature = "mcp")]
            mcp: Default::default(),
            mistake: None,
        }
    }

    /// The operations of an OpenAPI document that is read at run time.
    ///
    /// It needs the `documents` feature.
    #[cfg(feature = "documents")]
    pub fn openapi(document: Document) -> Self {
        Self::of(Kind::Document(document))
    }

    /// The connections that `resolver` returns for the caller. It runs for each search and call, so keep slow work in
    /// [`Context::memo`](crate::Context::memo).
    pub fn dynamic<Form>(resolver: impl Setting<Connections, Form>) -> Self {
        // The type of a resolver's result says which names its failure can cost. A `TypeId` would need a `'static` bound.
        let is_one =
            [type_name::<Self>(), type_name::<Option<Self>>()].contains(&resolver.value_type());
        Self::of(Kind::Dynamic(
            resolver.into_source(),
            if is_one { Gives::One } else { Gives::Many },
        ))
    }

    /// Names the static connections that this resolver may replace. The others then go on working while it fails.
    /// Without this, a resolver that returns a map may replace any.
    pub fn replaces<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.replaces = Some(names.into_iter().map(str::to_owned).collect());
        self
    }

    /// Says what the service is for. The model reads it, and it is required.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Keeps only the tools that match. A pattern is an original id or a tool's name, and `*` is a wildcard.
    pub fn allow(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.filtered(Filter::Allow(
            patterns.into_iter().map(Into::into).collect(),
        ))
    }

    /// Drops the tools that match. A pattern is as for [`allow`](Self::allow).
    pub fn block(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.filtered(Filter::Block(
            patterns.into_iter().map(Into::into).collect(),
        ))
    }

    fn filtered(mut self, filter: Filter) -> Self {
        if std::mem::replace(&mut self.filter, filter) != Filter::All {
            self.mistake = Some("it has two filters: give exactly one `allow` or `block` list");
        }
        self
    }

    /// Gives the tool with this id or name another name.
    pub fn rename(mut self, from: impl Into<String>, to: impl Into<String>) -> Self {
        self.renames.push((from.into(), to.into()));
        self
    }

    /// Sends the bodies of the operations that match without validating them, as a last resort where a document is
    /// wrong. Provided arguments still hold. A pattern is as for [`allow`](Self::allow).
    pub fn unchecked_bodies(
        mut self,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.unchecked.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// States that the tools that match only [read](crate::Effect::Read), whatever their methods or annotations say. A
    /// pattern is as for [`allow`](Self::allow).
    pub fn reads(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.reads.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// States that the tools that match are [destructive](crate::Effect::Destructive). It wins over [`reads`](Self::reads).
    pub fn destructive(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.destructive
            .extend(patterns.into_iter().map(Into::into));
        self
    }

    /// For [`Approval::guarded`], names the inputs that say what is written, and not where or to whom, such as
    /// `body.title`.
    pub fn content(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.labels
            .content
            .extend(paths.into_iter().map(Into::into));
        self
    }

    /// For [`Approval::guarded`], names the fields of results that no outsider can write, such as `id`. A path starts in
    /// the body and goes through lists. An empty one is the whole body.
    pub fn trusted(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.labels
            .trusted
            .extend(paths.into_iter().map(Into::into));
        self
    }

    /// Sends requests here, and not to the server that the document names, or to an MCP connection's own URL.
    ///
    /// A function gives each caller their own host. Its URL has to be public unless
    /// [`private_network`](Self::private_network) is set, and tokens, grants and approvals are tied to it.
    pub fn base_url<Form>(mut self, url: impl Setting<String, Form>) -> Self {
        self.base_url = Some(url.into_source());
        self
    }

    /// Sets the credential.
    pub fn auth<Form>(mut self, auth: impl Setting<Auth, Form>) -> Self {
        self.auth = Some(auth.into_source());
        self
    }

    /// Sets headers for every request, as a whole.
    pub fn headers<Form>(mut self, headers: impl Setting<Headers, Form>) -> Self {
        self.headers = Some(headers.into_source());
        self
    }

    /// Sets one header for every request. A [`Secret`](crate::Secret) is masked in results, and `None` sends nothing.
    pub fn header<Form>(
        mut self,
        name: impl Into<String>,
        value: impl Setting<Text, Form>,
    ) -> Self {
        self.header_values.push((name.into(), value.into_source()));
        self
    }

    /// Says which calls need a person's approval.
    pub fn approval<Form>(mut self, approval: impl Setting<Approval, Form>) -> Self {
        self.approval = Some(approval.into_source());
        self
    }

    /// Fills an input for the model, which then neither sees it nor can set it. `body.customer` reaches into the body.
    pub fn provide<Form>(
        mut self,
        name: impl Into<String>,
        value: impl Setting<Value, Form>,
    ) -> Self {
        let name = name.into();
        self.provided.retain(|(known, _)| *known != name);
        self.provided.push((name, value.into_source()));
        self
    }

    /// Names the provided arguments that are secret: they are masked in results, and a pause does not show them. Nor
    /// does it show one that holds a token of the call's, or whose name says that it is a password, key or token.
    pub fn secret_arguments<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.secret_arguments
            .extend(names.into_iter().map(str::to_owned));
        self
    }

    /// Says what to do about a tool that does not declare a provided argument.
    pub fn undeclared_arguments(mut self, undeclared: Undeclared) -> Self {
        self.undeclared = undeclared;
        self
    }

    /// Lets a model call the tools that match, although they lack a provided argument. A pattern is as for
    /// [`allow`](Self::allow).
    pub fn accept_undeclared(
        mut self,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.unconfined.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Changes what the model gets of a result, which is in [`Context::output`](crate::Context::output).
    pub fn to_model_output<Form>(mut self, shape: impl Setting<ModelOutput, Form>) -> Self {
        self.to_model_output = Some(shape.into_source());
        self
    }

    /// A stable id of the account that the connection stands for. Tokens, grants and clients are kept apart by it, and
    /// an approved call fails if it has changed.
    pub fn instance_key<Form>(mut self, key: impl Setting<String, Form>) -> Self {
        self.instance_key = Some(key.into_source());
        self
    }

    /// How long a call may take.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Wraps each HTTP request. Middleware runs in the order in which it is added, after the registry's.
    pub fn middleware(mut self, middleware: impl Middleware) -> Self {
        self.middleware.push(Arc::new(middleware));
        self
    }

    /// Says whether a response means that the token is refused, in place of the rule that a 401 does. The response is in
    /// [`Context::output`](crate::Context::output). A refused call is sent again with a new token, even if it writes.
    pub fn refused_token<Form>(mut self, is_refused: impl Setting<bool, Form>) -> Self {
        self.refused_token = Some(is_refused.into_source());
        self
    }

    /// How many calls with one credential are under way at once, in this process. Further ones wait their turn.
    pub fn max_concurrent(mut self, calls: usize) -> Self {
        self.mistake = self
            .mistake
            .or((calls == 0).then_some("with `max_concurrent = 0` no call could run"));
        self.max_concurrent = Some(calls);
        self
    }

    /// Says when a request is sent again.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// Names the header in which the service takes an idempotency key, where its document declares none. Each write then
    /// has one, which stays the same when its call is made again.
    pub fn idempotency_key(mut self, header: impl Into<String>) -> Self {
        self.idempotency_key = Some(header.into());
        self
    }

    /// Allows plain http off loopback. For a URL that a resolver or a function gives, it also allows loopback and
    /// private addresses.
    pub fn private_network(mut self, allowed: bool) -> Self {
        self.private_network = allowed;
        self
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("description", &self.description)
            .finish_non_exhaustive()
    }
}
