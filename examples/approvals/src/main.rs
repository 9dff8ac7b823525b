//! A clerk asks for a refund, a manager approves it, and the clerk signs in. Each step runs in a process of its own,
//! and they share nothing but a SQLite file.

mod service;

use std::process::Command;

use connections::payments::Refund;
use connections::payments::types::RefundBody;
use toolwire::store::SqlStore;
use toolwire::{Answer, Outcome, Principal, Registry, RunError, Secret};

toolwire::include_connections!();

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let Some(step) = std::env::args().nth(1) else { return run_each_step().await };
    let registry = connections::registry()
        .store(SqlStore::open(&std::env::var("STORE")?).await?)
        .encryption_key(Secret::env("STORE_KEY"))
        .callback_url(format!("http://{}/callback", std::env::var("AGENT_ADDRESS")?))
        .build()?;
    match step.as_str() {
        "ask" => ask(&registry).await,
        "approve" => approve(&registry).await,
        _ => sign_in(&registry).await,
    }
}

async fn ask(registry: &Registry) -> Result {
    let clerk = registry.session("chat-1").user("clerk");
    let Err(RunError::Paused(pause)) = clerk.run(Refund::new(RefundBody::new("A-17"))).await else {
        return Err("the refund did not wait".into());
    };
    println!("the clerk's call waits: {} {}", pause.prompt, pause.input);
    if let Err(error) = clerk.answer(&pause.id, Answer::Approve).await {
        println!("the clerk tries to approve it: {error}");
    }
    Ok(())
}

async fn approve(registry: &Registry) -> Result {
    let pause = registry.session("chat-1").user("clerk").pauses().await?.remove(0);
    let manager = registry.session("chat-1").user(Principal::new("manager").with_attribute("role", "manager"));
    if let Outcome::Paused(pause) = manager.answer(&pause.id, Answer::Approve).await? {
        println!("the manager approves, and the call waits for the clerk: {}", pause.prompt);
    }
    Ok(())
}

async fn sign_in(registry: &Registry) -> Result {
    let (ready, mut to_resume) = tokio::sync::mpsc::unbounded_channel();
    let callback = toolwire::axum::callback(registry.clone(), move |pause| drop(ready.send(pause)));
    let listener = tokio::net::TcpListener::bind(std::env::var("AGENT_ADDRESS")?).await?;
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/callback", callback)).into_future());

    let pause = registry.session("chat-1").user("clerk").pauses().await?.remove(0);
    let url = pause.challenge.and_then(|challenge| challenge.url).ok_or("there is no page to open")?;
    service::browse(&url).await?;

    let pause = to_resume.recv().await.ok_or("no callback came")?;
    let refund = registry.session_of(&pause).resume(&pause.id).await?.typed::<Refund>()?;
    println!("the clerk signs in, and the call runs: {}", refund.body.summary);
    Ok(())
}

async fn run_each_step() -> Result {
    let (service, folder) = (service::start().await?, tempfile::tempdir()?);
    let agent = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    for step in ["ask", "approve", "sign-in"] {
        println!("-- a new process");
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(step).current_dir(&folder).env("STORE", "sqlite:state.db");
        command.env("STORE_KEY", "a real key is random, and comes from a secret store");
        command.env("SERVICE_ADDRESS", service.to_string()).env("AGENT_ADDRESS", agent.to_string());
        if !tokio::task::spawn_blocking(move || command.status()).await??.success() {
            return Err(format!("the step `{step}` failed").into());
        }
    }
    Ok(())
}
