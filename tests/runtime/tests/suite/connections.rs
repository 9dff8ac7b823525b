//! Building a registry, and connections that depend on the caller.

use toolwire::{Connections, Document, LocalTool};
use toolwire_testing::mcp;

use crate::prelude::*;

fn dynamic(resolver: impl Fn(Context) -> Connections + Send + Sync + 'static) -> Connection {
    Connection::dynamic(resolver).private_network(true)
}

#[test]
fn a_registry_is_cheap_to_share() {
    fn shareable<T: Clone + Send + Sync + 'static>(_: &T) -> usize {
        size_of::<T>()
    }
    assert_eq!(
        shareable(&Registry::builder().build().unwrap()),
        size_of::<usize>()
    );
}

#[test]
fn building_checks_what_the_compiler_could_not() {
    let url = "https://api.example.com";
    let tool = |name| LocalTool::new(name, "A tool.", async |_, (): ()| Ok(()));
    let mistakes = [
        (
            with(notes("http://api.example.com")),
            "plain http is allowed only on loopback",
        ),
        (
            with(notes("https://me:pw@api.example.com")),
            "holds a user name or password",
        ),
        (with(Connection::mcp(url)), "has no description"),
        (
            with(notes(url).allow(["raed"])),
            "`raed` matches no tool of `api`; did you mean `read`?",
        ),
        (
            with(notes(url).allow(["read"]).block(["write"])),
            "two filters",
        ),
        (
            with(dynamic(|_| None.into()).block(["write"])),
            "on the connections that the resolver returns",
        ),
        (
            with(Connection::command(["server"]).auth(Auth::env("A"))),
            "`auth` has no effect",
        ),
        (
            with(notes(url).refuse_drift(true)),
            "`refuse_drift` has no effect",
        ),
        (with(notes(url).rename("read", "write")), "would name both"),
        (
            with(notes(url).auth(Auth::env("A")).header("authorization", "b")),
            "beside `auth`",
        ),
        (
            with(notes(url)).connection("api", notes(url)),
            "`api` and `api` have one name",
        ),
        (
            with(notes(url)).connection("Bad Name", notes(url)),
            "is not a connection name",
        ),
        (
            with(notes(url)).tool(tool("api__extra")),
            "`api__extra` is inside the namespace of the connection `api`",
        ),
        (
            with(notes(url)).tool(tool("connection_search")),
            "built-in tool",
        ),
        (
            with(notes(url)).configure("apj", |connection| connection),
            "did you mean `api`?",
        ),
        (
            with(notes(url)).encryption_key(Secret::new("short")),
            "too short",
        ),
    ];
    for (builder, message) in mistakes {
        assert_has(builder.build().unwrap_err(), &[message]);
    }
    assert!(
        with(notes("http://api.example.com").private_network(true))
            .build()
            .is_ok()
    );
}

#[toolwire::connection(
    url = "https://mcp.example.com/mcp",
    description = "Needs no build script."
)]
mod standalone {}

#[toolwire::connection(dynamic = |context| context.user().map(|_| Connection::mcp("https://mcp.example.com").description("Theirs.")))]
mod own {
    use toolwire::Connection;
}

#[tokio::test]
async fn modules_make_a_registry_without_a_build_script() {
    let session = toolwire::registry![standalone, self::own]
        .build()
        .unwrap()
        .session("chat");
    assert!(
        session
            .listing()
            .await
            .unwrap()
            .ends_with("connected:\n- standalone: Needs no build script.")
    );
    assert_has(
        session.user("u1").listing().await.unwrap(),
        &["- own: Theirs."],
    );
}

#[tokio::test]
async fn a_resolver_gives_each_caller_their_own_and_may_replace_a_static_one() {
    let (fixed, own, tools) = (
        Mock::ok().await,
        Mock::ok().await,
        mcp::server(|_, _| None).await,
    );
    let theirs = vec![("api", notes(&own.url)), ("crm", remote(&tools))];
    let resolver = dynamic(move |context| {
        if context.tenant() == "big" {
            theirs.clone().into()
        } else {
            None.into()
        }
    });
    let session = session_of(with(notes(&fixed.url)).connection("accounts", resolver));

    read(&session).await.done();
    assert_eq!(
        call(&session, "crm__echo", json!({})).await.failed().kind(),
        ErrorKind::UnknownTool
    );
    let big = session.tenant("big");
    read(&big).await.done();
    call(&big, "crm__echo", json!({})).await.done();
    assert_eq!((fixed.count(), own.count()), (1, 1));
}

