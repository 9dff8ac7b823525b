//! An MCP server on standard input and output, whose tool `echo` shows its process and environment, or misbehaves as
//! its `text` says.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::{Value, json};
use toolwire_testing::mcp::{initialized, tool};

pub fn run() {
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let facts = json!({ "pid": std::process::id(), "env": std::env::vars().collect::<BTreeMap<_, _>>() });
        let (mut id, text) = (
            request["id"].clone(),
            request["params"]["arguments"]["text"]
                .as_str()
                .unwrap_or_default(),
        );
        match text {
            "die" => return,
            "garble" => println!(r#"{{"jsonrpc": "2.0", "id": {id}, "result": {{"cut"#),
            "flood" => drop(write!(std::io::stdout(), "{}", "x".repeat(1 << 20))),
            "another id" => id = json!(999),
            "prefix" => print!("Loading..."),
            "log" => println!(
                "{}\nSending {}",
                json!({ "level": "debug", "id": id, "result": null }),
                json!({ "jsonrpc": "2.0", "result": 1 })
            ),
            _ => {}
        }
        let (key, value) = match request["method"].as_str() {
            _ if id.is_null() || ["garble", "flood"].contains(&text) => continue,
            Some("initialize") => ("result", initialized()),
            Some("tools/list") => ("result", json!({ "tools": [tool("echo")] })),
            Some("tools/call") => (
                "result",
                json!({ "content": [], "structuredContent": facts }),
            ),
            _ if std::env::var_os("IGNORE_UNKNOWN").is_some() => continue,
            _ => (
                "error",
                json!({ "code": -32601, "message": "no such method" }),
            ),
        };
        // The client may have gone by now.
        let _ = writeln!(
            std::io::stdout(),
            "{}",
            json!({ "jsonrpc": "2.0", "id": id, key: value })
        );
    }
}
