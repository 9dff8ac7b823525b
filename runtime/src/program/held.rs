//! Frees a program's row when its call is dropped, so that an answer need not wait as it would after a crash.

use super::record::Journal;
use crate::Context;

pub(super) struct Held {
    context: Context,
    journal: Journal,
    is_running: bool,
}

impl Held {
    pub fn new(context: Context, journal: Journal) -> Self {
        Self {
            context,
            journal,
            is_running: true,
        }
    }

    pub fn journal(&mut self) -> &mut Journal {
        &mut self.journal
    }

    /// The program has come to rest by itself.
    pub fn let_go(mut self) {
        self.is_running = false;
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let has_the_row =
            self.is_running && self.journal.is_stored && self.journal.record.running_until > 0;
        let Some(runtime) = tokio::runtime::Handle::try_current()
            .ok()
            .filter(|_| has_the_row)
        else {
            return;
        };
        let (context, mut journal) = (self.context.clone(), self.journal.clone());
        journal.record.running_until = 0;
        runtime.spawn(async move {
            if let Err(error) = journal.save(&context).await {
                tracing::warn!(%error, "a program that was dropped can be resumed only after its deadline");
            }
        });
    }
}
