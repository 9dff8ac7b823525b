//! The macros' errors, as the compiler shows them. `BLESS=1` writes what it shows now into the `.stderr` files.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use toolwire_testing::project::{Project, run};

/// The programs share the other scratch projects' build of toolwire.
#[tokio::test]
async fn each_mistake_is_underlined_and_explained() {
    let (project, folder) = (
        Project::new("mistakes"),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("mistakes"),
    );
    let (text, flag) = (json!({ "type": "string" }), json!({ "type": "boolean" }));
    let options = json!({ "required": ["file_mode"], "properties": { "file_mode": text, "overwrite": flag } });
    let inputs = json!({ "source": text, "destination": text, "note": text, "options": options, "tags": { "type": "array", "items": text } });
    let tool = json!({ "name": "move_file", "inputSchema": { "required": ["source", "destination"], "properties": inputs } });
    project.write(
        "agent/connections/pins/files.json",
        json!({ "version": 1, "pin": { "mcp": { "tools": [tool] } } }).to_string(),
    );
    project.write(
        "agent/connections/files.rs",
        r#"#[toolwire::connection(command = ["files"], description = "Files.")] mod files {}"#,
    );
    let files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let programs: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect();
    assert!(!programs.is_empty());
    for program in programs {
        project.write("src/main.rs", fs::read(&program).unwrap());
        let built = run(project.cargo(&["build", "--message-format=json"]))
            .await
            .expect(101);
        let messages = built
            .out
            .lines()
            .map(|line| line.parse::<Value>().unwrap()["message"].take());
        let located = messages.filter(|message| {
            message["spans"]
                .as_array()
                .is_some_and(|spans| !spans.is_empty())
        });
        let shown: String = located
            .map(|message| without_internals(message["rendered"].as_str().unwrap()))
            .collect();
        if std::env::var_os("BLESS").is_some() {
            fs::write(program.with_extension("stderr"), &shown).unwrap();
        }
        assert_eq!(
            shown,
            fs::read_to_string(program.with_extension("stderr")).unwrap(),
            "{}",
            program.display()
        );
    }
}

/// The compiler goes on to explain an unmet bound with toolwire's own source, whose path and lines are no promise.
fn without_internals(message: &str) -> String {
    let start = [
        "= help: the trait `toolwire::typed",
        "note: required by a bound in `toolwire::",
    ]
    .map(|words| message.find(words));
    start.into_iter().flatten().min().map_or_else(
        || message.to_owned(),
        |at| format!("{}\n\n", message[..at].trim_end()),
    )
}
