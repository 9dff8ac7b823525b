//! The same store, gates and faults for a program whose calls wait side by side. What was sent is taken from the tools
//! themselves, and held against what the people answered and against what the program says in the end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use toolwire::{LocalTool, ModelOutput, PauseStatus, Session};
use toolwire_testing::random::{Rng, cases, pick};

use super::actions::session;
use super::processes::runtime;
use super::schedule::fate;
use super::world::{Access, Fate, OBSERVER, World};
use crate::prelude::*;

const SEEDS: u64 = 300;
const SCHEDULES: usize = 5;
/// Each branch waits for an approval, and then makes a call that depends on the order in which the branches went on.
const CODE: &str = "const order = [], receipts = {}, salt = Math.random() + Date.now();
    await Promise.all(['a', 'b', 'c'].map(async (name) => {
        try {
            receipts[name] = await tools.gated({ name, salt });
            receipts[name + '2'] = await tools.free({ name: name + '2', place: order.push(name), salt });
        } catch (error) { receipts[name + '!'] = error.mayHaveRun; }
    }));
    return receipts;";

#[derive(Default)]
struct Facts {
    /// The name of each call that was sent, with its program.
    sent: Vec<(String, String)>,
    approved: BTreeSet<String>,
    refused: BTreeSet<String>,
    ends: Vec<Value>,
}

fn registry(access: &Access, facts: &Arc<Mutex<Facts>>) -> Registry {
    let tool = |name| {
        let (access, facts) = (access.clone(), facts.clone());
        LocalTool::new(
            name,
            "Writes.",
            move |_: Context, input: BTreeMap<String, Value>| {
                let (access, facts) = (access.clone(), facts.clone());
                async move {
                    facts.lock().unwrap().sent.push((
                        input["name"].as_str().unwrap().to_owned(),
                        input["salt"].to_string(),
                    ));
                    access.gate("response").await;
                    Ok(input["name"].clone())
                }
            },
        )
    };
    let builder = Registry::builder()
        .tool(tool("gated").approval(Approval::always()))
        .tool(tool("free"));
    builder
        .programs(ModelOutput::default())
        .store(access.clone())
        .build()
        .unwrap()
}

fn call() -> ToolCall {
    ToolCall::new("connection_run", json!({ "code": CODE })).with_id("call_0")
}

/// `pause` is the id of one that has been seen, with its call's name.
async fn act(
    session: Session,
    facts: Arc<Mutex<Facts>>,
    roll: u8,
    pause: Option<(String, String)>,
) {
    let outcome = match (pause, roll) {
        (None, _) | (_, 0..3) => Ok(session.call(call()).await),
        (Some((id, _)), 3..6) => session.resume(&id).await,
        (Some((id, name)), 6) => {
            return drop(
                session
                    .withdraw(&id)
                    .await
                    .map(|()| facts.lock().unwrap().refused.insert(name)),
            );
        }
        (Some((id, _)), 7..10) => session.answer(&id, Answer::Deny).await,
        (Some((id, name)), _) => {
            facts.lock().unwrap().approved.insert(name);
            session.answer(&id, Answer::Approve).await
        }
    };
    if let Ok(Outcome::Done(output)) = outcome {
        facts.lock().unwrap().ends.push(output.into_value());
    }
}

/// Runs the tasks one store operation at a time, until each has ended or crashed.
async fn settle(access: &Access, rng: &mut Rng, has_faults: bool) {
    loop {
        tokio::time::sleep(Duration::from_millis(1)).await;
        let world = &mut *access.world();
        world
            .gates
            .retain(|gate| !gate.open.is_closed() && !world.ledger.runs[gate.process].has_crashed);
        if world.gates.is_empty() {
            return;
        }
        let gate = world.gates.remove(rng.usize(..world.gates.len()));
        let fate = if has_faults && rng.bool() {
            fate(&mut world.ledger, rng, gate.process, gate.what)
        } else {
            Fate::Works
        };
        gate.open.send(fate).unwrap();
    }
}

