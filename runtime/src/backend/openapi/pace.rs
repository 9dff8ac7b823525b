//! When one call may send its next request: after its own failures, and after the wait that its service has asked of
//! all calls with its credential.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Response, StatusCode};
use tokio::sync::OwnedMutexGuard;

use super::waits::{asked_wait, is_rate_limit, retry_after};
use crate::backend::Call;
use crate::backend::throttle::{Share, Wait};
use crate::base::{instant, lock};
use crate::{Error, ErrorKind, EventKind, Result};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);

pub(super) struct Pace {
    /// How often the request may still be sent again.
    pub retries: u32,
    /// How often it has been.
    retried: u32,
    is_write: bool,
    /// Held while this call's request finds out whether a rate limit is over.
    probe: Option<(Arc<Share>, OwnedMutexGuard<()>)>,
}

impl Pace {
    pub fn new(retries: u32, is_write: bool) -> Self {
        Self {
            retries,
            retried: 0,
            is_write,
            probe: None,
        }
    }

    /// Waits until a request may be sent. `is_retry` says that the call has a refusal to show already.
    pub async fn wait_for_service(&mut self, call: &Call<'_>, is_retry: bool) -> Result<()> {
        match call
            .connection
            .throttle
            .waiting(call.connection, call.context, &call.credential)
        {
            Some(share) => Box::pin(self.wait_in(share, call, is_retry)).await,
            None => Ok(()),
        }
    }

    async fn wait_in(&mut self, share: Arc<Share>, call: &Call<'_>, is_retry: bool) -> Result<()> {
        let own = lock(&share.long_waits)
            .get(call.context.qualified_tool())
            .copied();
        if let Some(until) = own.filter(|until| *until >= call.deadline) {
            return Err(not_sent(until.saturating_duration_since(instant())));
        }
        let mut known = lock(&share.wait).as_ref().map_or(0, |wait| wait.strikes);
        loop {
            let Some(Wait {
                until,
                strikes,
                tool,
            }) = lock(&share.wait).clone()
            else {
                return Ok(());
            };
            let wait = until.saturating_duration_since(instant());
            // Another call's try counts as this one's too, so that twenty calls do not try twenty times.
            let lost = strikes.saturating_sub(std::mem::replace(&mut known, strikes));
            let is_spent = is_retry && lost > self.retries;
            self.retries -= if is_retry { lost.min(self.retries) } else { 0 };
            let is_too_late = until >= call.deadline;
            // A long wait is often one endpoint's, and then no reason to refuse the others.
            if is_too_late && tool != call.context.qualified_tool() && !is_retry {
                return Ok(());
            }
            if is_too_late || is_spent {
                return Err(not_sent(wait));
            }
            if !wait.is_zero() {
                call.context.emit(|| EventKind::RateLimited {
                    wait_ms: wait.as_millis() as u64,
                });
                tokio::time::sleep(wait).await;
            }
            let guard = share.probe.clone().lock_owned().await;
            let current = lock(&share.wait).clone();
            match current {
                None => return Ok(()),
                Some(now) if now.until <= instant() && (now.strikes == strikes || !is_retry) => {
                    self.probe = Some((share, guard));
                    return Ok(());
                }
                Some(_) => {}
            }
        }
    }

    /// Notes how the request ended, waits if it is to be sent again, and says whether it is.
    pub async fn goes_again(&mut self, call: &Call<'_>, result: &Result<Response>) -> bool {
        let (probe, status) = (self.probe.take(), result.as_ref().map(Response::status));
        if let Some(response) = result
            .as_ref()
            .ok()
            .filter(|it| is_rate_limit(it.status(), it.headers()))
        {
            let share =
                call.connection
                    .throttle
                    .limited(call.connection, call.context, &call.credential);
            note_limit(
                &share,
                asked_wait(response.headers()),
                probe.is_some(),
                call,
            );
            drop(probe);
            return self.take_retry() && self.wait_for_service(call, true).await.is_ok();
        }
        if let Some((share, _)) = probe {
            *lock(&share.wait) = None;
        }
        let wait = match (result, status) {
            (Ok(response), Ok(StatusCode::SERVICE_UNAVAILABLE)) => retry_after(response.headers()),
            (_, Ok(StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT)) if self.is_write => None,
            (Err(error), _) if error.kind() == ErrorKind::Transport => None,
            _ => return false,
        };
        let wait = wait.unwrap_or(backoff(self.retried, 4));
        let goes_again = instant() + wait < call.deadline && self.take_retry();
        if goes_again {
            tokio::time::sleep(wait).await;
        }
        goes_again
    }

    fn take_retry(&mut self) -> bool {
        self.retried += 1;
        self.retries
            .checked_sub(1)
            .map(|left| self.retries = left)
            .is_some()
    }
}

/// Requests that were under way together are one strike.
fn note_limit(share: &Share, asked: Option<Duration>, was_probe: bool, call: &Call<'_>) {
    let (wait, tool) = (&mut *lock(&share.wait), call.context.qualified_tool());
    if let Some(long) = wait.take_if(|known| known.until >= call.deadline && known.tool != tool) {
        lock(&share.long_waits).insert(long.tool, long.until);
    }
    let strikes = wait
        .as_ref()
        .map_or(1, |wait| wait.strikes.saturating_add(was_probe.into()));
    let until = instant() + asked.unwrap_or(backoff(strikes - 1, 2));
    match wait {
        Some(known) if known.until > until => known.strikes = strikes,
        _ => {
            *wait = Some(Wait {
                until,
                strikes,
                tool: tool.to_owned(),
            })
        }
    }
}

fn not_sent(wait: Duration) -> Error {
    let seconds = wait.as_secs() + 1;
    let message = format!(
        "the service has asked for a wait of {seconds} s, so nothing was sent; try again after that"
    );
    Error::of(ErrorKind::RateLimited, message)
}

/// Four times as long for each earlier failure, up to `most` of them.
fn backoff(earlier: u32, most: u32) -> Duration {
    FIRST_BACKOFF * 4_u32.pow(earlier.min(most))
}
