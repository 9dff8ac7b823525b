//! Paused calls at the command line: asked about at a terminal, and printed elsewhere.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use super::signals::{end_at_a_signal, terminated};
use super::terminal::{note, print, printable};
use crate::{
    Answer, Error, ErrorKind, InboxQuery, Outcome, Pause, PauseKind, PauseStatus, Result, Session,
    ToolCall,
};

const PAUSED: u8 = 3;
/// How often a provider is asked about a device code. It is RFC 8628's default.
const PROVIDER_POLL: Duration = Duration::from_secs(5);
/// How often the store is asked whether a callback has come.
const STORE_POLL: Duration = Duration::from_millis(200);

/// Prints how the call ends, asking the user on the way if one is there. `file` is where the body goes.
pub(super) async fn finish(
    session: &Session,
    mut outcome: Outcome,
    waits_for_sign_in: bool,
    file: Option<&Path>,
) -> Result<ExitCode> {
    let at_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    loop {
        if outcome.is_repeat() {
            note("note: this call has been made before, and this is what became of it");
        }
        outcome = match outcome {
            Outcome::Done(output) => {
                let shown = match file {
                    Some(file) => super::output::save(session, output, file).await?,
                    None => output.into_value(),
                };
                print(&format!("{shown:#}"))?;
                return Ok(ExitCode::SUCCESS);
            }
            Outcome::Failed(error) => {
                if error.partial().is_some() || error.report().is_some() {
                    print(&format!("{:#}", Outcome::Failed(error.clone()).to_model()))?;
                }
                return Err(error);
            }
            Outcome::Paused(pause)
                if pause.kind == PauseKind::Approval
                    && pause.status == PauseStatus::Open
                    && at_terminal =>
            {
                session.answer(&pause.id, ask(&pause)?).await?
            }
            Outcome::Paused(pause)
                if pause.kind == PauseKind::SignIn && (at_terminal || waits_for_sign_in) =>
            {
                sign_in(session, &pause).await?
            }
            Outcome::Paused(pause) => {
                print_pause(session, &pause).await?;
                return Ok(ExitCode::from(PAUSED));
            }
        };
    }
}

/// Prints the pause, and under `beside` the other open pauses of its program.
async fn print_pause(session: &Session, pause: &Pause) -> Result<()> {
    let mut shown = json!({ "paused": pause });
    if pause.program.is_some() {
        let mut beside = session.pauses().await?;
        beside.retain(|other| {
            other.program == pause.program
                && other.id != pause.id
                && other.status == PauseStatus::Open
        });
        if !beside.is_empty() {
            shown["beside"] = json!(beside);
        }
    }
    print(&format!("{shown:#}"))
}

/// The pause with this id, unless it has ended.
async fn find(session: &Session, id: &str) -> Result<Option<Pause>> {
    Ok(session
        .pauses()
        .await?
        .into_iter()
        .find(|pause| pause.id == id))
}

/// Approving a sign-in means going on with it. Denying a call that is past its approval withdraws it.
pub(super) async fn answer(session: &Session, id: &str, answer: Answer) -> Result<Outcome> {
    let pause = find(session, id).await?;
    let is_sign_in = pause
        .as_ref()
        .is_some_and(|pause| pause.kind == PauseKind::SignIn);
    let is_ready = pause.is_some_and(|pause| pause.status == PauseStatus::Ready);
    let denies = matches!(answer, Answer::Deny | Answer::DenyWith(_));
    if denies && is_sign_in {
        session.withdraw(id).await?;
        return Err(Error::authorization_failed("sign_in_cancelled", false));
    }
    if denies && is_ready {
        match session.withdraw(id).await {
            Ok(()) => return session.outcome(id).await,
            // The call has been denied already, and it is its program that is ready.
            Err(error)
                if error.kind() == ErrorKind::Settled && session.is_of_a_program(id).await => {}
            Err(error) => return Err(error),
        }
    }
    // The first signal is ignored, as ending now would leave a call that has been sent with no record of its end.
    let listening = tokio::spawn(async {
        terminated().await;
        note("note: waiting for the call to end; interrupt again to give up");
    });
    let answered = if is_sign_in && answer == Answer::Approve {
        session.resume(id).await
    } else {
        session.answer_together(id.split(','), answer).await
    };
    listening.abort();
    tokio::spawn(end_at_a_signal());
    explain_what_is_left(session, id, &answered, denies).await;
    answered
}