#[tokio::test]
async fn a_resolvers_mistakes_name_both_sides() {
    let server = Mock::ok().await;
    let giving = |name: &'static str, connection: Connection| {
        dynamic(move |_| vec![(name, connection.clone())].into())
    };
    let plain = || notes(&server.url);
    let mistakes = [
        (
            with(giving("x-y", plain())).connection("other", giving("x-y", plain())),
            "`api` and `other` both return a connection `x-y`",
        ),
        (
            with(giving("x-y", plain())).connection("x_y", plain()),
            "`x_y` and `x-y` have one name",
        ),
        (
            with(giving("x-y", plain().auth(Auth::token("token")))),
            "needs an `instance_key`",
        ),
        (
            with(giving("x-y", giving("y", plain()))),
            "cannot return another resolver",
        ),
    ];
    for (builder, message) in mistakes {
        assert_has(
            call(&session_of(builder), "x-y__read", json!({}))
                .await
                .failed(),
            &[message],
        );
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_resolved_url_reaches_loopback_only_if_the_author_says_so() {
    let server = Mock::ok().await;
    let port = server.url.rsplit(':').next().unwrap();
    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"] {
        let url = format!("http://{host}:{port}");
        let pulled = Connection::openapi(Document::url(&url)).description("Pulled.");
        for connection in [
            notes(&url),
            Connection::mcp(&url).description("Remote."),
            pulled,
        ] {
            assert_has(
                read(&session(Connection::dynamic(connection)))
                    .await
                    .failed(),
                &["set `private_network`"],
            );
        }
    }
    let spec = json!({ "openapi": "3.1.0", "servers": [{ "url": server.url }], "paths": { "/": { "get": { "operationId": "read" } } } });
    let named_by_document =
        Connection::openapi(Document::text(spec.to_string())).description("Theirs.");
    assert_has(
        read(&session(Connection::dynamic(named_by_document)))
            .await
            .failed(),
        &["set `private_network`"],
    );
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_document_is_pulled_once_for_all_users() {
    let spec =
        json!({ "openapi": "3.1.0", "paths": { "/notes": { "get": { "operationId": "read" } } } });
    let server = Mock::start(move |_| mock::json(200, spec.clone())).await;
    let url = format!("{}/spec", server.url);
    let session = session(dynamic(move |_| {
        Connection::openapi(Document::url(&url))
            .description("Notes.")
            .into()
    }));

    join_all((0..20).map(async |user| read(&session.clone().user(user.to_string())).await.done()))
        .await;
    assert_eq!(
        server
            .seen()
            .iter()
            .filter(|seen| seen.path() == "/spec")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_memo_is_computed_once_for_a_user_and_session_unless_it_fails() {
    let (server, runs) = (Mock::ok().await, Arc::new(AtomicUsize::new(0)));
    let (url, counted) = (server.url.clone(), runs.clone());
    let resolver = move |context: Context| {
        let (url, runs) = (url.clone(), counted.clone());
        async move {
            let look_up = async || {
                Some(runs.fetch_add(1, SeqCst))
                    .filter(|run| *run > 0)
                    .ok_or(Error::new("the directory is down"))
            };
            let org = context.memo("org", look_up).await?;
            toolwire::Result::Ok(notes(&url).provide("org", org.to_string()))
        }
    };
    let session = session(Connection::dynamic(resolver).private_network(true));

    assert_has(read(&session).await.failed(), &["the directory is down"]);
    for caller in [
        session.clone(),
        session.child("helper"),
        session.clone().user("u2"),
        session.clone().tenant("t2"),
    ] {
        read(&caller).await.done();
    }
    assert_eq!(
        server.seen().iter().map(Seen::query).collect::<Vec<_>>(),
        ["org=1", "org=1", "org=2", "org=3"]
    );
}

#[tokio::test]
async fn two_connections_to_one_url_share_nothing() {
    let server = mcp::server(|_, _| None).await;
    let named = |name: &str| remote(&server).auth(Auth::token(format!("{name}-token")));
    let session = session_of(
        Registry::builder()
            .connection("reader", named("reader"))
            .connection("writer", named("writer")),
    );
    for tool in ["reader__echo", "writer__echo"] {
        call(&session, tool, json!({})).await.done();
    }
    let calls = mcp::requests(&server, "tools/call");
    assert_eq!(
        (calls[0].bearer(), calls[1].bearer()),
        ("reader-token", "writer-token")
    );
    assert_ne!(
        calls[0].header("mcp-session-id"),
        calls[1].header("mcp-session-id")
    );
}

#[tokio::test]
async fn base_url_moves_an_mcp_connection_and_refusing_drift_needs_a_pin() {
    let (first, second) = (
        mcp::server(|_, _| None).await,
        mcp::server(|_, _| None).await,
    );
    let moved = remote(&first).base_url(format!("{}/mcp", second.url));
    call(&session(moved.clone()), "api__echo", json!({}))
        .await
        .done();
    assert_has(
        call(&session(moved.refuse_drift(true)), "api__echo", json!({}))
            .await
            .failed(),
        &["needs a pin"],
    );
    assert_eq!(
        (first.count(), mcp::requests(&second, "tools/call").len()),
        (0, 1)
    );
}

#[tokio::test]
async fn the_listing_names_local_tools() {
    let tool = LocalTool::new("refund", "A tool.", async |_, (): ()| Ok(()));
    assert_has(
        session_of(Registry::builder().tool(tool))
            .listing()
            .await
            .unwrap(),
        &["of its own too: refund."],
    );
}
