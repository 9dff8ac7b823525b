//! A resolver or a server that fails or hangs costs only itself.

use toolwire::{Connections, Session};
use toolwire_testing::mcp;

use crate::prelude::*;

async fn unavailable(session: &Session) -> Vec<String> {
    session
        .search("notes", 1)
        .await
        .unwrap()
        .unavailable
        .into_iter()
        .map(|each| each.connection)
        .collect()
}

fn failing_map() -> Connection {
    Connection::dynamic(|_: Context| {
        Err::<Vec<(String, Connection)>, _>(Error::new("the directory is down"))
    })
}

#[tokio::test]
async fn a_failed_resolver_takes_only_the_names_that_it_could_give() {
    let server = Mock::ok().await;
    let failing_one = || {
        Connection::dynamic(|_: Context| Err::<Connection, _>(Error::new("the directory is down")))
    };
    let cases = [
        ("own", failing_one(), vec!["own"], [true, true]),
        ("api", failing_one(), vec!["api"], [false, true]),
        ("map", failing_map().replaces([]), vec!["map"], [true, true]),
        (
            "map",
            failing_map().replaces(["crm"]),
            vec!["crm", "map"],
            [true, false],
        ),
        (
            "map",
            failing_map(),
            vec!["api", "crm", "map"],
            [false, false],
        ),
    ];
    for (name, resolver, expected, working) in cases {
        let session = session_of(
            with(notes(&server.url))
                .connection("crm", notes(&server.url))
                .connection(name, resolver),
        );
        assert_eq!(unavailable(&session).await, expected);
        for (tool, works) in ["api__read", "crm__read"]
            .into_iter()
            .zip(working)
            .chain([(&*format!("{name}__read"), false)])
        {
            match call(&session, tool, json!({})).await {
                Outcome::Done(_) => assert!(works, "{name} {tool}"),
                other => {
                    assert!(
                        !works && other.failed().to_string().contains("the directory is down"),
                        "{name} {tool}"
                    )
                }
            }
        }
    }
}

#[toolwire::connection(dynamic = |_| toolwire::Connections::default(), replaces = ["apj"])]
mod misspelt {}

#[tokio::test]
async fn a_resolver_replaces_only_what_it_has_named() {
    let (fixed, own) = (Mock::ok().await, Mock::ok().await);
    let resolver = Connection::dynamic(Connections::from(vec![("api", notes(&own.url))]))
        .private_network(true);
    let session = session_of(with(notes(&fixed.url)).connection("map", resolver.replaces([])));
    read(&session).await.done();
    assert_eq!(
        (unavailable(&session).await, own.count()),
        (vec!["map".to_owned()], 0)
    );
    assert_has(
        toolwire::registry![misspelt]
            .connection("api", notes(&own.url))
            .build()
            .unwrap_err(),
        &["did you mean `api`?"],
    );
}

#[tokio::test]
async fn a_stall_is_waited_for_once_and_forgotten_when_it_ends() {
    let (server, asked, gate) = (
        Mock::ok().await,
        Arc::new(AtomicUsize::new(0)),
        Arc::new(tokio::sync::Semaphore::new(0)),
    );
    let (counted, held) = (asked.clone(), gate.clone());
    let hanging = move |_: Context| {
        counted.fetch_add(1, SeqCst);
        let held = held.clone();
        async move { held.acquire().await.map_or(None::<Connection>, |_| None) }
    };
    let stalled = mcp::server(|_, method| {
        (method == "tools/list").then(|| mcp::event_stream(mock::stalled("")))
    })
    .await;
    let builder = with(notes(&server.url))
        .connection("own", Connection::dynamic(hanging))
        .connection("slow", remote(&stalled));
    let session = session_of(builder.limits(limits(|limits| {
        limits.listing = Duration::from_millis(1500)
    })));
    read(&session).await.done();
    assert_eq!(asked.load(SeqCst), 0);

    for _ in 0..3 {
        assert_eq!(unavailable(&session).await, ["slow", "own"]);
        call(&session, "typo", json!({})).await.failed();
    }
    assert_eq!(asked.load(SeqCst), 1);
    gate.add_permits(1);
    tokio::time::sleep(Duration::from_millis(10)).await;
    assert_eq!(unavailable(&session).await, ["slow"]);
}
