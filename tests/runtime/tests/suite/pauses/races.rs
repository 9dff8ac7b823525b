//! Races between replicas on real databases. Each has a connection pool of its own.

use toolwire::store::SqlStore;
use toolwire::{InboxQuery, Session};
use toolwire_testing::servers::postgres;

use crate::prelude::*;

const ROUNDS: usize = 50;

struct Replicas {
    registries: Vec<Registry>,
    server: Mock,
}

impl Replicas {
    fn sessions(&self, tenant: &str, round: usize) -> [Session; 4] {
        std::array::from_fn(|at| {
            self.registries[at]
                .session(format!("chat-{round}"))
                .tenant(tenant)
                .user("u1")
        })
    }
}

async fn the_call(session: &Session) -> Outcome {
    session
        .call(ToolCall::new("api__write", json!({ "text": "asked" })).with_id("call_0"))
        .await
}

async fn suite(url: &str) {
    let mut replicas = Replicas {
        registries: Vec::new(),
        server: Mock::ok().await,
    };
    for _ in 0..4 {
        let builder = with(notes(&replicas.server.url).approval(Approval::always()));
        replicas.registries.push(
            builder
                .store(SqlStore::open(url).await.unwrap())
                .build()
                .unwrap(),
        );
    }
    let opened = the_same_call_at_once_opens_one_pause(&replicas).await;
    racing_answers_send_at_most_once(&replicas).await;
    the_inbox_is_paged_while_it_is_answered(&replicas, opened).await;
}

async fn the_same_call_at_once_opens_one_pause(replicas: &Replicas) -> Vec<String> {
    let mut opened = Vec::new();
    for round in 0..ROUNDS {
        let [first, second, third, _] = replicas.sessions("opening", round);
        let (left, right) = tokio::join!(the_call(&first), the_call(&second));
        let listed: Vec<String> = third
            .pauses()
            .await
            .unwrap()
            .into_iter()
            .map(|pause| pause.id)
            .collect();
        assert_eq!(listed, [left.paused().id], "round {round}");
        assert_eq!(listed, [right.paused().id], "round {round}");
        opened.extend(listed);
        // The inbox tells ages apart to the millisecond.
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    opened
}

async fn racing_answers_send_at_most_once(replicas: &Replicas) {
    let answers = [
        Answer::Approve,
        Answer::Deny,
        Answer::ApproveWith(json!({ "text": "edited" })),
    ];
    for round in 0..ROUNDS {
        let sessions = replicas.sessions("answering", round);
        let pause = the_call(&sessions[0]).await.paused();
        let racers = (0..3).map(|at| (at + round) % 3).map(async |at| {
            (
                at,
                sessions[at].answer(&pause.id, answers[at].clone()).await,
            )
        });
        let (mut answered, repeat) = tokio::join!(join_all(racers), the_call(&sessions[3]));
        answered.sort_by_key(|(at, _)| *at);

        let sent: Vec<String> = replicas
            .server
            .take()
            .iter()
            .map(|seen| seen.query().to_owned())
            .collect();
        let last = the_call(&sessions[3]).await;
        let expected: &[&str] = match &last {
            _ if answered[1].1.is_ok() => &[],
            Outcome::Done(output) if output.value().get("edited").is_some() => &["text=edited"],
            _ => &["text=asked"],
        };
        assert_eq!(sent, expected, "round {round}: {answered:?}");
        assert!(
            answered[2].1.is_err() || sent == ["text=edited"],
            "round {round}: {answered:?}"
        );
        assert!(
            last.is_repeat() && matches!(last, Outcome::Done(_)) != sent.is_empty(),
            "round {round}: {last:?}"
        );
        for outcome in answered
            .into_iter()
            .filter_map(|(_, outcome)| outcome.ok())
            .chain([repeat])
        {
            assert!(
                !matches!(outcome, Outcome::Done(_)) || outcome.to_model() == last.to_model(),
                "round {round}"
            );
        }
        assert_eq!(replicas.server.take().len(), 0, "round {round}");
    }
    assert_eq!(
        replicas.sessions("answering", 0)[0]
            .inbox(InboxQuery::new())
            .await
            .unwrap()
            .pauses,
        []
    );
}

async fn the_inbox_is_paged_while_it_is_answered(replicas: &Replicas, opened: Vec<String>) {
    let [reader, ..] = replicas.sessions("opening", 0);
    let (mut listed, mut query) = (Vec::new(), Some(InboxQuery::new().limit(7)));
    let mut last_page: Vec<toolwire::Pause> = Vec::new();
    while let Some(asked) = query {
        let denials = last_page.iter().map(async |pause| {
            let session = replicas.registries[1]
                .session(&pause.session_id)
                .tenant("opening")
                .user("u1");
            session.decide(&pause.id, Answer::Deny).await.unwrap()
        });
        let page = tokio::join!(reader.inbox(asked.clone()), join_all(denials))
            .0
            .unwrap();
        listed.extend(page.pauses.iter().map(|pause| pause.id.clone()));
        (last_page, query) = (page.pauses, page.next.map(|next| asked.after(next)));
    }
    assert_eq!(listed, opened);
    assert_eq!(
        reader.inbox(InboxQuery::new()).await.unwrap().pauses,
        last_page
    );
}

#[tokio::test]
async fn sqlite() {
    let folder = tempfile::tempdir().unwrap();
    suite(&format!(
        "sqlite:{}",
        folder.path().join("state.db").display()
    ))
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/servers/install"]
async fn postgresql() {
    let (_server, url) = postgres().await;
    suite(&url).await;
}
