//! What it costs to start a program: a new engine and its thread, the checks, and the result.

use std::time::Instant;

use toolwire::{ModelOutput, Outcome, ToolCall, json};

use crate::{Result, connections, median};

pub async fn start() -> Result {
    let session = connections::registry()
        .programs(ModelOutput::default())
        .build()?
        .session("chat");
    // It names a tool, so that the name is checked, and calls none.
    let code = "const items = []; for (const shelf of items) await tools.items__listItems({ shelf }); return 1;";
    let mut times = Vec::new();
    for _ in 0..1001 {
        let started = Instant::now();
        match session
            .call(ToolCall::new("connection_run", json!({ "code": code })))
            .await
        {
            Outcome::Done(_) => times.push(started.elapsed().as_secs_f64() * 1e3),
            other => return Err(format!("{other:?}").into()),
        }
    }
    println!(
        "a program that makes no call, from start to end: {:.2} ms",
        median(times)
    );
    Ok(())
}
