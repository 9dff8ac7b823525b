//! What the app tells guarded approvals.

use super::Session;
use crate::{Result, guard};

impl Session {
    /// For [`Approval::guarded`](crate::Approval::guarded), says that the conversation is new, so that the model has been
    /// shown nothing yet. Call it once, where the conversation is made.
    ///
    /// A session for which this was not called, or whose state is lost, counts as exposed. A session that has a state
    /// stays as it is.
    pub async fn begin_conversation(&self) -> Result<()> {
        guard::begin_conversation(&self.context()).await
    }

    /// For [`Approval::guarded`](crate::Approval::guarded), vouches for the values in the user's own words. Call it at the
    /// start of each turn, and leave out what they have pasted or forwarded. Only digests are stored, of the first 2,000
    /// words.
    pub async fn user_said(&self, words: &str) -> Result<()> {
        guard::note_said(&self.context(), words).await
    }

    /// For [`Approval::guarded`](crate::Approval::guarded), says that the app is about to show the model a text that an
    /// outsider may have written. A pause names the `source`. If this fails, do not show the text.
    pub async fn mark_untrusted(&self, source: &str, text: &str) -> Result<()> {
        guard::note_untrusted(&self.context(), source, text).await
    }
}
