//! One call of a program's, which takes the same steps as any other.

use std::sync::Arc;

use serde_json::{Value, json};
use toolwire_spec::json::excerpt;
use toolwire_spec::names::SEPARATOR;

use super::record::CallEnd;
use crate::answers::resume_if_ready;
use crate::backend::Sent;
use crate::base::{Audience, Reading, Shown, now};
use crate::call::{self, check_waiting};
use crate::directory::{Directory, no_such_tool};
use crate::pause::{Stage, StoredPause};
use crate::result::READ_TOOL;
use crate::sandbox::CallResult;
use crate::transport::{LongIntegers, prepare_json};
use crate::{Context, Effect, Error, ErrorKind, Limits, Outcome, Result, ToolCall};

/// A tool as a program has named it.
#[derive(Clone)]
pub(super) struct Found {
    pub name: String,
    pub may_write: bool,
}

/// How far a call has come.
pub(super) struct Made {
    pub outcome: Outcome,
    pub end: CallEnd,
    /// The input that an approver has put in the place of the program's.
    pub edited: Option<Value>,
}

/// It fails only if there is no such tool. What cannot be listed now is left to the call, and may be a write.
pub(super) async fn look_up(directory: &Directory, program: &Context, name: &str) -> Result<Found> {
    let unknown = match look_in_connection(directory, program, name).await {
        Err(error) if error.kind() == ErrorKind::UnknownTool => error,
        found => return found,
    };
    // A hyphen cannot follow a dot, so `_` stands for it too.
    let Some((written, tool)) = name.split_once(SEPARATOR) else {
        return Err(unknown);
    };
    let connections = directory.resolve(program, None).await.connections;
    match connections
        .keys()
        .find(|own| *own != written && own.replace('-', "_") == written)
    {
        Some(own) => look_in_connection(directory, program, &[own, SEPARATOR, tool].concat()).await,
        None => Err(unknown),
    }
}

async fn look_in_connection(directory: &Directory, program: &Context, name: &str) -> Result<Found> {
    let context = program.for_call(program.call_id().to_owned(), name.to_owned());
    let unknown = Found {
        name: name.to_owned(),
        may_write: true,
    };
    let connection = match directory.connection_of(&context).await {
        Err(error) if error.kind() == ErrorKind::UnknownTool => return Err(error),
        Ok(connection) if connection.name() != name => connection,
        _ => return Ok(unknown),
    };
    let surveyed = directory.survey(&context, [&connection].into_iter()).await;
    let Some((each, Ok(listing))) = surveyed.first().map(|each| (each, &each.listing)) else {
        return Ok(unknown);
    };
    let (index, name) = match listing.find(name) {
        Some(index) if name == READ_TOOL || listing.is_offered(index, context.offered()) => {
            (index, name)
        }
        _ => {
            let plain = name.replace('-', "_");
            let alike: Vec<_> = each
                .tools()
                .filter(|(_, own)| own.len() == name.len() && own.replace('-', "_") == plain)
                .collect();
            let [only] = alike[..] else {
                return Err(no_such_tool(name, each.tools().map(|(_, name)| name)));
            };
            only
        }
    };
    Ok(Found {
        name: name.to_owned(),
        may_write: listing.entry(index)?.definition.effect() != Effect::Read,
    })
}

/// JSON that a program has written.
pub(super) fn parse(json: &str, most_bytes: usize, limits: &Limits) -> Result<Value> {
    if json.len() > most_bytes {
        return Err(Error::of(
            ErrorKind::TooLarge,
            format!("a value of the program's is past the limit of {most_bytes} bytes"),
        ));
    }
    let unreadable =
        |error| Error::invalid(format!("a value of the program's cannot be read: {error}"));
    serde_json::from_str(&prepare_json(
        json,
        limits.response_values,
        LongIntegers::AsText,
    )?)
    .map_err(unreadable)
}

pub(super) async fn start(
    directory: Arc<Directory>,
    program: Context,
    id: String,
    call: ToolCall,
) -> Result<Made> {
    let sent = Sent::default();
    let reading = Reading {
        program: Some(id),
        ..Audience::Program.into()
    };
    let ending = call::start(&directory, &program, call, reading, &sent).await;
    Ok(Made::of(
        ending.into_outcome(&program).await?,
        sent.may_have_run(),
    ))
}

