//! Shutting down, recovering, checking and forgetting.

mod replicas;

use std::sync::Mutex;

use tokio::sync::Notify;
use toolwire::store::{MemoryStore, Store};
use toolwire::{LocalTool, ModelOutput, PauseStatus};
use toolwire_runtime_tests::stores::Yielding;
use toolwire_testing::servers::free_port;

use crate::prelude::*;

/// A server that answers each request when it is told to.
async fn held() -> (Mock, Arc<Notify>) {
    let release = Arc::new(Notify::new());
    let waiting = release.clone();
    let server = Mock::start_async(move |_| {
        let waiting = waiting.clone();
        async move {
            waiting.notified().await;
            mock::json(200, json!({}))
        }
    });
    (server.await, release)
}

#[tokio::test]
async fn a_shutdown_waits_for_an_approved_call_whose_caller_has_left() {
    let (server, release) = held().await;
    let registry = with(notes(&server.url).approval(Approval::writes()))
        .build()
        .unwrap();
    let session = registry.session("chat").user("u1");
    let pause = write(&session).await.paused();
    let later = write(&session).await.paused();
    tokio::select! {
        _ = session.answer(&pause.id, Answer::Approve) => panic!("the server has not answered"),
        () = eventually("the write is there", || server.count() == 1) => {}
    }

    let mut stopping = std::pin::pin!(registry.shutdown());
    assert!(futures_util::poll!(&mut stopping).is_pending());
    assert_eq!(read(&session).await.failed().kind(), ErrorKind::Cancelled);
    assert!(
        session
            .answer(&later.id, Answer::Approve)
            .await
            .unwrap_err()
            .is_retryable()
    );
    release.notify_one();
    stopping.await.unwrap();
    assert_eq!(
        session.outcome(&pause.id).await.unwrap().done()["status"],
        200
    );
    assert_eq!(
        (server.count(), session.pauses().await.unwrap()[0].status),
        (1, PauseStatus::Open)
    );
}

#[tokio::test]
async fn a_shutdown_lets_a_running_tool_make_its_calls_and_has_a_deadline() {
    let (server, release) = held().await;
    let twice = async |context: Context, _: std::collections::BTreeMap<String, Value>| {
        read(context.session()).await.done();
        Ok(read(context.session()).await.to_model())
    };
    let builder = with(notes(&server.url)).tool(LocalTool::new("twice", "Reads twice.", twice));
    let registry = builder
        .limits(limits(|limits| limits.shutdown = Duration::from_millis(50)))
        .build()
        .unwrap();
    let session = registry.session("chat");
    let stop = async {
        eventually("the first read is there", || server.count() == 1).await;
        assert_eq!(
            registry.shutdown().await.unwrap_err().kind(),
            ErrorKind::Timeout
        );
        release.notify_one();
        eventually("the second read is there", || server.count() == 2).await;
        release.notify_one();
    };
    let (outcome, ()) = tokio::join!(call(&session, "twice", json!({})), stop);
    assert_eq!(outcome.done()["status"], 200);
}

#[tokio::test]
async fn a_call_that_is_approved_while_its_service_is_down_is_listed_and_recovered_once() {
    let server = Mock::ok().await;
    let is_down = Arc::new(AtomicBool::new(true));
    let flag = is_down.clone();
    let token = move |_: Context| {
        if flag.load(SeqCst) {
            Err(Error::new("the vault is down"))
        } else {
            Ok(Token::new("a-token"))
        }
    };
    let builder = with(
        notes(&server.url)
            .approval(Approval::always())
            .auth(Auth::token(token)),
    )
    .store(MemoryStore::new());
    let replicas = [(); 3].map(|()| builder.clone().build().unwrap());
    let session = replicas[0].session("chat").tenant("acme").user("u1");
    write(&session).await.paused();
    let pause = write(&session).await.paused();
    session
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .failed();

    let listed = replicas[1].unfinished().await.unwrap();
    assert_eq!(
        (listed.len(), &listed[0].id, listed[0].status),
        (1, &pause.id, PauseStatus::Ready)
    );
    assert_eq!(session.unfinished().await.unwrap(), listed);
    assert_eq!(
        session.clone().tenant("other").unfinished().await.unwrap(),
        []
    );

    let workers = replicas
        .clone()
        .map(|replica| tokio::spawn(replica.recover()));
    is_down.store(false, SeqCst);
    eventually("the write is there", || server.count() > 0).await;
    for (replica, worker) in replicas.iter().zip(workers) {
        replica.shutdown().await.unwrap();
        worker.await.unwrap();
    }
    session.outcome(&pause.id).await.unwrap().done();
    assert_eq!(
        (
            server.count(),
            replicas[0].unfinished().await.unwrap().len()
        ),
        (1, 0)
    );
}

