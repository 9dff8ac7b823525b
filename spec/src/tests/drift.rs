//! What `sync --check` says of two versions of a document.

use serde_json::{Value, json};

use crate::drift::lines;
use crate::json::to_bytes;
use crate::lower::Lowered;
use crate::selection::{Filter, Selection};

fn lowered(operation: Value) -> Lowered {
    let document = json!({ "openapi": "3.1.0", "paths": { "/a": { "get": operation } } });
    let bundle =
        crate::document::Bundle::new("api", None, &to_bytes(&document), Default::default())
            .unwrap();
    crate::openapi::lower(&bundle, Default::default()).unwrap()
}

#[test]
fn no_change_hides_behind_another_or_behind_the_filter() {
    let selection = Selection {
        connection: "api".to_owned(),
        filter: Filter::Block(vec!["admin/*".to_owned()]),
        ..Selection::default()
    };
    let changes = |old, new| lines(&selection, &lowered(old), &lowered(new)).concat();
    let unblocked = changes(
        json!({ "operationId": "admin/wipe" }),
        json!({ "operationId": "admin.wipe" }),
    );
    assert_eq!(
        unblocked,
        "added api__admin_wipe, which the filter dropped before (breaking)"
    );

    let taking = |summary: &str, place: &str, schema: Value| json!({ "operationId": "a", "summary": summary, "parameters": [{ "name": "x", "in": place, "schema": schema }] });
    let old = taking(
        "Old",
        "query",
        json!({ "default": ["a"], "items": { "type": "string" } }),
    );
    let new = taking(
        "New",
        "header",
        json!({ "default": [1], "items": { "type": "integer" }, "maxItems": 2 }),
    );
    let text = changes(old, new);
    for part in [
        "how `x` is sent",
        "array of integer",
        "the default of `x`",
        "bounds of `x`",
        "its description",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}
