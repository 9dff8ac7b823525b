//! What the app and its people do, and what each may get back.

use toolwire::model::{ProviderTools, Turn, TurnState};
use toolwire::{Result, Session};
use toolwire_testing::random::{Rng, pick};

use super::ledger::{Ledger, Stage};
use super::world::Access;
use crate::prelude::*;

#[derive(Clone, Debug)]
pub struct Call {
    pub id: String,
    pub tool: &'static str,
    pub text: String,
}

/// A number is a place among the ledger's calls for `Call`, and else among its pauses.
#[derive(Clone, Debug)]
pub enum Action {
    Call(usize),
    RunTurn,
    BeginTurn,
    Answer(usize, Answer),
    Decide(usize, Answer),
    Resume(usize),
    Withdraw(usize),
    SignIn(usize),
    List,
}

/// Mostly something that takes a waiting pause further, so that the processes meet at it.
pub fn choose(rng: &mut Rng, ledger: &Ledger) -> Action {
    match any_action(rng, ledger) {
        Action::Call(_) if ledger.is_one_turn => Action::RunTurn,
        action => action,
    }
}

fn any_action(rng: &mut Rng, ledger: &Ledger) -> Action {
    let waiting: Vec<usize> = (0..ledger.pauses.len())
        .filter(|at| ledger.pauses[*at].stage != Stage::Settled)
        .collect();
    if waiting.is_empty() || rng.u8(..10) < 3 {
        return match rng.u8(..12) {
            0 => Action::RunTurn,
            1 | 2 if !ledger.pauses.is_empty() => Action::BeginTurn,
            3 if !ledger.pauses.is_empty() => Action::List,
            _ => Action::Call(rng.usize(..ledger.calls.len())),
        };
    }
    let at = if rng.bool() {
        waiting[0]
    } else {
        *pick(rng, &waiting)
    };
    let answer = match rng.u8(..8) {
        0 => Answer::Deny,
        1 => Answer::DenyWith(format!("reason {}", rng.u16(..))),
        2 | 3 => Answer::ApproveWith(json!({ "text": format!("edit {}", rng.u16(..)) })),
        _ => Answer::Approve,
    };
    match (ledger.pauses[at].stage, rng.u8(..12)) {
        (_, 0) => Action::Withdraw(at),
        (_, 1 | 2) => Action::Call(ledger.pauses[at].call),
        (Stage::AwaitsApproval, 3..6) => Action::Decide(at, answer),
        (Stage::AwaitsApproval, 6..) | (Stage::Ready, 3 | 4) => Action::Answer(at, answer),
        (Stage::AwaitsSignIn, 4..) => Action::SignIn(at),
        _ => Action::Resume(at),
    }
}

pub fn session(registry: &Registry) -> Session {
    registry.session("chat").user("u1")
}

/// The tools that the model was given, and its turn as the app last saved it.
pub type SavedTurn = Arc<(Arc<ProviderTools>, std::sync::Mutex<Turn>)>;

/// Without keys of its own, a turn is of version 1, whose calls are the same as those that are made one by one.
pub fn turn_of(calls: &[Call], has_own_keys: bool) -> Turn {
    let turn = Turn::new( calls.iter().map(
            |call| json!({ "type": "tool_use", "id": call.id, "name": call.tool, "input": { "text": call.text } }), ), );
    if has_own_keys {
        return turn;
    }
    let mut saved = json!(turn);
    saved["version"] = 1.into();
    serde_json::from_value(saved).unwrap()
}

pub async fn perform(action: Action, registry: Registry, access: Access, saved: SavedTurn) {
    let (session, process) = (session(&registry), access.process);
    let id = |at: usize| access.world().ledger.pauses[at].id.clone();
    let (at, result) = match action {
        Action::Call(call) => return make_call(&session, &access, call).await,
        Action::RunTurn => return run_turn(&session, &access, &saved).await,
        Action::BeginTurn => return drop(session.begin_turn().await),
        Action::List => {
            return drop((
                session.pauses().await,
                session.inbox(Default::default()).await,
            ));
        }
        Action::Answer(at, answer) => (at, session.answer(&id(at), answer).await),
        Action::Resume(at) => (at, session.resume(&id(at)).await),
        Action::SignIn(at) => (at, sign_in(&registry, &access, at).await),
        Action::Decide(at, answer) => {
            let denies = matches!(answer, Answer::Deny | Answer::DenyWith(_));
            let is_taken = session.decide(&id(at), answer).await.is_ok();
            return check_refusal(&mut access.world().ledger, at, denies && is_taken);
        }
        Action::Withdraw(at) => {
            let withdrawn = session.withdraw(&id(at)).await;
            let ledger = &mut access.world().ledger;
            let is_lost = withdrawn
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::Settled)
                && !matches!(ledger.pauses[at].stage, Stage::Running | Stage::Settled);
            ledger.forbid(is_lost, "a call that still waits could not be withdrawn");
            return check_refusal(ledger, at, withdrawn.is_ok());
        }
    };
    let ledger = &mut access.world().ledger;
    ledger.trace.push(format!(
        "  {process} is given {:?}",
        result
            .as_ref()
            .map(|outcome| outcome.to_model().to_string())
    ));
    if let Ok(outcome) = result {
        check_outcome(ledger, process, at, &outcome);
    }
}

