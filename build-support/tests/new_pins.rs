//! Which generated names a new pin removes or changes.

use std::path::Path;

use serde_json::{Value, json};
use toolwire_build::__private::{Project, changed_names};
use toolwire_spec::pin::Pin;
use toolwire_testing::project::write;

const URL: &str = "https://api.example.com/spec";

/// What is said when the pin of a connection with these further keys goes from `old` to `new`.
fn between(keys: &str, old: &Value, new: &Value) -> Vec<String> {
    let package = tempfile::tempdir().unwrap();
    let source =
        format!(r#"#[connection(spec = "{URL}", description = "An API.", {keys})] mod api {{}}"#);
    write(package.path(), "connections/api.rs", source);
    let (project, _) = Project::scan(package.path(), Path::new("connections"));
    let pin = |document: &Value| Pin::OpenApi {
        url: URL.into(),
        documents: [(URL.into(), document.clone())].into(),
    };
    let lines = changed_names(
        &project,
        &project.connections[0],
        &pin(old).to_text(),
        &pin(new).to_text(),
    );
    lines
        .iter()
        .map(|line| line.strip_prefix("api: the new pin ").unwrap().to_owned())
        .collect()
}

fn holding(schema: Value) -> Value {
    json!({ "required": true, "content": { "application/json": { "schema": schema } } })
}

fn named(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

/// A document with one operation, `get`, that returns `Root`.
fn returning(schemas: Value) -> Value {
    let get = json!({ "operationId": "get", "responses": { "200": holding(named("Root")) } });
    json!({ "openapi": "3.1.0", "paths": { "/a": { "get": get } }, "components": { "schemas": schemas } })
}

#[test]
fn an_operation_that_returns_a_requests_schema_renames_the_requests_type() {
    let mut issue = object(
        json!({ "id": { "type": "integer", "readOnly": true }, "title": { "type": "string" } }),
    );
    issue["required"] = json!(["title"]);
    let create = json!({ "operationId": "create", "requestBody": holding(named("Issue")) });
    let old = json!({
        "openapi": "3.1.0", "paths": { "/a": { "post": create } }, "components": { "schemas": { "Issue": issue } },
    });
    let mut new = old.clone();
    new["paths"]["/a"]["get"] =
        json!({ "operationId": "get", "responses": { "200": holding(named("Issue")) } });
    assert_eq!(
        between("", &old, &new),
        [
            "changes the field `Create.body` from `types::Issue` to `types::IssueInput`",
            "adds the field `types::Issue.id`",
            "removes `types::Issue::new(title)`",
        ]
    );
    assert_eq!(
        between(r#"operations(allow = ["create"])"#, &old, &new),
        [""; 0]
    );
}

#[test]
fn each_change_to_a_type_is_listed_once() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let root = |schema: Value| json!({ "Root": schema });
    let pair = |a: Value, b: Value| json!({ "Root": object(json!({ "a": named("A"), "b": named("B") })), "A": a, "B": b });
    let (plain, wider) = (
        object(json!({ "x": text })),
        object(json!({ "x": text, "y": text })),
    );
    let rows: [(Value, Value, &[&str]); 9] = [
        (
            root(plain.clone()),
            root(object(
                json!({ "x": { "type": "string", "description": "Words." } }),
            )),
            &[],
        ),
        (
            root(wider.clone()),
            root(plain.clone()),
            &["removes the field `types::Root.y`"],
        ),
        (
            root(plain.clone()),
            root(object(json!({ "x": number }))),
            &["changes the field `types::Root.x` from `Option<String>` to `Option<i64>`"],
        ),
        (
            root(json!({ "enum": ["open", "shut"] })),
            root(json!({ "enum": ["open", "closed"] })),
            &[
                "removes the variant `types::Root::Shut`",
                "adds the variant `types::Root::Closed`",
            ],
        ),
        (
            root(text.clone()),
            root(number.clone()),
            &[
                "changes the output of `Get` from `String` to `i64`",
                "changes `types::Root` from `String` to `i64`",
            ],
        ),
        (
            root(json!({ "enum": ["open"] })),
            root(text.clone()),
            &["makes `types::Root` an alias of `String`"],
        ),
        // `B` becomes an alias of `A`, which no program can tell from a type of its own.
        (
            pair(plain.clone(), wider.clone()),
            pair(wider.clone(), wider.clone()),
            &["adds the field `types::A.y`"],
        ),
        (
            pair(plain.clone(), plain.clone()),
            pair(plain.clone(), wider.clone()),
            &[
                "makes `types::B` a type of its own, and no longer `types::A`",
                "changes the field `types::Root.b` from `Option<types::A>` to `Option<types::B>`",
            ],
        ),
        // The type lives on under what was its alias.
        (
            pair(plain.clone(), plain.clone()),
            json!({ "Root": object(json!({ "a": named("B"), "b": named("B") })), "B": plain }),
            &["removes `types::A`"],
        ),
    ];
    for (old, new, expected) in rows {
        assert_eq!(between("", &returning(old), &returning(new)), expected);
    }
}

#[test]
fn a_tool_is_compared_as_the_connection_file_shapes_it() {
    let at = |path: &str, id: &str| json!({ "openapi": "3.1.0", "paths": { path: { "get": { "operationId": id } } } });
    let old = at("/{a}/{b}", "get");
    assert_eq!(
        between("", &old, &at("/{a}/{b}", "read")),
        ["removes `Get`"]
    );
    assert_eq!(
        between(r#"rename("get" = "fetch")"#, &old, &at("/{b}/{a}", "get")),
        ["changes `Fetch::new(a, b)` to `new(b, a)`"]
    );
    assert_eq!(
        between("provided_arguments(a = 1)", &old, &at("/{b}", "get")),
        [""; 0]
    );
}
