//! Events at the command line: a few as notes, and with `--audit` each as a line of JSON.
#![allow(missing_docs)]

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::terminal::note;
use crate::{Error, Event, EventKind, Result, Session};

#[derive(Args)]
pub struct Audit {
    /// Appends each event to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
}

impl Audit {
    /// The file is opened first, so that nothing runs that could not be logged.
    pub(super) fn watch(&self, session: Session) -> Result<Session> {
        let Some(path) = &self.audit else {
            return Ok(session.with_listener(print_note));
        };
        let file = OpenOptions::new().create(true).append(true).open(path);
        let file =
            file.map_err(|error| Error::new(format!("cannot open `{}`: {error}", path.display())))?;
        Ok(session.with_listener(move |event| {
            print_note(event);
            // One write for each line keeps the lines of several processes whole.
            if let Err(error) = line(event).and_then(|line| (&file).write_all(line.as_bytes())) {
                note(&format!(
                    "warning: an event could not be written to the audit file: {error}"
                ));
            }
        }))
    }
}

/// Prints the events that concern whoever set the connection up. The model is not told of them.
fn print_note(event: &Event) {
    match &event.kind {
        EventKind::TokenRefused {
            sent_as: Some(place),
            ..
        } => note(&format!(
            "note: the server refused the token, which went in {place}; check the token and its prefix"
        )),
        EventKind::TokenRefused { .. } => {
            note("note: the server wants a credential, and no token was sent")
        }
        EventKind::GrantRefused {
            reason,
            description,
            ..
        } => note(&format!(
            "note: the provider refused to refresh the grant ({reason}) {}",
            description.as_deref().unwrap_or_default()
        )),
        EventKind::RateLimited { wait_ms, .. } if *wait_ms >= 1_000 => note(&format!(
            "note: waiting {} s, as the service asks",
            wait_ms / 1_000
        )),
        _ => {}
    }
}

/// A sign-in's link is for its user alone, and so is left out.
fn line(event: &Event) -> std::io::Result<String> {
    let mut event = event.clone();
    if let EventKind::InteractionOpened { pause } = &mut event.kind {
        pause.challenge = None;
    }
    Ok(serde_json::to_string(&event)? + "\n")
}
