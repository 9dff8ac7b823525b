//! Makes one call of an MCP server, and then waits to be killed.

use toolwire::store::SqlStore;
use toolwire::{Answer, Approval, Connection, Outcome, PauseKind, ToolCall, json};
use toolwire_runtime_tests::calls::{session_of, with};

/// The arguments are the store, the server, the tool, and `approved` if the call is to need an approval.
pub async fn run(arguments: &[String]) {
    let mut connection = Connection::mcp(&arguments[1])
        .description("A server.")
        .pause_for_questions(true);
    if arguments[3] == "approved" {
        connection = connection.approval(Approval::always());
    }
    let session = session_of(with(connection).store(SqlStore::open(&arguments[0]).await.unwrap()));
    let outcome = session
        .call(ToolCall::new(&arguments[2], json!({})).with_id("call-1"))
        .await;
    if let Outcome::Paused(pause) = outcome
        && pause.kind == PauseKind::Approval
    {
        let _ = session.answer(&pause.id, Answer::Approve).await;
    }
    std::future::pending().await
}
