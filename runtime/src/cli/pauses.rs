//! Paused calls at the command line: asked about at a terminal, and printed elsewhere.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use super::verbs::{note, print};
use crate::{Answer, Error, Outcome, Pause, PauseKind, PauseStatus, Result, Session, ToolCall};

const PAUSED: u8 = 3;
/// RFC 8628's default for a device code, and how often the store is asked whether a callback has come.
const PROVIDER_POLL: Duration = Duration::from_secs(5);
const STORE_POLL: Duration = Duration::from_millis(200);

/// Prints how the call ends, asking the user on the way if one is there.
pub(super) async fn finish(session: &Session, mut outcome: Outcome, waits_for_sign_in: bool) -> Result<ExitCode> {
    let at_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    loop {
        outcome = match outcome {
            Outcome::Done(output) => return print(&format!("{:#}", output.value())).map(|()| ExitCode::SUCCESS),
            Outcome::Failed(error) => return Err(error),
            Outcome::Paused(pause) if pause.kind == PauseKind::Approval && at_terminal => {
                session.answer(&pause.id, ask(&pause)?).await?
            }
            Outcome::Paused(pause) if pause.kind == PauseKind::SignIn && (at_terminal || waits_for_sign_in) => {
                sign_in(session, &pause).await?
            }
            Outcome::Paused(pause) => {
                return print(&format!("{:#}", json!({ "paused": pause }))).map(|()| ExitCode::from(PAUSED));
            }
        };
    }
}

/// Signs in to each connection that asks for it, since listing tools never does.
pub(super) async fn sign_in_everywhere(session: &Session) -> Result<()> {
    for name in session.connection_names(None)? {
        let mut outcome = session.call(ToolCall::new(name, json!({}))).await;
        while let Outcome::Paused(pause) = &outcome {
            outcome = sign_in(session, pause).await?;
        }
        if let Outcome::Failed(error) = outcome {
            return Err(error);
        }
    }
    Ok(())
}

fn ask(pause: &Pause) -> Result<Answer> {
    note(&format!("{:#}\n{} [y/N]", pause.input, pause.prompt));
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(if ["y", "yes"].contains(&line.trim().to_lowercase().as_str()) { Answer::Approve } else { Answer::Deny })
}

async fn sign_in(session: &Session, pause: &Pause) -> Result<Outcome> {
    let challenge = pause.challenge.clone().unwrap_or_default();
    note(&pause.prompt);
    [&challenge.url, &challenge.user_code, &challenge.instructions].into_iter().flatten().for_each(|line| note(line));
    loop {
        tokio::time::sleep(if challenge.polled { PROVIDER_POLL } else { STORE_POLL }).await;
        let waiting = session.pauses().await?.into_iter().find(|open| open.id == pause.id);
        let waiting = waiting.ok_or_else(|| Error::authorization_failed("sign_in_expired", true))?;
        if challenge.polled || waiting.status != PauseStatus::Open {
            match session.resume(&pause.id).await? {
                Outcome::Paused(again) if again.challenge == pause.challenge => {}
                outcome => return Ok(outcome),
            }
        }
    }
}
