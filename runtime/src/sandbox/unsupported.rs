//! Stands in for `process.rs` on a system where a worker cannot be confined. No program runs there.

use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;

use super::protocol::{FromWorker, ToWorker};
use crate::{Error, Result};

pub(crate) fn check_available() -> Result<()> {
    Err(unsupported())
}

fn unsupported() -> Error {
    Error::configuration(
        "programs cannot be isolated here, so do not turn them on: they need Linux or another Unix",
    )
}

pub(super) enum KillSwitch {}

pub(super) enum Process {}

impl Process {
    pub fn spawn(_: OwnedSemaphorePermit) -> Result<(Self, KillSwitch)> {
        Err(unsupported())
    }

    pub fn send(&mut self, _: &ToWorker) {}

    pub fn receive(&mut self, _: usize) -> Option<FromWorker> {
        None
    }

    pub fn cause_of_death(&mut self, _: Duration) -> Error {
        unsupported()
    }
}
