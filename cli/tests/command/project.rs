//! `add`, `sync` and `check`.

use std::fs;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use toolwire_testing::mcp;

use crate::prelude::*;

fn package() -> TempDir {
    let folder = tempdir().unwrap();
    write(folder.path(), "Cargo.toml", "[package]\nname = \"agent\"\n");
    folder
}

fn read(package: &TempDir, path: &str) -> String {
    fs::read_to_string(package.path().join(path)).unwrap()
}

#[tokio::test]
async fn add_writes_a_connection_that_check_accepts_and_overwrites_nothing() {
    let package = package();
    write(package.path(), "specs/notes.json", notes().to_string());
    let add = [
        "add",
        "my-notes",
        "--spec",
        "specs/notes.json",
        "--description",
        "Say \"hi\".",
    ];
    assert_has(
        toolwire(&package, &add).await.expect(0).out,
        &["wrote build.rs", "include_connections!"],
    );
    let source = read(&package, "agent/connections/my-notes.rs");
    assert_has(
        &source,
        &[
            r#"spec = "../../specs/notes.json""#,
            r#""Say \"hi\".""#,
            "mod my_notes {}",
        ],
    );
    assert_has(
        toolwire(&package, &["check"]).await.expect(0).out,
        &["connections: 1, errors: 0, warnings: 0"],
    );

    write(package.path(), "build.rs", "// mine");
    assert_has(
        toolwire(&package, &["add", "my_notes", "--spec", "specs/notes.json"])
            .await
            .expect(1)
            .err,
        &["already"],
    );
    toolwire(
        &package,
        &["add", "other", "--url", "https://mcp.example.com/mcp"],
    )
    .await
    .expect(0);
    assert_eq!(read(&package, "build.rs"), "// mine");

    write(
        package.path(),
        "agent/connections/my-notes.rs",
        source.replace("description", "descripton"),
    );
    assert_has(
        toolwire(&package, &["check"]).await.expect(1).err,
        &["my-notes.rs:3:5", "did you mean `description`?"],
    );
}

#[tokio::test]
async fn add_writes_the_apis_credentials_to_the_file_and_keeps_them_from_the_documents_host() {
    let (package, host) = (package(), Mock::start(|_| mock::json(200, notes())).await);
    let credentials = [
        "--token-env=TOKEN",
        "--header-env=X-Key=TOKEN",
        "--header=X-Team: core",
    ];
    toolwire(
        &package,
        &[&["add", "notes", "--spec", &host.url][..], &credentials].concat(),
    )
    .await
    .expect(0);
    assert_eq!(
        ["authorization", "x-key", "x-team"].map(|name| host.seen()[0].header(name).len()),
        [0; 3]
    );
    assert_has(
        read(&package, "agent/connections/notes.rs"),
        &[
            r#"Auth::env("TOKEN")"#,
            r#"headers("X-Team" = "core", "X-Key" = toolwire::Secret::env("TOKEN"))"#,
        ],
    );
    toolwire(&package, &["check"]).await.expect(0);
}

#[tokio::test]
async fn add_leaves_nothing_behind_when_the_document_is_unusable() {
    let (package, server) = (package(), Mock::start(|_| reply(200, &[], "<html>")).await);
    assert_has(
        toolwire(&package, &["add", "notes", "--spec", &server.url])
            .await
            .expect(1)
            .err,
        &["HTML"],
    );
    assert_has(
        toolwire(&package, &["add", "notes", "--spec", "absent.json"])
            .await
            .expect(1)
            .err,
        &["cannot read"],
    );
    assert_eq!(
        fs::read_dir(package.path().join("agent/connections"))
            .unwrap()
            .count(),
        0
    );
}

