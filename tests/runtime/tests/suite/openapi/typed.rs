//! The code that the build generated for `agent/connections/awkward.yaml`.

use toolwire::{File, RunError, Session, Tool};
use toolwire_runtime_tests::connections::awkward::types::{
    Book, BookState, BooksUpdateBody, ExportResponse, Film, ListBooksOrder, Media, UploadCoverBody,
};
use toolwire_runtime_tests::connections::awkward::{
    AddMedia, BooksGet, BooksUpdate, Export, ListBooks, Lookup, Renamed, UploadCover,
};
use toolwire_runtime_tests::connections::{self, arithmetic, awkward, pulled_api};

use crate::prelude::*;

fn agent(server: &Mock) -> Session {
    let moved = |connection: Connection| connection.base_url(&server.url);
    session_of(
        connections::registry()
            .configure("awkward", moved)
            .configure("pulled-api", moved),
    )
    .tenant("acme")
}

async fn answering(status: u16, body: Value) -> (Mock, Session) {
    let server = Mock::start(move |_| mock::json(status, body.clone())).await;
    let session = agent(&server);
    (server, session)
}

fn book() -> Value {
    json!({ "id": 1, "title": "Owls", "subtitle": null })
}

#[tokio::test]
async fn a_typed_call_gets_provided_arguments_and_a_typed_body() {
    let (server, session) = answering(200, book()).await;
    let response = session.run(BooksGet { book_id: i64::MAX }).await.unwrap();

    assert_eq!(BooksGet::NAME, "awkward__books_get");
    assert_eq!(
        (
            response.status,
            response.body.title.as_str(),
            response.body.subtitle
        ),
        (200, "Owls", None)
    );
    assert_eq!(response.headers["content-type"], "application/json");
    assert_eq!(
        server.last().target,
        "/orgs/chat-books_get/books/9223372036854775807"
    );
    assert_eq!(server.last().header("x-tenant"), "acme");
}

#[tokio::test]
async fn a_patch_tells_leaving_a_field_from_clearing_it() {
    let (server, session) = answering(200, book()).await;
    for (subtitle, sent) in [
        (None, json!({ "owner": "me" })),
        (Some(None), json!({ "owner": "me", "subtitle": null })),
    ] {
        let body = BooksUpdateBody {
            subtitle,
            ..Default::default()
        };
        session
            .run(BooksUpdate {
                book_id: 1,
                body: Some(body),
            })
            .await
            .unwrap();
        assert_eq!(server.last().json(), sent);
    }
}

#[tokio::test]
async fn a_typed_call_and_a_models_call_send_the_same_bytes() {
    let server = Mock::ok().await;
    let session = agent(&server);
    let list = ListBooks {
        order: Some(ListBooksOrder::PlusYear),
        match_year: Some(1999),
        top: Some(2),
        r#type: Some(vec!["a b".into(), "c".into()]),
        self_: Some(true),
    };
    let _ = session.run(list).await;
    let input = json!({ "type": ["a b", "c"], "self": true, "$top": 2.0, "order": "+year", "match[year]": 1999 });
    call(&session, ListBooks::NAME, input).await.done();

    let body = UploadCoverBody {
        note: Some("é".into()),
        ..UploadCoverBody::new(File::new("abc").with_filename("a.txt"))
    };
    let _ = session.run(UploadCover { body }).await;
    let input =
        json!({ "body": { "note": "é", "file": { "base64": "YWJj", "filename": "a.txt" } } });
    call(&session, UploadCover::NAME, input).await.done();

    let seen = server.seen();
    assert_eq!(
        seen[0].target,
        "/books?order=%2Byear&match%5Byear%5D=1999&%24top=2&type=a%20b&type=c&self=true"
    );
    for pair in seen.chunks(2) {
        assert_eq!(
            Seen {
                index: 0,
                ..pair[0].clone()
            },
            Seen {
                index: 0,
                ..pair[1].clone()
            }
        );
    }
}

#[tokio::test]
async fn a_response_may_hold_unknown_fields_and_new_enum_values() {
    let sequel =
        json!({ "id": 2, "title": "More owls", "state": "lost", "tags": { "a": 1 }, "new": [] });
    let (_server, session) = answering(
        200,
        json!({ "id": 1, "title": "Owls", "state": null, "sequel": sequel }),
    )
    .await;
    let book = session.run(BooksGet::new(1)).await.unwrap().body;
    let sequel = book.sequel.unwrap();
    assert_eq!(
        (book.state, sequel.state),
        (None, Some(BookState::Unlisted("lost".into())))
    );
    assert_eq!(sequel.tags.unwrap()["a"], 1);
}

#[tokio::test]
async fn a_response_that_does_not_fit_says_where_and_keeps_its_body() {
    let body = json!([book(), { "id": 2 }]);
    let (_server, session) = answering(200, body.clone()).await;
    let Err(RunError::Mismatch(mismatch)) = session.run(ListBooks::default()).await else {
        panic!()
    };
    assert_eq!(
        (mismatch.place.as_str(), mismatch.status),
        ("/1/title", 200)
    );
    assert_eq!(mismatch.body, body.to_string());
}

#[tokio::test]
async fn the_status_picks_the_variant_and_an_error_status_keeps_its_body() {
    let server = Mock::start(|seen| match seen.index {
        0 => mock::json(200, json!(["a"])),
        1 => mock::json(202, json!({ "job": "j1" })),
        2 => reply(204, &[], ""),
        _ => reply(429, &[("content-type", "text/plain")], "wait"),
    })
    .await;
    let session = agent(&server);
    let export = async || session.run(Export {}).await.map(|response| response.body);

    assert_eq!(
        export().await.unwrap(),
        ExportResponse::Ok(vec!["a".into()])
    );
    assert!(
        matches!(export().await, Ok(ExportResponse::Accepted(queued)) if queued.job.as_deref() == Some("j1"))
    );
    assert_eq!(export().await.unwrap(), ExportResponse::NoContent);
    assert!(
        matches!(export().await, Err(RunError::Status(error)) if error.status == 429 && error.body == "wait")
    );
}

