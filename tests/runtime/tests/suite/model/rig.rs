//! The rig adapter. examples/rig has the whole loop.

use rig_agent::prelude::*;
use rig_core::test_utils::{MockCompletionModel, MockTurn};

use crate::prelude::*;

#[tokio::test]
async fn a_rig_model_is_a_judge_that_has_to_say_clear() {
    let server = Mock::ok().await;
    let model = MockCompletionModel::from_turns(
        ["Clear.", "caution", "It is not clear"].map(MockTurn::text),
    );
    let session =
        session(notes(&server.url).approval(Approval::auto(toolwire::rig::Judge::new(model))));
    write(&session).await.done();
    // The last finds the model with nothing left to say, which is an error.
    for _ in 0..3 {
        write(&session).await.paused();
    }
}

#[tokio::test]
async fn direct_tools_run_as_the_runs_user_and_not_at_all_without_one() {
    let server = Mock::ok().await;
    let (registry, session) = signing_in(with(
        notes(&server.url).provide("org", |context: Context| {
            context.user().unwrap().id().to_owned()
        }),
    ));
    let definitions = session.tools(&["api__write"]).await.unwrap();
    for context in [
        toolwire::rig::context(&session).unwrap(),
        Default::default(),
    ] {
        let model = MockCompletionModel::from_turns([
            MockTurn::tool_call("1", "api__write", json!({})),
            MockTurn::text("Done."),
        ]);
        let tools = toolwire::rig::direct_tools(&registry, &definitions).unwrap();
        AgentBuilder::new(model)
            .dynamic_tools(tools)
            .default_max_turns(3)
            .build()
            .prompt("Write.")
            .tool_context(context)
            .await
            .unwrap();
    }
    assert_eq!((server.count(), server.last().query()), (1, "org=u1"));
}

#[tokio::test]
async fn beside_direct_tools_connection_call_reaches_only_those() {
    let server = Mock::ok().await;
    let (registry, session) = signing_in(with(notes(&server.url)));
    let mut definitions = session.tools(&["api__read"]).await.unwrap();
    definitions.push(toolwire::model::ToolDefinition::fixed().remove(1));
    let through =
        |name: &str| MockTurn::tool_call(name, "connection_call", json!({ "name": name }));
    let model = MockCompletionModel::from_turns([
        through("api__write"),
        through("api__read"),
        MockTurn::text("Done."),
    ]);
    let agent = AgentBuilder::new(model)
        .dynamic_tools(toolwire::rig::direct_tools(&registry, &definitions).unwrap());
    let context = toolwire::rig::context(&session).unwrap();
    agent
        .default_max_turns(4)
        .build()
        .prompt("Write.")
        .tool_context(context)
        .await
        .unwrap();
    assert_eq!((server.count(), server.last().method.as_str()), (1, "GET"));
}

#[tokio::test]
async fn a_registry_that_runs_programs_gives_rig_that_tool_too() {
    let server = Mock::ok().await;
    let (registry, session) =
        signing_in(with(notes(&server.url)).programs(toolwire::ModelOutput::default()));
    let code = json!({ "code": "await tools.api__read({}); await tools.api__write({});" });
    let model = MockCompletionModel::from_turns([
        MockTurn::tool_call("1", "connection_run", code),
        MockTurn::text("Done."),
    ]);
    let agent = AgentBuilder::new(model).dynamic_tools(toolwire::rig::tools(&registry).unwrap());
    let context = toolwire::rig::context(&session).unwrap();
    agent
        .default_max_turns(3)
        .build()
        .prompt("Write.")
        .tool_context(context)
        .await
        .unwrap();
    assert_eq!((server.count(), server.last().method.as_str()), (2, "POST"));
}
