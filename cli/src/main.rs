//! The `toolwire` command.

mod add;
mod flags;
mod project;
mod uncommitted;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use toolwire::__private::cli::{Verb, exit_code, is_of_a_program};
use toolwire::{Error, Result};

/// Adds, pins, checks, searches, calls and serves OpenAPI and MCP connections.
#[derive(Parser)]
#[command(name = "toolwire", version)]
struct Command {
    #[command(subcommand)]
    verb: AnyVerb,
}

#[derive(Subcommand)]
enum AnyVerb {
    /// Writes a connection file for this project, and build.rs if it is missing
    Add(add::Add),
    /// Saves each remote document and each MCP server's tools as a pin
    Sync(project::Sync),
    /// Prints what the build would say about the connections, and the generated names that an uncommitted pin changes
    Check(project::Check),
    #[command(flatten)]
    OnConnection(Box<Verb<flags::ConnectionFlags>>),
}

fn main() -> ExitCode {
    let verb = Command::parse().verb;
    exit_code(
        // Handing calls between workers doubles their cost, and long work has threads of its own.
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(Into::into)
            .and_then(|runtime| {
                let ended = runtime.block_on(run(verb));
                // A server that has been stopped may still be reading standard input, which nothing can interrupt.
                runtime.shutdown_timeout(std::time::Duration::from_millis(200));
                ended
            }),
    )
}

async fn run(verb: AnyVerb) -> Result<ExitCode> {
    match verb {
        AnyVerb::Add(add) => add.run().await,
        AnyVerb::Sync(sync) => sync.run().await,
        AnyVerb::Check(check) => check.run(),
        AnyVerb::OnConnection(verb) => {
            let session = match &*verb {
                // A program goes on after a denial, and needs its service for that. The denial itself does not.
                Verb::Answer { id, flags, .. }
                    if verb.needs_only_the_store() && flags.names_a_service() =>
                {
                    let bare = flags.store_session().await?;
                    if is_of_a_program(&bare, id).await {
                        flags.session(true, true).await.unwrap_or(bare)
                    } else {
                        bare
                    }
                }
                _ if verb.needs_only_the_store() => verb.flags().store_session().await?,
                _ if verb.flags().names_a_service() => {
                    let needs_tools = !matches!(*verb, Verb::Pauses { .. } | Verb::SignOut { .. });
                    verb.flags()
                        .session(needs_tools, verb.runs_programs())
                        .await?
                }
                _ => Command::command()
                    .error(
                        ErrorKind::MissingRequiredArgument,
                        "give --spec <FILE|URL> or --url <MCP_URL>",
                    )
                    .exit(),
            };
            if matches!(*verb, Verb::Pauses { .. }) && verb.flags().access.store.is_none() {
                eprintln!("warning: without --store there are no pauses to list");
            }
            // The default policy would let all further calls of the program through.
            if let Verb::Answer { id, flags, .. } = &*verb
                && flags.names_a_service()
                && !flags.has_approval()
                && is_of_a_program(&session, id).await
            {
                return Err(Error::new(
                    "this call is a program's, which goes on under this command's flags: give those of `run`, with --approval",
                ));
            }
            let ended = verb.run(&session, verb.flags().access.oauth).await;
            if ended.as_ref().is_ok_and(|code| *code == ExitCode::from(3))
                && verb.flags().access.store.is_none()
            {
                eprintln!(
                    "warning: without --store this pause ends with the process, and cannot be answered"
                );
            }
            ended
        }
    }
}
