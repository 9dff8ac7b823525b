//! A path value cannot lead to another operation.

use crate::prelude::*;

fn users(server: &Mock) -> Connection {
    let both = |read: &str, write: &str| json!({ "get": { "operationId": read }, "delete": { "operationId": write } });
    let paths = json!({
        "/users/{id}": both("user", "remove"),
        "/users/all": both("everyone", "purge"),
        "/users/{id}/keys": both("keys", "revoke"),
    });
    api(server, paths)
}

#[tokio::test]
async fn a_read_may_reach_an_operation_that_the_model_could_call_and_a_write_may_not() {
    let server = Mock::ok().await;
    let session = session(users(&server));
    call(&session, "api__user", json!({ "id": "all" }))
        .await
        .done();
    call(&session, "api__remove", json!({ "id": "group/ally" }))
        .await
        .done();
    for (id, other) in [
        ("all", "`api__purge`"),
        ("ALL", "`api__purge`"),
        ("7/keys", "`api__revoke`"),
    ] {
        assert_has(
            call(&session, "api__remove", json!({ "id": id }))
                .await
                .failed(),
            &[other],
        );
    }
    assert_eq!(server.count(), 2);
}

#[tokio::test]
async fn an_operation_that_the_model_may_not_see_is_neither_reached_nor_named() {
    let server = Mock::ok().await;
    for session in [
        session(users(&server).allow(["user"])),
        session(users(&server)).confine(["api__user"]),
    ] {
        for id in ["all", "7/keys"] {
            let error = call(&session, "api__user", json!({ "id": id }))
                .await
                .failed();
            assert_eq!(
                error.to_string(),
                "a value in the path would lead to another operation"
            );
        }
    }
    assert_eq!(server.count(), 0);
}
