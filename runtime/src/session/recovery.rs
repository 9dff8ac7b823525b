//! Stopping a registry, and taking up what a stop or an outage has left.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, interval, timeout};

use super::{Registry, Session};
use crate::base::jittered;
use crate::{Error, ErrorKind, Outcome, Pause, PauseStatus, Result, call, pause, program};

/// How often the worker looks into the store. A call waits one round, as whoever answered it is likely to be running it.
const ROUND: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5 * 60);
const MOST_AT_ONCE: usize = 32;

impl Registry {
    /// Takes no new call, answer or resumption, and waits for those in flight, also if their callers have left. Then it
    /// closes the MCP clients and their processes. It fails if calls are left after [`Limits::shutdown`](crate::Limits::shutdown).
    pub async fn shutdown(&self) -> Result<()> {
        let services = &self.0.services;
        let limit = services.limits.shutdown;
        let waited = timeout(limit, services.lifecycle.close()).await;
        self.0.dispatcher.directory.backends.close().await;
        waited.map_err(|_| {
            Error::of(
                ErrorKind::Timeout,
                format!("calls were still running after {limit:?}"),
            )
        })
    }

    /// The paused calls of all tenants that wait for no person: those that are ready to be resumed, and those that have
    /// been sent and have no outcome. A program that is between two pauses shows as its latest one.
    pub async fn unfinished(&self) -> Result<Vec<Pause>> {
        self.unfinished_of(None).await
    }

    async fn unfinished_of(&self, tenant: Option<&str>) -> Result<Vec<Pause>> {
        let state = &self.0.services.state;
        let mut pauses = Vec::new();
        for mut stored in pause::unfinished(state, tenant).await? {
            let session = self.session_of(&stored.pause).context();
            if stored.pause.status == PauseStatus::Running
                || call::is_waiting(&session, &mut stored).await?
            {
                pauses.push(stored.as_sent());
            }
        }
        for program in program::unfinished(state, tenant).await? {
            match pauses.iter_mut().find(|pause| pause.id == program.id) {
                Some(known) if program.status == PauseStatus::Ready => *known = program,
                Some(_) => {}
                None => pauses.push(program),
            }
        }
        Ok(pauses)
    }

    /// Resumes each [unfinished](Self::unfinished) call that is ready, with back-off, until the registry is shut down.
    /// Spawn it on every replica: no call is sent twice. The outcomes go to the registry's events and to
    /// [`Session::outcome`].
    ///
    /// A call that has been sent is never sent again. If its server runs it as a task, that is followed to its end.
    pub async fn recover(self) {
        let mut tries: HashMap<String, Tries> = HashMap::new();
        let mut running = FuturesUnordered::new();
        let mut rounds = interval(ROUND);
        rounds.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            if running.len() < MOST_AT_ONCE
                && let Some(pause) = take_due(&mut tries)
            {
                // Each has a task of its own, so that it goes on while this one reads the store, and after it has ended.
                running.push(tokio::spawn(self.clone().resume_one(pause)));
                continue;
            }
            tokio::select! {
                biased;
                () = self.0.services.lifecycle.closing() => return,
                Some(Ok(id)) = running.next() => {
                    if let Some(known) = tries.get_mut(&id) {
                        known.put_off();
                    }
                }
                _ = rounds.tick() => match self.unfinished().await {
                    Ok(pauses) => tries = renewed(tries, pauses),
                    Err(error) => tracing::warn!(%error, "the unfinished calls could not be listed"),
                },
            }
        }
    }

    async fn resume_one(self, pause: Pause) -> String {
        if let Err(error) | Ok(Outcome::Failed(error)) =
            self.session_of(&pause).resume(&pause.id).await
        {
            tracing::debug!(%error, tool = pause.tool, "a call was not recovered");
        }
        pause.id
    }
}

impl Session {
    /// [`Registry::unfinished`] for this session's tenant, in all its sessions and of all its users.
    pub async fn unfinished(&self) -> Result<Vec<Pause>> {
        self.registry.unfinished_of(Some(self.tenant_id())).await
    }
}

/// What the worker knows of one unfinished call.
struct Tries {
    pause: Pause,
    /// `None` while it is being resumed.
    due: Option<Instant>,
    backoff: Duration,
}

impl Tries {
    fn put_off(&mut self) {
        self.due = Some(Instant::now() + jittered(self.backoff));
        self.backoff = (2 * self.backoff).min(LONGEST_BACKOFF);
    }
}

/// The tries of the calls that are unfinished now.
fn renewed(mut tries: HashMap<String, Tries>, pauses: Vec<Pause>) -> HashMap<String, Tries> {
    let mut renewed = HashMap::new();
    for pause in pauses {
        let id = pause.id.clone();
        let first = Tries {
            pause,
            due: Some(Instant::now() + ROUND / 2),
            backoff: ROUND,
        };
        let known = tries.remove(&id).unwrap_or(first);
        renewed.insert(id, known);
    }
    renewed
}

fn take_due(tries: &mut HashMap<String, Tries>) -> Option<Pause> {
    let now = Instant::now();
    let known = tries
        .values_mut()
        .find(|known| known.due.is_some_and(|due| due <= now))?;
    known.due = None;
    Some(known.pause.clone())
}