#[tokio::test]
async fn invalid_input_and_a_transport_failure_are_told_apart() {
    let session = agent(&Mock::ok().await);
    let early = ListBooks {
        match_year: Some(1000),
        ..Default::default()
    };
    assert!(matches!(
        session.run(early).await,
        Err(RunError::InvalidInput(_))
    ));
    assert!(matches!(
        session.run(Export {}).await,
        Err(RunError::Transport(_))
    ));
}

#[tokio::test]
async fn a_subtype_behind_a_discriminator_keeps_its_fields() {
    let server = Mock::start(|seen| mock::json(200, seen.json())).await;
    let session = agent(&server);
    assert_has(
        json!(session.tools(&[AddMedia::NAME]).await.unwrap()),
        &["film", "minutes"],
    );

    let film = Media::Film(Film {
        minutes: Some(90),
        ..Film::new("film")
    });
    assert_eq!(
        session
            .run(AddMedia { body: film.clone() })
            .await
            .unwrap()
            .body,
        film
    );
    assert_eq!(
        server.last().json(),
        json!({ "kind": "film", "minutes": 90 })
    );
    call(
        &session,
        AddMedia::NAME,
        json!({ "body": { "kind": "film", "minutes": "long" } }),
    )
    .await
    .failed();
}

#[tokio::test]
async fn text_and_bytes_come_back_as_such() {
    let server = Mock::start(|seen| match seen.path() {
        "/cover" => reply(200, &[("content-type", "image/png")], vec![0x89, 0xff]),
        _ => reply(200, &[("content-type", "text/plain")], "12"),
    })
    .await;
    let session = agent(&server);
    let cover = session
        .run(UploadCover::new(UploadCoverBody::new(File::new("x"))))
        .await
        .unwrap()
        .body;
    assert_eq!(
        (cover.bytes, cover.content_type.as_deref()),
        (vec![0x89, 0xff], Some("image/png"))
    );
    assert_eq!(session.run(awkward::String {}).await.unwrap().body, "12");
}

#[test]
fn awkward_names_and_unions_of_scalars_round_trip_through_serde() {
    let names = json!({
        "fooBar": { "none": "a" }, "foo_bar": { "ok": { "ok": {} } }, "FOO-BAR": {}, "+1": "Box", "-1": ["v"], "": "s",
        "名前": [[], [[]]], "crate": { "clone": true }, "async": "\u{202e}", "value": "v", "fields": "f",
        "additional_properties": "p", "other": true,
    });
    let typed: <Renamed as Tool>::Output = serde_json::from_value(names.clone()).unwrap();
    assert_eq!((json!(typed), Renamed::NAME), (names, "awkward__renamed"));

    for input in [
        json!({ "body": { "code": "abc", "id": 7 } }),
        json!({ "body": { "id": "7" } }),
    ] {
        assert_eq!(
            json!(serde_json::from_value::<Lookup>(input.clone()).unwrap()),
            input
        );
    }
    let orders = [
        ListBooksOrder::MinusYear,
        ListBooksOrder::Year,
        ListBooksOrder::Star,
        ListBooksOrder::Slash,
    ];
    assert_eq!(
        orders
            .iter()
            .map(ListBooksOrder::as_str)
            .collect::<Vec<_>>(),
        ["-year", "year", "*", "/"]
    );
}

#[test]
fn a_tools_schema_lacks_what_the_app_fills() {
    let schema = json!(schemars::schema_for!(BooksUpdate));
    assert_eq!(schema["required"], json!(["bookId"]));
    assert!(
        !["org", "owner", "X-Tenant"]
            .iter()
            .any(|name| schema.to_string().contains(&format!("\"{name}\"")))
    );
    assert_eq!(
        json!(schemars::schema_for!(Book))["properties"]["title"],
        json!({ "type": "string" })
    );
}

#[tokio::test]
async fn a_pinned_document_builds_with_the_files_it_refers_to() {
    let (_server, session) = answering(200, json!({ "up": true })).await;
    assert!(session.run(pulled_api::Ping {}).await.unwrap().body.up);
    assert_eq!(pulled_api::Ping::NAME, "pulled-api__ping");
}

#[tokio::test]
async fn local_tools_take_the_same_path_and_a_paused_call_resumes_to_its_type() {
    let session = agent(&Mock::ok().await);
    assert_eq!(
        session
            .run(arithmetic::Divide {
                dividend: 6,
                divisor: 3
            })
            .await
            .unwrap()
            .body,
        2
    );
    assert_has(
        call(&session, "divide", json!({ "dividend": 1, "divisor": 0 }))
            .await
            .failed(),
        &["divisor is zero"],
    );
    assert_has(
        call(&session, "divide", json!({ "dividend": 1 }))
            .await
            .failed(),
        &["`divisor` is required", "is divided"],
    );

    let Err(RunError::Paused(pause)) = session.run(arithmetic::Who {}).await else {
        panic!()
    };
    let outcome = session.answer(&pause.id, Answer::Approve).await.unwrap();
    assert!(outcome.clone().typed::<arithmetic::Divide>().is_err());
    assert_eq!(
        outcome.typed::<arithmetic::Who>().unwrap().body.as_deref(),
        Some("u1")
    );
}
