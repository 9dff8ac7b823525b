//! The names on the wire that belong to the app.

use crate::prelude::*;

fn query(name: &str, style: &str) -> Value {
    json!({ "name": name, "in": "query", "style": style, "explode": style != "pipeDelimited", "schema": { "properties": { "org": {} } } })
}

async fn post(
    path: &str,
    parameters: Value,
    change: impl FnOnce(Connection) -> Connection,
    input: Value,
) -> Result<String, Error> {
    let server = Mock::ok().await;
    let schema = json!({ "properties": { "spread": { "properties": { "org": {} } } } });
    let form = json!({ "schema": schema, "encoding": { "spread": { "explode": true } } });
    let body = json!({ "content": { "application/x-www-form-urlencoded": form } });
    let paths = json!({ path: { "post": { "operationId": "op", "parameters": parameters, "requestBody": body } } });
    match call(&session(change(api(&server, paths))), "api__op", input).await {
        Outcome::Failed(error) => Err(error).inspect_err(|_| assert_eq!(server.count(), 0)),
        _ => Ok(format!("{} {}", server.last().target, server.last().text())),
    }
}

#[tokio::test]
async fn a_provided_argument_inside_an_object_goes_on_the_wire_once() {
    for (style, key, input) in [
        ("form", "filter.org", json!({ "other": { "org": "x" } })),
        ("form", "filter.org", json!({ "body": { "org": "x" } })),
        (
            "deepObject",
            "filter.org",
            json!({ "other": { "filter[org]": "x" } }),
        ),
        ("form", "body.spread.org", json!({ "body": { "ORG": "x" } })),
        (
            "form",
            "body.spread.org",
            json!({ "other": { "org[]": "x" } }),
        ),
    ] {
        let parameters = json!([query("filter", style), query("other", "form")]);
        let sent = post("/", parameters, |api| api.provide(key, "ours"), input).await;
        assert_has(sent.unwrap_err(), &["cannot be set"]);
    }
    for (style, expected) in [
        ("deepObject", "/?filter%5Ba%5D=1&filter%5Borg%5D=ours "),
        ("pipeDelimited", "/?filter=a%7C1%7Corg%7Cours "),
    ] {
        let input = json!({ "filter": { "a": 1 } });
        let sent = post(
            "/",
            json!([query("filter", style)]),
            |api| api.provide("filter.org", "ours"),
            input,
        )
        .await;
        assert_eq!(sent.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_field_may_share_its_name_with_what_the_app_sets_in_another_place_but_a_spread_key_may_not()
 {
    let set = |api: Connection| {
        api.provide("id", 7)
            .auth(Auth::token("secret").in_header("key"))
    };
    let input = json!({ "body": { "action": "add", "id": 1, "key": "k" } });
    assert_eq!(
        post("/{id}?action=add", json!([]), set, input)
            .await
            .unwrap(),
        "/7?action=add action=add&id=1&key=k"
    );
    for name in ["action", "id", "key"] {
        let sent = post(
            "/{id}?action=add",
            json!([query("other", "form")]),
            set,
            json!({ "other": { name: 1 } }),
        )
        .await;
        assert_has(sent.unwrap_err(), &["cannot be set"]);
    }
}

#[tokio::test]
async fn the_token_takes_the_key_that_the_app_leaves_free_also_where_none_is_needed() {
    let server = Mock::ok().await;
    let key = |name: &str| json!({ "type": "apiKey", "in": "header", "name": name });
    let spec = json!({
        "openapi": "3.0.3",
        "paths": { "/": { "get": { "operationId": "read", "security": [] } } },
        "security": [{ "a": [], "b": [] }],
        "components": { "securitySchemes": { "a": key("App-Id"), "b": key("App-Key") } },
    });
    read(&session(
        document(&server, spec)
            .auth(Auth::token("secret"))
            .header("app-id", "mine"),
    ))
    .await
    .done();
    assert_eq!(
        ["app-id", "app-key", "authorization"].map(|name| server.last().header(name).to_owned()),
        ["mine", "secret", ""]
    );
}

#[tokio::test]
async fn a_provided_argument_that_would_confine_nothing_fails_the_call() {
    let server = toolwire_testing::mcp::server(|_, _| None).await;
    let misspelt = session(remote(&server).provide("txet", "ours"));
    assert_has(
        call(&misspelt, "api__echo", json!({ "text": "theirs" }))
            .await
            .failed(),
        &["did you mean `text`?"],
    );
    let no_tenant =
        session(remote(&server).provide("text", |context: Context| context.tenant().to_owned()));
    let error = call(&no_tenant, "api__echo", json!({})).await.failed();
    assert_has(std::error::Error::source(&error).unwrap(), &["`text`"]);
    assert_eq!(
        error.to_string(),
        "the app has no value for an argument that it has to provide"
    );
    assert!(toolwire_testing::mcp::requests(&server, "tools/call").is_empty());
}

#[tokio::test]
async fn a_provided_value_that_the_server_would_read_differently_fails_the_call() {
    for (style, key, value, fault) in [
        ("form", "filter", json!([]), "nothing would be sent"),
        (
            "deepObject",
            "filter.org",
            json!({}),
            "nothing would be sent",
        ),
        ("form", "body.spread", json!({}), "nothing would be sent"),
        ("pipeDelimited", "filter", json!(["a|b"]), "delimiter"),
        ("pipeDelimited", "filter.org", json!("a|b"), "delimiter"),
    ] {
        let sent = post(
            "/",
            json!([query("filter", style)]),
            |api| api.provide(key, value),
            json!({}),
        )
        .await;
        assert_has(sent.unwrap_err(), &[fault]);
    }
}

#[tokio::test]
async fn a_member_beside_a_provided_one_cannot_spell_another() {
    for (style, filter) in [
        ("deepObject", json!({ "org][": "x" })),
        ("pipeDelimited", json!({ "a": [], "b": "x|org|theirs" })),
    ] {
        let sent = post(
            "/",
            json!([query("filter", style)]),
            |api| api.provide("filter.org", "ours"),
            json!({ "filter": filter }),
        );
        assert_has(
            sent.await.unwrap_err(),
            &["`filter` has an item that holds its style's delimiter"],
        );
    }
}

#[tokio::test]
async fn a_key_that_folds_to_a_provided_one_is_refused_everywhere() {
    let sent = post(
        "/",
        json!([query("other", "form")]),
        |api| api.auth(Auth::token("secret").in_query("key")),
        json!({ "other": { "\u{212a}ey": 1 } }),
    );
    assert_has(sent.await.unwrap_err(), &["cannot be set"]);

    let tools = json!({ "tools": [{ "name": "open", "inputSchema": { "properties": { "user": {} }, "additionalProperties": true } }] });
    let server = toolwire_testing::mcp::server(move |seen, method| {
        (method == "tools/list").then(|| toolwire_testing::mcp::result(seen, tools.clone()))
    })
    .await;
    let connection = remote(&server)
        .provide("user", "ours")
        .provide("team", "ours");
    let session = session(connection.undeclared_arguments(toolwire::Undeclared::Accept));
    for twin in ["USER", "uſer", "Team"] {
        assert_has(
            call(&session, "api__open", json!({ twin: "theirs" }))
                .await
                .failed(),
            &["cannot be set"],
        );
    }
}