#[tokio::test]
async fn health_names_each_fault_and_calls_no_tool() {
    let server = Mock::ok().await;
    let mcp = toolwire_testing::mcp::server(|_, _| None).await;
    let store = Yielding::default();
    let builder = with(notes(&server.url).auth(Auth::token("a-token")))
        .connection("mcp", remote(&mcp))
        .connection(
            "personal",
            notes(&server.url).auth(Auth::interactive("portal", Portal::default())),
        )
        .connection(
            "unset",
            notes(&server.url).auth(Auth::env("A_VARIABLE_THAT_IS_NOT_SET")),
        )
        .connection("down", notes(&format!("http://127.0.0.1:{}", free_port())));
    let registry = builder.store(store.clone()).build().unwrap();
    let health = registry.health().await;
    let failed: Vec<&String> = health
        .connections
        .iter()
        .filter(|(_, checked)| checked.is_err())
        .map(|(name, _)| name)
        .collect();
    assert_eq!(failed, ["down", "unset"]);
    assert!(health.store.is_ok() && !health.is_ok());
    assert!(
        server
            .seen()
            .iter()
            .all(|seen| (seen.method.as_str(), seen.path(), seen.bearer()) == ("HEAD", "/", ""))
    );
    assert_eq!(toolwire_testing::mcp::requests(&mcp, "tools/call"), []);

    store.set_down(true);
    assert_eq!(
        registry.health().await.store.unwrap_err().kind(),
        ErrorKind::Store
    );
}

#[tokio::test]
async fn a_user_or_a_tenant_is_forgotten_and_nobody_else() {
    let server =
        Mock::start(|seen| mock::json(200, json!({ "echo": seen.query().repeat(20) }))).await;
    let remember = async |context: Context, _: std::collections::BTreeMap<String, Value>| {
        context
            .memo("name", async || Ok(context.user().unwrap().id().to_owned()))
            .await
    };
    let connection = notes(&server.url)
        .approval(Approval::writes())
        .to_model_output(ModelOutput::offload().offload_above(50));
    let store = MemoryStore::new();
    let registry = with(connection)
        .tool(LocalTool::new("remember", "Keeps a memo.", remember))
        .store(store.clone())
        .build()
        .unwrap();
    for (tenant, user) in [
        ("acme", "user-ann"),
        ("acme", "user-bob"),
        ("other", "user-cat"),
    ] {
        let session = |id: &str| registry.session(id).tenant(tenant).user(user);
        let input = json!({ "text": user });
        call(&session("memos"), "remember", json!({})).await.done();
        call(&session("results"), "api__read", input.clone())
            .await
            .done();
        call(&session("pauses"), "api__write", input.clone())
            .await
            .paused();
        let pause = call(&session("pauses"), "api__write", input).await.paused();
        session("pauses")
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap()
            .done();
    }
    let remembered = async || {
        let rows = format!("{:?}", store.list("").await.unwrap());
        ["user-ann", "user-bob", "user-cat"].map(|user| rows.contains(user))
    };
    assert_eq!(remembered().await, [true, true, true]);
    registry.forget_user("acme", "user-ann").await.unwrap();
    assert_eq!(remembered().await, [false, true, true]);
    registry.forget_tenant("acme").await.unwrap();
    assert_eq!(remembered().await, [false, false, true]);
}