/// One conversation. It gives the situations that came about.
fn conversation(rng: &mut Rng, ignores_old: bool) -> Result<Vec<&'static str>, String> {
    let (world, facts) = (
        Arc::new(Mutex::new(World::for_programs(ignores_old))),
        Arc::<Mutex<Facts>>::default(),
    );
    let accesses: Vec<Access> = (0..=OBSERVER)
        .map(|process| Access {
            world: world.clone(),
            process,
        })
        .collect();
    let sessions: Vec<Session> = accesses
        .iter()
        .map(|access| session(&registry(access, &facts)))
        .collect();
    let (observer, has_faults, mut seen) = (
        &accesses[OBSERVER],
        rng.bool(),
        Vec::<(String, String)>::new(),
    );
    for _ in 0..SCHEDULES {
        // Dropping the runtime drops what the crashed processes were doing.
        runtime().block_on(async {
            for session in &sessions[..rng.usize(1..=3)] {
                tokio::spawn(act(
                    session.clone(),
                    facts.clone(),
                    rng.u8(..30),
                    (!seen.is_empty()).then(|| pick(rng, &seen).clone()),
                ));
            }
            settle(observer, rng, has_faults).await;
            let mut pauses = sessions[OBSERVER].pauses().await.unwrap();
            // A program that waits for no person is listed under a call that has ended, which has no input.
            pauses.retain(|pause| !pause.input.is_null());
            let is_left = pauses.iter().any(|pause| pause.status != PauseStatus::Open);
            observer.world().ledger.forbid(
                is_left && !has_faults,
                "an approved call was left to nobody",
            );
            seen.extend(
                pauses
                    .into_iter()
                    .map(|pause| (pause.id, pause.input["name"].as_str().unwrap().to_owned())),
            );
            // The processes that are still waiting have crashed, and must not go on as they are dropped.
            observer
                .world()
                .ledger
                .runs
                .iter_mut()
                .for_each(|run| run.has_crashed = true);
        });
        let world = &mut *observer.world();
        let programs: Vec<String> = world
            .rows
            .keys()
            .filter(|key| key.contains("/program/"))
            .cloned()
            .collect();
        programs
            .iter()
            .for_each(|key| world.let_pass(key, "running_until"));
        (world.ledger.runs, world.gates) = Default::default();
    }

    let (facts, ledger) = (facts.lock().unwrap(), &mut observer.world().ledger);
    let names: BTreeSet<&str> = facts.sent.iter().map(|(name, _)| name.as_str()).collect();
    ledger.forbid(
        BTreeSet::from_iter(&facts.sent).len() < facts.sent.len(),
        "a call was sent twice",
    );
    ledger.forbid(names.len() < facts.sent.len(), "the program ran twice");
    ledger.forbid(
        names
            .iter()
            .any(|name| !facts.approved.contains(&name[..1])),
        "a call was sent without approval",
    );
    ledger.forbid(
        !has_faults && facts.ends.windows(2).any(|pair| pair[0] != pair[1]),
        "a program had two results",
    );
    ledger.saw_if(!facts.refused.is_empty(), "withdrawn");
    for (end, name) in facts
        .ends
        .iter()
        .flat_map(|end| ["a", "b", "c"].map(|name| (&end["result"], name)))
    {
        let (second, doubt) = (format!("{name}2"), &end[format!("{name}!")]);
        for name in [name, &second] {
            let (is_claimed, is_sent) = (end[name] == name, names.contains(name));
            ledger.forbid(
                is_claimed != is_sent && (is_claimed || doubt != true),
                "the result is not what was sent",
            );
        }
        ledger.saw_if(doubt == true, "call cut off by a crash");
        ledger.saw_if(doubt == false, "denial caught");
        ledger.saw_if(end[&second] == *second, "program ended after its approvals");
    }
    match ledger.broken.is_empty() {
        true => Ok(std::mem::take(&mut ledger.situations)),
        false => Err(format!(
            "{}\n{:?}\n{:?}",
            ledger.trace.join("\n"),
            facts.sent,
            facts.ends
        )),
    }
}

#[test]
fn no_schedule_makes_a_program_repeat_a_call_or_misreport_one() {
    let situations: Vec<_> = cases(SEEDS)
        .flat_map(|mut case| {
            conversation(&mut case.rng, false).unwrap_or_else(|trace| panic!("{trace}"))
        })
        .collect();
    for situation in [
        "program ended after its approvals",
        "call cut off by a crash",
        "denial caught",
        "withdrawn",
        "error after a write",
    ] {
        assert!(
            situations.contains(&situation),
            "this never came about: {situation}"
        );
    }
}

#[test]
fn a_store_whose_swap_is_not_atomic_is_caught() {
    assert!(cases(SEEDS).any(|mut case| {
        conversation(&mut case.rng, true).is_err_and(|trace| trace.contains("sent twice"))
    }));
}
