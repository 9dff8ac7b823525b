//! Numbers keep their digits, and a response holds only so many values.

use toolwire_testing::random::cases;

use crate::prelude::*;

fn echo(server: &Mock) -> Connection {
    let body = json!({ "content": { "application/json": { "schema": {} } } });
    api(
        server,
        json!({ "/": { "post": { "operationId": "echo", "requestBody": body } } }),
    )
}

async fn answering(text: &str) -> Mock {
    let text = text.to_owned();
    Mock::start(move |_| reply(200, &[("content-type", "application/json")], text.clone())).await
}

#[tokio::test]
async fn doubles_keep_their_last_digit_both_ways() {
    for mut case in cases(1) {
        let doubles: Vec<f64> = (0..1000).map(|_| case.rng.f64() * 360.0 - 180.0).collect();
        let text = format!(
            "[{}]",
            doubles
                .iter()
                .map(f64::to_string)
                .collect::<Vec<_>>()
                .join(",")
        );
        let server = answering(&text).await;
        let result = call(
            &session(echo(&server)),
            "api__echo",
            format!(r#"{{"body":{text}}}"#).into(),
        )
        .await
        .done();
        assert_eq!(
            (&result["body"], server.last().text()),
            (&json!(doubles), json!(doubles).to_string())
        );
    }
}

#[tokio::test]
async fn an_integer_past_64_bits_comes_as_its_digits() {
    let server =
        answering(r#"{"id": 123456789012345678901, "max": 18446744073709551615, "cut": "\ud83d"}"#)
            .await;
    let result = call(&session(echo(&server)), "api__echo", json!({}))
        .await
        .done();
    assert_eq!(
        result["body"],
        json!({ "id": "123456789012345678901", "max": u64::MAX, "cut": "\u{fffd}" })
    );
}

#[tokio::test]
async fn a_response_with_too_many_values_is_refused() {
    let server = answering(&json!(vec![json!({ "a": 0 }); 100]).to_string()).await;
    let within = |values| {
        session_of(with(echo(&server)).limits(limits(|limits| limits.response_values = values)))
    };
    call(&within(1000), "api__echo", json!({})).await.done();
    let error = call(&within(800), "api__echo", json!({})).await.failed();
    assert_eq!(
        (error.kind(), error.may_have_run()),
        (ErrorKind::TooLarge, true)
    );
}
