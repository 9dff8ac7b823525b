//! An agent's service in which refunds wait for a manager's approval and for the clerk's sign-in.
//!
//! - `service` and `agent/connections` are what you would write. Copy from there.
//! - `stand_ins` take the place of your login, your model and someone else's payment service.
//! - `story` starts them all and plays the people. With the argument `serve`, only the service runs.

mod service;
mod stand_ins;
mod story;

toolwire::include_connections!();

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    match std::env::args().nth(1).as_deref() {
        None => story::play().await,
        Some("serve") => service::serve().await,
        Some(other) => {
            Err(format!("unknown argument `{other}`: give `serve`, or none for the story").into())
        }
    }
}
