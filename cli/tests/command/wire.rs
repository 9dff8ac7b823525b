//! Each case of `wire-cases.json` is a small document, a model's input, and the request or result that has to follow.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use toolwire_testing::mock::{Response, Seen};

use crate::prelude::*;

#[tokio::test]
async fn every_case_sends_the_request_that_it_expects() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("wire-cases.json")).unwrap();
    assert!(cases.len() > 60);
    for case in cases {
        println!("{}", case["name"]);
        let other = Mock::ok().await;
        let (replies, elsewhere) = (case["replies"].as_array().cloned(), other.url.clone());
        let server = Mock::start(move |seen| match &replies {
            Some(replies) => scripted(&replies[seen.index.min(replies.len() - 1)], &elsewhere),
            None => mock::json(200, json!({})),
        })
        .await;
        let ran = call(&case, &server.url).await;
        assert_eq!(other.count(), 0, "a request reached another origin");
        check(&case["expect"], ran, &server);
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn scripted(script: &Value, elsewhere: &str) -> Response {
    let body = script["base64"]
        .as_str()
        .map_or(text(&script["body"]).into(), |bytes| {
            STANDARD.decode(bytes).unwrap()
        });
    let headers: Vec<_> = members(&script["headers"])
        .map(|(name, value)| (name, text(value).replace("{other}", elsewhere)))
        .collect();
    let headers: Vec<_> = headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
        .collect();
    reply(script["status"].as_u64().unwrap() as u16, &headers, body)
}

async fn call(case: &Value, server: &str) -> Ran {
    let folder = tempdir().unwrap();
    write(
        folder.path(),
        "spec",
        case["specText"]
            .as_str()
            .map_or(case["spec"].to_string(), str::to_owned),
    );
    members(&case["files"]).for_each(|(path, content)| write(folder.path(), path, text(content)));

    let base_url = format!("{server}{}", text(&case["basePath"]));
    let mut command = command(
        &folder,
        &["call", "--spec", "spec", "--base-url", &base_url],
    );
    if let Some(token) = case["token"].as_str() {
        command.args(["--token-env", "TOKEN"]).env("TOKEN", token);
    }
    command
        .args(members(&case["provide"]).map(|(name, value)| format!("--provide={name}={value}")));
    command.args([
        format!("api__{}", case["tool"].as_str().unwrap_or("op")),
        case["input"].to_string(),
    ]);
    run(command).await
}

fn check(expect: &Value, ran: Ran, server: &Mock) {
    if expect["refused"] == true {
        assert_has(ran.expect(1).err, &["error: "]);
        return assert_eq!(server.count(), 0);
    }
    let (ran, seen) = (ran.expect(0), server.last());
    assert_eq!(
        server.count() as u64,
        expect["requests"].as_u64().unwrap_or(1)
    );
    for (key, wanted) in members(expect) {
        match key.as_str() {
            "requests" => {}
            "method" => assert_eq!(*wanted, seen.method),
            "path" => assert_eq!(wanted, seen.path()),
            "rawQuery" => assert_eq!(wanted, seen.query()),
            "query" => assert_eq!(by_name(pairs(seen.query())), by_name(wanted.clone())),
            "form" => assert_eq!(by_name(pairs(&seen.text())), by_name(wanted.clone())),
            "queryJson" => {
                let decoded = url::form_urlencoded::parse(seen.query().as_bytes());
                assert_eq!(
                    *wanted,
                    decoded
                        .map(|(name, value)| (name, value.parse::<Value>().unwrap()))
                        .collect::<Value>()
                );
            }
            "headers" => {
                members(wanted).for_each(|(name, value)| assert_eq!(seen.header(name), text(value)))
            }
            "contentType" => assert_eq!(
                wanted,
                seen.header("content-type").split(';').next().unwrap()
            ),
            "json" => assert_eq!(*wanted, seen.json()),
            "text" => assert_eq!(*wanted, seen.text()),
            "parts" => members(wanted)
                .for_each(|(name, content)| assert_eq!(*content, part(&seen, name).1)),
            "filenames" => members(wanted).for_each(|(name, file)| {
                assert_has(part(&seen, name).0, &[&format!("filename={file}")])
            }),
            "output" => assert!(holds(&ran.json(), wanted), "{ran:?}"),
            "outputHas" => assert_has(ran.json(), &[text(wanted)]),
            "outputLacks" => assert!(
                !format!("{}{}", ran.out, ran.err).contains(text(wanted)),
                "{ran:?}"
            ),
            other => panic!("`{other}` is not checked"),
        }
    }
}

fn pairs(encoded: &str) -> Value {
    url::form_urlencoded::parse(encoded.as_bytes())
        .map(|(name, value)| json!([name, value]))
        .collect()
}

/// The order between names is free, and the order within one name is not.
fn by_name(mut pairs: Value) -> Value {
    pairs
        .as_array_mut()
        .unwrap()
        .sort_by_key(|pair| pair[0].to_string());
    pairs
}

/// The headers and the content of a multipart body's part.
fn part(seen: &Seen, name: &str) -> (String, String) {
    let (body, boundary) = (
        seen.text(),
        seen.header("content-type")
            .split_once("boundary=")
            .unwrap()
            .1,
    );
    let part = body
        .split(&format!("--{boundary}"))
        .find(|part| part.contains(&format!("; name={name:?}")))
        .unwrap();
    let (headers, content) = part.split_once("\r\n\r\n").unwrap();
    (
        headers.to_owned(),
        content.strip_suffix("\r\n").unwrap().to_owned(),
    )
}

fn holds(got: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(_) => {
            members(wanted).all(|(key, wanted)| got.get(key).is_some_and(|got| holds(got, wanted)))
        }
        _ => got == wanted,
    }
}
