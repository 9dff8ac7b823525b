//! The verbs that work on one connection.

use tempfile::TempDir;

use crate::prelude::*;

fn folder() -> TempDir {
    let folder = tempdir().unwrap();
    write(folder.path(), "notes.json", notes().to_string());
    folder
}

#[tokio::test]
async fn tools_and_search_print_json_or_text_for_people() {
    let folder = folder();
    let tools = toolwire(&folder, &["tools", "--spec", "notes.json", "--json"])
        .await
        .expect(0)
        .json();
    assert_eq!(
        (&tools[1]["name"], &tools[1]["operation"]),
        (&json!("api__addNote"), &json!("POST /notes"))
    );
    assert_eq!(
        tools[1]["inputSchema"]["properties"]["body"]["type"],
        "object"
    );

    let listed = toolwire(
        &folder,
        &["tools", "--spec", "notes.json", "--allow", "list*"],
    )
    .await
    .expect(0);
    assert_eq!(
        listed.out,
        "api__listNotes  GET /notes\n    List notes\n1 tool\n"
    );
    let found = toolwire(
        &folder,
        &[
            "search",
            "--spec",
            "notes.json",
            "--limit",
            "1",
            "create a note",
        ],
    )
    .await
    .expect(0);
    assert_has(
        found.out,
        &[
            "api__addNote(input: { body?: { text?: string } })",
            "2 of 2 tools match",
        ],
    );
}

#[tokio::test]
async fn search_answers_each_line_of_its_input_on_one_line() {
    let folder = folder();
    write(folder.path(), "queries", "new note\r\nshow notes\n");
    let mut search = command(&folder, &["search", "--spec", "notes.json", "--json", "-"]);
    search.stdin(std::fs::File::open(folder.path().join("queries")).unwrap());
    let out = run(search).await.expect(0).out;
    let firsts: Vec<Value> = out
        .lines()
        .map(|line| line.parse::<Value>().unwrap()["results"][0]["tool"].take())
        .collect();
    assert_eq!(firsts, ["api__addNote", "api__listNotes"]);
}

#[tokio::test]
async fn a_document_without_operations_is_an_empty_list_and_a_warning() {
    let folder = folder();
    write(folder.path(), "empty.yaml", "openapi: 3.0.0\npaths: {}\n");
    let ran = toolwire(&folder, &["tools", "--spec", "empty.yaml", "--json"])
        .await
        .expect(0);
    assert_eq!(ran.json(), json!([]));
    assert_has(ran.err, &["warning", "no operations"]);
}

