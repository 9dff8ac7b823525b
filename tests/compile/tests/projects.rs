//! Whole packages, built by Cargo.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::{Value, json};
use toolwire_testing::assert_has;
use toolwire_testing::mock::{self, Mock};
use toolwire_testing::project::{Project, run};

toolwire::include_connections!();

fn document(operation: &str) -> Value {
    json!({ "openapi": "3.1.0", "servers": [{ "url": "https://example.com" }], "paths": { "/a": { "get": { "operationId": operation } } } })
}

fn connection(name: &str, spec: &str) -> String {
    format!(
        "#[toolwire::connection(spec = {spec:?}, description = \"An API.\")]\nmod {name} {{}}\n"
    )
}

/// What one build did.
struct Build {
    ran_script: bool,
    /// When each generated file was written, and what it holds.
    files: BTreeMap<String, (SystemTime, Vec<u8>)>,
    folder: PathBuf,
}

impl Build {
    async fn of(project: &Project) -> Self {
        let ran = run(project.cargo(&[
            "build",
            "--verbose",
            "--message-format=json-render-diagnostics",
        ]))
        .await
        .expect(0);
        let mut messages = ran.out.lines().map(|line| line.parse::<Value>().unwrap());
        let is_own = |message: &Value| {
            message["package_id"]
                .as_str()
                .is_some_and(|id| id.contains("/projects/rebuilds"))
        };
        let script = messages
            .find(|message| message["reason"] == "build-script-executed" && is_own(message))
            .unwrap();
        let folder = PathBuf::from(script["out_dir"].as_str().unwrap()).join("toolwire");
        let file = |entry: fs::DirEntry| {
            (
                entry.file_name().into_string().unwrap(),
                (
                    entry.metadata().unwrap().modified().unwrap(),
                    fs::read(entry.path()).unwrap(),
                ),
            )
        };
        let files = fs::read_dir(&folder)
            .unwrap()
            .map(Result::unwrap)
            .map(file)
            .collect();
        Self {
            ran_script: ran.err.contains("build-script-build`"),
            files,
            folder,
        }
    }

    /// The connections that were lowered since the earlier build.
    fn lowered_since(&self, earlier: &Self) -> Vec<&str> {
        let changed = self
            .files
            .iter()
            .filter(|(name, file)| earlier.files.get(*name) != Some(file));
        changed
            .filter_map(|(name, _)| name.strip_suffix(".tools.stamp"))
            .collect()
    }
}

#[tokio::test]
async fn a_build_does_only_the_work_that_a_change_needs_and_is_reproducible() {
    let project = Project::new("rebuilds");
    for name in ["a", "b", "c", "d", "e"] {
        project.write(
            &format!("agent/connections/{name}.rs"),
            connection(name, &format!("../../specs/{name}.json")),
        );
        project.write(&format!("specs/{name}.json"), document("first").to_string());
    }
    let first = Build::of(&project).await;

    project.write(
        "src/main.rs",
        "toolwire::include_connections!();\nfn main() { let _ = connections::a::First {}; }\n",
    );
    project.write("agent/instructions.md", "Be brief.");
    project.write("specs/unrelated.json", "{}");
    assert!(!Build::of(&project).await.ran_script);

    project.write("specs/b.json", document("second").to_string());
    let second = Build::of(&project).await;
    assert_eq!(second.lowered_since(&first), ["b"]);

    project.write(
        "agent/connections/c.rs",
        connection("c", "../../specs/b.json"),
    );
    project.write(
        "agent/connections/f.rs",
        connection("f", "../../specs/b.json"),
    );
    fs::remove_file(project.folder.join("agent/connections/e.rs")).unwrap();
    let third = Build::of(&project).await;
    assert_eq!(third.lowered_since(&second), ["c", "f"]);
    assert!(!String::from_utf8_lossy(&third.files["connections.rs"].1).contains("pub mod e "));

    fs::remove_dir_all(&third.folder).unwrap();
    project.write("agent/connections/notes.txt", "");
    let again = Build::of(&project).await;
    assert!(
        again
            .files
            .iter()
            .all(|(name, (_, content))| *content == third.files[name].1)
    );

    // A folder that did not exist at the last build is noticed.
    project.write("agent/tools/a__extra.rs", "");
    let failed = run(project.cargo(&["build"])).await.expect(101);
    assert_has(
        &failed.err,
        &["a__extra.rs` is inside the namespace of the connection `a`"],
    );
    assert!(!failed.err.contains("panicked"));
}

#[tokio::test]
async fn a_document_without_a_pin_is_pulled_once_and_not_at_all_offline() {
    let (project, server) = (
        Project::new("pulls"),
        Mock::start(|_| mock::json(200, document("first"))).await,
    );
    run(project.cargo(&["clean", "--package", "pulls"]))
        .await
        .expect(0);
    project.write("agent/connections/api.rs", connection("api", &server.url));

    let mut offline = project.cargo(&["build"]);
    offline.env("CARGO_NET_OFFLINE", "true");
    assert_has(
        run(offline).await.expect(101).err,
        &["cannot be pulled", "run `toolwire sync api`"],
    );

    for comment in ["", "// An edit."] {
        project.write(
            "agent/connections/api.rs",
            connection("api", &server.url) + comment,
        );
        let mut online = project.cargo(&["build"]);
        online.env_remove("CARGO_NET_OFFLINE");
        assert_has(
            run(online).await.expect(0).err,
            &["warning", "has no pin, so it was pulled"],
        );
    }
    assert_eq!(server.count(), 1);
    assert!(!project.folder.join("agent/connections/pins").exists());
}

#[tokio::test]
async fn a_document_that_this_packages_build_script_makes_gives_typed_tools() {
    let server = Mock::start(|_| mock::json(200, json!({ "total": 5 }))).await;
    let registry = connections::registry()
        .configure("billing", |billing| billing.base_url(&server.url))
        .build()
        .unwrap();
    let response = registry
        .session("chat")
        .run(connections::billing::GetInvoice::new("7"))
        .await
        .unwrap();
    assert_eq!(
        (server.last().target.as_str(), response.body),
        ("/invoices/7", json!({ "total": 5 }))
    );
}
