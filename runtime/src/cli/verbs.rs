//! `tools`, `search`, `call`, `run`, `pauses`, `answer`, `health`, `sign-out` and `serve`.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};
use toolwire_spec::names::RUN_TOOL;

use super::audit::Audit;
use super::signals::terminated;
use super::terminal::{note, print, printable, with_cause};
use super::{pauses, tools};
use crate::serve::Server;
use crate::{Answer, Error, Result, Session, ToolCall};

const WRONG_USAGE: u8 = 2;

/// The verbs that work on a registry. `Flags` says which one, and for whom.
#[derive(Subcommand)]
#[allow(missing_docs)]
pub enum Verb<Flags: Args> {
    /// Lists the tools
    Tools {
        #[command(flatten)]
        flags: Flags,
        /// Prints each tool's definition as JSON
        #[arg(long)]
        json: bool,
    },
    /// Finds tools, as a model does with connection_search
    Search {
        #[command(flatten)]
        flags: Flags,
        /// Prints what the model would get
        #[arg(long)]
        json: bool,
        /// The most results to give
        #[arg(long, default_value_t = 10)]
        limit: usize,
        /// What to look for; `-` reads one query from each line of standard input
        query: String,
    },
    /// Calls a tool, and prints what the model would get
    Call {
        #[command(flatten)]
        flags: Flags,
        /// The tool's qualified name
        tool: String,
        /// Its input, as JSON
        #[arg(value_name = "INPUT_JSON", default_value = "{}")]
        input: String,
        /// The call's id. Made again with the same id and input, a call that has paused runs at most once
        #[arg(long, value_name = "ID")]
        call_id: Option<String>,
        /// The user's own words, whose values a guarded write may then use
        #[arg(long, value_name = "TEXT")]
        said: Vec<String>,
        /// Reads every page of a list, so that `body` holds all the items
        #[arg(long)]
        all: bool,
        /// Prints only these fields of the body, such as number,title,labels.name
        #[arg(long, value_name = "FIELDS", conflicts_with = "output")]
        select: Vec<String>,
        /// Saves the body of a successful response, and prints the result without it
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        audit: Audit,
    },
    /// Runs a JavaScript program over the tools, and prints what the model would get
    Run {
        #[command(flatten)]
        flags: Flags,
        /// The body of an async function; `-` reads it from standard input
        #[arg(value_name = "FILE|-")]
        file: PathBuf,
        /// The user's own words, whose values a guarded write may then use
        #[arg(long, value_name = "TEXT")]
        said: Vec<String>,
        /// The call's id. Run again with the same id, a program that has paused goes on
        #[arg(long, value_name = "ID")]
        call_id: Option<String>,
        #[command(flatten)]
        audit: Audit,
    },
    /// Lists the paused calls that have not ended
    Pauses {
        #[command(flatten)]
        flags: Flags,
        /// Prints them as a JSON list
        #[arg(long)]
        json: bool,
        /// Lists the approvals of all the tenant's sessions that the user may answer
        #[arg(long)]
        inbox: bool,
    },
    /// Answers a paused call, and prints as `call` does
    Answer {
        #[command(flatten)]
        flags: Flags,
        /// The pause's id, or with commas those of several calls of one program
        id: String,
        answer: Verdict,
        /// Approves this input in place of the call's own
        #[arg(long, value_name = "JSON")]
        input: Option<String>,
        /// What the model is told of a denial
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        audit: Audit,
    },
    /// Checks the store, and that each connection's settings resolve and its server answers
    Health {
        #[command(flatten)]
        flags: Flags,
    },
    /// Revokes and forgets the user's grants
    SignOut {
        #[command(flatten)]
        flags: Flags,
        /// Only the grant for this connection
        #[arg(value_name = "NAME")]
        connection: Option<String>,
    },
    /// Serves the tools as an MCP server, on standard input and output by default
    Serve {
        #[command(flatten)]
        flags: Flags,
        /// Serves Streamable HTTP at /mcp on this loopback address, such as 127.0.0.1:8000
        #[arg(long, value_name = "ADDR")]
        http: Option<SocketAddr>,
        /// Offers each tool itself, in place of search
        #[arg(long)]
        direct: bool,
        /// Also offers connection_run
        #[arg(long)]
        programs: bool,
        #[command(flatten)]
        audit: Audit,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Verdict {
    Approve,
    Deny,
}

impl<Flags: Args> Verb<Flags> {
    /// The flags that every verb has.
    pub fn flags(&self) -> &Flags {
        match self {
            Self::Tools { flags, .. }
            | Self::Search { flags, .. }
            | Self::Call { flags, .. }
            | Self::Run { flags, .. }
            | Self::Pauses { flags, .. }
            | Self::Health { flags }
            | Self::SignOut { flags, .. }
            | Self::Answer { flags, .. }
            | Self::Serve { flags, .. } => flags,
        }
    }

    /// Whether the verb works on the store alone, and so with no connection.
    pub fn needs_only_the_store(&self) -> bool {
        matches!(
            self,
            Self::Pauses { inbox: false, .. }
                | Self::Answer {
                    answer: Verdict::Deny,
                    ..
                }
        )
    }

    /// Whether the verb may run a program.
    pub fn runs_programs(&self) -> bool {
        matches!(
            self,
            Self::Run { .. } | Self::Answer { .. } | Self::Serve { programs: true, .. }
        )
    }

    /// `waits_for_sign_in` says that this process takes the callback, so that it cannot leave a sign-in for later.
    pub async fn run(&self, session: &Session, waits_for_sign_in: bool) -> Result<ExitCode> {
        let session = &self.prepare(session, waits_for_sign_in).await?;
        match self {
            Self::Tools { json, .. } => tools::list(session, *json).await?,
            Self::Search {
                json, limit, query, ..
            } => tools::search(session, query, *limit, *json).await?,
            Self::Call {
                tool,
                input,
                call_id,
                all,
                select,
                output,
                ..
            } => {
                let mut call = ToolCall::new(tool, parse_input(input)?).select(select);
                call.id = call_id.clone().unwrap_or_default();
                call.all = *all;
                let outcome = match output {
                    Some(file) => {
                        super::output::check(file)?;
                        session.call_to_download(call).await
                    }
                    None => session.call(call).await,
                };
                return pauses::finish(session, outcome, waits_for_sign_in, output.as_deref())
                    .await;
            }
            Self::Run { file, call_id, .. } => {
                let mut call = ToolCall::new(RUN_TOOL, json!({ "code": read_program(file)? }));
                call.id = call_id.clone().unwrap_or_default();
                let outcome = pauses::run_program(session, call).await;
                return pauses::finish(session, outcome, waits_for_sign_in, None).await;
            }
            Self::Pauses { json, inbox, .. } => pauses::list(session, *inbox, *json).await?,
            Self::Answer {
                id,
                answer,
                input,
                reason,
                ..
            } => {
                let answer = match (answer, input, reason) {
                    (Verdict::Approve, None, None) => Answer::Approve,
                    (Verdict::Approve, Some(input), None) => {
                        Answer::ApproveWith(parse_input(input)?)
                    }
                    (Verdict::Deny, None, None) => Answer::Deny,
                    (Verdict::Deny, None, Some(reason)) => Answer::DenyWith(reason.clone()),
                    _ => {
                        note("error: --input goes with `approve`, and --reason with `deny`");
                        return Ok(ExitCode::from(WRONG_USAGE));
                    }
                };
                let outcome = pauses::answer(session, id, answer).await?;
                return pauses::finish(session, outcome, waits_for_sign_in, None).await;
            }
            Self::Health { .. } => return health(session).await,
            Self::SignOut { connection, .. } => sign_out(session, connection.as_deref()).await?,
            Self::Serve {
                http,
                direct,
                programs,
                ..
            } => {
                let server = Server::new(session.clone())
                    .direct(*direct)
                    .programs(*programs)
                    .until(terminated());
                serve(server, *http).await?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Opens the audit file, prints the warnings and signs in, as far as the verb needs that.
    async fn prepare(&self, session: &Session, waits_for_sign_in: bool) -> Result<Session> {
        let session = match self {
            Self::Call { audit, .. }
            | Self::Run { audit, .. }
            | Self::Answer { audit, .. }
            | Self::Serve { audit, .. } => audit.watch(session.clone())?,
            _ => session.clone(),
        };
        if matches!(self, Self::Run { .. } | Self::Serve { programs: true, .. })
            && !session.runs_programs()
        {
            return Err(Error::configuration(
                "this agent runs no programs: `RegistryBuilder::programs` turns them on",
            ));
        }
        if matches!(
            self,
            Self::Call { .. } | Self::Run { .. } | Self::Answer { .. }
        ) && !self.needs_only_the_store()
        {
            session.begin_unless_known().await?;
        }
        if let Self::Call { said, .. } | Self::Run { said, .. } = self {
            for words in said {
                session.user_said(words).await?;
            }
        }
        // These verbs have to work while the service is down.
        if matches!(
            self,
            Self::Pauses { .. } | Self::Answer { .. } | Self::Health { .. } | Self::SignOut { .. }
        ) {
            return Ok(session);
        }
        tools::print_warnings(&session, matches!(self, Self::Tools { .. })).await;
        if waits_for_sign_in {
            pauses::sign_in_everywhere(&session).await?;
        }
        Ok(session)
    }
}

fn parse_input(text: &str) -> Result<Value> {
    serde_json::from_str(text)
        .map_err(|error| Error::invalid(format!("the input is not JSON: {error}")))
}

fn read_program(file: &Path) -> Result<String> {
    let code = if file.as_os_str() == "-" {
        io::read_to_string(io::stdin())
    } else {
        std::fs::read_to_string(file)
    };
    code.map_err(|error| Error::new(format!("cannot read `{}`: {error}", file.display())))
}

async fn health(session: &Session) -> Result<ExitCode> {
    let health = session.health().await;
    let connections = health
        .connections
        .iter()
        .map(|(name, checked)| (name.as_str(), checked));
    for (name, checked) in [("the store", &health.store)]
        .into_iter()
        .chain(connections)
    {
        match checked {
            Ok(()) => print(&format!("{name}: ok"))?,
            Err(error) => print(&printable(&format!("{name}: {}", with_cause(error))))?,
        }
    }
    Ok(if health.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

async fn sign_out(session: &Session, connection: Option<&str>) -> Result<()> {
    let names = match connection {
        Some(name) => vec![name.to_owned()],
        None => session.connection_names(None)?,
    };
    for name in names {
        session.sign_out(&name).await?;
        print(&format!("{name}: signed out"))?;
    }
    Ok(())
}

async fn serve(server: Server, address: Option<SocketAddr>) -> Result<()> {
    let Some(address) = address else {
        return server.stdio().await;
    };
    server.check(address)?;
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|error| Error::configuration(format!("cannot listen on {address}: {error}")))?;
    note(&format!("serving on http://{}/mcp", listener.local_addr()?));
    server.http(listener).await
}
