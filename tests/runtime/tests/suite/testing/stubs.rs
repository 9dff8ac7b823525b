//! Stubs, and the requests that they are sent.

use toolwire::testing::{Fakes, Reply};
use toolwire::{File, RunError, input};
use toolwire_runtime_tests::connections::awkward::{self, BooksGet, types};
use toolwire_runtime_tests::connections::{arithmetic, pinned};

use super::agent;
use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn replies_come_in_turn_and_retries_and_faults_act_as_real_ones() {
    let fakes = Fakes::new();
    let session = agent(&fakes);
    let busy = Reply::error(429, "busy").header("retry-after", "2");
    fakes.stub(
        "awkward__books_get",
        [
            Reply::unreachable(),
            busy,
            Reply::fake_with(json!({ "title": "Emma" })),
        ],
    );
    for requests in [3, 4] {
        assert_eq!(
            session.run(BooksGet::new(1)).await.unwrap().body.title,
            "Emma"
        );
        assert_eq!(fakes.requests().len(), requests);
    }
    for (tool, input) in [
        ("awkward__export", json!({})),
        (
            "pinned__shapes_area",
            json!({ "size": { "width": 1, "height": 1 } }),
        ),
    ] {
        fakes.stub(
            tool,
            [Reply::unreachable(), Reply::cut_off(), Reply::timeout()],
        );
        for expected in [
            (ErrorKind::Transport, false),
            (ErrorKind::Transport, true),
            (ErrorKind::Timeout, true),
        ] {
            let error = call(&session, tool, input.clone()).await.failed();
            assert_eq!((error.kind(), error.may_have_run()), expected, "{tool}");
        }
    }
    fakes.stub(
        "awkward__books_get",
        [
            Reply::error(401, json!({ "message": "no" })),
            Reply::ok(json!({ "id": "x" })),
        ],
    );
    assert!(
        matches!(session.run(BooksGet::new(1)).await, Err(RunError::Status(it)) if it.body["message"] == "no")
    );
    assert!(matches!(
        session.run(BooksGet::new(1)).await,
        Err(RunError::Mismatch(_))
    ));
    fakes.stub("pinned__shapes_area", [Reply::error(500, "too large")]);
    let area = input!(pinned::ShapesArea { size: { width: 1, height: 1 } });
    assert!(
        matches!(session.run(area).await, Err(RunError::Failed(error)) if error.to_string() == "too large")
    );
}

#[tokio::test]
async fn a_stub_is_typed_or_a_function_of_the_request() {
    let fakes = Fakes::new();
    let session = agent(&fakes);
    fakes.stub_changed(|get: BooksGet, book| book.id = get.book_id);
    assert_eq!(session.run(BooksGet::new(42)).await.unwrap().body.id, 42);

    fakes.stub_typed(|_: awkward::Export| types::ExportResponse::NoContent);
    let exported = session.run(awkward::Export {}).await.unwrap();
    assert_eq!(
        (exported.status, exported.body),
        (204, types::ExportResponse::NoContent)
    );
    fakes.stub_typed(|upload: awkward::UploadCover| upload.body.file);
    let upload = |file| input!(awkward::UploadCover { body: { file } });
    assert_eq!(
        session
            .run(upload(File::new([0, 255])))
            .await
            .unwrap()
            .body
            .bytes,
        [0, 255]
    );

    fakes.stub_with("awkward__uploadCover", |request| {
        Reply::bytes("image/png", request.body.clone())
    });
    let chunks = futures_util::stream::iter([Ok("streamed".into())]);
    assert_has(
        String::from_utf8(
            session
                .run(upload(File::from_stream(chunks, None)))
                .await
                .unwrap()
                .body
                .bytes,
        )
        .unwrap(),
        &["streamed"],
    );

    let divide = || {
        session.run(arithmetic::Divide {
            dividend: 6,
            divisor: 2,
        })
    };
    assert_eq!(divide().await.unwrap().body, 3);
    fakes.stub_typed(|input: arithmetic::Divide| input.dividend * input.divisor);
    assert_eq!(divide().await.unwrap().body, 12);

    fakes.stub("awkward__book_get", [Reply::fake()]);
    assert_has(
        session.run(BooksGet::new(1)).await.unwrap_err().to_string(),
        &["did you mean `awkward__books_get`"],
    );
}

#[tokio::test]
async fn one_tool_is_stubbed_while_the_others_are_real() {
    let (server, fakes) = (Mock::ok().await, Fakes::live());
    fakes.stub("api__write", [Reply::ok("stubbed")]);
    let session = session_of(
        with(notes(&server.url).auth(Auth::token("a-real-token-for-tests"))).fakes(&fakes),
    );
    assert_eq!(
        (
            write(&session).await.done()["body"].take(),
            read(&session).await.done()["body"].take()
        ),
        (json!("stubbed"), json!({}))
    );
    assert_eq!(bearers(&server), ["a-real-token-for-tests"]);
    assert!(
        fakes.requests().len() == 2 && !format!("{:?}", fakes.requests()).contains("a-real-token")
    );
}

#[tokio::test]
async fn a_stub_for_no_connection_stops_the_real_call() {
    let server = Mock::ok().await;
    for name in ["write", "apo__write"] {
        let fakes = Fakes::live();
        fakes.stub(name, [Reply::ok("stubbed")]);
        assert_has(
            write(&session_of(with(notes(&server.url)).fakes(&fakes)))
                .await
                .failed(),
            &[name, "is no tool"],
        );
    }
    assert_eq!(server.count(), 0);
}
