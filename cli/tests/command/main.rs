//! Runs the `toolwire` binary as its users do.

mod bad_input;
mod calls;
mod fakes;
mod project;
mod real_servers;
mod reviews;
mod tutorial;
mod wire;

/// What nearly every test uses.
mod prelude {
    pub use std::path::Path;
    pub use std::process::Command;

    pub use serde_json::{Value, json};
    pub use tempfile::tempdir;
    pub use toolwire_testing::assert_has;
    pub use toolwire_testing::mock::{self, Mock, reply};
    pub use toolwire_testing::project::{Ran, run, write};

    pub const TOOLWIRE: &str = env!("CARGO_BIN_EXE_toolwire");
    pub const TOKEN: &str = "a-token-for-tests";

    /// The command in this folder, with [`TOKEN`] in the variable of that name.
    pub fn command(folder: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(TOOLWIRE);
        command
            .current_dir(folder)
            .args(arguments)
            .env("TOKEN", TOKEN);
        command
    }

    pub async fn toolwire(folder: impl AsRef<Path>, arguments: &[&str]) -> Ran {
        run(command(folder, arguments)).await
    }

    /// A document with `listNotes`, which is a GET, and `addNote`, a POST.
    pub fn notes() -> Value {
        let text = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
        let body = json!({ "content": { "application/json": { "schema": text } } });
        let item = json!({
            "get": { "operationId": "listNotes", "summary": "List notes" },
            "post": { "operationId": "addNote", "summary": "Add a note", "requestBody": body },
        });
        json!({ "openapi": "3.1.0", "servers": [{ "url": "https://api.example.com" }], "paths": { "/notes": item } })
    }
}
