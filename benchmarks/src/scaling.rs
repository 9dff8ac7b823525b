//! How time and memory grow with ten times the tools, users or response size. Each size has a process of its own.

use std::time::{Duration, Instant};

use toolwire::{Auth, Connection, Context, Document, Registry, Token, Value, json};

use crate::calls::{Server, call};
use crate::{Result, again, first_line, median, peak_memory};

const SIZES: [(&str, usize); 4] = [
    ("tools-loaded", 2_000),
    ("tools-searched", 2_000),
    ("users", 1_000),
    ("items", 10_000),
];

pub fn table() -> Result {
    for (what, size) in SIZES {
        let ([time, peak], [more_time, more_peak]) =
            (measure(what, size)?, measure(what, 10 * size)?);
        println!(
            "{what}, {size} to {}: {time:.2} to {more_time:.2} ms ({:.1}x), {peak:.0} to {more_peak:.0} MiB ({:.1}x)",
            10 * size,
            more_time / time,
            more_peak / peak
        );
    }
    Ok(())
}

fn measure(what: &str, size: usize) -> Result<[f64; 2]> {
    let (mut times, mut peaks) = (Vec::new(), Vec::new());
    for _ in 0..7 {
        let mut child = again(&["scale", what, &size.to_string()])?.spawn()?;
        let (time, peak) = serde_json::from_str(&first_line(&mut child)?)?;
        child.wait()?;
        times.push(time);
        peaks.push(peak);
    }
    Ok([times, peaks].map(median))
}

pub async fn one(what: &str, size: usize) -> Result {
    let time = match what {
        "tools-loaded" => tools(size).await?.0,
        "tools-searched" => tools(size).await?.1,
        "users" => users(size).await?,
        _ => items(size).await?,
    };
    println!("{}", json!([time.as_secs_f64() * 1e3, peak_memory()?]));
    Ok(())
}

/// The time to read a document of that many operations, and the time of one warm search in it.
async fn tools(count: usize) -> Result<(Duration, Duration)> {
    let operation = |index: usize| {
        let summary = format!("List the kind{} items of group{}", index % 97, index % 89);
        let parameters =
            json!([{ "name": "limit", "in": "query", "schema": { "type": "integer" } }]);
        let get = json!({ "operationId": format!("list{index}"), "summary": summary, "parameters": parameters });
        (format!("/items{index}/{{id}}"), json!({ "get": get }))
    };
    let text = json!({ "openapi": "3.1.0", "paths": (0..count).map(operation).collect::<Value>() })
        .to_string();

    let started = Instant::now();
    let connection = Connection::openapi(Document::text(text)).description("Many operations.");
    let session = Registry::builder()
        .connection("api", connection)
        .build()?
        .session("chat");
    session.search("list kind5 items", 10).await?;
    let loaded = started.elapsed();
    for _ in 0..100 {
        session.search("list kind5 items", 10).await?;
    }
    Ok((loaded, (started.elapsed() - loaded) / 100))
}

/// Each user makes two calls, the second with their cached token.
async fn users(count: usize) -> Result<Duration> {
    let token = |context: Context| {
        Token::new(format!("token-of-{}", context.session_id()))
            .expires_in(Duration::from_secs(3600))
    };
    let server = Server::start()?;
    let registry = server.registry(Auth::token(token).for_user())?;
    call(&registry.session("warm-up").user("warm-up"), 1).await?;

    let started = Instant::now();
    for user in (0..count).chain(0..count).map(|user| user.to_string()) {
        call(&registry.session(&user).user(user), 1).await?;
    }
    Ok(started.elapsed())
}

async fn items(count: usize) -> Result<Duration> {
    let server = Server::start()?;
    let session = server.registry(Auth::token("a-token"))?.session("chat");
    call(&session, count).await?;

    let started = Instant::now();
    call(&session, count).await?;
    Ok(started.elapsed())
}
