//! Large files, and bodies that are read as they arrive.

use futures_util::stream;
use toolwire::{Bytes, File, RunError, Session, Tool};
use toolwire_runtime_tests::connections;
use toolwire_runtime_tests::connections::awkward::types::UploadCoverBody;
use toolwire_runtime_tests::connections::awkward::{Export, UploadCover};
use toolwire_testing::project::run;

use crate::prelude::*;

fn agent(server: &Mock, approval: Approval) -> Session {
    let builder = connections::registry()
        .configure("awkward", |it| it.base_url(&server.url).approval(approval));
    session_of(builder.limits(limits(|it| {
        (it.input_bytes, it.response_bytes) = (8 << 10, 1 << 10)
    })))
}

fn upload(file: File) -> UploadCover {
    UploadCover::new(UploadCoverBody::new(file))
}

fn streamed(text: &str, length: Option<u64>) -> File {
    File::from_stream(stream::iter([Ok(Bytes::from(text.to_owned()))]), length)
}

#[tokio::test]
async fn a_file_past_the_limit_is_sent_from_memory_a_path_or_a_stream() {
    let (server, file, content) = (
        Mock::ok().await,
        tempfile::NamedTempFile::new().unwrap(),
        "x".repeat(600_000),
    );
    std::fs::write(&file, &content).unwrap();
    let session = agent(&server, Approval::never());
    for (file, has_length) in [
        (File::new(content.as_str()), true),
        (File::from_path(file.path()), true),
        (streamed(&content, Some(600_000)), true),
        (streamed(&content, None), false),
    ] {
        assert_eq!(session.run(upload(file)).await.unwrap().bytes, "{}");
        assert!(
            server
                .last()
                .text()
                .contains(&format!("\r\n\r\n{content}\r\n--"))
        );
        assert_eq!(
            server.last().header("content-length") == server.last().body.len().to_string(),
            has_length
        );
    }
    assert!(matches!(
        session.run(upload(File::from_path("/absent"))).await,
        Err(RunError::InvalidInput(_))
    ));

    // What stands for a file in an input means nothing in a model's call.
    for input in [
        json!({ "body": { "file": { "base64": "(upload 1)" } } }),
        json!(upload(File::from_path(file.path()))),
    ] {
        assert_has(
            call(&session, UploadCover::NAME, input).await.failed(),
            &["valid base64"],
        );
    }
    assert_eq!(server.count(), 4);
}

#[tokio::test]
async fn an_upload_that_waits_for_approval_is_the_one_that_was_approved() {
    let (server, file, content) = (
        Mock::ok().await,
        tempfile::NamedTempFile::new().unwrap(),
        "x".repeat(20_000),
    );
    std::fs::write(&file, &content).unwrap();
    let session = agent(&server, Approval::always());
    let paused = async |file| match session.run(upload(file)).await {
        Err(RunError::Paused(pause)) => pause.id,
        other => panic!("{other:?}"),
    };
    for file in [File::new(content.as_str()), File::from_path(file.path())] {
        session
            .answer(&paused(file).await, Answer::Approve)
            .await
            .unwrap()
            .done();
        assert!(server.last().text().contains(&content));
    }
    let id = paused(File::from_path(file.path())).await;
    std::fs::write(&file, "another").unwrap();
    assert_eq!(
        session
            .answer(&id, Answer::Approve)
            .await
            .unwrap()
            .failed()
            .kind(),
        ErrorKind::Changed
    );
    assert_has(
        session.run(upload(streamed("a", None))).await.unwrap_err(),
        &["upload from a path"],
    );
    assert_eq!(server.count(), 2);
}

#[tokio::test]
async fn lines_and_events_are_read_before_the_body_ends_and_within_a_bound() {
    let bodies = [
        "{\"a\":1}\r\n\n[2]\n".to_owned(),
        "event: tick\ndata: a\ndata: b\n\n".to_owned(),
        "1".repeat(2_000),
    ];
    let server = Mock::start(move |seen| match bodies.get(seen.index) {
        Some(start) => reply(200, &[], mock::stalled(start.clone())),
        None => mock::json(404, json!({ "why": "gone" })),
    })
    .await;
    let session = agent(&server, Approval::never());
    let mut lines = session
        .download(Export {})
        .await
        .unwrap()
        .body
        .lines::<Value>();
    assert_eq!(
        [
            lines.next().await.unwrap().unwrap(),
            lines.next().await.unwrap().unwrap()
        ],
        [json!({ "a": 1 }), json!([2])]
    );
    let event = session
        .download(Export {})
        .await
        .unwrap()
        .body
        .events()
        .next()
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (event.event.as_deref(), event.data.as_str()),
        (Some("tick"), "a\nb")
    );
    let endless = session
        .download(Export {})
        .await
        .unwrap()
        .body
        .lines::<Value>()
        .next()
        .await
        .unwrap();
    assert_eq!(endless.unwrap_err().kind(), ErrorKind::TooLarge);
    assert!(
        matches!(session.download(Export {}).await, Err(RunError::Status(response)) if response.body["why"] == "gone")
    );
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_gibibyte_each_way_takes_less_than_64_mib() {
    let folder = tempfile::tempdir().unwrap();
    let mut peer = std::process::Command::new(PEER);
    peer.env("ROLE", "gibibyte").arg(folder.path());
    let said = run(peer).await.expect(0).json();
    assert!(
        said["sent"].as_u64() > Some(1 << 30) && said["received"] == 1 << 30,
        "{said}"
    );
    assert!(said["peak_kib"].as_u64().unwrap() < 64 << 10, "{said}");
}
