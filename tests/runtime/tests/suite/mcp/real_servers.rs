//! Servers that others wrote.

use toolwire_testing::servers::{EVERYTHING, NODE, everything, fastmcp, free_port, path};

use crate::prelude::*;

fn at(url: String) -> Connection {
    Connection::mcp(url).description("A server.")
}

#[tokio::test]
#[ignore = "needs server-everything: run tests/servers/install"]
async fn the_reference_server_works_over_all_three_transports() {
    let (http, sse) = (
        everything("streamableHttp", free_port()).await,
        everything("sse", free_port()).await,
    );
    let stdio = Connection::command([path(NODE), path(EVERYTHING)]).description("A child.");
    for connection in [at(http.url("/mcp")), at(sse.url("/sse")), stdio] {
        let events = Events::default();
        let session = session_of(events.watch(with(connection)));
        assert_eq!(
            session
                .search("sum of two numbers", 1)
                .await
                .unwrap()
                .results[0]
                .tool,
            "api__get-sum"
        );
        assert_has(
            call(&session, "api__get-sum", json!({ "a": 2, "b": 3 }))
                .await
                .done(),
            &["is 5"],
        );
        assert_eq!(
            call(&session, "api__get-tiny-image", json!({}))
                .await
                .done()[1]["type"],
            "image"
        );
        assert!(
            call(
                &session,
                "api__get-structured-content",
                json!({ "location": "Chicago" })
            )
            .await
            .done()["humidity"]
                .is_number()
        );
        call(
            &session,
            "api__trigger-long-running-operation",
            json!({ "duration": 0.3, "steps": 3 }),
        )
        .await
        .done();
        assert!(events.outline().contains(&"progress".to_owned()));
    }
}

#[tokio::test]
#[ignore = "needs FastMCP: run tests/servers/install"]
async fn a_python_server_works_over_both_http_transports() {
    for (transport, path) in [("http", "/mcp"), ("sse", "/sse")] {
        let server = fastmcp(transport).await;
        let session = session(at(server.url(path)));
        let doubled = call(
            &session,
            "api__double",
            json!({ "size": { "width": 2, "height": 3 } }),
        )
        .await
        .done();
        assert_eq!(doubled, json!({ "width": 4, "height": 6 }));
        assert_has(
            call(&session, "api__refuse", json!({ "reason": "not today" }))
                .await
                .failed(),
            &["not today"],
        );
    }
}

/// How many of this process's sockets are connected to the port.
fn sockets_to(port: u16) -> usize {
    let links = std::fs::read_dir("/proc/self/fd")
        .unwrap()
        .filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
    let own: Vec<String> = links.map(|link| link.display().to_string()).collect();
    let table = std::fs::read_to_string("/proc/self/net/tcp").unwrap();
    let rows = table
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| {
        row[2].ends_with(&format!(":{port:04X}")) && own.contains(&format!("socket:[{}]", row[9]))
    })
    .count()
}

#[tokio::test]
#[ignore = "needs server-everything: run tests/servers/install"]
async fn a_server_that_is_killed_during_a_thousand_calls_leaves_nothing_behind() {
    let (port, ended) = (free_port(), AtomicUsize::new(0));
    let server = everything("streamableHttp", port).await;
    let session = session(at(server.url("/mcp")).timeout(Duration::from_secs(60)));
    let caller = async |_| {
        let mut done = 0;
        for number in 0..50 {
            match call(
                &session,
                "api__echo",
                json!({ "message": number.to_string() }),
            )
            .await
            {
                Outcome::Failed(error) => {
                    assert_eq!(error.kind(), ErrorKind::Transport, "{error}");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                outcome => {
                    assert_eq!(outcome.done(), format!("Echo: {number}"));
                    done += 1;
                }
            }
            ended.fetch_add(1, SeqCst);
        }
        done
    };
    let restart = async {
        eventually("calls are under way", || ended.load(SeqCst) >= 200).await;
        drop(server);
        everything("streamableHttp", port).await
    };
    let (done, _server) = tokio::join!(join_all((0..20).map(caller)), restart);
    assert!(
        (500..1000).contains(&done.iter().sum::<usize>()),
        "{done:?}"
    );

    assert!(sockets_to(port) > 0);
    drop(session);
    let runtime = tokio::runtime::Handle::current();
    eventually("no task or socket is left", || {
        runtime.metrics().num_alive_tasks() == 0 && sockets_to(port) == 0
    })
    .await;
}
