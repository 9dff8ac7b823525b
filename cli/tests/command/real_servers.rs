//! The command line, and agents that it sets up, against programs that others wrote.

use toolwire_testing::project::Project;
use toolwire_testing::servers::{
    EVERYTHING, NODE, Server, everything, free_port, gitea, node, path,
};

use crate::prelude::*;

#[tokio::test]
#[ignore = "needs server-everything: run tests/servers/install"]
async fn the_reference_servers_tools_are_listed_and_called() {
    let server = everything("streamableHttp", free_port()).await;
    let url = server.url("/mcp");
    assert_has(
        toolwire(".", &["tools", "--url", &url]).await.expect(0).out,
        &["api__get-sum", "api__echo"],
    );
    assert_has(
        toolwire(
            ".",
            &["call", "--url", &url, "api__get-sum", r#"{"a":2,"b":3}"#],
        )
        .await
        .expect(0)
        .out,
        &["is 5"],
    );
}

#[tokio::test]
#[ignore = "needs server-everything: run tests/servers/install"]
async fn the_reference_servers_pins_give_typed_tools_over_all_three_transports() {
    let (http, sse) = (
        everything("streamableHttp", free_port()).await,
        everything("sse", free_port()).await,
    );
    let project = Project::new("everything");
    toolwire(
        &project.folder,
        &["add", "http", "--url", &http.url("/mcp")],
    )
    .await
    .expect(0);
    toolwire(&project.folder, &["add", "sse", "--url", &sse.url("/sse")])
        .await
        .expect(0);
    let words = [path(NODE), path(EVERYTHING)];
    let stdio = format!(
        r#"#[toolwire::connection(command = {words:?}, description = "A child.")] mod stdio {{}}"#
    );
    project.write("agent/connections/stdio.rs", stdio);
    toolwire(&project.folder, &["sync"]).await.expect(0);

    project.write("src/main.rs", include_str!("../programs/everything.rs"));
    assert_eq!(
        run(project.cargo(&["run"])).await.expect(0).out,
        "http\nsse\nstdio\n"
    );
}

#[tokio::test]
#[ignore = "needs Gitea: run tests/servers/install"]
async fn gitea_is_driven_through_typed_tools_from_the_document_that_it_serves() {
    let ((server, token), project) = (gitea().await, Project::new("gitea"));
    let spec = server.url("/swagger.v1.json");
    toolwire(
        &project.folder,
        &[
            "add",
            "gitea",
            "--spec",
            &spec,
            "--token-env",
            "GITEA_TOKEN",
            "--token-prefix",
            "token ",
        ],
    )
    .await
    .expect(0);
    let file = std::fs::read_to_string(project.folder.join("agent/connections/gitea.rs")).unwrap();
    assert_has(&file, &["typed = []"]);
    project.write(
        "agent/connections/gitea.rs",
        file.replace("typed = []", r#"typed = ["*"]"#),
    );
    project.write("src/main.rs", include_str!("../programs/gitea.rs"));

    let checked = toolwire(&project.folder, &["check"]).await.expect(0).out;
    assert_has(
        checked,
        &["gitea: the token goes in the header `Authorization: token <token>`\n"],
    );

    let mut agent = project.cargo(&["run"]);
    agent.env("GITEA_TOKEN", token);
    assert_eq!(
        run(agent).await.expect(0).out,
        "log.zip has 4 bytes\na page of 50\na page of 50\na page of 20\n"
    );
}

#[tokio::test]
#[ignore = "needs Gitea: run tests/servers/install"]
async fn gitea_takes_the_users_own_date_types_and_a_planted_instruction_is_stopped() {
    let ((server, token), project) = (gitea().await, Project::new("gitea-guarded"));
    let manifest = std::fs::read_to_string(project.folder.join("Cargo.toml")).unwrap();
    let further = r#"[dependencies]
chrono = { version = "0.4", default-features = false, features = ["now", "serde"] }
jiff = { version = "0.2", default-features = false, features = ["serde", "std"] }
uuid = { version = "1", features = ["serde"] }"#;
    project.write("Cargo.toml", manifest.replace("[dependencies]", further));
    let connection = |name: &str, keys: &str| {
        let spec = server.url("/swagger.v1.json");
        let auth = r#"toolwire::Auth::env("GITEA_TOKEN").prefix("token ")"#;
        let file = format!(
            r#"#[toolwire::connection(spec = "{spec}", description = "Gitea.", auth = {auth}, {keys})] mod {name} {{}}"#
        );
        project.write(&format!("agent/connections/{name}.rs"), file);
    };
    connection(
        "gitea",
        r#"typed = ["createCurrentUserRepo", "issueCreateIssue", "issueListIssues"],
        formats("date-time" = jiff::Timestamp),
        approval = toolwire::Approval::guarded(), content = ["body.body"]"#,
    );
    connection(
        "gitea_chrono",
        r#"operations(allow = ["issueListIssues", "issueCreateLabel"]), overlay = "uuid.yaml",
        formats("date-time" = chrono::DateTime::<chrono::Utc>, uuid = uuid::Uuid)"#,
    );
    let action = json!({
        "target": "$.definitions['Label','CreateLabelOption'].properties.description",
        "update": { "format": "uuid" },
    });
    let overlay = json!({ "overlay": "1.1.0", "info": { "title": "A UUID", "version": "1" }, "actions": [action] });
    project.write("agent/connections/uuid.yaml", overlay.to_string());
    toolwire(&project.folder, &["sync"]).await.expect(0);
    project.write("src/main.rs", include_str!("../programs/gitea_guarded.rs"));

    let mut agent = project.cargo(&["run"]);
    agent.env("GITEA_TOKEN", token);
    assert_has(
        run(agent).await.expect(0).out,
        &[
            "`collaborator` is not from you",
            "`gitea__issueGetIssue`",
            "\n201\n",
        ],
    );
}

#[tokio::test]
#[ignore = "needs MCP's TypeScript client: run tests/servers/install"]
async fn the_official_client_searches_and_calls_through_serve_on_both_transports() {
    let (folder, api, port) = (tempdir().unwrap(), Mock::ok().await, free_port());
    write(folder.path(), "notes.json", notes().to_string());
    let serve = [
        "serve",
        "--spec",
        "notes.json",
        "--base-url",
        &api.url,
        "--approval",
        "writes",
    ];
    let mut over_http = command(&folder, &serve);
    over_http.arg(format!("--http=127.0.0.1:{port}"));
    let gateway = Server::start(port, over_http, None).await;

    for target in [
        vec![gateway.url("/mcp").as_str()],
        [&[TOOLWIRE][..], &serve].concat(),
    ] {
        for (answer, questions, requests) in [("accept", 1, 1), ("decline", 1, 0), ("none", 0, 0)] {
            let mut client = node("client.mjs");
            client.current_dir(&folder).arg(answer).args(&target);
            let seen = run(client).await.expect(0).json();
            assert_eq!(
                (&seen["tools"], &seen["name"]),
                (
                    &json!(["connection_search", "connection_call"]),
                    &json!("api__addNote")
                )
            );
            assert_eq!(
                (
                    seen["questions"].as_array().unwrap().len(),
                    api.take().len()
                ),
                (questions, requests),
                "{seen}"
            );
            assert_eq!(seen["call"]["isError"] == true, requests == 0, "{seen}");
        }
    }
}
