//! How far tests have moved the clock. Each Tokio runtime has its own, so tests that run side by side stay apart.

use std::sync::Mutex;
use std::time::Duration;

use tokio::runtime::{Handle, Id};

use super::lock;

static AHEAD: Mutex<Vec<(Id, u64)>> = Mutex::new(Vec::new());

/// In milliseconds.
pub(super) fn ahead() -> u64 {
    let Ok(runtime) = Handle::try_current() else {
        return 0;
    };
    let mut total: u64 = 0;
    for (id, millis) in lock(&AHEAD).iter() {
        if *id == runtime.id() {
            total = total.saturating_add(*millis);
        }
    }
    total
}

pub(crate) fn advance(by: Duration) {
    let Ok(runtime) = Handle::try_current() else {
        return;
    };
    lock(&AHEAD).push((
        runtime.id(),
        u64::try_from(by.as_millis()).unwrap_or(u64::MAX),
    ));
    // The runtime drops this task as it ends. A later runtime may get the same id.
    let moved = Moved(runtime.id());
    runtime.spawn(async move {
        let _moved = moved;
        std::future::pending::<()>().await
    });
}

struct Moved(Id);

impl Drop for Moved {
    fn drop(&mut self) {
        lock(&AHEAD).retain(|(id, _)| *id != self.0);
    }
}
