//! What programs cost: to start one, for each of its calls, and for each approval.

use std::time::Instant;

use toolwire::{Answer, Approval, Auth, ModelOutput, Outcome, Session, ToolCall, json};

use crate::calls::{Server, call};
use crate::{Result, connections, median};

const CALLS: usize = 500;
const LIST: &str = "tools.items__listItems({ shelf: 'top', count: 1 })";

pub async fn start() -> Result {
    let server = Server::start()?;
    let session = open_session(&server, Approval::never())?;
    let start = time_to_start(&session).await?;
    println!("a program that makes no call, from start to end: {start:.2} ms");
    let added = added_to_a_call(&session, start).await?;
    println!("a program's call takes longer than a model's by: {added:.3} ms");

    let session = open_session(&server, Approval::always())?;
    let in_turn = |count| format!("for (let n = 0; n < {count}; n++) await {LIST};");
    let together =
        |count| format!("await Promise.all(Array.from({{ length: {count} }}, () => {LIST}));");
    for (shape, few, many) in [
        ("in turn", in_turn(20), in_turn(200)),
        ("together", together(20), together(200)),
    ] {
        let few = time_to_approve(&session, &few).await?;
        let many = time_to_approve(&session, &many).await?;
        let ratio = many / few;
        println!(
            "approving calls that wait {shape}, one at a time: 20 in {few:.0} ms, 200 in {many:.0} ms, {ratio:.0} times as long"
        );
    }
    Ok(())
}

fn open_session(server: &Server, approval: Approval) -> Result<Session> {
    let registry = connections::registry()
        .configure("items", |items| {
            let items = items.base_url(&server.url).approval(approval);
            items.auth(Auth::token("a-token-of-the-usual-length-0123456789"))
        })
        .programs(ModelOutput::default());
    Ok(registry.build()?.session("chat").user("user"))
}

/// Runs the program to its end, approving each call that waits, and gives the time in milliseconds.
async fn run(session: &Session, code: &str) -> Result<f64> {
    let started = Instant::now();
    let program = ToolCall::new("connection_run", json!({ "code": code }));
    let mut outcome = session.call(program).await;
    loop {
        match outcome {
            Outcome::Done(_) => return Ok(milliseconds_since(started)),
            Outcome::Paused(pause) => outcome = session.answer(&pause.id, Answer::Approve).await?,
            Outcome::Failed(error) => return Err(error.into()),
        }
    }
}

/// A new worker process and engine, the checks, and the result.
async fn time_to_start(session: &Session) -> Result<f64> {
    // It names a tool, so that the name is checked, and calls none.
    let code = format!("for (const shelf of []) await {LIST}; return 1;");
    let mut times = Vec::new();
    for _ in 0..1001 {
        times.push(run(session, &code).await?);
    }
    Ok(median(times))
}

/// The same calls one after the other, from a program and directly, in rounds that take turns.
async fn added_to_a_call(session: &Session, start: f64) -> Result<f64> {
    let code = format!("for (let n = 0; n < {CALLS}; n++) await {LIST};");
    let mut differences = Vec::new();
    for _ in 0..21 {
        let in_a_program = run(session, &code).await? - start;
        let started = Instant::now();
        for _ in 0..CALLS {
            call(session, 1).await?;
        }
        differences.push((in_a_program - milliseconds_since(started)) / CALLS as f64);
    }
    Ok(median(differences))
}

async fn time_to_approve(session: &Session, code: &str) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..5 {
        times.push(run(session, code).await?);
    }
    Ok(median(times))
}

fn milliseconds_since(started: Instant) -> f64 {
    started.elapsed().as_secs_f64() * 1e3
}
