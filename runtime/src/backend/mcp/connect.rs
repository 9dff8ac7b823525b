//! Opens a client, trying the newest protocol first.

use std::ffi::OsString;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::{TokioChildProcess, Transport};

use super::failure::Failure;
use super::handler::Handler;
use super::masked::Masked;
use super::sse::Legacy;
use super::streamable::Http;
use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) type Service = RunningService<RoleClient, Handler>;

/// How to reach one user's server.
pub(super) enum Link {
    Http(Http),
    Stdio { words: Vec<OsString>, env: Vec<(String, String)>, most_bytes: usize },
}

pub(super) async fn connect(link: &Link, handler: &Handler, discover: bool) -> Result<Service, Failure> {
    let late = |_| Err(Failure::broken(format_args!("the handshake took more than {TIMEOUT:?}")));
    tokio::time::timeout(TIMEOUT, with_fallbacks(link, handler, discover)).await.unwrap_or_else(late)
}

async fn with_fallbacks(link: &Link, handler: &Handler, discover: bool) -> Result<Service, Failure> {
    let newest =
        ProtocolVersion::KNOWN_VERSIONS.iter().rev().filter(|version| **version >= ProtocolVersion::NO_INITIALIZE);
    let auto = ClientLifecycleMode::Auto {
        preferred_versions: newest.cloned().collect(),
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let error = match start(link, handler, if discover { auto } else { ClientLifecycleMode::Initialize }).await? {
        Ok(service) => return Ok(service),
        Err(error) => error,
    };
    let initialized = !discover || matches!(error, ClientInitializeError::LegacyFallbackFailed { .. });
    let first = Failure::from(error);
    let mut is_older = matches!(first, Failure::Broken(_, Some(400 | 404 | 405)) | Failure::Answered(_));
    if matches!(first, Failure::Rejected(_) | Failure::Unreached(_)) {
        return Err(first);
    }
    // rmcp does not fall back after a 5xx or a version error, nor when the probe kills a child process.
    let mut later = None;
    if !initialized || (discover && matches!(link, Link::Stdio { .. })) {
        match start(link, handler, ClientLifecycleMode::Initialize).await?.map_err(Failure::from) {
            Ok(service) => return Ok(service),
            Err(failure @ Failure::Rejected(_)) => return Err(failure),
            Err(failure) => {
                is_older = matches!(failure, Failure::Broken(_, Some(400 | 404 | 405)));
                later = Some(failure.into_error());
            }
        }
    }
    if let (Link::Http(http), true) = (link, is_older) {
        let legacy =
            async { Ok(serve(Legacy::open(http.clone()).await?, handler, ClientLifecycleMode::Initialize).await?) };
        if let settled @ (Ok(_) | Err(Failure::Rejected(_))) = legacy.await {
            return settled;
        }
    }
    let first = first.into_error();
    let later = later.map(|later| later.to_string()).filter(|later| *later != first.to_string());
    Err(Failure::Unreached(first.reworded(|first| {
        later.map_or_else(|| first.to_owned(), |later| format!("{first}; then, with `initialize`: {later}"))
    })))
}

async fn start(
    link: &Link,
    handler: &Handler,
    mode: ClientLifecycleMode,
) -> Result<Result<Service, ClientInitializeError>, Failure> {
    Ok(match link {
        Link::Http(http) => serve(http.transport(), handler, mode).await,
        Link::Stdio { words, env, most_bytes } => {
            let (name, arguments) = words.split_first().ok_or_else(|| Error::configuration("the command is empty"))?;
            let unstartable =
                |reason: String| Error::configuration(format!("the program {name:?} cannot be started: {reason}"));
            let mut command =
                tokio::process::Command::new(which::which(name).map_err(|error| unstartable(error.to_string()))?);
            command.args(arguments).env_clear().envs(env.iter().cloned()).kill_on_drop(true);
            let (child, _) = TokioChildProcess::builder(command)
                .max_line_length((*most_bytes).max(1))
                .spawn()
                .map_err(|error| unstartable(error.to_string()))?;
            serve(child, handler, mode).await
        }
    })
}

async fn serve(
    transport: impl Transport<RoleClient> + 'static,
    handler: &Handler,
    mode: ClientLifecycleMode,
) -> Result<Service, ClientInitializeError> {
    handler.clone().serve_with_lifecycle(Masked(transport, handler.clone()), mode).await
}
