//! A session that is confined to the tools that the app offered.

use toolwire::LocalTool;

use crate::prelude::*;

#[tokio::test]
async fn no_way_of_calling_or_looking_leads_to_another_tool() {
    let server = Mock::ok().await;
    let whole = session_of(with(notes(&server.url)).connection("other", notes(&server.url)));
    let session = whole
        .confine(["api__*", "other__read"])
        .confine(["api__read"])
        .child("helper");
    call(&session, "connection_call", json!({ "name": "api__read" }))
        .await
        .done();
    for name in ["api__write", "api__writ", "other__read", "other", "write"] {
        for outcome in [
            call(&session, name, json!({})).await,
            call(&session, "connection_call", json!({ "name": name })).await,
        ] {
            let error = outcome.failed();
            let hint = error.to_string().split_once(';').unwrap().1.to_owned();
            assert!(
                error.kind() == ErrorKind::UnknownTool
                    && !hint.contains("write")
                    && !hint.contains("other"),
                "{error}"
            );
        }
    }
    assert_eq!(
        (
            session.search("notes", 10).await.unwrap().searched,
            session.tools(&["*"]).await.unwrap().len()
        ),
        (1, 1)
    );
    assert!(!session.listing().await.unwrap().contains("other"));
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn the_apps_own_functions_are_not_confined() {
    let server = Mock::ok().await;
    let delegate = async |context: Context, _: std::collections::BTreeMap<String, Value>| {
        Ok(write(context.session()).await.to_model())
    };
    let session =
        session_of(with(notes(&server.url)).tool(LocalTool::new("delegate", "Writes.", delegate)));
    assert_eq!(
        call(&session.confine(["delegate"]), "delegate", json!({}))
            .await
            .done()["status"],
        200
    );
}
