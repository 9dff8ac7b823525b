//! `--audit`: each event as a line of JSON.
#![allow(missing_docs)]

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::verbs::note;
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
        let Some(path) = &self.audit else { return Ok(session) };
        let file = OpenOptions::new().create(true).append(true).open(path);
        let file = file.map_err(|error| Error::new(format!("cannot open `{}`: {error}", path.display())))?;
        Ok(session.with_listener(move |event| {
            // One write for each line keeps the lines of several processes whole.
            if let Err(error) = line(event).and_then(|line| (&file).write_all(line.as_bytes())) {
                note(&format!("warning: an event could not be written to the audit file: {error}"));
            }
        }))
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
