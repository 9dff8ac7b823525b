//! Opens a client, trying the newest protocol first.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use tokio::time::Instant;

use super::either::Either;
use super::failure::Failure;
use super::handler::Handler;
use super::http::Http;
use super::masked::Masked;
use super::stdio::Stdio;
use super::{sse, streamable};

const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) type Service = RunningService<RoleClient, Handler>;

/// How to reach a server.
pub(super) enum Link {
    Http(Http),
    Stdio(Stdio),
}

/// `discovery` is how long to wait for an answer to `server/discover`, which some older servers ignore. Without it,
/// that is not tried.
pub(super) async fn connect(
    link: &Link,
    handler: &Handler,
    discovery: Option<Duration>,
) -> Result<Service, Failure> {
    let late = |_| {
        Err(Failure::broken(format_args!(
            "the handshake took more than {TIMEOUT:?}"
        )))
    };
    tokio::time::timeout(TIMEOUT, with_fallbacks(link, handler, discovery))
        .await
        .unwrap_or_else(late)
}

async fn with_fallbacks(
    link: &Link,
    handler: &Handler,
    discovery: Option<Duration>,
) -> Result<Service, Failure> {
    let newest = ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .rev()
        .filter(|version| **version >= ProtocolVersion::NO_INITIALIZE);
    let auto = ClientLifecycleMode::Auto {
        preferred_versions: newest.cloned().collect(),
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let (discover, patience, started) = (
        discovery.is_some(),
        discovery.unwrap_or_default(),
        Instant::now(),
    );
    let mode = if discover {
        auto.clone()
    } else {
        ClientLifecycleMode::Initialize
    };
    let error = match start(link, handler, mode, patience).await? {
        Ok(service) => return Ok(service),
        Err(error) => error,
    };
    let initialized =
        !discover || matches!(error, ClientInitializeError::LegacyFallbackFailed { .. });
    let first = Failure::from(error);
    let mut is_older = matches!(
        first,
        Failure::Broken(_, Some(400 | 404 | 405)) | Failure::Answered(_)
    );
    if matches!(
        (&first, link),
        (Failure::Rejected(_), _) | (Failure::Unreached(_), Link::Http(_))
    ) {
        return Err(first);
    }
    // A server that has only the newest protocol may just have been slow to start.
    if discover
        && started.elapsed() >= patience
        && is_older
        && let Ok(service) = start(link, handler, auto, TIMEOUT).await?
    {
        return Ok(service);
    }
    // rmcp does not fall back after a 5xx or a version error, nor when the probe kills a child process.
    let mut later = None;
    if !initialized || (discover && matches!(link, Link::Stdio(_))) {
        match start(link, handler, ClientLifecycleMode::Initialize, patience)
            .await?
            .map_err(Failure::from)
        {
            Ok(service) => return Ok(service),
            Err(failure @ Failure::Rejected(_)) => return Err(failure),
            Err(failure) => {
                is_older = matches!(failure, Failure::Broken(_, Some(400 | 404 | 405)));
                later = Some(failure.into_error());
            }
        }
    }
    if let (Link::Http(http), true) = (link, is_older) {
        let legacy = async {
            Ok(serve(
                Either::Duplex(sse::open(http.clone()).await?),
                handler,
                ClientLifecycleMode::Initialize,
            )
            .await?)
        };
        if let settled @ (Ok(_) | Err(Failure::Rejected(_))) = legacy.await {
            return settled;
        }
    }
    let first = first.into_error();
    let later = later
        .map(|later| later.to_string())
        .filter(|later| *later != first.to_string());
    Err(Failure::Unreached(first.reworded(|first| {
        later.map_or_else(
            || first.to_owned(),
            |later| format!("{first}; then, with `initialize`: {later}"),
        )
    })))
}

async fn start(
    link: &Link,
    handler: &Handler,
    mode: ClientLifecycleMode,
    patience: Duration,
) -> Result<Result<Service, ClientInitializeError>, Failure> {
    let transport = match link {
        Link::Http(http) => Either::Streamable(streamable::transport(http, patience)),
        Link::Stdio(stdio) => Either::Duplex(stdio.open(handler, patience)?),
    };
    Ok(serve(transport, handler, mode).await)
}

async fn serve(
    transport: Either,
    handler: &Handler,
    mode: ClientLifecycleMode,
) -> Result<Service, ClientInitializeError> {
    handler
        .clone()
        .serve_with_lifecycle(Masked(transport, handler.clone()), mode)
        .await
}
