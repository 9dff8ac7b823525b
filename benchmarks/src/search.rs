//! Search over the compiled connections: from the start of a process, and warm.

use std::hint::black_box;
use std::time::Instant;

use toolwire::{Outcome, Session, ToolCall, json};

use crate::{Result, again, connections, first_line, median, peak_memory};

/// A search as a model makes it, to the text of its reply.
async fn search(session: &Session, query: &str) -> Result<String> {
    match session
        .call(ToolCall::new(
            "connection_search",
            json!({ "query": query }),
        ))
        .await
    {
        Outcome::Done(output) => Ok(output.value().to_string()),
        other => Err(format!("{other:?}").into()),
    }
}

pub async fn first() -> Result {
    let reply = search(
        &connections::registry().build()?.session("chat"),
        "list the items of a project",
    )
    .await?;
    println!("{} {reply}", peak_memory()?);
    Ok(())
}

pub fn cold() -> Result {
    let (mut times, mut peaks) = (Vec::new(), Vec::new());
    for _ in 0..101 {
        let started = Instant::now();
        let mut child = again(&["first-search"])?.spawn()?;
        let line = first_line(&mut child)?;
        times.push(started.elapsed().as_secs_f64() * 1e3);
        peaks.push(line.split(' ').next().unwrap_or_default().parse()?);
        child.wait()?;
    }
    println!(
        "process start to first search result: {:.1} ms, {:.1} MiB",
        median(times),
        median(peaks)
    );
    Ok(())
}

/// Reads one query from each line of standard input.
pub async fn warm() -> Result {
    let queries: Vec<String> = std::io::stdin().lines().collect::<std::io::Result<_>>()?;
    let (session, mut times) = (connections::registry().build()?.session("chat"), Vec::new());
    for query in queries.iter().cycle().take(101 * queries.len()) {
        let started = Instant::now();
        black_box(search(&session, query).await?);
        times.push(started.elapsed().as_secs_f64() * 1e3);
    }
    let repeated = times.split_off(queries.len());
    let tools = session.search("", 1).await?.searched;
    println!(
        "search in {tools} tools: {:.3} ms warm, {:.3} ms for a query's first time",
        median(repeated),
        median(times)
    );
    Ok(())
}
