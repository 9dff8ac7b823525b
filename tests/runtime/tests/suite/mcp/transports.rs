//! Child processes, and the older HTTP+SSE transport.

use std::sync::Mutex;

use axum::body::Body;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use toolwire_testing::mcp::{self, event_stream};
use toolwire_testing::random::{Rng, cases, mutate_bytes, pick};

use crate::prelude::*;

#[tokio::test]
async fn a_child_gets_only_its_own_environment_is_replaced_when_it_dies_and_is_reaped() {
    let connection = Connection::command([PEER])
        .description("A child.")
        .env("ROLE", "stdio")
        .env("KEY", Secret::new("hush"));
    let session = session(connection);
    let first = call(&session, "api__echo", json!({})).await.done();
    assert_eq!(
        first["env"],
        json!({ "KEY": "[redacted]", "ROLE": "stdio" })
    );
    assert!(
        call(&session, "api__echo", json!({ "text": "die" }))
            .await
            .failed()
            .may_have_run()
    );
    let second = call(&session, "api__echo", json!({})).await.done();
    assert_ne!(first["pid"], second["pid"]);

    drop(session);
    let is_there = |facts: &Value| {
        std::path::Path::new("/proc")
            .join(facts["pid"].to_string())
            .exists()
    };
    eventually("both children are gone", || {
        !is_there(&first) && !is_there(&second)
    })
    .await;
}

#[tokio::test]
async fn a_program_that_is_missing_is_named() {
    let error = call(
        &session(Connection::command(["no-such-program"]).description("Gone.")),
        "api__echo",
        json!({}),
    )
    .await
    .failed();
    assert_has(error, &["no-such-program", "cannot be started"]);
}

/// A server of the older transport. `write` turns each event into the chunks that are sent, and an empty chunk ends
/// the stream.
async fn legacy(
    endpoint: &str,
    write: impl FnMut(&str, &str) -> Vec<Vec<u8>> + Send + 'static,
) -> Mock {
    let (endpoint, state) = (
        endpoint.to_owned(),
        Mutex::new((write, None::<UnboundedSender<Vec<u8>>>)),
    );
    Mock::start(move |seen| {
        let (write, stream) = &mut *state.lock().unwrap();
        let (chunks, response) = match (
            seen.method.as_str(),
            seen.path(),
            mcp::method(seen).as_str(),
        ) {
            ("GET", ..) => {
                let (sender, mut receiver) = unbounded_channel::<Vec<u8>>();
                *stream = Some(sender);
                let chunks = futures_util::stream::poll_fn(move |waker| {
                    receiver.poll_recv(waker).map(|chunk| {
                        chunk
                            .filter(|chunk| !chunk.is_empty())
                            .map(std::io::Result::Ok)
                    })
                });
                (
                    write("endpoint", &endpoint),
                    event_stream(Body::from_stream(chunks)),
                )
            }
            (_, "/messages", method) => {
                let result = match method {
                    "initialize" => mcp::initialized(),
                    "tools/list" => json!({ "tools": [mcp::tool("echo")] }),
                    "tools/call" => {
                        json!({ "structuredContent": seen.json()["params"]["arguments"] })
                    }
                    _ => return reply(202, &[], ""),
                };
                (
                    write("message", &mcp::message(seen, result).to_string()),
                    reply(202, &[], ""),
                )
            }
            _ => return reply(405, &[], ""),
        };
        chunks
            .into_iter()
            .for_each(|chunk| drop(stream.as_ref().unwrap().send(chunk)));
        response
    })
    .await
}

/// The event in any form that the standard allows.
fn written(rng: &mut Rng, name: &str, data: &str) -> Vec<u8> {
    let (end, space) = (*pick(rng, &["\n", "\r\n"]), *pick(rng, &["", " "]));
    let noise = pick(
        rng,
        &[
            "",
            ": ping\n\n",
            "event: other\ndata: x\n\n",
            "id: 7\n",
            "retry: 10\n",
            "data: no JSON\n\n",
        ],
    );
    let data = if rng.bool() {
        data.replacen(",\"", ",\ndata:\"", 1)
    } else {
        data.to_owned()
    };
    format!("{noise}event:{space}{name}\ndata:{space}{data}\n\n")
        .replace('\n', end)
        .into_bytes()
}

fn cut(rng: &mut Rng, bytes: &[u8]) -> Vec<Vec<u8>> {
    bytes.chunks(rng.usize(1..60)).map(<[u8]>::to_vec).collect()
}

#[tokio::test]
async fn the_event_reader_takes_every_valid_stream_and_ends_on_any_other() {
    for case in cases(40) {
        let mut rng = case.rng.clone();
        let broken_at = rng.bool().then(|| rng.usize(..4));
        let mut events = 0..;
        let server = legacy("/messages?session=1", move |name, data| {
            let mut bytes = written(&mut rng, name, data);
            if events.next() != broken_at {
                return cut(&mut rng, &bytes);
            }
            mutate_bytes(&mut rng, &mut bytes);
            [cut(&mut rng, &bytes), vec![Vec::new()]].concat()
        })
        .await;
        let input = json!({ "text": "é: \n\ndata" });
        match call(
            &session(remote(&server).timeout(Duration::from_secs(30))),
            "api__echo",
            input.clone(),
        )
        .await
        {
            outcome if broken_at.is_none() => assert_eq!(outcome.done(), input),
            Outcome::Failed(error) => assert_ne!(error.kind(), ErrorKind::Timeout),
            _ => {}
        }
        assert!(mcp::requests(&server, "tools/call").len() <= 1);
    }
}

#[tokio::test]
async fn an_endpoint_on_another_origin_gets_no_token() {
    let other = Mock::ok().await;
    let server = legacy(&other.url, |name, data| {
        vec![format!("event: {name}\ndata: {data}\n\n").into_bytes()]
    })
    .await;
    call(
        &session(remote(&server).auth(Auth::token("token"))),
        "api__echo",
        json!({}),
    )
    .await
    .failed();
    assert_eq!(other.count(), 0);
}
