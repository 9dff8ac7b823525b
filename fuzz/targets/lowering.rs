//! Lowers a document or an MCP tool list, and reads each tool as the runtime does.

#![no_main]

use serde_json::Value;
use toolwire_spec::document::{Bundle, Limits};
use toolwire_spec::lower::{Lowered, Options};
use toolwire_spec::table::{self, Table};
use toolwire_spec::{inputs, mcp, openapi, schema};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = Options {
        selection: None,
        responses: true, errors: false
    };
    if let Ok(tools @ Value::Array(_)) = serde_json::from_slice(bytes) {
        read(&mcp::lower("tools", &tools, options));
    } else if let Ok(bundle) = Bundle::new("document", None, bytes, Limits::default())
        && let Ok(lowered) = openapi::lower(&bundle, options)
    {
        read(&lowered);
    }
});

fn read(lowered: &Lowered) {
    let inputs = lowered.tools.iter().map(|tool| &tool.definition.schema);
    let mut names = Vec::new();
    inputs
        .chain(lowered.input_schemas.values())
        .for_each(|each| schema::references(each, &mut names));
    assert!(
        names
            .iter()
            .all(|name| lowered.input_schemas.contains_key(*name)),
        "a reference leads nowhere"
    );

    let table = Table::open(table::write(lowered));
    for index in 0..table.count() {
        let tool = table
            .tool(index)
            .expect("a tool that was written can be read");
        schema::self_contained(&tool.schema, &table, 2_000);
        let keys = inputs::keys(&tool.schema, &table);
        let hidden: Vec<_> = keys
            .iter()
            .rev()
            .take(3)
            .filter_map(|key| inputs::locate(key, &tool, &table))
            .collect();
        inputs::without(&tool.schema, &hidden, &table);
    }
}
