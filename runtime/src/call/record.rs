//! A call's record in the store: finding that of an earlier one, making its own, and claiming it before sending.

use std::collections::BTreeMap;
use std::time::Duration;

use super::close_if_expired;
use super::run::{Exit, Run};
use crate::backend::ResolvedConnection;
use crate::base::after;
use crate::context::Completion;
use crate::pause::{Binding, Found, Stage, Step, StoredPause};
use crate::{Error, ErrorKind, Result};

impl Run<'_> {
    /// Whether the same call could have paused before. Other calls need not look into the store.
    pub(super) fn may_have_paused(&self, connection: Result<&ResolvedConnection, &Error>) -> bool {
        let settings = match connection {
            Ok(connection) => &connection.settings,
            Err(error) => return error.kind() != ErrorKind::UnknownTool,
        };
        let can_store_sign_ins = self.context.services().state.vault.has_key();
        self.directory.approval.is_some()
            || settings.approval.is_some()
            || settings.may_ask_questions()
            || (can_store_sign_ins && settings.may_ask_for_sign_in())
    }

    /// Whether the call has a row in the store.
    pub(super) fn is_stored(&self) -> bool {
        self.stored
            .as_ref()
            .is_some_and(|stored| stored.stage() != Stage::New)
    }

    /// Exits if the call is a repeat. True means that the same call is just pausing in another process.
    pub(super) async fn look_for_earlier(&self) -> Result<bool, Exit> {
        let Some(key) = &self.key else {
            return Ok(false);
        };
        if self.is_stored() {
            return Ok(false);
        }
        loop {
            match key.find(&self.context).await? {
                Found::Nothing => return Ok(false),
                Found::Named => return Ok(true),
                Found::Earlier(mut earlier) => {
                    if !close_if_expired(&self.context, &mut earlier).await? {
                        return Err(Exit::Repeat(earlier));
                    }
                }
            }
        }
    }

    /// The call's record, which is made now if it has none. It exits if the call is a repeat.
    pub(super) async fn record(&mut self, binding: Binding) -> Result<&mut StoredPause, Exit> {
        let stored = match self.stored.take() {
            Some(stored) if stored.stage() != Stage::New => stored,
            _ => self.new_record(binding).await?,
        };
        Ok(self.stored.insert(stored))
    }

    async fn new_record(&self, mut binding: Binding) -> Result<Box<StoredPause>, Exit> {
        let context = &self.context;
        let input = if context.is_validated() {
            context.input()
        } else {
            &self.input
        };
        binding.spellings = self.spellings.clone();
        binding.uploads = BTreeMap::new();
        for (name, upload) in &self.reading.uploads {
            binding.uploads.insert(name.clone(), upload.keep()?);
        }
        loop {
            match StoredPause::for_call(
                context,
                self.key.as_ref(),
                input,
                &self.reading,
                binding.clone(),
            )
            .await?
            {
                Ok(made) => return Ok(made),
                Err(mut earlier) => {
                    if !close_if_expired(context, &mut earlier).await? {
                        return Err(Exit::Repeat(earlier));
                    }
                }
            }
        }
    }

    /// The binding of a call that no person has been asked about.
    pub(super) async fn unapproved_binding(&self) -> Result<Binding> {
        Ok(Binding {
            instance: self.context.instance().await?,
            ..Binding::default()
        })
    }

    /// The last step before sending. It stops a repeat, and takes a paused call for this process alone.
    pub(super) async fn claim(
        &mut self,
        connection: &ResolvedConnection,
        limit: Duration,
    ) -> Result<(), Exit> {
        if self.only_follows {
            return Ok(());
        }
        if self.look_for_earlier().await? {
            let binding = self.unapproved_binding().await?;
            Box::pin(self.record(binding)).await?;
        }
        self.share_sign_in().await;
        let Some(stored) = &mut self.stored else {
            return Ok(());
        };
        stored
            .step(
                &self.context.services().state,
                Step::Send {
                    until: after(limit),
                },
            )
            .await?;
        self.owes_settled_event = true;
        // A local tool may ask for its token only as it runs, so its sign-in may still be open.
        let is_local = connection.name().is_empty();
        if !is_local || matches!(*self.context.completion(), Completion::Done { .. }) {
            self.announce_sign_in(None);
        }
        Ok(())
    }
}
