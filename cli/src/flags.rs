//! One connection, given by flags.

use clap::{ArgGroup, Args, ValueEnum};
use toolwire::__private::cli::{Timeout, as_host, for_fakes, pull_document};
use toolwire::reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use toolwire::store::SqlStore;
use toolwire::testing::Fakes;
use toolwire::{
    Approval, Auth, Connection, Document, Error, ModelOutput, Registry, RegistryBuilder, Result,
    Secret, Session, Value,
};
use toolwire_spec::endpoint::is_remote;

/// The environment variable with the key that encrypts sign-ins and results in a store.
const KEY_VARIABLE: &str = "TOOLWIRE_KEY";

#[derive(Args)]
#[command(group(ArgGroup::new("protocol").args(["spec", "url"])))]
pub struct ConnectionFlags {
    /// An OpenAPI document
    #[arg(long, value_name = "FILE|URL")]
    spec: Option<String>,
    /// Corrects the document with an OpenAPI Overlay
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    overlay: Vec<String>,
    /// Like --overlay, and before those, for one whose targets need not all match
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    stale_overlay: Vec<String>,
    /// Sends requests here, and not to the document's server
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    base_url: Option<String>,
    /// An MCP server
    #[arg(long, value_name = "MCP_URL")]
    url: Option<String>,
    /// The connection's name, which starts each tool's
    #[arg(long, default_value = "api")]
    name: String,
    /// Fills an input for the model
    #[arg(long, value_name = "NAME=JSON", value_parser = provided)]
    provide: Vec<(String, Value)>,
    /// Lets the model call the tools with this id or name, although they lack a provided input; `*` is a wildcard
    #[arg(long, value_name = "ID", requires = "provide")]
    accept_undeclared: Vec<String>,
    /// States that the tools with this id or name only read
    #[arg(long, value_name = "ID")]
    reads: Vec<String>,
    /// States that the tools with this id or name are destructive
    #[arg(long, value_name = "ID")]
    destructive: Vec<String>,
    /// For --approval guarded, an input that is content, such as body.title
    #[arg(long, value_name = "PATH")]
    content: Vec<String>,
    /// For --approval guarded, a field of results that no outsider writes, such as id
    #[arg(long, value_name = "PATH")]
    trusted: Vec<String>,
    /// Lets the model list and read the MCP server's resources
    #[arg(long, conflicts_with = "spec")]
    resources: bool,
    /// Keeps only the tools with this id or name; `*` is a wildcard
    #[arg(long, value_name = "ID")]
    allow: Vec<String>,
    /// Does not validate the bodies of the operations with this id or name
    #[arg(long, value_name = "ID", conflicts_with = "url")]
    unchecked_body: Vec<String>,
    /// Which calls need an approval [default: never]
    #[arg(long)]
    approval: Option<Gate>,
    /// Leaves out of each result what a model does not use
    #[arg(long)]
    compact: bool,
    /// Sends nothing, and makes up each reply from the document. It needs no credential
    #[arg(long, conflicts_with_all = ["url", "oauth"])]
    fake: bool,
    #[command(flatten)]
    pub access: Access,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Never,
    Once,
    Guarded,
    Writes,
    Always,
}

/// The flags that get into a server.
#[derive(Args, Default)]
pub struct Access {
    /// The environment variable that holds the token
    #[arg(long, value_name = "VAR", conflicts_with = "oauth")]
    pub token_env: Option<String>,
    /// Puts this before the token, such as 'token '. In Authorization it takes the place of 'Bearer '
    #[arg(long, value_name = "TEXT", requires = "token_env")]
    pub token_prefix: Option<String>,
    /// A header for every request
    #[arg(long, value_name = "Name: value", value_parser = |text: &str| pair(text, ':'))]
    pub header: Vec<(String, String)>,
    /// A secret header for every request, from an environment variable
    #[arg(long, value_name = "Name=VAR", value_parser = |text: &str| pair(text, '='))]
    pub header_env: Vec<(String, String)>,
    /// A secret header for pulling the document, from an environment variable
    #[arg(long, value_name = "Name=VAR", value_parser = |text: &str| pair(text, '='))]
    spec_header_env: Vec<(String, String)>,
    /// Signs in to the MCP server in a browser. With --store and TOOLWIRE_KEY, the grant is kept
    #[arg(long)]
    pub oauth: bool,
    /// Allows plain http off loopback
    #[arg(long)]
    pub private_network: bool,
    /// Where pauses and grants are kept
    #[arg(long, value_name = "sqlite:FILE|postgres://...")]
    pub store: Option<String>,
    #[command(flatten)]
    timeout: Timeout,
}

