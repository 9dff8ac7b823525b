//! The form in which a token is sent.

use toolwire::auth::OAuth;

use crate::prelude::*;

#[tokio::test]
async fn a_token_has_one_form_across_a_connections_operations() {
    let (server, issuer) = (
        Mock::ok().await,
        Mock::start(|_| mock::json(200, json!({ "access_token": "abcd" }))).await,
    );
    let schemes = json!({ "bot": { "type": "apiKey", "in": "header", "name": "Authorization" }, "user": { "type": "oauth2" } });
    let item = json!({
        "get": { "operationId": "read", "security": [{ "bot": [] }, { "user": [] }] },
        "post": { "operationId": "post", "security": [{ "bot": [] }] },
    });
    let connection = document(
        &server,
        json!({ "openapi": "3.1.0", "paths": { "/a": item }, "components": { "securitySchemes": schemes } }),
    );
    let oauth = Auth::oauth(OAuth::client_credentials(
        "agent",
        Secret::new("agent-secret"),
        &issuer.url,
    ));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}abcd\r\n").unwrap();
    for (connection, sent) in [
        (
            connection.clone().auth(Auth::token("abcd").prefix("Bot ")),
            "Bot abcd",
        ),
        (connection.clone().auth(Auth::token("Bot abcd")), "Bot abcd"),
        (connection.clone().auth(oauth.clone()), "Bearer abcd"),
        (
            connection.clone().auth(oauth.prefix("token ")),
            "token abcd",
        ),
        (
            connection.header("Authorization", Secret::file(file.path())),
            "abcd",
        ),
    ] {
        let session = session(connection);
        for tool in ["api__read", "api__post"] {
            call(&session, tool, json!({})).await.done();
            assert_eq!(server.last().header("authorization"), sent, "{tool}");
        }
    }
}
