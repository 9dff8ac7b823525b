//! A host for each tenant.

use toolwire_testing::mcp;

use crate::prelude::*;

#[tokio::test]
async fn a_url_that_is_a_function_keeps_the_policy_and_ties_an_approval_to_its_host() {
    let (servers, has_moved) = (
        [Mock::ok().await, Mock::ok().await],
        Arc::new(AtomicBool::new(false)),
    );
    let (urls, moved) = (
        servers.each_ref().map(|server| server.url.clone()),
        has_moved.clone(),
    );
    let host = move |context: Context| {
        urls[usize::from(context.tenant() == "b" || moved.load(SeqCst))].clone()
    };
    let connection = notes("").base_url(host).approval(Approval::writes());
    assert_has(
        read(&session(connection.clone())).await.failed(),
        &["loopback or a private network"],
    );

    let session = session(connection.private_network(true));
    read(&session.clone().tenant("b")).await.done();
    let pause = write(&session).await.paused();
    has_moved.store(true, SeqCst);
    assert_eq!(
        session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap()
            .failed()
            .kind(),
        ErrorKind::Changed
    );
    assert_eq!(servers.each_ref().map(Mock::count), [0, 1]);
}

#[tokio::test]
async fn a_server_whose_url_fails_for_one_caller_is_unavailable_to_them_alone() {
    let server = mcp::server(|_, _| None).await;
    let url = format!("{}/mcp", server.url);
    let host = move |context: Context| {
        if context.tenant() == "a" {
            Ok(url.clone())
        } else {
            Err(Error::new("no site"))
        }
    };
    let session = session(
        Connection::mcp(host)
            .description("A server.")
            .private_network(true),
    );
    assert_eq!(
        session.search("echo", 1).await.unwrap().unavailable[0].error,
        "connection `api`: no site"
    );
    assert_eq!(
        session
            .clone()
            .tenant("a")
            .search("echo", 1)
            .await
            .unwrap()
            .results[0]
            .tool,
        "api__echo"
    );
    call(&session.tenant("a"), "api__echo", json!({}))
        .await
        .done();
}