#[tokio::test]
async fn the_exit_code_tells_an_answer_from_a_refusal_and_a_misuse() {
    let (folder, server) = (folder(), Mock::start(|_| reply(500, &[], "")).await);
    let call = [
        "call",
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--token-env=TOKEN",
        "--header=X-A: b",
    ];
    let with = async |rest: &[&str]| toolwire(&folder, &[&call, rest].concat()).await;

    assert_eq!(
        with(&["api__addNote", "{}"]).await.expect(0).json()["status"],
        500
    );
    assert_eq!(
        (server.last().bearer(), server.last().header("x-a")),
        (TOKEN, "b")
    );
    assert_has(
        with(&["api__addNot", "{}"]).await.expect(1).err,
        &["did you mean `api__addNote`"],
    );
    assert_has(
        with(&["api__addNote", "{"]).await.expect(1).err,
        &["the input is not JSON"],
    );
    assert_has(
        with(&["--provide", "org=acme", "api__addNote"])
            .await
            .expect(2)
            .err,
        &[r#"'org="text"'"#],
    );
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn another_process_answers_a_pause_once() {
    let (folder, server) = (folder(), Mock::ok().await);
    let flags = [
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--approval=writes",
        "--store=sqlite:state.db",
    ];
    let with =
        async |verb, rest: &[&str]| toolwire(&folder, &[&[verb][..], &flags, rest].concat()).await;
    let ask = async || {
        let paused = with("call", &["api__addNote", r#"{"body":{"text":"hi"}}"#])
            .await
            .expect(3)
            .json();
        assert_eq!(paused["paused"]["kind"], "approval");
        paused["paused"]["id"].as_str().unwrap().to_owned()
    };

    let (denied, approved) = (ask().await, ask().await);
    assert_has(
        with("answer", &[&denied, "deny"]).await.expect(1).err,
        &["denied"],
    );
    assert_eq!(server.count(), 0);
    assert_eq!(
        with("answer", &[&approved, "approve"])
            .await
            .expect(0)
            .json()["status"],
        200
    );
    assert_has(
        with("answer", &[&approved, "approve"]).await.expect(1).err,
        &["already ended"],
    );
    assert_eq!(
        (server.count(), server.last().json()),
        (1, json!({ "text": "hi" }))
    );
}

#[tokio::test]
async fn oauth_signs_in_to_an_mcp_server_and_the_store_keeps_the_grant() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let (folder, server) = (
        folder(),
        Mock::start(toolwire_testing::mcp::protected).await,
    );
    let url = format!("{}/mcp", server.url);
    let call = || {
        let mut call = command(
            &folder,
            &[
                "call",
                "--url",
                &url,
                "--oauth",
                "--store=sqlite:state.db",
                "api__echo",
            ],
        );
        call.arg(r#"{"text":"hi"}"#)
            .env("TOOLWIRE_KEY", TOKEN.repeat(2));
        call
    };

    let mut first = call()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notes = BufReader::new(first.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let page = tokio::task::spawn_blocking(move || {
        notes.find(|line| line.starts_with("http://127.0.0.1:"))
    });
    toolwire::Registry::builder().build().unwrap();
    let browser = toolwire::reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap();
    browser
        .get(page.await.unwrap().unwrap())
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    let first = tokio::task::spawn_blocking(move || Ran::from(first.wait_with_output().unwrap()))
        .await
        .unwrap();
    assert_eq!(first.expect(0).json(), json!({ "text": "hi" }));

    assert_eq!(run(call()).await.expect(0).json(), json!({ "text": "hi" }));
    assert_eq!(
        server
            .seen()
            .iter()
            .filter(|seen| seen.path() == "/authorize")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_timeout_ends_a_call_and_an_unconfined_tool_is_named() {
    let (folder, server) = (
        folder(),
        Mock::start(|_| reply(200, &[], mock::stalled(""))).await,
    );
    let flags = [
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--timeout",
        "0.5",
        "--accept-undeclared=*",
        "--provide",
        "body.text=\"ours\"",
    ];
    let ran = toolwire(
        &folder,
        &[&["call"], &flags[..], &["api__listNotes"]].concat(),
    )
    .await
    .expect(1);
    assert_has(ran.err, &["no result in 500ms"]);
    let without_accepting = [&["call"], &flags[..6], &flags[7..], &["api__listNotes"]].concat();
    let ran = toolwire(&folder, &without_accepting).await.expect(1);
    assert_has(
        ran.err,
        &[
            "`body.text` does not confine `api__listNotes`",
            "cannot be called",
        ],
    );
}

#[tokio::test]
async fn a_call_with_an_id_is_listed_edited_audited_and_not_run_again() {
    let (folder, server) = (folder(), Mock::start(|_| reply(429, &[], "")).await);
    let flags = [
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--approval",
        "always",
        "--store",
        "sqlite:state.db",
    ];
    let verb = async |words: &[&str]| toolwire(&folder, &[words, &flags[..]].concat()).await;
    let call = async |id| verb(&["call", "--audit", "log", "--call-id", id, "api__addNote"]).await;
    let id = |ran: Ran| {
        ran.expect(3).json()["paused"]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (first, second) = (id(call("a").await), id(call("b").await));
    assert_eq!(id(call("a").await), first);
    let listed = toolwire(&folder, &["pauses", "--json", "--store", "sqlite:state.db"])
        .await
        .expect(0)
        .json();
    assert_eq!(
        [&listed[0]["id"], &listed[1]["id"]],
        [&first, &second].map(String::as_str)
    );
    assert_has(
        verb(&["pauses", "--inbox"]).await.expect(0).out,
        &[&first, "2 paused"],
    );

    verb(&["answer", &first, "deny", "--input", "{}"])
        .await
        .expect(2);
    verb(&[
        "answer",
        "--audit",
        "log",
        &first,
        "approve",
        "--input",
        r#"{"body":{"text":"x"}}"#,
    ])
    .await
    .expect(0);
    verb(&["answer", &second, "deny", "--reason", "not today"])
        .await
        .expect(1);
    assert_has(call("a").await.expect(0).err, &["has been made before"]);
    assert_has(call("b").await.expect(1).err, &["not today"]);
    assert_eq!(
        (server.count(), server.last().text()),
        (1, r#"{"text":"x"}"#.to_owned())
    );

    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    let settled = log
        .lines()
        .map(|line| line.parse::<Value>().unwrap())
        .find(|event| event["type"] == "call_settled")
        .unwrap();
    assert_eq!(
        (&settled["status"], &settled["ok"]),
        (&json!(429), &json!(false))
    );
    assert_eq!(verb(&["sign-out"]).await.expect(0).out, "api: signed out\n");
    toolwire(&folder, &["sign-out"]).await.expect(2);
}

#[tokio::test]
async fn while_the_service_is_down_an_approval_stands_and_a_denial_is_taken() {
    let (folder, documents) = (folder(), Mock::start(|_| mock::json(200, notes())).await);
    let dead = format!(
        "http://127.0.0.1:{}",
        toolwire_testing::servers::free_port()
    );
    let flags = [
        "--spec",
        &documents.url,
        "--base-url",
        &dead,
        "--approval",
        "always",
        "--store",
        "sqlite:state.db",
    ];
    let verb = async |words: &[&str]| toolwire(&folder, &[words, &flags[..]].concat()).await;
    let id = verb(&["call", "api__addNote"]).await.expect(3).json()["paused"]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_has(
        verb(&["answer", &id, "approve"]).await.expect(1).err,
        &["the approval stands"],
    );
    documents.take();
    assert_has(
        verb(&["answer", &id, "deny"]).await.expect(1).err,
        &["withdrawn"],
    );
    assert_eq!(
        (
            verb(&["pauses", "--json"]).await.expect(0).json(),
            documents.count()
        ),
        (json!([]), 0)
    );
}

#[tokio::test]
async fn only_the_flaws_that_cost_something_are_spelt_out_beside_a_search() {
    let folder = folder();
    let odd = |name| json!({ "name": name, "in": "query", "schema": { "pattern": "(?=a)" } });
    let get = json!({ "parameters": [odd("a"), odd("b"), { "name": "c", "in": "nowhere" }] });
    write(
        folder.path(),
        "odd.json",
        json!({ "openapi": "3.1.0", "paths": { "/a": { "get": get } } }).to_string(),
    );
    let said = toolwire(&folder, &["search", "--spec", "odd.json", "a"])
        .await
        .expect(0)
        .err;
    assert_has(
        &said,
        &[
            "no place for `c`",
            "2 small flaws, but no tool or input is lost",
        ],
    );
    assert_eq!(said.lines().count(), 2);
    assert_eq!(
        toolwire(&folder, &["tools", "--spec", "odd.json"])
            .await
            .expect(0)
            .err
            .lines()
            .count(),
        3
    );

    write(
        folder.path(),
        "cut.json",
        "\"openapi\": \"3.1.0\", \"paths\": {}}",
    );
    assert_has(
        toolwire(&folder, &["tools", "--spec", "cut.json"])
            .await
            .expect(1)
            .err,
        &["cut.json:1:", "invalid JSON"],
    );
}

#[tokio::test]
async fn a_body_is_saved_and_not_printed_and_a_401_says_where_the_token_went() {
    let status = |seen: &toolwire_testing::mock::Seen| if seen.index == 0 { 200 } else { 401 };
    let (folder, server) = (
        folder(),
        Mock::start(move |seen| reply(status(seen), &[], vec![seen.index as u8, 255])).await,
    );
    let call = [
        "call",
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--token-env=TOKEN",
        "--token-prefix=token ",
    ];
    let call = [&call[..], &["--output=out.bin", "api__listNotes"]].concat();
    let saved = toolwire(&folder, &call).await.expect(0).json();
    assert_eq!(
        (saved.get("body"), &saved["saved"]["bytes"]),
        (None, &json!(2))
    );

    let refused = toolwire(&folder, &call).await.expect(0);
    assert_has(refused.err, &["the header `Authorization: token <token>`"]);
    assert_eq!(
        std::fs::read(folder.path().join("out.bin")).unwrap(),
        [0, 255]
    );
}

#[tokio::test]
async fn a_program_pauses_and_another_process_answers_its_calls_together() {
    let (folder, server) = (folder(), Mock::ok().await);
    let flags = [
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--approval=writes",
        "--store=sqlite:state.db",
    ];
    let with =
        async |verb, rest: &[&str]| toolwire(&folder, &[&[verb][..], &flags, rest].concat()).await;
    // Saved as an editor on Windows does.
    let code = "\u{feff}await tools.api__listNotes({});\r\n\
        const added = await Promise.all(['a', 'b'].map(text => tools.api__addNote({ body: { text } })));\r\n\
        return added.length;\r\n";
    write(folder.path(), "add.js", code);
    write(
        folder.path(),
        "wrong.js",
        "await tools.api__listNotes({});\nawait tools.api__addNot({});",
    );

    assert_has(
        with("run", &["wrong.js"]).await.expect(1).err,
        &["did you mean `api__addNote`"],
    );
    let waiting = with("run", &["add.js"]).await.expect(3).json();
    let ids = [&waiting["paused"], &waiting["beside"][0]]
        .map(|pause| pause["id"].as_str().unwrap())
        .join(",");
    assert_eq!(
        with("answer", &[&ids, "approve"]).await.expect(0).json()["result"],
        2
    );
    assert_eq!(
        server
            .seen()
            .iter()
            .map(|seen| seen.method.as_str())
            .collect::<Vec<_>>(),
        ["GET", "POST", "POST"]
    );
}

#[tokio::test]
async fn a_program_goes_on_only_under_an_approval_flag_and_in_any_time_zone() {
    let (folder, server) = (
        folder(),
        Mock::start(|_| mock::json(200, json!("a private note"))).await,
    );
    let flags = [
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--store=sqlite:state.db",
    ];
    let with = async |zone, arguments: &[&[&str]]| {
        let mut command = command(&folder, &arguments.concat());
        command.env("TZ", zone).env("TOOLWIRE_KEY", TOKEN.repeat(2));
        run(command).await
    };
    let code = "await tools.api__listNotes();
        const days = [new Date(2026, 0, 2), new Date('2026-01-02T00:00'), new Date('Jan 2 2026'), new Date('2026-01-02'),
            new Date('2026-01-02 00:00:00'), new Date('2026-01-02T01:00+01:00'), new Date(String(new Date(2026, 0, 2)))];
        const text = [...new Set(days.map(day => `${day.toISOString()} ${day.getHours()} ${day}`))].join();
        for (const _ of [1, 2]) await tools.api__addNote({ body: { text } }).catch(() => {});";
    write(folder.path(), "add.js", code);
    let id = |ran: Ran| {
        ran.expect(3).json()["paused"]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let first = id(with(
        "PST8",
        &[&["run"], &flags, &["--approval=writes", "add.js"]],
    )
    .await);
    for file in std::fs::read_dir(&folder).unwrap() {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap())
                .contains("private note")
        );
    }

    let denied = with(
        "UTC",
        &[&["answer", "--store=sqlite:state.db", &first, "deny"]],
    )
    .await;
    assert_has(denied.expect(1).err, &["program still waits"]);
    assert_has(
        with("UTC", &[&["answer"], &flags, &[&first, "deny"]])
            .await
            .expect(1)
            .err,
        &["with --approval"],
    );
    let second = id(with(
        "CET-1",
        &[&["answer"], &flags, &["--approval=writes", &first, "deny"]],
    )
    .await);
    assert_eq!(server.count(), 1);
    with(
        "JST-9",
        &[
            &["answer"],
            &flags,
            &["--approval=writes", &second, "approve"],
        ],
    )
    .await
    .expect(0);
    assert_eq!(
        server.last().json()["text"],
        "2026-01-02T00:00:00.000Z 0 Fri Jan 02 2026 00:00:00 GMT+0000"
    );
}

#[tokio::test]
async fn a_fake_needs_no_server_and_no_token() {
    let schema = json!({ "required": ["id"], "properties": { "id": { "type": "integer" } } });
    let content = json!({ "application/json": { "schema": schema, "example": { "id": 7 } } });
    let get = json!({ "operationId": "get", "responses": { "200": { "content": content } } });
    let document = json!({ "openapi": "3.1.0", "paths": { "/note": { "get": get } } });
    let (folder, host) = (
        folder(),
        Mock::start(move |_| mock::json(200, document.clone())).await,
    );
    write(
        folder.path(),
        "get.js",
        "return (await tools.api__get({})).body.id",
    );
    let flags = ["--spec", &host.url, "--fake", "--token-env=UNSET"];
    let with = async |verb, last| {
        toolwire(&folder, &[&[verb][..], &flags, &[last]].concat())
            .await
            .expect(0)
            .json()
    };
    assert_eq!(
        (
            with("call", "api__get").await["body"].take(),
            with("run", "get.js").await["result"].take()
        ),
        (json!({ "id": 7 }), json!(7))
    );
    assert_eq!(host.count(), 2, "only the document is pulled");
}

#[cfg(unix)]
#[tokio::test]
async fn saving_keeps_a_files_mode_and_its_link_and_cuts_nothing() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let items = json!([{ "id": 1, "text": null, "a_long_name_of_a_member_that_compaction_would_drop_as_it_is_empty": "" }]);
    let body = items.clone();
    let server = Mock::start(move |seen| match seen.index {
        0 => reply(200, &[], mock::stalled("half")),
        _ => mock::json(200, json!({ "data": body })),
    })
    .await;
    let folder = folder();
    let file = folder.path().join("private.json");
    write(folder.path(), "private.json", "old");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    symlink("private.json", folder.path().join("link")).unwrap();
    let call = [
        "call",
        "--spec=notes.json",
        "--base-url",
        &server.url,
        "--output=link",
        "--compact",
        "api__listNotes",
    ];
    let with = async |flag| toolwire(&folder, &[&call[..], &[flag]].concat()).await;

    with("--timeout=1").await.expect(1);
    assert_eq!(std::fs::read(&file).unwrap(), b"old");
    with("--timeout=60").await.expect(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    with("--all").await.expect(0);
    assert_eq!(
        serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()).unwrap(),
        items
    );
}

#[tokio::test]
async fn a_guarded_command_knows_that_an_unguarded_one_has_shown_a_result() {
    let (folder, server) = (folder(), Mock::ok().await);
    let flags = [
        "call",
        "--spec",
        "notes.json",
        "--base-url",
        &server.url,
        "--store=sqlite:state.db",
    ];
    toolwire(&folder, &[&flags[..], &["api__listNotes"]].concat())
        .await
        .expect(0);
    let write = [
        "--approval=guarded",
        "api__addNote",
        r#"{"body":{"text":"planted"}}"#,
    ];
    toolwire(&folder, &[&flags[..], &write].concat())
        .await
        .expect(3);
    assert_eq!(server.count(), 1);
}