/// Takes a paused call as far as it goes. After an error it still waits.
pub(super) async fn resume(
    directory: Arc<Directory>,
    program: Context,
    pause_id: String,
) -> Result<Made> {
    let mut stored =
        StoredPause::load(&program.services().state, program.caller(), &pause_id).await?;
    if matches!(stored.stage(), Stage::Running | Stage::Settled) {
        return recall(&program, &stored).await;
    }
    check_waiting(&program, &mut stored).await?;
    let edited = edited_input(&stored);
    let sent = Sent::default();
    let is_approved = stored.approved.is_some();
    match resume_if_ready(&directory, &program, stored, &sent).await? {
        Outcome::Failed(error) if is_approved && error.is_retryable() && !sent.may_have_run() => {
            Err(error)
        }
        outcome => Ok(Made {
            edited,
            ..Made::of(outcome, sent.may_have_run())
        }),
    }
}

/// What has become of a paused call that is sent or settled.
pub(super) async fn recall(program: &Context, stored: &StoredPause) -> Result<Made> {
    let outcome = stored.outcome(&program.services().state).await?;
    let may_be_sent = matches!(&outcome, Outcome::Failed(error) if matches!(error.kind(), ErrorKind::App | ErrorKind::Tool));
    Ok(Made {
        edited: edited_input(stored),
        ..Made::of(outcome, may_be_sent)
    })
}

fn edited_input(stored: &StoredPause) -> Option<Value> {
    let is_edited = stored
        .approved
        .as_ref()
        .is_some_and(|approved| approved.is_edited);
    (is_edited && !stored.pause.input.is_null()).then(|| stored.as_sent().input)
}

impl Made {
    pub fn of(outcome: Outcome, was_sent: bool) -> Self {
        let end = match &outcome {
            Outcome::Done(output) => match output.status() {
                Some(500..) => CallEnd::MayHaveRun,
                Some(400..) => CallEnd::Failed,
                _ => CallEnd::Ran,
            },
            Outcome::Failed(error) if error.may_have_run() => CallEnd::MayHaveRun,
            Outcome::Failed(error) if was_sent && error.kind() == ErrorKind::Tool => {
                CallEnd::Failed
            }
            Outcome::Failed(_) if was_sent => CallEnd::MayHaveRun,
            _ => CallEnd::NotSent,
        };
        Self {
            outcome,
            end,
            edited: None,
        }
    }

    /// What the program's promise ends with.
    pub fn reply(self, call: usize, tool: &str, all: bool) -> CallResult {
        let thrown = |mut members: Value, message: &str| {
            members["message"] = format!("{tool}: {message}").into();
            members["mayHaveRun"] = (self.end == CallEnd::MayHaveRun).into();
            (true, members)
        };
        let (is_error, value) = match self.outcome {
            Outcome::Done(output) => {
                let status = output.status();
                let more = output.more().cloned();
                let holds_pages = output
                    .reply()
                    .http()
                    .is_some_and(|response| response.holds_pages);
                match (status, more, output.into_shown()) {
                    (Some(status @ 400..), _, shown) => {
                        let body = shown.into_body();
                        let message = format!(
                            "the server answered {status}: {}",
                            excerpt(&body.to_string(), 300)
                        );
                        thrown(
                            json!({ "kind": ErrorKind::Tool, "status": status, "body": body }),
                            &message,
                        )
                    }
                    // A part of a list must not look whole.
                    (_, Some(more), shown) => thrown(
                        json!({ "kind": ErrorKind::Tool, "body": shown.into_body(), "more": more }),
                        &more.note,
                    ),
                    (_, None, Shown::Response(envelope))
                        if all && (holds_pages || !envelope.body.is_array()) =>
                    {
                        thrown(
                            json!({ "kind": ErrorKind::Tool, "body": envelope.body, "more": null }),
                            "no list of items can be told in the result; the error's `body` has all that came",
                        )
                    }
                    (_, None, shown) if all => (false, shown.into_body()),
                    (_, None, shown) => (false, shown.into_json()),
                }
            }
            Outcome::Failed(error) => {
                let body = error
                    .partial()
                    .map(|partial| Shown::from_json(partial.clone()).into_body());
                thrown(
                    json!({ "kind": error.kind(), "body": body }),
                    &error.to_string(),
                )
            }
            Outcome::Paused(pause) => thrown(json!({}), &pause.prompt),
        };
        CallResult {
            call,
            is_error,
            json: value.to_string(),
            time: now(),
        }
    }
}
