//! What `Approval::guarded` knows of a session: whether it has been shown untrusted text, and which values are vouched for.
//!
//! All of it lives in the store, and whatever is missing there counts against a call.

mod digests;
mod exposure;
mod inputs;
mod results;
mod sources;
mod words;

pub(crate) use exposure::forget;

use std::time::Duration;

use serde_json::Value;
use toolwire_spec::definition::Labels;

use crate::base::{Reason, ReasonKind};
use crate::catalog::View;
use crate::{Context, Effect, Outcome, Result};
use digests::Voucher;
use exposure::Exposure;
use inputs::Inputs;

/// How long noting a result may hold it up.
const TIME_TO_NOTE: Duration = Duration::from_secs(2);
const MOST_REASONS: usize = 10;

/// A call that is about to be approved or sent.
pub(crate) struct Guarded<'a> {
    pub context: &'a Context,
    /// The model's input as it will be sent.
    pub input: Value,
    pub view: &'a View,
    pub definitions: &'a toolwire_spec::table::Table,
    /// Those of the tool and of its connection.
    pub labels: Labels,
    /// Whether the app provides an argument, which is a target that it vouches for.
    pub has_provided: bool,
}

impl Guarded<'_> {
    /// Why a person has to be asked. With no reason, the call may run.
    pub async fn reasons(&self) -> Vec<Reason> {
        match self.context.effect() {
            Effect::Read => Vec::new(),
            Effect::Write => self.reasons_for_write().await.unwrap_or_else(|error| {
                tracing::warn!(%error, "a guarded write asks, as its session's state cannot be read");
                vec![Reason::new(ReasonKind::Unknown)]
            }),
            _ => vec![Reason::new(ReasonKind::Destructive)],
        }
    }

    async fn reasons_for_write(&self) -> Result<Vec<Reason>> {
        let exposure = Exposure::read(self.context).await?;
        if exposure.is_clean() && self.context.services().tracks_exposure {
            return Ok(Vec::new());
        }
        let Some(inputs) = Inputs::of(self) else {
            return Ok(vec![Reason::new(ReasonKind::Unknown)]);
        };
        if inputs.targets.is_empty() && !self.has_provided {
            return Ok(vec![Reason::new(ReasonKind::NoTarget)]);
        }
        let mut vouched = digests::Lookup::new(self.context, &exposure);
        let mut unvouched = Vec::new();
        for (kind, found) in [
            (ReasonKind::Target, inputs.targets),
            (ReasonKind::Link, inputs.links),
        ] {
            for (place, value) in found {
                if unvouched.len() == MOST_REASONS {
                    break;
                }
                let mut is_vouched = vouched.has(&value).await?;
                if !is_vouched
                    && inputs
                        .numbers
                        .iter()
                        .any(|number| number.0 == place && number.1 == value)
                {
                    for written in words::with_trailing_zeros(&value) {
                        is_vouched |= vouched.has(&written).await?;
                    }
                }
                if !is_vouched {
                    unvouched.push((kind, place, value));
                }
            }
        }
        if unvouched.is_empty() {
            return Ok(Vec::new());
        }
        let sources = sources::Sources::read(self.context, &exposure).await;
        let reason = |(kind, place, value): (ReasonKind, String, String)| Reason {
            kind,
            input: Some(place),
            first_seen_in: sources.first_with(&value),
        };
        Ok(unvouched.into_iter().map(reason).collect())
    }

    /// Vouches for the targets and links of a call that a person has approved.
    pub async fn note_approval(&self) {
        let Some(inputs) = Inputs::of(self) else {
            return;
        };
        let values: Vec<String> = inputs
            .targets
            .into_iter()
            .chain(inputs.links)
            .map(|(_, value)| value)
            .collect();
        in_time(async {
            let exposure = Exposure::open(self.context).await?;
            digests::add(self.context, &exposure, Voucher::Person, &values).await
        })
        .await;
    }
}

/// A call that has been noted as under way. Until it is [closed](Self::close), its session counts as exposed.
pub(crate) struct Watch {
    exposure: Exposure,
    /// Set if the call has a mark in a session that was clean.
    mark: Option<String>,
    trusted: Vec<String>,
}

impl Watch {
    /// It fails if the store does, and then the call must not be sent: nothing could say later what it has shown.
    pub async fn open(context: &Context, trusted: Vec<String>) -> Result<Self> {
        let mut exposure = Exposure::open(context).await?;
        let mark = exposure.mark_call(context).await?;
        Ok(Self {
            exposure,
            mark,
            trusted,
        })
    }

    /// Notes what the call's outcome shows, before anyone gets it. `None` stands for a result that is read later.
    pub async fn close(mut self, context: &Context, outcome: Option<&Outcome>, was_sent: bool) {
        let texts = results::Texts::of(outcome, was_sent, &self.trusted);
        in_time(async {
            let slot = self
                .exposure
                .end_call(context, self.mark.as_deref(), texts.exposes)
                .await?;
            digests::add(context, &self.exposure, Voucher::Field, &texts.trusted).await?;
            if let Some(slot) = slot {
                sources::add(
                    context,
                    &self.exposure,
                    slot,
                    context.qualified_tool(),
                    &texts.untrusted,
                )
                .await?;
            }
            Ok(())
        })
        .await;
    }
}

/// A note that is lost only makes the guard ask more.
async fn in_time(noting: impl Future<Output = Result<()>>) {
    match tokio::time::timeout(TIME_TO_NOTE, noting).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => tracing::warn!(%error, "the guard could not note a call"),
        Err(_) => tracing::warn!("the guard could not note a call in time"),
    }
}

/// Makes a session that has no state a clean one.
pub(crate) async fn begin_conversation(session: &Context) -> Result<()> {
    Exposure::begin(session).await
}

/// Vouches for each value that the user's own words hold.
pub(crate) async fn note_said(session: &Context, text: &str) -> Result<()> {
    let exposure = Exposure::open(session).await?;
    digests::add(session, &exposure, Voucher::Person, &words::values_in(text)).await
}

/// Exposes the session to a text that the app has shown the model.
pub(crate) async fn note_untrusted(session: &Context, source: &str, text: &str) -> Result<()> {
    let mut exposure = Exposure::open(session).await?;
    if let Some(slot) = exposure.end_call(session, None, true).await? {
        sources::add(session, &exposure, slot, source, &[text.to_owned()]).await?;
    }
    Ok(())
}
