//! A compressed body is read whole, or fails.

use axum::body::Body;
use futures_util::stream;
use toolwire::Document;

use crate::prelude::*;

/// A gzip member with the text in one stored block.
fn gzip(text: &str) -> Vec<u8> {
    let mut crc = u32::MAX;
    for byte in text.bytes() {
        crc ^= u32::from(byte);
        for _ in 0..8 {
            crc = (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
        }
    }
    let length = text.len() as u16;
    let mut member = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01".to_vec();
    member.extend(length.to_le_bytes());
    member.extend((!length).to_le_bytes());
    member.extend(text.bytes());
    member.extend((!crc).to_le_bytes());
    member.extend(u32::from(length).to_le_bytes());
    member
}

/// The text `a` in the other two encodings.
const DEFLATE: &[u8] = b"\x78\x9c\x4b\x04\x00\x00\x62\x00\x62";
const BROTLI: &[u8] = b"\x0b\x00\x80a\x03";

async fn serving(encoding: &'static str, bytes: Vec<u8>, chunk: usize) -> Mock {
    Mock::start(move |_| {
        let chunks: Vec<std::io::Result<Vec<u8>>> = bytes
            .chunks(chunk)
            .map(|chunk| Ok(chunk.to_vec()))
            .collect();
        let headers = [
            ("content-encoding", encoding),
            ("content-type", "text/plain"),
        ];
        reply(200, &headers, Body::from_stream(stream::iter(chunks)))
    })
    .await
}

#[tokio::test]
async fn every_member_is_read_however_the_bytes_arrive() {
    let table = [
        (
            "gzip",
            [gzip("a"), gzip(""), gzip("b"), gzip("c")].concat(),
            json!("abc"),
        ),
        (
            "X-Gzip",
            [gzip("a"), vec![0; 512], gzip("b"), b"\r\n".to_vec()].concat(),
            json!("ab"),
        ),
        ("gzip", Vec::new(), Value::Null),
        ("deflate", DEFLATE.to_vec(), json!("a")),
        ("br", BROTLI.to_vec(), json!("a")),
    ];
    for (encoding, bytes, expected) in table {
        for chunk in [1, 24, 1 << 20] {
            let server = serving(encoding, bytes.clone(), chunk).await;
            let result = read(&session(notes(&server.url))).await.done();
            assert_eq!(result["body"], expected, "{encoding} {chunk}");
            assert_eq!(server.last().header("accept-encoding"), "gzip,deflate,br");
        }
    }
}

#[tokio::test]
async fn a_body_that_is_cut_or_goes_on_is_an_error() {
    let mut table = vec![
        ("gzip", [gzip("a"), b"x".to_vec()].concat()),
        (
            "gzip",
            [gzip("a"), b"a longer text that is no member".to_vec()].concat(),
        ),
        ("gzip", gzip("").repeat(11_000)),
        ("deflate", DEFLATE.repeat(2)),
        ("deflate", DEFLATE[..4].to_vec()),
        ("br", BROTLI.repeat(2)),
        ("br", BROTLI[..4].to_vec()),
    ];
    let second = gzip("b");
    for cut in 1..second.len() {
        table.push(("gzip", [&gzip("a"), &second[..cut]].concat()));
    }
    for (encoding, bytes) in table {
        let length = bytes.len();
        let server = serving(encoding, bytes, 1 << 20).await;
        let error = write(&session(notes(&server.url))).await.failed();
        assert_eq!(
            error.kind(),
            ErrorKind::Transport,
            "{encoding} {length}: {error}"
        );
    }
}

#[tokio::test]
async fn the_size_limit_counts_all_members() {
    let server = serving("gzip", gzip(&" ".repeat(600)).repeat(2), 1 << 20).await;
    let small = limits(|limits| limits.response_bytes = 1000);
    let error = read(&session_of(with(notes(&server.url)).limits(small)))
        .await
        .failed();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}

#[tokio::test]
async fn a_document_keeps_the_operations_of_its_second_member() {
    let first = gzip("openapi: 3.1.0\npaths:\n  /a: {get: {operationId: a}}\n");
    let second = gzip("  /b: {get: {operationId: b}}\n");
    let server = serving("gzip", [first, second].concat(), 1 << 20).await;
    let connection = Connection::openapi(Document::url(&server.url))
        .base_url(&server.url)
        .description("Two.");
    assert_eq!(session(connection).tools(&["*"]).await.unwrap().len(), 2);
}
