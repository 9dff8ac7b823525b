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
    match tokio::time::timeout(TIMEOUT, with_fallbacks(link, handler, discovery)).await {
        Ok(connected) => connected,
        Err(_) => Err(Failure::broken(format_args!(
            "the handshake took more than {TIMEOUT:?}"
        ))),
    }
}

async fn with_fallbacks(
    link: &Link,
    handler: &Handler,
    discovery: Option<Duration>,
) -> Result<Service, Failure> {
    let discovers = discovery.is_some();
    let discovery_timeout = discovery.unwrap_or_default();
    let started = Instant::now();
    let mode = if discovers {
        newest_first()
    } else {
        ClientLifecycleMode::Initialize
    };
    let error = match start(link, handler, mode, discovery_timeout).await? {
        Ok(service) => return Ok(service),
        Err(error) => error,
    };
    let has_tried_initialize =
        !discovers || matches!(error, ClientInitializeError::LegacyFallbackFailed { .. });
    let first = Failure::from(error);
    if matches!(
        (&first, link),
        (Failure::Rejected(_), _) | (Failure::Unreached(_), Link::Http(_))
    ) {
        return Err(first);
    }
    let mut may_speak_another_version =
        is_unknown_request(&first) || matches!(first, Failure::Answered(_));

    // A server that has only the newest protocol may just have been slow to start.
    if discovers
        && may_speak_another_version
        && started.elapsed() >= discovery_timeout
        && let Ok(service) = start(link, handler, newest_first(), TIMEOUT).await?
    {
        return Ok(service);
    }

    // rmcp does not fall back after a 5xx or a version error, nor when the probe kills a child process.
    let mut second = None;
    if !has_tried_initialize || (discovers && matches!(link, Link::Stdio(_))) {
        let started = start(
            link,
            handler,
            ClientLifecycleMode::Initialize,
            discovery_timeout,
        )
        .await?;
        match started.map_err(Failure::from) {
            Ok(service) => return Ok(service),
            Err(failure @ Failure::Rejected(_)) => return Err(failure),
            Err(failure) => {
                may_speak_another_version = is_unknown_request(&failure);
                second = Some(failure.into_error());
            }
        }
    }

    if may_speak_another_version
        && let Link::Http(http) = link
        && let settled @ (Ok(_) | Err(Failure::Rejected(_))) = start_over_sse(http, handler).await
    {
        return settled;
    }

    let mut error = first.into_error();
    if let Some(second) = second
        && second.to_string() != error.to_string()
    {
        error = error.reworded(|first| format!("{first}; then, with `initialize`: {second}"));
    }
    Err(Failure::Unreached(error))
}

/// Tries `server/discover`, and then `initialize`.
fn newest_first() -> ClientLifecycleMode {
    let newest = ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .rev()
        .filter(|version| **version >= ProtocolVersion::NO_INITIALIZE);
    ClientLifecycleMode::Auto {
        preferred_versions: newest.cloned().collect(),
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    }
}

/// Whether the status is one with which a server of another protocol version would refuse a handshake.
fn is_unknown_request(failure: &Failure) -> bool {
    matches!(failure, Failure::Broken(_, Some(400 | 404 | 405)))
}

async fn start_over_sse(http: &Http, handler: &Handler) -> Result<Service, Failure> {
    let transport = Either::Duplex(sse::open(http.clone()).await?);
    Ok(serve(transport, handler, ClientLifecycleMode::Initialize).await?)
}

async fn start(
    link: &Link,
    handler: &Handler,
    mode: ClientLifecycleMode,
    discovery_timeout: Duration,
) -> Result<Result<Service, ClientInitializeError>, Failure> {
    let transport = match link {
        Link::Http(http) => Either::Streamable(streamable::transport(http, discovery_timeout)),
        Link::Stdio(stdio) => Either::Duplex(stdio.open(handler, discovery_timeout)?),
    };
    Ok(serve(transport, handler, mode).await)
}

async fn serve(
    transport: Either,
    handler: &Handler,
    mode: ClientLifecycleMode,
) -> Result<Service, ClientInitializeError> {
    let transport = Masked {
        inner: transport,
        handler: handler.clone(),
    };
    handler.clone().serve_with_lifecycle(transport, mode).await
}
