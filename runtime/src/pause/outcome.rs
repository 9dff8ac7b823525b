//! Keeps how a paused call ended, in a row of its own, as it is kept for less time than the pause.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, SET_COOKIE};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::to_bytes;

use super::{Refusal, Stage, Step, StoredPause};
use crate::base::{Caller, HttpReply, Reply, Shown, after, now, random_id};
use crate::context::Services;
use crate::store::State;
use crate::{Error, ErrorKind, Outcome, Output, Result};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Row {
    Plain(KeptOutcome),
    /// An encrypted [`KeptOutcome`], in a row from a release that did not encrypt whole rows.
    Sealed(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum KeptOutcome {
    Done {
        value: Value,
        whole: Option<Value>,
        origin: KeptOrigin,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_offloaded_whole: bool,
    },
    Failed {
        kind: ErrorKind,
        message: String,
        reason: Option<String>,
        retryable: bool,
        may_have_run: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        partial: Option<Value>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum KeptOrigin {
    Value,
    Parts(Option<Value>),
    /// The headers' values and the body are in base64.
    Http {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
}

impl StoredPause {
    fn outcome_key(&self, name: Option<&str>) -> String {
        let own = Caller::requester_of(&self.pause).own_key("outcome");
        format!("{own}{}/{}", self.pause.id, name.unwrap_or("value"))
    }

    /// Ends a call that another process might end in another way. Each writes its outcome first, to a row of its own, and
    /// the step that wins names that row. So nobody sees a settled call without its outcome, or with the loser's.
    pub async fn settle(
        &mut self,
        services: &Services,
        step: Step,
        outcome: &Outcome,
    ) -> Result<()> {
        let mut record = self.after(step, now())?;
        let name = record.outcome_name.insert(random_id()?);
        self.write_outcome(services, Some(name), outcome).await;
        Ok(self.swap(&services.state, record).await??)
    }

    /// Keeps the outcome of a call that this process has sent. It can be read even if the call's end is never recorded.
    pub async fn keep_outcome(&self, services: &Services, outcome: &Outcome) {
        self.write_outcome(services, None, outcome).await;
    }

    /// The outcome has to be masked already. One that cannot be kept is only logged, as the call has ended either way.
    async fn write_outcome(&self, services: &Services, name: Option<&str>, outcome: &Outcome) {
        let (state, limits, key) = (&services.state, &services.limits, self.outcome_key(name));
        let kept = KeptOutcome::of(outcome, limits.outcome_bytes)
            .filter(|kept| to_bytes(kept).len() <= limits.outcome_bytes);
        let Some(kept) = kept.filter(|_| !limits.outcome.is_zero()) else {
            return;
        };
        if let Err(error) = state
            .put(&key, &Row::Plain(kept), after(limits.outcome))
            .await
        {
            tracing::warn!(%error, "a call's outcome could not be kept");
        }
    }

    /// What became of a call that has been sent or settled, as far as that is known.
    pub async fn outcome(&self, state: &State) -> Result<Outcome> {
        let key = self.outcome_key(self.outcome_name.as_deref());
        let kept = match state.row(key.clone()).await?.value {
            Some(Row::Plain(kept)) => Some(kept),
            Some(Row::Sealed(sealed)) if state.vault.has_key() => {
                state.vault.open(&key, &sealed)?
            }
            _ => None,
        };
        let ended = |kind, message| Error::of(kind, message);
        Ok(kept
            .map(|kept: KeptOutcome| kept.into_outcome(&self.pause))
            .unwrap_or_else(|| {
                Outcome::Failed(match self.failure {
                    _ if self.stage() == Stage::Running => Refusal::Running.into(),
                    _ if self.may_have_run => Refusal::Ended { may_have_run: true }.into(),
                    _ if self.has_expired => Refusal::Expired.into(),
                    Some(ErrorKind::Denied) => {
                        ended(ErrorKind::Denied, "the call was denied; do not repeat it")
                    }
                    Some(kind) => ended(
                        kind,
                        "the call has failed or was withdrawn, and the reason is not kept",
                    ),
                    None => ended(
                        ErrorKind::Settled,
                        "the call has ended, and its result is not kept",
                    )
                    .after_sending(),
                })
            }))
    }
}

impl KeptOutcome {
    fn of(outcome: &Outcome, most_bytes: usize) -> Option<Self> {
        match outcome {
            Outcome::Done(output) => Self::of_output(output, most_bytes),
            Outcome::Failed(error) => Some(Self::Failed {
                kind: error.kind(),
                message: error.to_string(),
                reason: error.reason().map(str::to_owned),
                retryable: error.is_retryable(),
                may_have_run: error.may_have_run(),
                partial: error.partial().cloned(),
            }),
            Outcome::Paused(_) => None,
        }
    }

    fn of_output(output: &Output, most_bytes: usize) -> Option<Self> {
        let origin = match output.reply() {
            Reply::Value(_) => KeptOrigin::Value,
            Reply::Parts { structured, .. } => KeptOrigin::Parts(structured.clone()),
            Reply::Http(response) if response.raw.len() > most_bytes => return None,
            Reply::Http(response) => KeptOrigin::Http {
                status: response.status,
                headers: encode_headers(&response.headers),
                body: STANDARD.encode(&response.raw),
            },
        };
        Some(Self::Done {
            value: output.to_shown().into_json(),
            whole: output.shown().map(|_| output.whole().clone()),
            origin,
            is_offloaded_whole: output.is_offloaded_whole,
        })
    }

    fn into_outcome(self, pause: &crate::Pause) -> Outcome {
        let tool = &pause.tool;
        match self {
            Self::Done {
                value,
                whole,
                origin,
                is_offloaded_whole,
            } => {
                let mut output = match whole {
                    None => Output::new(tool, origin.into_reply(value), None),
                    Some(whole) => {
                        let reply = origin.into_reply(whole);
                        let shown = match reply {
                            Reply::Http(_) => Shown::from_json(value),
                            _ => Shown::Plain(value),
                        };
                        Output::new(tool, reply, Some(shown))
                    }
                };
                output.is_offloaded_whole = is_offloaded_whole;
                output.describe(pause.operation.clone(), None);
                Outcome::Done(output)
            }
            Self::Failed {
                kind,
                message,
                reason,
                retryable,
                may_have_run,
                partial,
            } => {
                let mut error = Error::of(kind, message).with_flags(retryable, may_have_run);
                if let Some(partial) = partial {
                    error = error.with_partial(partial);
                }
                if let Some(reason) = reason {
                    error = error.with_reason(reason);
                }
                Outcome::Failed(error)
            }
        }
    }
}

impl KeptOrigin {
    /// `whole` is the reply in the form that a model gets.
    fn into_reply(self, whole: Value) -> Reply {
        match (self, whole) {
            (Self::Parts(structured), Value::Array(content)) => Reply::Parts {
                content,
                structured,
            },
            (
                Self::Http {
                    status,
                    headers,
                    body,
                },
                whole,
            ) => {
                let raw = STANDARD.decode(body).unwrap_or_default();
                let response =
                    HttpReply::from_stored(status, decode_headers(headers), raw.into(), whole);
                Reply::Http(Box::new(response))
            }
            (_, whole) => Reply::Value(whole),
        }
    }
}

/// Cookies are left out, as they may hold a session.
fn encode_headers(headers: &HeaderMap) -> Vec<(String, String)> {
    let mut encoded = Vec::new();
    for (name, value) in headers {
        if name != SET_COOKIE {
            encoded.push((name.to_string(), STANDARD.encode(value)));
        }
    }
    encoded
}

fn decode_headers(encoded: Vec<(String, String)>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in encoded {
        if let Ok(name) = HeaderName::try_from(name)
            && let Ok(bytes) = STANDARD.decode(value)
            && let Ok(value) = HeaderValue::try_from(bytes)
        {
            headers.append(name, value);
        }
    }
    headers
}
