//! The other process in tests that need one. The variable `ROLE` says which part it plays.

mod conformance;
mod gibibyte;
mod providers;
mod replica;
mod stdio_server;
mod waiter;
#[cfg(unix)]
mod worker;

use std::process::ExitCode;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match std::env::var("ROLE").unwrap().as_str() {
        "agent" => {
            return toolwire::cli::run(
                toolwire_runtime_tests::connections::registry()
                    .build()
                    .unwrap(),
            )
            .await;
        }
        "conformance" => conformance::run(&arguments[0]).await,
        "gibibyte" => gibibyte::run(arguments[0].as_ref()).await,
        "providers" => return providers::run(&arguments).await,
        "replica" => replica::run(&arguments).await,
        "waiter" => waiter::run(&arguments).await,
        #[cfg(unix)]
        "worker" => worker::run(&arguments).await,
        _ => stdio_server::run(),
    }
    ExitCode::SUCCESS
}
