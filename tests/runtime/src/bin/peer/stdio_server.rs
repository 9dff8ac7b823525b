//! An MCP server on standard input and output, whose tool `echo` shows its process and environment.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwire_testing::mcp::{initialized, tool};

pub fn run() {
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let facts = json!({ "pid": std::process::id(), "env": std::env::vars().collect::<BTreeMap<_, _>>() });
        let (key, value) = match request["method"].as_str() {
            _ if request.get("id").is_none() => continue,
            _ if request["params"]["arguments"]["text"] == "die" => return,
            Some("initialize") => ("result", initialized()),
            Some("tools/list") => ("result", json!({ "tools": [tool("echo")] })),
            Some("tools/call") => ("result", json!({ "content": [], "structuredContent": facts })),
            _ => ("error", json!({ "code": -32601, "message": "no such method" })),
        };
        println!("{}", json!({ "jsonrpc": "2.0", "id": request["id"], key: value }));
    }
}