impl ConnectionFlags {
    pub fn names_a_service(&self) -> bool {
        self.spec.is_some() || self.url.is_some()
    }

    pub fn has_approval(&self) -> bool {
        self.approval.is_some()
    }

    /// A session with no connection, for a verb that works on the store alone.
    pub async fn store_session(&self) -> Result<Session> {
        self.access.session(self.registry()).await
    }

    /// Every session starts from this, as fakes keep their own rows in the store.
    fn registry(&self) -> RegistryBuilder {
        let builder = Registry::builder();
        if self.fake {
            builder.fakes(&Fakes::new())
        } else {
            builder
        }
    }

    /// Without `needs_tools` a remote document is not pulled, so that its server may be down.
    pub async fn session(&self, needs_tools: bool, runs_programs: bool) -> Result<Session> {
        let connection = match &self.spec {
            Some(spec) => Connection::openapi(self.document(spec, needs_tools).await?)
                .unchecked_bodies(&self.unchecked_body),
            None => Connection::mcp(self.url.clone().unwrap_or_default()).resources(self.resources),
        };
        let mut builder = self
            .registry()
            .connection(&self.name, self.configure(connection));
        if runs_programs {
            builder = builder.programs(if self.compact {
                ModelOutput::compact()
            } else {
                ModelOutput::default()
            });
        }
        self.access.session(builder).await
    }

    async fn document(&self, spec: &str, needs_tools: bool) -> Result<Document> {
        if self.access.oauth {
            return Err(Error::new("--oauth is for an MCP server, given with --url"));
        }
        let mut document = if is_remote(spec) {
            Document::url(spec)
        } else {
            Document::file(spec)
        };
        for file in &self.stale_overlay {
            document = document.stale_overlay(Document::file(file));
        }
        for file in &self.overlay {
            document = document.overlay(Document::file(file));
        }
        if self.fake {
            document = for_fakes(&document);
        }
        if is_remote(spec) && needs_tools {
            let headers = secret_headers(&self.access.spec_header_env)?;
            pull_document(
                &document,
                &headers,
                self.access.private_network,
                self.access.timeout,
            )
            .await?;
        }
        Ok(document)
    }

    fn configure(&self, mut connection: Connection) -> Connection {
        if let Some(url) = &self.base_url {
            connection = connection.base_url(url);
        }
        for (name, value) in &self.provide {
            connection = connection.provide(name, value.clone());
        }
        if !self.allow.is_empty() {
            connection = connection.allow(&self.allow);
        }
        if self.compact {
            connection = connection.to_model_output(ModelOutput::compact());
        }
        let approval = match self.approval.unwrap_or(Gate::Never) {
            Gate::Never => Approval::never(),
            Gate::Once => Approval::once(),
            Gate::Guarded => Approval::guarded(),
            Gate::Writes => Approval::writes(),
            Gate::Always => Approval::always(),
        };
        self.access
            .apply(connection)
            .accept_undeclared(&self.accept_undeclared)
            .reads(&self.reads)
            .destructive(&self.destructive)
            .content(&self.content)
            .trusted(&self.trusted)
            .approval(approval)
            .description(format!("The {} service.", self.name))
    }
}

impl Access {
    pub fn apply(&self, mut connection: Connection) -> Connection {
        for (name, value) in &self.header {
            connection = connection.header(name, value.as_str());
        }
        for (name, variable) in &self.header_env {
            connection = connection.header(name, Secret::env(variable));
        }
        if let Some(variable) = &self.token_env {
            let mut auth = Auth::env(variable);
            if let Some(prefix) = &self.token_prefix {
                auth = auth.prefix(prefix);
            }
            connection = connection.auth(auth);
        } else if self.oauth {
            connection = connection.auth(Auth::mcp_oauth());
        }
        if self.private_network {
            connection = connection.private_network(true);
        }
        connection
    }

