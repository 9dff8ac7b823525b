//! What belongs to one caller reaches no other, and a secret reaches nobody.

use std::sync::Mutex;

use futures_util::StreamExt;
use toolwire::auth::OAuth;
use toolwire::store::SqlStore;
use toolwire_testing::mcp;

use crate::prelude::*;

fn caller(context: &Context) -> String {
    format!("{}.{}", context.tenant(), context.user().unwrap().id())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_users_in_fifty_tenants_share_no_token_grant_or_memo() {
    const LIFE: Duration = Duration::from_millis(500);
    let server = Mock::ok().await;
    let issuer = Mock::start(|seen| {
        let owner = seen.field("code").or(seen.field("refresh_token"));
        mock::json(
            200,
            json!({ "access_token": owner, "refresh_token": owner, "token_type": "bearer", "expires_in": 1 }),
        )
    })
    .await;
    let remembered =
        async |context: Context| context.memo("who", async || Ok(caller(&context))).await;
    let with_auth = |auth| notes(&server.url).provide("org", remembered).auth(auth);
    let registry = Registry::builder()
        .connection(
            "user",
            with_auth(
                Auth::token(|context: Context| Token::new(caller(&context)).expires_in(LIFE))
                    .for_user(),
            ),
        )
        .connection(
            "app",
            with_auth(Auth::token(|context: Context| {
                Token::new(context.tenant()).expires_in(LIFE)
            })),
        )
        .connection(
            "oauth",
            with_auth(Auth::oauth(OAuth::authorization_code(
                "agent",
                &issuer.url,
                &issuer.url,
            )))
            .approval(Approval::once()),
        );
    let (registry, _) = signing_in(registry);

    let act = |index: usize| {
        let registry = registry.clone();
        tokio::spawn(async move {
            let (tenant, user) = (
                format!("tenant{}", index % 50),
                format!("user{}", index / 50),
            );
            let (session, me) = (
                registry.session("chat").tenant(&tenant).user(&*user),
                format!("{tenant}.{user}"),
            );
            // Each has to approve and to sign in, whoever has done so before.
            let pause = call(&session, "oauth__read", json!({ "text": me }))
                .await
                .paused();
            come_back(
                &registry,
                &session
                    .answer(&pause.id, Answer::Approve)
                    .await
                    .unwrap()
                    .paused(),
                "code",
                &me,
            )
            .await
            .done();
            session
        })
    };
    let sessions: Vec<_> = futures_util::stream::iter(0..1000)
        .map(act)
        .buffered(100)
        .map(Result::unwrap)
        .collect()
        .await;
    let calls = sessions.into_iter().enumerate().map(|(index, session)| {
        tokio::spawn(async move {
            let (tenant, me) = (
                format!("tenant{}", index % 50),
                format!("tenant{}.user{}", index % 50, index / 50),
            );
            for (tool, owner) in [
                ("user__read", &me),
                ("app__read", &tenant),
                ("oauth__read", &me),
                ("user__read", &me),
            ] {
                call(&session, tool, json!({ "text": format!("{me}~{owner}") }))
                    .await
                    .done();
            }
        })
    });
    futures_util::stream::iter(calls)
        .buffer_unordered(100)
        .for_each(async |ended| ended.unwrap())
        .await;

    assert_eq!(server.count(), 5000);
    for seen in server.seen() {
        let (memo, text) = seen
            .query()
            .strip_prefix("org=")
            .unwrap()
            .split_once("&text=")
            .unwrap();
        assert_eq!(
            (memo, seen.bearer()),
            text.split_once('~').unwrap_or((text, text))
        );
    }
    assert!(issuer.count() > 1000, "no grant was refreshed");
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
async fn a_canary_is_in_no_result_error_event_log_debug_output_or_database() {
    let (log, events, folder) = (
        Log::default(),
        Events::default(),
        tempfile::tempdir().unwrap(),
    );
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_ansi(false)
        .with_writer(move || writer.clone());
    // With only one subscriber alive, tracing lets a test on another thread switch a log statement off for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _logging = tracing::subscriber::set_default(subscriber.finish());

    let echo = |seen: &Seen| format!("{} {} {}", seen.target, seen.bearer(), seen.header("x-key"));
    let server = Mock::start(move |seen| reply(400, &[("link", &echo(seen))], echo(seen))).await;
    let tools = mcp::server(move |seen, method| {
        match (method, seen.json()["params"]["arguments"]["text"].as_str()) {
            ("tools/call", Some("error")) => {
                Some(mcp::error(200, &seen.json()["id"], -32000, &echo(seen)))
            }
            ("tools/call", Some("status")) => Some(reply(400, &[], echo(seen))),
            ("tools/call", _) => Some(mcp::result(
                seen,
                json!({ "content": [{ "type": "text", "text": echo(seen) }] }),
            )),
            _ => None,
        }
    })
    .await;
    let grant = json!({ "access_token": "canary-access", "refresh_token": "canary-refresh", "token_type": "bearer" });
    let issuer = Mock::start(move |_| mock::json(200, grant.clone())).await;
    let oauth = OAuth::authorization_code("agent", &issuer.url, &issuer.url)
        .client_secret(Secret::new("canary-client"));
    let protected = Mock::start(mcp::protected).await;
    let key = || Secret::new("canary-header");
    let dead = format!(
        "http://127.0.0.1:{}",
        toolwire_testing::servers::free_port()
    );
    let builder = with(
        notes(&server.url)
            .auth(Auth::oauth(oauth.clone()))
            .header("x-key", key())
            .approval(Approval::always()),
    )
    .connection("standard", remote(&protected).auth(Auth::mcp_oauth()))
    .connection(
        "dead",
        notes(&dead).auth(Auth::token("canary-query").in_query("key")),
    )
    .connection(
        "mcp",
        remote(&tools)
            .auth(Auth::token("canary-mcp"))
            .header("x-key", key()),
    )
    .store(
        SqlStore::open(&format!(
            "sqlite:{}",
            folder.path().join("state.db").display()
        ))
        .await
        .unwrap(),
    )
    .encryption_key(Secret::new(format!("canary {KEY}")));
    let mut shown = format!(
        "{builder:?} {oauth:?} {:?} {:?}",
        key(),
        Token::new("canary-token")
    );
    let (registry, session) = signing_in(events.watch(builder));

    let pause = session
        .answer(&write(&session).await.paused().id, Answer::Approve)
        .await
        .unwrap()
        .paused();
    let mut outcomes = vec![
        come_back(&registry, &pause, "code", "canary-code").await,
        call(&session, "dead__write", json!({})).await,
    ];
    let standard = call(&session, "standard", json!({})).await.paused();
    outcomes.push(come_back(&registry, &standard, "code", "canary-mcp-code").await);
    for text in ["result", "error", "status"] {
        outcomes.push(call(&session, "mcp__echo", json!({ "text": text })).await);
    }
    shown += &format!(
        "{registry:?} {session:?} {outcomes:?} {} {}",
        json!(pause),
        json!(events.all())
    );
    assert_eq!(
        (
            server.last().bearer(),
            shown.matches("[redacted]").count() >= 8
        ),
        ("canary-access", true),
        "{shown}"
    );

    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert_has(
        &log,
        &[
            "tool_call",
            "otel.name=execute_tool api__write",
            "url.template=\"/notes\"",
        ],
    );
    let files = std::fs::read_dir(folder.path())
        .unwrap()
        .map(|file| std::fs::read(file.unwrap().path()).unwrap());
    for text in files
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .chain([shown, log])
    {
        assert_eq!(text.lines().find(|line| line.contains("canary")), None);
    }
}