fn check_refusal(ledger: &mut Ledger, at: usize, is_taken: bool) {
    ledger.forbid(
        is_taken && !ledger.pauses[at].is_refused,
        "a denial or withdrawal was taken, and not recorded",
    );
}

async fn sign_in(registry: &Registry, access: &Access, at: usize) -> Result<Outcome> {
    let state = access.world().ledger.pauses[at]
        .link
        .clone()
        .unwrap_or_default();
    let pause = registry
        .callback(
            [
                ("state".to_owned(), state),
                ("code".into(), "a code".into()),
            ]
            .into(),
            None,
        )
        .await?;
    registry.session_of(&pause).resume(&pause.id).await
}

/// Holds for whoever gets an outcome of this pause.
fn check_outcome(ledger: &mut Ledger, process: usize, at: usize, outcome: &Outcome) {
    let (run, pause) = (&ledger.runs[process], &mut ledger.pauses[at]);
    if pause.stage == Stage::Settled
        && pause.moved_by == (process, ledger.schedule)
        && !run.has_store_fault
    {
        pause.first_outcome = Some(outcome.to_model());
    }
    match outcome {
        Outcome::Paused(given) => {
            let is_other = given.id != pause.id;
            ledger.forbid(is_other, "a call was given another pause than its own");
        }
        Outcome::Done(output) => {
            let is_other = pause
                .receipt
                .is_none_or(|receipt| output.value()["receipt"] != receipt);
            let is_mismarked =
                outcome.is_repeat() == pause.receipt.is_some_and(|own| run.receipts.contains(&own));
            ledger.forbid(is_other, "a call was given another result than its own");
            ledger.forbid(
                is_mismarked,
                "a result is wrongly marked as a repeat, or as none",
            );
        }
        Outcome::Failed(error) => {
            let is_postponed =
                error.is_retryable() && pause.approved.is_some() && pause.stage == Stage::Ready;
            let is_false_end =
                error.to_string().contains("has ended") && pause.stage != Stage::Settled;
            let is_stale =
                outcome.is_repeat() && !error.may_have_run() && pause.stage != Stage::Settled;
            ledger.saw_if(is_postponed, "approval outlived a fault");
            ledger.forbid(
                is_false_end || is_stale,
                "a call that goes on was said to have ended",
            );
        }
    }
}

async fn make_call(session: &Session, access: &Access, at: usize) {
    let (call, before) = {
        let ledger = &access.world().ledger;
        let earlier = ledger
            .pauses
            .iter()
            .enumerate()
            .rfind(|(_, pause)| pause.call == at);
        (
            ledger.calls[at].clone(),
            earlier.map(|(at, pause)| (at, pause.first_outcome.clone(), pause.link.clone())),
        )
    };
    let outcome = session
        .call(ToolCall::new(call.tool, json!({ "text": call.text })).with_id(call.id))
        .await;
    let (process, ledger) = (access.process, &mut access.world().ledger);
    ledger
        .trace
        .push(format!("  {process} is given {}", outcome.to_model()));
    if ledger.runs[process].has_store_fault {
        return;
    }
    let error = if let Outcome::Failed(error) = &outcome {
        Some(error)
    } else {
        None
    };
    let is_settled = error.is_some_and(|error| error.kind() == ErrorKind::Settled);
    let has_released = ledger
        .pauses
        .iter()
        .any(|pause| pause.call == at && pause.is_released);
    ledger.forbid(
        is_settled && !outcome.is_repeat() && !has_released,
        "a repeat failed for losing a race",
    );

    let Some((earlier, first_outcome, link)) =
        before.filter(|(at, ..)| !ledger.pauses[*at].is_released)
    else {
        return;
    };
    let pause = &ledger.pauses[earlier];
    if pause.has_expired {
        return;
    }
    let (is_paused, is_later) = (
        matches!(outcome, Outcome::Paused(_)),
        pause.has_seen_a_new_turn,
    );
    ledger.saw_if(
        is_paused && link.is_some() && link == pause.link,
        "link outlived a repeat",
    );
    ledger.saw_if(is_paused, "repeat gave the pause");
    ledger.saw_if(
        is_paused && is_later,
        "repeat of a waiting call in a later turn",
    );
    ledger.saw_if(
        is_settled && error.is_some_and(Error::may_have_run),
        "repeat of a running call",
    );
    if let Some(first) = first_outcome {
        ledger.saw("repeat gave the first outcome");
        ledger.forbid(
            outcome.to_model() != first || !outcome.is_repeat(),
            "a repeat did not give the first outcome",
        );
    }
    check_outcome(ledger, process, earlier, &outcome);
}

async fn run_turn(session: &Session, access: &Access, saved: &SavedTurn) {
    let (tools, saved) = &**saved;
    let mut turn = saved.lock().unwrap().clone();
    let state = session.run_turn(tools, &mut turn).await;
    *saved.lock().unwrap() = turn;
    let ledger = &mut access.world().ledger;
    if let Ok(TurnState::Ended(results)) = state {
        let is_in_order = results
            .iter()
            .map(|result| result["tool_use_id"].as_str())
            .eq(ledger.calls.iter().map(|call| Some(&*call.id)));
        ledger.forbid(!is_in_order, "a turn's results are not those of its calls");
        ledger.saw_if(!ledger.pauses.is_empty(), "turn ended after a pause");
    }
}
