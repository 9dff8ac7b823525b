//! Whether a registry still takes calls, and what it has under way.

use tokio::sync::watch;

use super::{Error, ErrorKind, Result};

#[derive(Default)]
pub(crate) struct Lifecycle {
    is_closing: watch::Sender<bool>,
    /// Each piece of work holds a receiver of it.
    work: watch::Sender<()>,
}

/// Keeps a shutdown waiting for as long as it is held.
#[must_use]
pub(crate) struct Work(#[allow(dead_code)] watch::Receiver<()>);

impl Lifecycle {
    /// For work that belongs to a request that has been admitted.
    pub fn work(&self) -> Work {
        Work(self.work.subscribe())
    }

    /// For a new request. It is counted before it is checked, so that a shutdown cannot miss it.
    pub fn admit(&self) -> Result<Work> {
        let work = self.work();
        if *self.is_closing.borrow() {
            let error = Error::of(
                ErrorKind::Cancelled,
                "the app is shutting down, so nothing ran; try again",
            );
            return Err(error.with_flags(true, false));
        }
        Ok(work)
    }

    /// Admits nothing more, and ends when no work is left.
    pub async fn close(&self) {
        self.is_closing.send_replace(true);
        self.work.closed().await;
    }

    /// Ends when a shutdown begins.
    pub async fn closing(&self) {
        let _ = self
            .is_closing
            .subscribe()
            .wait_for(|is_closing| *is_closing)
            .await;
    }
}
