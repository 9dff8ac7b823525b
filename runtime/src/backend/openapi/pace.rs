//! When one call may send its next request: after its own failures, and after the wait that its service has asked of
//! all calls with its credential.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Response, StatusCode};
use tokio::sync::OwnedMutexGuard;

use super::waits::{asked_wait, forbids_retry, is_rate_limit, retry_after};
use crate::backend::Call;
use crate::backend::throttle::{Share, Wait};
use crate::base::{instant, jittered, lock};
use crate::{Error, ErrorKind, EventKind, Result};

/// The first wait after a failure, and after a rate limit that names none.
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const FIRST_LIMITED_WAIT: Duration = Duration::from_secs(1);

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
        let throttle = &call.connection.throttle;
        match throttle.waiting(call.connection, call.context, &call.credential) {
            Some(share) => Box::pin(self.wait_in(share, call, is_retry)).await,
            None => Ok(()),
        }
    }

    async fn wait_in(&mut self, share: Arc<Share>, call: &Call<'_>, is_retry: bool) -> Result<()> {
        let own_tool = call.context.qualified_tool();
        if let Some(&until) = lock(&share.long_waits).get(own_tool)
            && until >= call.deadline
        {
            return Err(not_sent(until.saturating_duration_since(instant())));
        }
        let mut known_strikes = lock(&share.wait).as_ref().map_or(0, |wait| wait.strikes);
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
            if is_retry {
                // Another call's try counts as this one's too, so that twenty calls do not try twenty times.
                let tries_of_others = strikes.saturating_sub(known_strikes);
                let left = self.retries.checked_sub(tries_of_others);
                self.retries = left.unwrap_or(0);
                if left.is_none() {
                    return Err(not_sent(wait));
                }
            }
            known_strikes = strikes;
            if until >= call.deadline {
                // A long wait is often one endpoint's, and then no reason to refuse the others.
                let is_anothers = tool != own_tool && !is_retry;
                return if is_anothers {
                    Ok(())
                } else {
                    Err(not_sent(wait))
                };
            }
            if !wait.is_zero() {
                call.context.emit(|| EventKind::RateLimited {
                    wait_ms: wait.as_millis() as u64,
                });
                tokio::time::sleep(wait).await;
            }

            let guard = share.probe.clone().lock_owned().await;
            let Some(current) = lock(&share.wait).clone() else {
                return Ok(());
            };
            if current.until <= instant() && (current.strikes == strikes || !is_retry) {
                self.probe = Some((share, guard));
                return Ok(());
            }
        }
    }

    /// Notes how the request ended, waits if it is to be sent again, and says whether it is.
    pub async fn goes_again(&mut self, call: &Call<'_>, result: &Result<Response>) -> bool {
        let probe = self.probe.take();
        if let Ok(response) = result {
            if forbids_retry(response.headers()) {
                self.retries = 0;
            }
            if is_rate_limit(response.status(), response.headers()) {
                let throttle = &call.connection.throttle;
                let share = throttle.limited(call.connection, call.context, &call.credential);
                note_limit(
                    &share,
                    asked_wait(response.headers()),
                    probe.is_some(),
                    call,
                );
                drop(probe);
                return self.take_retry() && self.wait_for_service(call, true).await.is_ok();
            }
        }
        if let Some((share, _)) = probe {
            *lock(&share.wait) = None;
        }
        let Some(wait) = self.wait_after(result) else {
            return false;
        };
        if instant() + wait >= call.deadline || !self.take_retry() {
            return false;
        }
        tokio::time::sleep(wait).await;
        true
    }

    /// How long to wait before another try, if one could help.
    fn wait_after(&self, result: &Result<Response>) -> Option<Duration> {
        let backoff = jittered(FIRST_BACKOFF * 4_u32.pow(self.retried.min(4)));
        let response = match result {
            Ok(response) => response,
            Err(error) => return (error.kind() == ErrorKind::Transport).then_some(backoff),
        };
        let may_pass = match response.status() {
            StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT => true,
            // The first request with this idempotency key is still running.
            StatusCode::CONFLICT => self.is_write && self.retried > 0,
            _ => false,
        };
        may_pass.then(|| retry_after(response.headers()).unwrap_or(backoff))
    }

    fn take_retry(&mut self) -> bool {
        if self.retries == 0 {
            return false;
        }
        self.retries -= 1;
        self.retried += 1;
        true
    }
}

/// Requests that were under way together are one strike.
fn note_limit(share: &Share, asked: Option<Duration>, was_probe: bool, call: &Call<'_>) {
    let tool = call.context.qualified_tool();
    let mut wait = lock(&share.wait);
    if let Some(long) = wait.take_if(|known| known.until >= call.deadline && known.tool != tool) {
        lock(&share.long_waits).insert(long.tool, long.until);
    }
    let strikes = match &*wait {
        Some(known) => known.strikes.saturating_add(was_probe.into()),
        None => 1,
    };
    let backoff = jittered(FIRST_LIMITED_WAIT * 2_u32.pow((strikes - 1).min(3)));
    let until = instant() + asked.unwrap_or(backoff);
    match &mut *wait {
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
