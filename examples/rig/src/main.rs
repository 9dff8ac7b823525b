//! A rig agent searches for a tool, calls it, and waits for the user's approval. It runs on a scripted model, or on
//! Anthropic's if `ANTHROPIC_API_KEY` is set.

use axum::Json;
use axum::extract::Path;
use rig_agent::prelude::*;
use rig_core::DynModel;
use rig_core::operation::Completion;
use rig_core::providers::anthropic::{Anthropic, CLAUDE_HAIKU_4_5};
use rig_core::test_utils::{MockCompletionModel, MockTurn};
use toolwire::{Answer, Value, json};

toolwire::include_connections!();

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let service = start_service().await?;
    let registry = connections::registry()
        .configure("notes", |notes| notes.base_url(service))
        .on_event(|event| println!("event: {} {}", event.tool, json!(event)["type"]))
        .build()?;
    let session = registry.session("chat-1").user("user-1");

    let agent = AgentBuilder::new(model()?)
        .preamble(session.listing().await?)
        .dynamic_tools(toolwire::rig::tools(&registry)?)
        .default_max_turns(8)
        .max_tokens(1024)
        .build();

    let mut history = Vec::new();
    let mut message = "Note that I have to buy milk.".to_owned();
    loop {
        let reply = agent
            .prompt(message)
            .history(history.clone())
            .tool_context(toolwire::rig::context(&session)?)
            .await?;
        println!("agent: {reply}");
        history.extend(reply.messages);

        // A real app shows the pause to its user here, and may answer days later from another process.
        let Some(pause) = session.pauses().await?.pop() else {
            return Ok(());
        };
        println!("the user approves: {} {}", pause.prompt, pause.input);
        let outcome = session.answer(&pause.id, Answer::Approve).await?;
        message = format!(
            "I approved `{}`. Its result: {}",
            pause.tool,
            outcome.to_model()
        );
        println!("user: {message}");
    }
}

fn model() -> Result<DynModel<Completion>> {
    if std::env::var_os("ANTHROPIC_API_KEY").is_some() {
        return Ok(Anthropic::from_env()?.completion(CLAUDE_HAIKU_4_5).into());
    }
    let call = json!({ "name": "notes__addNote", "input": { "body": { "text": "Buy milk." } } });
    let turns = [
        MockTurn::tool_call(
            "1",
            "connection_search",
            json!({ "query": "create a note" }),
        ),
        MockTurn::tool_call("2", "connection_call", call),
        MockTurn::text("Please approve the note."),
        MockTurn::text("It is noted."),
    ];
    Ok(MockCompletionModel::from_turns(turns).into())
}

/// Stands in for someone else's service.
async fn start_service() -> Result<String> {
    let save = async |Path(user): Path<String>, Json(note): Json<Value>| {
        Json(json!({ "saved": note, "for": user }))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let app = axum::Router::new().route("/users/{user}/notes", axum::routing::post(save));
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(url)
}