#[tokio::test]
async fn sync_pins_a_private_document_reports_drift_and_keeps_the_pin_when_it_fails() {
    let (package, served) = (package(), Arc::new(Mutex::new(notes().to_string())));
    let document = served.clone();
    let server = Mock::start(move |seen| match seen.header("x-key") {
        TOKEN => reply(200, &[], document.lock().unwrap().clone()),
        _ => reply(401, &[], ""),
    })
    .await;
    let sync = async |rest: &[&str]| {
        toolwire(
            &package,
            &[&["sync", "notes", "--spec-header-env=X-Key=TOKEN"], rest].concat(),
        )
        .await
    };
    let pin = || read(&package, "agent/connections/pins/notes.json");

    toolwire(
        &package,
        &[
            "add",
            "notes",
            "--spec",
            &server.url,
            "--spec-header-env=X-Key=TOKEN",
        ],
    )
    .await
    .expect(0);
    let first = pin();
    assert!(!format!("{first}{}", read(&package, "agent/connections/notes.rs")).contains(TOKEN));
    assert_eq!(
        sync(&["--check"]).await.expect(0).out,
        "notes: up to date\n"
    );
    server.take();
    toolwire(&package, &["check"]).await.expect(0);
    assert_eq!(server.count(), 0);

    assert_has(toolwire(&package, &["sync"]).await.expect(1).err, &["401"]);
    served.lock().unwrap().truncate(50);
    assert_has(sync(&[]).await.expect(1).err, &["cut short"]);

    *served.lock().unwrap() = notes()
        .to_string()
        .replace("listNotes", "findNotes")
        .replace("string", "integer");
    let drift = "notes: changed notes__addNote: `body.text` is now integer, not string (breaking)\n\
        notes: removed notes__listNotes (breaking)\nnotes: added notes__findNotes\n";
    assert_eq!(
        (sync(&["--check"]).await.expect(1).out.as_str(), pin()),
        (drift, first)
    );
    assert_eq!(sync(&[]).await.expect(0).out, drift);
    assert_has(pin(), &["findNotes"]);
}

#[tokio::test]
async fn sync_pins_an_mcp_servers_tools_and_check_then_knows_them() {
    let (package, server) = (package(), mcp::server(|_, _| None).await);
    let source = format!(
        r#"#[connection(url = "{}", description = "A.", tools(allow = ["ecko"]))] mod remote {{}}"#,
        server.url
    );
    write(package.path(), "agent/connections/remote.rs", source);
    toolwire(&package, &["check"]).await.expect(0);

    assert_has(
        toolwire(&package, &["sync", "--token-env=TOKEN"])
            .await
            .expect(1)
            .err,
        &["name the connection"],
    );
    assert_eq!(
        toolwire(&package, &["sync", "remote", "--token-env=TOKEN"])
            .await
            .expect(0)
            .out,
        "remote: pinned 1 tool\n"
    );
    assert_eq!(mcp::requests(&server, "tools/list")[0].bearer(), TOKEN);
    assert_has(
        toolwire(&package, &["check"]).await.expect(1).err,
        &["`ecko` matches no tool", "did you mean `echo`?"],
    );
}

#[tokio::test]
async fn a_slow_download_shows_progress() {
    let late = async |_| {
        tokio::time::sleep(std::time::Duration::from_millis(1200)).await;
        mock::json(200, notes())
    };
    let (package, server) = (package(), Mock::start_async(late).await);
    assert_has(
        toolwire(&package, &["add", "notes", "--spec", &server.url])
            .await
            .expect(0)
            .err,
        &["MB so far"],
    );
}

#[tokio::test]
async fn sync_and_then_check_list_the_generated_names_that_a_new_pin_changes() {
    let (package, served) = (package(), Arc::new(Mutex::new(notes())));
    let document = served.clone();
    let server = Mock::start(move |_| mock::json(200, document.lock().unwrap().clone())).await;
    let git = async |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(&package)
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments);
        // Under a hook or a rebase, git's variables would point this at the checkout's own repository.
        git.env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        run(git).await.expect(0);
    };
    toolwire(&package, &["add", "notes", "--spec", &server.url])
        .await
        .expect(0);
    for arguments in [&["init"][..], &["add", "."], &["commit", "--message=Pin"]] {
        git(arguments).await;
    }

    *served.lock().unwrap() = notes()
        .to_string()
        .replace("listNotes", "findNotes")
        .replace("string", "integer")
        .parse()
        .unwrap();
    let names = "warning: notes: the new pin removes `ListNotes`\n\
        warning: notes: the new pin changes the field `types::AddNoteBody.text` from `Option<String>` to `Option<i64>`\n";
    assert_eq!(
        toolwire(&package, &["sync", "--check"]).await.expect(1).err,
        names
    );
    assert_eq!(toolwire(&package, &["check"]).await.expect(0).err, "");
    assert_eq!(toolwire(&package, &["sync"]).await.expect(0).err, names);
    assert_eq!(toolwire(&package, &["check"]).await.expect(0).err, names);
    git(&["commit", "--all", "--message=Sync"]).await;
    assert_eq!(toolwire(&package, &["check"]).await.expect(0).err, "");
}
