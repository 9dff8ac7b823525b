//! Runs the processes one store operation at a time, in the order and with the faults that the seed gives.

use futures_util::FutureExt;
use tokio::task::JoinHandle;
use toolwire::InboxQuery;
use toolwire_testing::random::{Rng, pick};

use super::SCHEDULES_PER_SEED;
use super::actions::{self, Action, Call, SavedTurn};
use super::ledger::{Ledger, Run, Stage, member};
use super::processes::{Processes, runtime};
use super::world::{Access, Fate, OBSERVER, World};
use crate::prelude::*;

const MOST_OPERATIONS: usize = 1_000;

pub fn conversation(kinds: &[Processes], rng: &mut Rng, ignores_old: bool) -> Ledger {
    let processes = pick(rng, kinds);
    let mut world = World::default();
    let tool = *pick(rng, processes.names);
    for number in 0..rng.usize(1..=2) {
        let tool = if rng.bool() {
            tool
        } else {
            *pick(rng, processes.names)
        };
        world.ledger.calls.push(Call {
            id: format!("call_{number}"),
            tool,
            text: format!("text {number}"),
        });
    }
    world.ledger.trace.push(format!("{:?}", world.ledger.calls));
    world.ledger.is_one_turn = rng.u8(..4) == 0;
    let has_old_grant = rng.u8(..5) == 0;
    (world.ignores_old, world.has_grant, world.is_grant_revoked) =
        (ignores_old, has_old_grant, has_old_grant);
    let turn = Arc::new((
        processes.tools.clone(),
        actions::turn_of(&world.ledger.calls, world.ledger.is_one_turn).into(),
    ));
    *processes.access.world() = world;

    // Dropping the runtime drops what the crashed processes were doing.
    runtime().block_on(async {
        for _ in 0..SCHEDULES_PER_SEED {
            schedule(processes, rng, &turn).await;
            check_runs(&mut processes.access.world());
            check_lists(processes).await;
        }
    });
    std::mem::take(&mut processes.access.world().ledger)
}

async fn schedule(processes: &Processes, rng: &mut Rng, turn: &SavedTurn) {
    let access = &processes.access;
    {
        let ledger = &mut access.world().ledger;
        (ledger.runs, ledger.schedule) = (Default::default(), ledger.schedule + 1);
        ledger.saw("schedule");
    }
    let count = *pick(rng, &[2, 2, 2, 2, 2, 2, 2, 3, 3, OBSERVER]);
    // Switching at every operation keeps the processes in step, and switching seldom lets one overtake another.
    let (stays, has_faults) = (*pick(rng, &[0, 50, 85]), rng.u8(..5) < 2);
    let (mut tasks, mut last) = (Vec::<JoinHandle<()>>::new(), 0);
    for _ in 0..MOST_OPERATIONS {
        // Tokio's clock is paused, so this ends only when no task and no blocking thread can go on.
        tokio::time::sleep(Duration::from_millis(1)).await;
        let world = &mut *access.world();
        world
            .gates
            .retain(|gate| !gate.open.is_closed() && !world.ledger.runs[gate.process].has_crashed);
        if tasks.len() < count && (world.gates.is_empty() || rng.u8(..3) == 0) {
            tasks.push(start(processes, world, rng, tasks.len(), turn));
            continue;
        }
        if world.gates.is_empty() {
            let is_stuck = tasks
                .iter()
                .zip(&world.ledger.runs)
                .any(|(task, run)| !task.is_finished() && !run.has_crashed);
            world.ledger.forbid(is_stuck, "a process is stuck");
            let has_panicked = tasks
                .iter_mut()
                .filter_map(FutureExt::now_or_never)
                .any(|ended| ended.is_err_and(|error| error.is_panic()));
            return world.ledger.forbid(has_panicked, "a process panicked");
        }
        pass_time(world, rng);
        let same = world
            .gates
            .iter()
            .position(|gate| gate.process == last)
            .filter(|_| rng.u8(..100) < stays);
        let at = same.unwrap_or_else(|| rng.usize(..world.gates.len()));
        last = world.gates[at].process;
        let run = &mut world.ledger.runs[last];
        if has_faults && !run.is_dropped && rng.u8(..50) == 0 {
            run.is_dropped = true;
            world.ledger.trace.push(format!("  {last} is dropped"));
            tasks[last].abort();
            continue;
        }
        let gate = world.gates.remove(at);
        let fate = if has_faults {
            fate(&mut world.ledger, rng, last, gate.what)
        } else {
            Fate::Works
        };
        gate.open.send(fate).unwrap();
    }
    access
        .world()
        .ledger
        .forbid(true, "a schedule does not end");
}

fn start(
    processes: &Processes,
    world: &mut World,
    rng: &mut Rng,
    process: usize,
    turn: &SavedTurn,
) -> JoinHandle<()> {
    let (action, has_broken_policy) = (actions::choose(rng, &world.ledger), rng.u8(..16) == 0);
    world.ledger.trace.push(format!(
        "{process} starts {action:?}, broken policy: {has_broken_policy}"
    ));
    let known = world.ledger.pauses.len();
    world.ledger.runs[process] = Run {
        action: Some(action.clone()),
        has_broken_policy,
        known,
        ..Run::default()
    };
    let access = Access {
        process,
        ..processes.access.clone()
    };
    tokio::spawn(actions::perform(
        action,
        processes.registries[process].clone(),
        access,
        turn.clone(),
    ))
}

