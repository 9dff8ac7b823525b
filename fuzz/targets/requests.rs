//! Builds requests from any input, in every style, and sends them to a server on loopback. No input may panic, move
//! the request off its path, or put the app's argument on the wire a second time.
#![no_main]

use std::sync::{LazyLock, Mutex};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use toolwire::{Connection, Document, Registry, Session, ToolCall};

const PATH_STYLES: [&str; 3] = ["simple", "label", "matrix"];
const QUERY_STYLES: [&str; 4] = ["form", "spaceDelimited", "pipeDelimited", "deepObject"];
const BODIES: [&str; 4] = [
    "application/json",
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "text/plain",
];
const OPERATIONS: usize = 96;

static TARGETS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static AGENT: LazyLock<(Runtime, Session)> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/base", listener.local_addr().unwrap());
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream));
        }
    });
    let paths: serde_json::Map<_, _> = (0..OPERATIONS)
        .map(|n| (format!("/op{n}/{{p}}/end"), operation(n)))
        .collect();
    let document = Document::text(json!({ "openapi": "3.1.0", "paths": paths }).to_string());
    let connection = Connection::openapi(document)
        .description("Fuzzed.")
        .base_url(url)
        .provide("org", "ours");
    (
        runtime,
        Registry::builder()
            .connection("api", connection)
            .build()
            .unwrap()
            .session("fuzz"),
    )
});

fn operation(n: usize) -> Value {
    let (style, explode) = (QUERY_STYLES[n % 4], n / 48 == 1);
    let parameter = |name: &str, place: &str, style: &str| json!({ "name": name, "in": place, "style": style, "explode": explode, "allowReserved": name == "r", "schema": {} });
    let parameters = [
        parameter("p", "path", PATH_STYLES[n / 4 % 3]),
        parameter("q", "query", style),
        parameter("r", "query", style),
        parameter("org", "query", "form"),
        parameter("h", "header", "simple"),
        parameter("c", "cookie", "form"),
    ];
    let schema =
        json!({ "properties": { "file": { "type": "string", "format": "binary" }, "styled": {} } });
    let media = json!({ "schema": schema, "encoding": { "styled": { "style": style, "explode": explode } } });
    let body = json!({ "content": { BODIES[n / 12 % 4]: media } });
    json!({ "post": { "operationId": format!("op{n}"), "parameters": parameters, "requestBody": body } })
}

/// Notes the target of each request.
async fn answer(stream: TcpStream) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if stream.read_until(b'\n', &mut head).await? == 0 {
                return Ok(());
            }
        }
        let head = String::from_utf8_lossy(&head);
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        stream.read_exact(&mut vec![0; length.unwrap_or(0)]).await?;
        TARGETS
            .lock()
            .unwrap()
            .push(head.split(' ').nth(1).unwrap().to_owned());
        stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await?;
    }
}

// The first byte chooses the operation, and the rest is its input.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((first, rest)) = data.split_first() else {
        return;
    };
    let Ok(input) = serde_json::from_slice(rest) else {
        return;
    };
    let (n, (runtime, session)) = (usize::from(*first) % OPERATIONS, &*AGENT);
    let _ =
        runtime.block_on(session.call(ToolCall::new(format!("api__op{n}"), input).with_id("1")));
    for target in std::mem::take(&mut *TARGETS.lock().unwrap()) {
        let (path, query) = target.split_once('?').unwrap();
        let value = path
            .strip_prefix(&format!("/base/op{n}/"))
            .and_then(|rest| rest.strip_suffix("/end"));
        assert!(
            value.is_some_and(|value| !value.contains('/') && !["", ".", ".."].contains(&value)),
            "{target}"
        );
        let own: Vec<&str> = query
            .split('&')
            .filter(|pair| pair.to_lowercase().starts_with("org="))
            .collect();
        assert_eq!(own, ["org=ours"], "{target}");
    }
});
