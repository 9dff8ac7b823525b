//! No program outlasts its limits, or keeps its place from the next.

use super::{run, running, shop};
use crate::prelude::*;

#[tokio::test]
async fn each_runaway_ends_and_gives_its_place_up() {
    let (_server, connection) = shop().await;
    let [hasty, session] = [Duration::from_millis(200), HOUR].map(|computing| {
        let small = |it: &mut Limits| {
            (
                it.programs,
                it.program_computing,
                it.program_heap_bytes,
                it.program_calls,
            ) = (1, computing, 4 << 20, 5);
            it.call = Duration::from_secs(60);
        };
        session_of(running(connection.clone()).limits(limits(small)))
    });
    for (code, words) in [
        ("for (;;) try { for (;;); } catch {}", "computed for"),
        ("/^(a+)+$/.test('a'.repeat(64) + '!')", "computed for"),
        ("for (;;) await 0", "computed for"),
        (
            "for (;;) try { new Promise(() => { for (;;); }) } catch {}",
            "computed for",
        ),
        (
            "const spin = () => { for (;;); }, around = (f) => () => { for (;;) try { Promise.try(f) } catch {} }; around(around(spin))()",
            "computed for",
        ),
        (
            "const f = () => Promise.resolve({ then() { for (;;); } }).catch(f); await f()",
            "computed for",
        ),
        (
            "Error.prepareStackTrace = () => { for (;;); }; for (;;) new Error()",
            "computed for",
        ),
        (
            "const all = []; for (;;) all.push(new ArrayBuffer(1e5))",
            "out of memory",
        ),
        ("const f = () => [f()]; f()", "stack"),
        ("JSON.parse('['.repeat(1e6))", "line 1"),
        (
            "let deep = []; for (let n = 0; n < 200; n++) deep = [deep]; return deep",
            "cannot be read",
        ),
        ("for (;;) tools.api__get({ id: 1 })", "at most 5 calls"),
        (
            "const text = 'x'.repeat(1e6); for (;;) tools.api__get({ text })",
            "too much memory",
        ),
        ("await new Promise(() => {})", "nothing will settle"),
        ("await import('os')", "os"),
        ("}); (function () {", "closes nothing"),
        (&" ".repeat(300_000), "past the limit"),
    ] {
        let error = run(
            if words == "computed for" {
                &hasty
            } else {
                &session
            },
            code,
        )
        .await
        .failed();
        assert!(error.to_string().contains(words), "{code}: {error}");
    }
    let logs = run(
        &session,
        "for (let n = 0; n < 2000; n++) console.log('line', n)",
    )
    .await
    .done()["logs"]
        .to_string();
    assert!(logs.len() < 5_000 && logs.contains("left out"));
}

#[tokio::test]
async fn a_program_that_is_cancelled_or_late_stops_and_no_more_calls_than_the_limit_run_at_once() {
    let server = Mock::start_async(|_| std::future::pending()).await;
    let few = |it: &mut Limits| {
        (it.programs, it.program_calls_at_once, it.program_computing) = (1, 2, HOUR)
    };
    let session = session_of(running(notes(&server.url)).limits(limits(few)));
    let cancel = async {
        eventually("two calls are under way", || server.count() == 2).await;
        session.cancel();
    };
    let (outcome, ()) = tokio::join!(
        run(
            &session,
            "await Promise.all([1, 2, 3].map(text => tools.api__write({ text })))"
        ),
        cancel
    );
    assert_eq!(
        outcome.to_model()["writes"]["mayHaveRun"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        (outcome.failed().kind(), server.count()),
        (ErrorKind::Cancelled, 2)
    );

    assert!(
        tokio::time::timeout(Duration::from_millis(50), run(&session, "for (;;);"))
            .await
            .is_err()
    );
    assert_eq!(run(&session, "return 1").await.done()["result"], 1);
    let late = session_of(
        running(notes(&server.url)).limits(limits(|it| it.call = Duration::from_millis(100))),
    );
    assert_eq!(
        run(&late, "for (;;);").await.failed().kind(),
        ErrorKind::Timeout
    );
}
