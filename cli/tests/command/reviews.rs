//! What the command prepares for an author to review: imported servers, suggestions, labels and an upgrade's changes.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::prelude::*;

#[tokio::test]
async fn each_server_of_a_file_is_added_and_no_secret_is_copied() {
    let package = tempdir().unwrap();
    write(package.path(), "Cargo.toml", "");
    let servers = json!({ "mcpServers": {
        "Team Wiki": { "url": "https://wiki.example/mcp", "headers": { "Authorization": "Bearer hunter", "X-Key": "${WIKI_KEY}" } },
        "hooks": { "url": "https://hooks.example/mcp?key=hunter" },
        "db": { "command": "npx", "args": ["-y", "db-server", "postgres://me:hunter@db/x", "--token", "hunter", "-p", "hunter", "--phrase", "correct-hunter-battery", "wJalrXhunterFEMI/K7M"], "env": { "LEVEL": "hunter" }, "disabledTools": ["drop"] },
        "moved": { "command": "fs", "cwd": "/srv" },
        "empty": {},
    } });
    write(package.path(), ".mcp.json", format!("\u{feff}{servers}"));
    let ran = toolwire(&package, &["add", "--from", ".mcp.json"])
        .await
        .expect(1);
    assert_has(&ran.err, &["\"empty\" is not added", "has a `cwd`"]);
    let files = ["team_wiki", "hooks", "db"].map(|name| {
        fs::read_to_string(package.path().join(format!("agent/connections/{name}.rs"))).unwrap()
    });
    assert!(!format!("{files:?}{ran:?}").contains("hunter"));
    assert_has(
        files.concat(),
        &[
            "Auth::env(\"TEAM_WIKI_TOKEN\")",
            "Secret::env(\"WIKI_KEY\")",
            "\"HOOKS_URL\"",
            "\"DB_LEVEL\"",
            "block = [\"drop\"]",
            "\"npx\", \"-y\", \"db-server\"",
        ],
    );
    assert_has(
        toolwire(&package, &["check"]).await.expect(0).out,
        &["connections: 3, errors: 0"],
    );
}

#[tokio::test]
async fn a_large_document_gets_no_types_and_its_reads_and_labels_are_only_suggested() {
    let package = tempdir().unwrap();
    write(package.path(), "Cargo.toml", "");
    let mut document = notes();
    let reply = json!({ "content": { "application/json": { "schema": { "properties": { "id": { "type": "integer" }, "title": { "type": "string" } } } } } });
    document["paths"]["/search"] =
        json!({ "post": { "operationId": "searchNotes", "responses": { "200": reply } } });
    for number in 0..100 {
        document["paths"][format!("/more{number}")] = json!({ "get": {} });
    }
    write(package.path(), "api.json", document.to_string());
    toolwire(&package, &["add", "api", "--spec", "api.json"])
        .await
        .expect(0);
    let file = package.path().join("agent/connections/api.rs");
    let source = fs::read_to_string(&file).unwrap();
    assert_has(
        &source,
        &["\n    typed = [],", "// reads = [\"searchNotes\"],"],
    );

    let draft = toolwire(&package, &["check", "--labels"])
        .await
        .expect(0)
        .out;
    assert_has(
        &draft,
        &[
            "x-toolwire-trusted: [\"id\"]",
            "x-toolwire-content: [\"body.text\"]",
        ],
    );
    write(package.path(), "agent/connections/labels.yaml", draft);
    for (key, code) in [
        ("overlay = \"labels.yaml\"", 0),
        ("trusted = [\"titel\"]", 1),
        ("content = [\"body.txt\"]", 1),
        ("formats(\"datetime\" = T)", 1),
    ] {
        fs::write(&file, source.replace("typed = []", key)).unwrap();
        toolwire(&package, &["check"]).await.expect(code);
    }
}

#[tokio::test]
async fn one_check_at_a_workspaces_root_says_what_changed_for_the_kept_tools() {
    let is_new = Arc::new(AtomicBool::new(false));
    let flag = is_new.clone();
    let server = Mock::start(move |_| {
        let mut document = notes();
        if flag.load(SeqCst) {
            document["paths"]["/other"] = json!({ "get": { "operationId": "other" } });
            let item = &mut document["paths"]["/notes"];
            item["post"]["summary"] = "Write a note".into();
            item["get"]["parameters"] = json!([{ "name": "book", "in": "query", "required": true, "schema": { "type": "string" } }]);
        }
        mock::json(200, document)
    }).await;
    let root = tempdir().unwrap();
    write(root.path(), "Cargo.toml", "[workspace]\n");
    let connection = |keys: &str| {
        format!("#[toolwire::connection({keys}, description = \"An API.\")]\nmod api {{}}\n")
    };
    write(root.path(), "crates/a/Cargo.toml", "");
    write(
        root.path(),
        "crates/a/agent/connections/api.rs",
        connection(&format!(
            "spec = {:?}, operations(allow = [\"*Note*\"])",
            server.url
        )),
    );
    toolwire(&root, &["sync"]).await.expect(0);
    toolwire(&root, &["sync", "--check"]).await.expect(0);

    is_new.store(true, SeqCst);
    write(root.path(), "crates/b/Cargo.toml", "");
    write(
        root.path(),
        "crates/b/agent/connections/api.rs",
        connection("url = computed()"),
    );
    let ran = toolwire(&root, &["sync", "--check"]).await.expect(1);
    let lines: Vec<&str> = ran.out.lines().skip(1).take(3).collect();
    assert_eq!(
        lines,
        [
            "api: changed api__listNotes: added the required input `book` (breaking)",
            "api: changed api__addNote: its description",
            "api: 1 of the tools that the filter drops changed too",
        ]
    );
    assert_has(ran.err, &["cannot be reached from here"]);
}

#[tokio::test]
async fn health_fails_for_a_variable_that_is_not_set() {
    let folder = tempdir().unwrap();
    let server = Mock::ok().await;
    write(folder.path(), "api.json", notes().to_string());
    for (variable, code, line) in [("TOKEN", 0, "api: ok"), ("NOT_SET", 1, "NOT_SET")] {
        let arguments = [
            "health",
            "--spec",
            "api.json",
            "--base-url",
            &server.url,
            "--token-env",
            variable,
        ];
        assert_has(
            toolwire(&folder, &arguments).await.expect(code).out,
            &["the store: ok", line],
        );
    }
}