pub fn fate(ledger: &mut Ledger, rng: &mut Rng, process: usize, what: &str) -> Fate {
    let is_store = !matches!(what, "request" | "response");
    let (fate, situation) = match rng.u8(..if what == "swap" { 30 } else { 90 }) {
        0 if is_store => (
            Fate::FailsBefore,
            if what == "swap" {
                "error before a write"
            } else {
                "error in a read"
            },
        ),
        1 if what == "swap" => (Fate::FailsAfter, "error after a write"),
        2 => (Fate::CrashesBefore, "crash before an operation"),
        3 if is_store => (Fate::CrashesAfter, "crash after an operation"),
        _ => return Fate::Works,
    };
    ledger.saw(situation);
    ledger.runs[process].has_store_fault = true;
    ledger.runs[process].has_crashed = matches!(fate, Fate::CrashesBefore | Fate::CrashesAfter);
    fate
}

/// Now and then a pause expires, the lease on a sign-in runs out, or the server stops taking the token.
fn pass_time(world: &mut World, rng: &mut Rng) {
    let roll = rng.u8(..150);
    if roll > 2 || world.ledger.pauses.is_empty() {
        return;
    }
    let at = rng.usize(..world.ledger.pauses.len());
    let pause = &mut world.ledger.pauses[at];
    let key = pause.key.clone();
    match roll {
        0 if pause.stage != Stage::Settled => {
            pause.has_expired = true;
            let is_in_use = pause.moved_by.1 == world.ledger.schedule;
            world.ledger.saw_if(is_in_use, "expired while in use");
            world.ledger.trace.push(format!("    pause {at} expires"));
            world.let_pass(&key, "expires_at");
        }
        1 => world.let_pass(&key, "completing_until"),
        _ => world.is_grant_revoked = world.has_grant,
    }
}

/// What must hold once every process has ended or crashed.
fn check_runs(World { ledger, rows, .. }: &mut World) {
    for at in 0..ledger.pauses.len() {
        let pause = &ledger.pauses[at];
        let ((process, schedule), stage) = (pause.moved_by, pause.stage);
        let (run, is_recent) = (&ledger.runs[process], schedule == ledger.schedule);
        // Dropping a call that has not paused cancels it.
        let is_cancelled = run.is_dropped
            && matches!(run.action, Some(Action::Call(_) | Action::RunTurn))
            && at >= run.known;
        let is_left = is_recent && stage == Stage::Running;
        let (is_abandoned, has_crashed) = (
            is_left && !run.has_store_fault && !is_cancelled,
            run.has_crashed,
        );
        let is_spent = stage == Stage::Settled
            && pause.approved.is_some()
            && pause.receipt.is_none()
            && !(pause.is_refused || pause.has_expired)
            && member(&rows[&pause.key], "failure") != "authorization_failed";
        let is_missed = pause.stage == Stage::AwaitsSignIn
            && !is_recent
            && !pause.has_expired
            && ledger.runs.iter().any(|run| {
                !run.has_store_fault && run.to_ready.contains(&(at, pause.link.clone()))
            });
        ledger.saw_if(is_left && has_crashed, "crash left a call running");
        ledger.forbid(is_abandoned, "a call was left running without a fault");
        ledger.forbid(is_spent, "an approval was spent, and nothing was sent");
        ledger.forbid(
            is_missed,
            "a sign-in did not ready a pause that waited for its grant",
        );
    }
}

async fn check_lists(processes: &Processes) {
    let (mut approvals, mut unsettled) = (Vec::new(), Vec::new());
    {
        let world = processes.access.world();
        // Looking takes time, so a schedule that has moved no pause is left to the next look.
        let ledger = &world.ledger;
        if ledger.schedule < SCHEDULES_PER_SEED
            && ledger
                .pauses
                .iter()
                .all(|pause| pause.moved_by.1 != ledger.schedule)
        {
            return;
        }
        for pause in ledger
            .pauses
            .iter()
            .filter(|pause| pause.stage != Stage::Settled)
        {
            if pause.stage == Stage::Running
                || member(&world.read(&pause.key).unwrap(), "expires_at") != "1"
            {
                approvals.extend((pause.stage == Stage::AwaitsApproval).then(|| pause.id.clone()));
                unsettled.push(pause.id.clone());
            }
        }
    }
    let session = actions::session(&processes.registries[OBSERVER]);
    let mut listed: Vec<String> = session
        .pauses()
        .await
        .unwrap()
        .into_iter()
        .map(|pause| pause.id)
        .collect();
    let (mut inbox, mut query) = (Vec::new(), Some(InboxQuery::new().limit(1)));
    while let Some(asked) = query {
        let page = session.inbox(asked.clone()).await.unwrap();
        inbox.extend(page.pauses.into_iter().map(|pause| pause.id));
        query = page.next.map(|next| asked.after(next));
    }
    [&mut approvals, &mut unsettled, &mut listed, &mut inbox]
        .into_iter()
        .for_each(|ids| ids.sort());
    let ledger = &mut processes.access.world().ledger;
    ledger.saw_if(inbox.len() > 1, "inbox had several pages");
    ledger.forbid(
        inbox != approvals,
        "the inbox does not hold exactly the open approvals",
    );
    ledger.forbid(
        listed != unsettled,
        "`pauses` does not give exactly the calls that have not ended",
    );
}