    /// Only what is meant for the document's host, which is often not the API's.
    pub fn for_document(&self) -> Self {
        Self {
            spec_header_env: self.spec_header_env.clone(),
            private_network: self.private_network,
            timeout: self.timeout,
            ..Self::default()
        }
    }

    /// Whether any flag carries a credential, which is meant for one server.
    pub fn has_credential(&self) -> bool {
        self.token_env.is_some()
            || [&self.header, &self.header_env, &self.spec_header_env]
                .iter()
                .any(|pairs| !pairs.is_empty())
    }

    /// Every header that the flags give, for a verb whose only request is for the document.
    pub fn document_headers(&self) -> Result<HeaderMap> {
        let mut headers =
            secret_headers(&[self.header_env.as_slice(), &self.spec_header_env].concat())?;
        for (name, value) in &self.header {
            insert(&mut headers, name, value)?;
        }
        if let Some(variable) = &self.token_env {
            insert(
                &mut headers,
                AUTHORIZATION.as_str(),
                &format!(
                    "{}{}",
                    self.token_prefix.as_deref().unwrap_or("Bearer "),
                    variable_value(variable)?
                ),
            )?;
        }
        Ok(headers)
    }

    /// The one user's session. With --oauth it also listens on loopback for the sign-in's callback.
    pub async fn session(&self, mut builder: RegistryBuilder) -> Result<Session> {
        if let Some(url) = &self.store {
            builder = builder.store(SqlStore::open(url).await?);
            if self.oauth || std::env::var_os(KEY_VARIABLE).is_some() {
                builder = builder.encryption_key(Secret::env(KEY_VARIABLE));
            }
        }
        let registry = if self.oauth {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
            // The command has one user, and listens only on loopback.
            let registry = builder
                .require_visitor(false)
                .callback_url(format!("http://{}/callback", listener.local_addr()?))
                .build()?;
            let app = axum::Router::new().route(
                "/callback",
                toolwire::axum::callback(registry.clone(), drop),
            );
            tokio::spawn(async move { axum::serve(listener, app).await });
            registry
        } else {
            builder.build()?
        };
        Ok(self
            .timeout
            .apply(as_host(registry.session("command-line").user("local"))))
    }
}

fn secret_headers(pairs: &[(String, String)]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, variable) in pairs {
        insert(&mut headers, name, &variable_value(variable)?)?;
    }
    Ok(headers)
}

fn insert(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let header = HeaderName::try_from(name)
        .ok()
        .zip(HeaderValue::try_from(value.trim()).ok());
    let (name, value) = header.ok_or_else(|| {
        Error::new(format!(
            "the header `{name}` has a name or value that HTTP does not allow"
        ))
    })?;
    headers.insert(name, value);
    Ok(())
}

fn variable_value(name: &str) -> Result<String> {
    std::env::var(name)
        .map_err(|_| Error::new(format!("the environment variable `{name}` is not set")))
}

fn pair(text: &str, separator: char) -> Result<(String, String), String> {
    let (name, value) = text
        .split_once(separator)
        .ok_or_else(|| format!("expected a name, `{separator}` and a value"))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn provided(text: &str) -> Result<(String, Value), String> {
    let (name, json) = pair(text, '=')?;
    let value = serde_json::from_str(&json)
        .map_err(|_| format!("the value is not JSON; write text as '{name}=\"text\"'"))?;
    match is_rounded(&value) {
        true => Err(
            "it holds a number past 64 bits, which would be rounded; write that as text".to_owned(),
        ),
        false => Ok((name, value)),
    }
}

fn is_rounded(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_rounded),
        Value::Object(members) => members.values().any(is_rounded),
        _ => {
            value.is_f64()
                && value
                    .as_f64()
                    .is_some_and(|number| number.abs() >= i64::MAX as f64)
        }
    }
}