/// Says what to do next, if an answer has not ended its call or program.
async fn explain_what_is_left(
    session: &Session,
    id: &str,
    answered: &Result<Outcome>,
    denies: bool,
) {
    let pause = find(session, id).await.unwrap_or_default();
    match (answered, pause.map(|pause| pause.status)) {
        (Err(_), Some(PauseStatus::Open)) => {
            note("note: the answer was not taken, and the pause is still open")
        }
        (Ok(Outcome::Failed(_)), Some(PauseStatus::Ready)) => note(
            "note: nothing was sent, and the approval stands; approve again to run the call, or deny it",
        ),
        (Ok(Outcome::Paused(pause)), Some(PauseStatus::Ready)) if pause.program.is_some() => note(
            "note: the approval stands, but another process has the program; if that has died, approve again in some minutes",
        ),
        _ if denies && !session.runs_programs() && session.is_of_a_program(id).await => note(
            "note: this call's program still waits; give this answer again with the flags of `run` to go on with it",
        ),
        _ => {}
    }
}

/// A signal cancels the program, which then says what it has written, and leaves no call waiting.
pub(super) async fn run_program(session: &Session, call: ToolCall) -> Outcome {
    let mut running = std::pin::pin!(session.call(call));
    let outcome = tokio::select! {
        biased;
        outcome = &mut running => outcome,
        () = terminated() => {
            session.cancel();
            running.await
        }
    };
    tokio::spawn(end_at_a_signal());
    outcome
}

pub(super) async fn list(session: &Session, inbox: bool, json: bool) -> Result<()> {
    let pauses = if inbox {
        whole_inbox(session).await?
    } else {
        session.pauses().await?
    };
    if json {
        return print(&format!("{:#}", json!(pauses)));
    }
    let word = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    for Pause {
        id,
        kind,
        status,
        tool,
        session_id,
        input,
        ..
    } in &pauses
    {
        let kind = word(json!(kind));
        let status = word(json!(status));
        print(&printable(&format!(
            "{id}  {kind}, {status}, in session {session_id}\n    {tool} {input}"
        )))?;
    }
    print(&format!("{} paused", pauses.len()))
}

async fn whole_inbox(session: &Session) -> Result<Vec<Pause>> {
    let mut pauses = Vec::new();
    let mut query = InboxQuery::new().answerable();
    loop {
        let page = session.inbox(query.clone()).await?;
        pauses.extend(page.pauses);
        match page.next {
            Some(next) => query = query.after(next),
            None => return Ok(pauses),
        }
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
    for line in [&pause.operation, &pause.summary].into_iter().flatten() {
        note(line);
    }
    for (name, value) in &pause.provided {
        note(&format!("{name} = {value}"));
    }
    note(&format!("{:#}\n{} [y/N]", pause.input, pause.prompt));
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    match line.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(Answer::Approve),
        _ => Ok(Answer::Deny),
    }
}

async fn sign_in(session: &Session, pause: &Pause) -> Result<Outcome> {
    let challenge = pause.challenge.clone().unwrap_or_default();
    note(&pause.prompt);
    for line in [
        &challenge.url,
        &challenge.user_code,
        &challenge.instructions,
    ]
    .into_iter()
    .flatten()
    {
        note(line);
    }
    loop {
        tokio::time::sleep(if challenge.polled {
            PROVIDER_POLL
        } else {
            STORE_POLL
        })
        .await;
        let Some(waiting) = find(session, &pause.id).await? else {
            return Err(Error::authorization_failed("sign_in_expired", true));
        };
        if challenge.polled || waiting.status != PauseStatus::Open {
            match session.resume(&pause.id).await? {
                Outcome::Paused(again) if again.challenge == pause.challenge => {}
                outcome => return Ok(outcome),
            }
        }
    }
}
