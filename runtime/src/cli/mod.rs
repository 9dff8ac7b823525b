//! The verbs of the `toolwire` command, over an agent's own registry.
//!
//! It needs the `cli` feature.

mod audit;
mod output;
mod pauses;
mod signals;
mod sync;
mod terminal;
mod timeout;
mod tools;
mod verbs;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::{Registry, Session};
use timeout::Timeout;

/// Runs the verb that the process's arguments name: `tools`, `search`, `call`, `run`, `pauses`, `answer`, `health`, `sign-out`, `serve` or
/// `sync`.
///
/// ```no_run
/// # async fn example(registry: toolwire::Registry) -> std::process::ExitCode {
/// toolwire::cli::run(registry).await
/// # }
/// ```
pub async fn run(registry: Registry) -> ExitCode {
    let ended = match Command::parse().verb {
        AgentVerb::Shared(verb) => match verb.flags().session(&registry) {
            Ok(session) => verb.run(&session, false).await,
            Err(error) => Err(error),
        },
        AgentVerb::Sync {
            caller,
            name,
            check,
            folder,
        } => {
            let options = sync::SyncOptions {
                folder,
                check,
                headers: None,
                waits_for_sign_in: false,
            };
            sync::sync(&caller.session(&registry), name.as_deref(), &options).await
        }
    };
    terminal::exit_code(ended)
}

/// Works with this agent's tools.
#[derive(Parser)]
struct Command {
    #[command(subcommand)]
    verb: AgentVerb,
}

#[derive(Subcommand)]
enum AgentVerb {
    #[command(flatten)]
    Shared(verbs::Verb<Flags>),
    /// Saves each remote document and each MCP server's tools as a pin, using the connection's own credential
    Sync {
        #[command(flatten)]
        caller: Caller,
        /// Only this connection
        name: Option<String>,
        /// Writes nothing, and exits with 1 if a pin is out of date
        #[arg(long)]
        check: bool,
        /// The folder of the connection files
        #[arg(long, default_value = "agent/connections")]
        folder: PathBuf,
    },
}

#[derive(Args)]
struct Caller {
    /// The session's id
    #[arg(long, default_value = "command-line")]
    session: String,
    /// The tenant to act for
    #[arg(long, default_value = "", hide_default_value = true)]
    tenant: String,
    /// The id of the user to act for
    #[arg(long)]
    user: Option<String>,
    /// An attribute of that user, such as role=approver
    #[arg(long, value_name = "NAME=VALUE", requires = "user", value_parser = attribute)]
    attribute: Vec<(String, String)>,
    #[command(flatten)]
    timeout: Timeout,
}

impl Caller {
    fn session(&self, registry: &Registry) -> Session {
        let session = self.timeout.apply(
            registry
                .session(&self.session)
                .tenant(&self.tenant)
                .into_host(),
        );
        let Some(id) = &self.user else { return session };
        let mut user = crate::Principal::new(id);
        for (name, value) in &self.attribute {
            user = user.with_attribute(name, value);
        }
        session.user(user)
    }
}

fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name, `=` and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

#[derive(Args)]
struct Flags {
    #[command(flatten)]
    caller: Caller,
    /// Sends nothing, and makes up each reply from the document or pin. It needs no credential
    #[cfg(feature = "testing")]
    #[arg(long)]
    fake: bool,
}

impl Flags {
    fn session(&self, registry: &Registry) -> crate::Result<Session> {
        #[cfg(feature = "testing")]
        if self.fake {
            let faked = registry
                .to_builder()
                .fakes(&crate::testing::Fakes::new())
                .build()?;
            return Ok(self.caller.session(&faked));
        }
        Ok(self.caller.session(registry))
    }
}

/// What the `toolwire` binary builds on. Not part of the public API.
#[doc(hidden)]
pub mod internal {
    pub use super::sync::{SyncOptions, pull_document, sync};
    pub use super::terminal::exit_code;
    pub use super::timeout::Timeout;
    pub use super::verbs::Verb;

    /// Whether a program has made the paused calls of these ids, which have commas between them.
    pub async fn is_of_a_program(session: &crate::Session, pause_ids: &str) -> bool {
        session.is_of_a_program(pause_ids).await
    }

    /// The session as that of the command's own user, who holds the store.
    pub fn as_host(session: crate::Session) -> crate::Session {
        session.into_host()
    }

    /// The document as fakes will read it, so that it can be pulled for them beforehand.
    #[cfg(feature = "testing")]
    pub fn for_fakes(document: &crate::Document) -> crate::Document {
        document.with_samples()
    }
}
