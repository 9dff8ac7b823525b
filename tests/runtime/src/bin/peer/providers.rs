//! Checks every tool of the given documents against the providers' rules.

use std::process::ExitCode;

use toolwire::{Connection, Document};
use toolwire_runtime_tests::calls::session;
use toolwire_runtime_tests::provider_rules::{DIALECTS, parts, refusals};

pub async fn run(files: &[String]) -> ExitCode {
    let (mut tools, mut strict, mut refused) = (0, 0, 0);
    for file in files {
        for tool in session(Connection::openapi(Document::file(file)).description("An API."))
            .tools(&["*"])
            .await
            .unwrap()
        {
            let definitions = DIALECTS.map(|dialect| {
                (
                    dialect,
                    dialect
                        .present(std::slice::from_ref(&tool))
                        .unwrap()
                        .definitions()[0]
                        .clone(),
                )
            });
            let broken: Vec<&str> = definitions
                .iter()
                .flat_map(|(dialect, definition)| refusals(*dialect, definition))
                .collect();
            if !broken.is_empty() {
                println!("{file} {}: {broken:?}", tool.name);
            }
            tools += 1;
            strict += usize::from(
                definitions
                    .iter()
                    .any(|(_, definition)| parts(definition).0["strict"] == true),
            );
            refused += usize::from(!broken.is_empty());
        }
    }
    println!(
        "{} documents, {tools} tools, {strict} can be strict, {refused} refused",
        files.len()
    );
    ExitCode::from(u8::from(refused > 0))
}
