//! Follows docs/tutorial.md: writes its files, runs its commands, and then runs its agent against a real Gitea.

use toolwire_testing::project::Project;
use toolwire_testing::servers::{GITEA_USER, gitea};

use crate::prelude::*;

#[tokio::test]
#[ignore = "needs Gitea: run tests/servers/install"]
async fn the_tutorial_runs_on_fakes_and_on_a_real_gitea() {
    let ((server, token), project) = (gitea().await, Project::new("tracker"));
    let manifest = std::fs::read_to_string(project.folder.join("Cargo.toml")).unwrap();
    let manifest = manifest.replace("toolwire = { ", "toolwire = { features = [\"testing\"], ");
    project.write(
        "Cargo.toml",
        manifest.replace("\"rt\"", "\"rt-multi-thread\""),
    );
    toolwire::Registry::builder().build().unwrap();
    let client = toolwire::reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap();
    let document = client
        .get(server.url("/swagger.v1.json"))
        .send()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    project.write("agent/connections/gitea.json", document);
    let create = client
        .post(server.url("/api/v1/user/repos"))
        .header("content-type", "application/json");
    create
        .bearer_auth(&token)
        .body(r#"{"name":"demo"}"#)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    project.write("yes", "y\n");

    let cargo = async |verb: &str, is_real: bool| {
        let mut command = project.cargo(&[verb]);
        command.stdin(std::fs::File::open(project.folder.join("yes")).unwrap());
        command.env_remove("GITEA_URL");
        if is_real {
            command
                .env("GITEA_URL", server.url(""))
                .env("GITEA_OWNER", GITEA_USER)
                .env("GITEA_TOKEN", &token);
        }
        let ran = run(command).await.expect(0);
        assert!(!ran.err.contains("warning: unused"), "{}", ran.err);
        ran.out
    };
    let (page, mut printed, mut mains) = (
        include_str!("../../../docs/tutorial.md"),
        Vec::new(),
        Vec::new(),
    );
    for block in page.split("```").skip(1).step_by(2) {
        if let Some((path, source)) = block
            .strip_prefix("rust\n// ")
            .and_then(|block| block.split_once('\n'))
        {
            project.write(path, source);
            mains.extend((path == "src/main.rs").then_some(source));
        } else if let Some(verb @ ("run" | "test")) =
            block.strip_prefix("sh\ncargo ").map(str::trim)
        {
            printed.push(cargo(verb, false).await);
        }
    }
    assert_eq!(printed[0].matches("open: ").count(), 2);
    assert_has(
        &printed[1],
        &["The login page is slow", "The issue is open."],
    );
    assert_has(&printed[2], &["2 passed"]);

    assert_has(cargo("run", true).await, &["The issue is open."]);
    project.write("src/main.rs", mains[0]);
    assert_eq!(cargo("run", true).await, "open: The login page is slow\n");
}
