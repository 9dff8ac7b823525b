//! A replica that runs approved writes until it is told to stop.

use toolwire::store::SqlStore;
use toolwire::{Answer, Approval, InboxQuery};
use toolwire_runtime_tests::calls::{notes, with};

/// The arguments are the store and the server.
pub async fn run(arguments: &[String]) {
    let mut terminate =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).unwrap();
    let store = SqlStore::open(&arguments[0]).await.unwrap();
    let registry = with(notes(&arguments[1]).approval(Approval::always()))
        .store(store)
        .build()
        .unwrap();
    tokio::spawn(registry.clone().recover());
    println!("ready");
    let session = registry.session("chat").user("u1");
    let approve = async {
        loop {
            let page = session.inbox(InboxQuery::new().limit(8)).await.unwrap();
            let answers = page
                .pauses
                .iter()
                .map(|pause| session.answer(&pause.id, Answer::Approve));
            futures_util::future::join_all(answers).await;
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        _ = terminate.recv() => registry.shutdown().await.unwrap(),
        () = approve => {}
    }
}
