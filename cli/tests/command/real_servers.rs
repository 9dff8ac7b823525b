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
