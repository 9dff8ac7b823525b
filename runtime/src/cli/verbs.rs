//! `tools`, `search`, `call`, `run`, `pauses`, `answer`, `sign-out` and `serve`.

use std::io::{self, BufWriter, Write};
use std::net::SocketAddr;
use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
use toolwire_spec::json::excerpt;
use toolwire_spec::names::RUN_TOOL;

use super::audit::Audit;
use super::pauses;
use super::signals::terminated;
use crate::model::SearchReply;
use crate::serve::Server;
use crate::{Answer, Error, ErrorKind, Result, Session, ToolCall};

/// How many of a document's warnings verbs other than `tools` print.
const MOST_WARNINGS: usize = 20;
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
        /// Reads every page of a list, so that `body` holds all the items
        #[arg(long)]
        all: bool,
        /// Prints only these fields of the body, such as number,title,labels.name
        #[arg(long, value_name = "FIELDS", conflicts_with = "output")]
        select: Vec<String>,
        /// Saves the body of a successful response, and prints the result without it
        #[arg(long, value_name = "FILE")]
        output: Option<std::path::PathBuf>,
        #[command(flatten)]
        audit: Audit,
    },
    /// Runs a JavaScript program over the tools, and prints what the model would get
    Run {
        #[command(flatten)]
        flags: Flags,
        /// The body of an async function; `-` reads it from standard input
        #[arg(value_name = "FILE|-")]
        file: std::path::PathBuf,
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
        answer: Reply,
        /// Approves this input in place of the call's own
        #[arg(long, value_name = "JSON")]
        input: Option<String>,
        /// What the model is told of a denial
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        audit: Audit,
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
pub enum Reply {
    Approve,
    Deny,
}

impl<Flags: Args> Verb<Flags> {
    /// The flags that every verb has.
    pub fn flags(&self) -> &Flags {
        let (Self::Tools { flags, .. }
        | Self::Search { flags, .. }
        | Self::Call { flags, .. }
        | Self::Run { flags, .. }
        | Self::Pauses { flags, .. }
        | Self::SignOut { flags, .. }
        | Self::Answer { flags, .. }
        | Self::Serve { flags, .. }) = self;
        flags
    }

    /// Whether the verb works on the store alone, and so with no connection.
    pub fn needs_only_the_store(&self) -> bool {
        matches!(
            self,
            Self::Pauses { inbox: false, .. }
                | Self::Answer {
                    answer: Reply::Deny,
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
        let session = &match self {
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
        // The other verbs have to work while the service is down.
        if !matches!(
            self,
            Self::Pauses { .. } | Self::Answer { .. } | Self::SignOut { .. }
        ) {
            print_warnings(session, matches!(self, Self::Tools { .. })).await;
            if waits_for_sign_in {
                pauses::sign_in_everywhere(session).await?;
            }
        }
        match self {
            Self::Tools { json, .. } => tools(session, *json).await?,
            Self::Search {
                json, limit, query, ..
            } if query == "-" => {
                for line in io::stdin().lines() {
                    print_reply(
                        &session.search(&line.map_err(broken_pipe)?, *limit).await?,
                        *json,
                    )?;
                }
            }
            Self::Search {
                json, limit, query, ..
            } => print_reply(&session.search(query, *limit).await?, *json)?,
            Self::Call {
                tool,
                input,
                call_id,
                all,
                select,
                output,
                ..
            } => {
                let call = ToolCall::new(tool, parse_input(input)?)
                    .with_id(call_id.clone().unwrap_or_default());
                let call = ToolCall { all: *all, ..call }.select(select);
                let outcome = match output {
                    Some(_) => session.call_to_download(call).await,
                    None => session.call(call).await,
                };
                return pauses::finish(session, outcome, waits_for_sign_in, output.as_deref())
                    .await;
            }
            Self::Run { file, call_id, .. } => {
                let code = if file.as_os_str() == "-" {
                    io::read_to_string(io::stdin())
                } else {
                    std::fs::read_to_string(file)
                };
                let code = code.map_err(|error| {
                    Error::new(format!("cannot read `{}`: {error}", file.display()))
                })?;
                let call = ToolCall::new(RUN_TOOL, serde_json::json!({ "code": code }))
                    .with_id(call_id.clone().unwrap_or_default());
                return pauses::finish(
                    session,
                    pauses::run_program(session, call).await,
                    waits_for_sign_in,
                    None,
                )
                .await;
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
                    (Reply::Approve, None, None) => Answer::Approve,
                    (Reply::Approve, Some(input), None) => Answer::ApproveWith(parse_input(input)?),
                    (Reply::Deny, None, None) => Answer::Deny,
                    (Reply::Deny, None, Some(reason)) => Answer::DenyWith(reason.clone()),
                    _ => {
                        note("error: --input goes with `approve`, and --reason with `deny`");
                        return Ok(ExitCode::from(WRONG_USAGE));
                    }
                };
                return pauses::finish(
                    session,
                    pauses::answer(session, id, answer).await?,
                    waits_for_sign_in,
                    None,
                )
                .await;
            }
            Self::SignOut { connection, .. } => {
                let names = connection
                    .clone()
                    .map_or_else(|| session.connection_names(None), |name| Ok(vec![name]))?;
                for name in names {
                    session.sign_out(&name).await?;
                    print(&format!("{name}: signed out"))?;
                }
            }
            Self::Serve {
                http,
                direct,
                programs,
                ..
            } => {
                serve(
                    Server::new(session.clone())
                        .direct(*direct)
                        .programs(*programs)
                        .until(terminated()),
                    *http,
                )
                .await?
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn parse_input(text: &str) -> Result<serde_json::Value> {
    serde_json::from_str(text)
        .map_err(|error| Error::invalid(format!("the input is not JSON: {error}")))
}

/// Prints a failure's reason, and gives the process's exit code.
pub fn exit_code(ended: Result<ExitCode>) -> ExitCode {
    ended.unwrap_or_else(|error| {
        let is_explained = matches!(
            error.kind(),
            ErrorKind::App | ErrorKind::AuthorizationFailed | ErrorKind::Configuration
        );
        let cause = std::error::Error::source(&error).filter(|_| is_explained);
        note(&format!(
            "error: {error}{}",
            cause.map(|cause| format!(": {cause}")).unwrap_or_default()
        ));
        ExitCode::FAILURE
    })
}

/// Writes a line to standard error. Text from a server or a document must not steer the terminal.
pub(super) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

pub(super) fn counted(tools: usize) -> String {
    format!("{tools} tool{}", if tools == 1 { "" } else { "s" })
}

pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

pub(super) fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(broken_pipe)
}

fn broken_pipe(error: io::Error) -> Error {
    Error::new(format!("cannot read or write the terminal: {error}"))
}

async fn print_warnings(session: &Session, is_whole: bool) {
    let most = if is_whole { usize::MAX } else { MOST_WARNINGS };
    for warnings in session.warnings(is_whole).await {
        let lines: Vec<String> = warnings
            .iter()
            .take(most)
            .map(|warning| format!("warning: {warning}"))
            .collect();
        let more = (warnings.len() > most).then(|| {
            format!(
                "warning: and {} more, which `tools` shows",
                warnings.len() - most
            )
        });
        lines.iter().chain(&more).for_each(|line| note(line));
    }
}

async fn tools(session: &Session, json: bool) -> Result<()> {
    let (mut out, mut count) = (BufWriter::with_capacity(1 << 16, io::stdout()), 0);
    session
        .each_tool(json, |tool| {
            count += 1;
            if json {
                out.write_all(if count == 1 { b"[\n" } else { b",\n" })
                    .map_err(broken_pipe)?;
                return serde_json::to_writer(&mut out, &tool)
                    .map_err(|error| broken_pipe(error.into()));
            }
            let summary = excerpt(tool.description.lines().next().unwrap_or_default(), 100);
            writeln!(
                out,
                "{}",
                printable(
                    format!(
                        "{}  {}\n    {summary}",
                        tool.name,
                        tool.operation.unwrap_or_default()
                    )
                    .trim_end()
                )
            )
            .map_err(broken_pipe)
        })
        .await?;
    let end = match (json, count) {
        (true, 0) => "[]".to_owned(),
        (true, _) => "\n]".to_owned(),
        (false, count) => counted(count),
    };
    writeln!(out, "{end}")
        .and_then(|()| out.flush())
        .map_err(broken_pipe)
}

fn print_reply(reply: &SearchReply, json: bool) -> Result<()> {
    if json {
        return print(&serde_json::to_string(reply)?);
    }
    reply.unavailable.iter().for_each(|each| {
        note(&format!(
            "warning: `{}` is unavailable: {}",
            each.connection, each.error
        ))
    });
    let results: String = reply
        .results
        .iter()
        .map(|result| {
            let needs: String = result
                .needs
                .iter()
                .map(|(input, tools)| format!("    {input} comes from {}\n", tools.join(" or ")))
                .collect();
            format!(
                "{}\n    {}\n    {}\n{needs}\n",
                result.tool, result.description, result.signature
            )
        })
        .collect();
    print(&printable(&format!(
        "{results}{} of {} tools match",
        reply.results.len() + reply.remaining,
        reply.searched
    )))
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