#[tokio::test]
async fn forgetting_revokes_a_grant() {
    use toolwire::auth::OAuth;
    let provider = Mock::start(|_| {
        mock::json(
            200,
            json!({ "access_token": "a-token", "refresh_token": "refresh" }),
        )
    })
    .await;
    let at = |path: &str| format!("{}/{path}", provider.url);
    let oauth = OAuth::authorization_code("agent", at("authorize"), at("token"))
        .revocation_url(at("revoke"));
    let (registry, session) = signing_in(with(notes(&provider.url).auth(Auth::oauth(oauth))));
    for whole_tenant in [false, true] {
        let pause = read(&session).await.paused();
        let link = url::Url::parse(pause.challenge.unwrap().url.as_ref().unwrap()).unwrap();
        let mut parameters: std::collections::BTreeMap<String, String> =
            link.query_pairs().into_owned().collect();
        parameters.insert("code".to_owned(), "the-code".to_owned());
        registry
            .callback(parameters, session.principal())
            .await
            .unwrap();
        session.resume(&pause.id).await.unwrap().done();
        let forgotten = if whole_tenant {
            registry.forget_tenant("").await
        } else {
            registry.forget_user("", "u1").await
        };
        forgotten.unwrap();
        assert_eq!(provider.last().path(), "/revoke");
    }
    read(&session).await.paused();
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn a_failure_is_logged_once_with_its_cause_masked_and_a_made_up_name_is_marked() {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::WARN)
        .with_writer(move || writer.clone());
    // With only one subscriber, a callsite that another thread reaches first would be cached as disabled.
    let _other = tracing::Dispatch::new(
        tracing_subscriber::fmt()
            .with_writer(std::io::sink)
            .finish(),
    );
    let _default = tracing::subscriber::set_default(subscriber.finish());
    let token = |context: Context| -> toolwire::Result<Token> {
        context.keep_secret("the-vaults-password");
        Err(Error::other("the vault refused the-vaults-password"))
    };
    let events = Events::default();
    let session =
        session_of(events.watch(with(notes("http://127.0.0.1:9").auth(Auth::token(token)))));
    assert!(!read(&session).await.failed().to_string().contains("vault"));
    call(&session, "api__made_up", json!({})).await.failed();

    let text = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert!(
        text.lines().count() == 1
            && text.contains("the vault refused")
            && !text.contains("password"),
        "{text}"
    );
    let known: Vec<bool> = events
        .all()
        .iter()
        .map(|event| event.is_known_tool)
        .collect();
    assert_eq!(known, [false, true, false, false]);
}

#[tokio::test]
async fn a_middleware_runs_in_the_callers_trace_for_both_protocols() {
    use toolwire::middleware::{Next, Request};
    use tracing::Instrument;
    use tracing_subscriber::registry::{LookupSpan, Registry as Spans};

    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _tracing = tracing::subscriber::set_default(Spans::default());
    let name_the_spans = |_: Context, mut request: Request, next: Next| {
        let names = tracing::Span::current().with_subscriber(|(id, dispatch)| {
            let span = dispatch.downcast_ref::<Spans>().unwrap().span(id).unwrap();
            span.scope()
                .map(|span| span.name())
                .collect::<Vec<_>>()
                .join(" ")
        });
        request
            .headers_mut()
            .insert("traceparent", names.unwrap_or_default().parse().unwrap());
        next.run(request)
    };
    let (http, mcp) = (
        Mock::ok().await,
        toolwire_testing::mcp::server(|_, _| None).await,
    );
    for (server, connection, tool, span) in [
        (&http, notes(&http.url), "api__read", "http_request"),
        (&mcp, remote(&mcp), "api__echo", "mcp_request"),
    ] {
        let session = session(connection.middleware(name_the_spans));
        call(&session, tool, json!({}))
            .instrument(tracing::info_span!("chat"))
            .await
            .done();
        assert_eq!(
            server.last().header("traceparent"),
            format!("{span} tool_call chat")
        );
    }
}
