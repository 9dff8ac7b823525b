//! `to_model_output`.

use toolwire::ModelOutput;
use toolwire_runtime_tests::connections::{self, awkward::ListBooks};

use crate::prelude::*;

async fn library(
    shape: impl Fn(Context) -> ModelOutput + Send + Sync + 'static,
) -> (Mock, toolwire::Session) {
    let books: Value = (0..2000)
        .map(|id| json!({ "id": id, "title": "Owls", "subtitle": null }))
        .collect();
    let server = Mock::start(move |_| mock::json(200, books.clone())).await;
    let session = session_of(connections::registry().configure("awkward", |it| {
        it.base_url(&server.url).to_model_output(shape)
    }));
    (server, session)
}

#[tokio::test]
async fn the_model_gets_the_shaped_result_and_a_typed_caller_the_whole() {
    let (_server, session) =
        library(|context| context.output()["body"][7]["id"].clone().into()).await;
    assert_eq!(
        call(&session, "awkward__listBooks", json!({})).await.done(),
        7
    );
    assert_eq!(
        session.run(ListBooks::default()).await.unwrap().body.len(),
        2000
    );
}

#[tokio::test]
async fn a_large_result_is_read_in_parts_by_its_own_session_alone() {
    let (_server, session) = library(|_| ModelOutput::offload()).await;
    let stand_in = call(&session, "awkward__listBooks", json!({})).await.done();
    assert!(
        stand_in.to_string().len() < 1000 && stand_in["shape"]["body"]["items"] == 2000,
        "{stand_in}"
    );
    let part = |offset: &Value| json!({ "name": "connection_call__read", "input": { "handle": stand_in["handle"], "pointer": "/body", "offset": offset } });

    let (mut offset, mut ids) = (json!(0), Vec::new());
    while !offset.is_null() {
        let page = call(&session, "connection_call", part(&offset))
            .await
            .done();
        ids.extend(
            page["value"]
                .as_array()
                .unwrap()
                .iter()
                .map(|book| book["id"].as_u64().unwrap()),
        );
        offset = page["nextOffset"].clone();
    }
    assert!(ids.into_iter().eq(0..2000));
    for other in [session.clone().user("u2"), session.clone().tenant("t2")] {
        assert_has(
            call(&other, "connection_call", part(&json!(0)))
                .await
                .failed(),
            &["no such result"],
        );
    }
}

#[tokio::test]
async fn a_users_oldest_results_make_way_for_their_own_new_ones_alone() {
    let server = Mock::start(|_| mock::json(200, "x".repeat(1000).into())).await;
    let connection = notes(&server.url).to_model_output(ModelOutput::offload().offload_above(100));
    let registry = with(connection)
        .limits(limits(|limits| limits.offloaded_bytes = 2500))
        .build()
        .unwrap();
    let mut kept = Vec::new();
    for (chat, user) in [("a", "u2"), ("a", "u1"), ("b", "u1"), ("c", "u1")] {
        let session = registry.session(chat).user(user);
        kept.push((read(&session).await.done()["handle"].take(), session));
    }
    let is_there = async |(handle, session): &(Value, toolwire::Session)| {
        matches!(
            call(
                session,
                "connection_call__read",
                json!({ "handle": handle })
            )
            .await,
            Outcome::Done(_)
        )
    };
    assert_eq!(
        join_all(kept.iter().map(is_there)).await,
        [true, false, true, true]
    );
}
