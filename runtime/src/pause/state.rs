//! The stages of a paused call, and the steps between them. Nothing here reads a store or a clock.

use std::collections::BTreeMap;

use serde_json::Value;

use super::record::{Approved, Binding, NEWEST_FORMAT, Question, Record};
use crate::base::Exchange;
use crate::{Error, ErrorKind, Pause, PauseKind, PauseStatus, Principal};

/// How long one process may take to complete a sign-in before another tries.
const LEASE_MILLIS: u64 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// It is not in the store yet.
    New,
    AwaitsApproval,
    AwaitsSignIn,
    AwaitsAnswer,
    /// The person has done their part.
    Ready,
    /// It has been sent.
    Running,
    Settled,
}

/// What can happen to a paused call. A `sign_in` is an encrypted [`SignIn`](super::SignIn).
#[derive(Clone)]
pub(crate) enum Step {
    /// `shown` is the pause with all that the approver is to see.
    AskApproval {
        shown: Box<Pause>,
        binding: Binding,
        question: Question,
    },
    AskSignIn {
        prompt: String,
        sign_in: String,
        expires_at: u64,
    },
    Approve {
        approver: Option<Principal>,
        edit: Option<Edit>,
    },
    /// A server wants answers before it acts.
    AskQuestion { exchange: Exchange, expires_at: u64 },
    /// `reply` is an elicitation result for the first open question.
    AnswerQuestion { reply: Value },
    /// The user's browser has come back.
    DeliverCallback { sign_in: String },
    /// A sign-in for another call has given the grant.
    ShareSignIn,
    /// One process takes the callback, to exchange it for a token.
    StartCompleting { sign_in: String },
    /// The user had not finished, so the call goes on waiting.
    StopCompleting,
    /// `until` is when the call's time limit will have passed.
    Send { until: u64 },
    /// An approved call has failed before any server acted on it, and can be tried again.
    Postpone,
    /// The call has a result or an error.
    End {
        failure: Option<ErrorKind>,
        may_have_run: bool,
    },
    /// It is denied or withdrawn, or has expired.
    Close {
        failure: ErrorKind,
        has_expired: bool,
    },
}

/// An approver's input, and the provided arguments that go with it.
#[derive(Clone)]
pub(crate) struct Edit {
    pub input: Value,
    pub fingerprints: BTreeMap<String, Option<String>>,
    pub shown: BTreeMap<String, Value>,
    pub spellings: BTreeMap<String, String>,
}

/// Why a step cannot be taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    Running,
    Ended {
        may_have_run: bool,
    },
    Expired,
    /// Another process has taken a step first, or is completing the sign-in.
    Taken,
}

impl Record {
    pub fn stage(&self) -> Stage {
        match (self.pause.status, self.pause.kind) {
            (PauseStatus::Open, _) if self.pause.expires_at == 0 => Stage::New,
            (PauseStatus::Open, PauseKind::Approval) => Stage::AwaitsApproval,
            (PauseStatus::Open, PauseKind::SignIn) => Stage::AwaitsSignIn,
            (PauseStatus::Open, PauseKind::Question) => Stage::AwaitsAnswer,
            (PauseStatus::Ready, _) => Stage::Ready,
            (PauseStatus::Running, _) => Stage::Running,
            (PauseStatus::Settled, _) => Stage::Settled,
        }
    }

    /// Fails unless the call can still go on.
    pub fn check_waiting(&self, now: u64) -> Result<(), Refusal> {
        match self.stage() {
            Stage::Running => Err(Refusal::Running),
            Stage::Settled => Err(Refusal::Ended {
                may_have_run: self.may_have_run,
            }),
            _ if self.pause.expires_at <= now => Err(Refusal::Expired),
            _ => Ok(()),
        }
    }

    /// Whether the same call, made again, is this one. One that has ended counts for `life` milliseconds. One that has
    /// expired counts until it is closed, as a process that read it in time can still send it.
    pub fn takes_repeats(&self, now: u64, life: u64) -> bool {
        match self.stage() {
            Stage::Running => now < self.running_until.saturating_add(life),
            Stage::Settled => !self.has_expired && now < self.pause.expires_at.saturating_add(life),
            _ => true,
        }
    }

    /// The record after the step.
    pub fn after(&self, step: Step, now: u64) -> Result<Self, Refusal> {
        use Stage::{AwaitsAnswer, AwaitsApproval, AwaitsSignIn, New, Ready, Running, Settled};
        let mut next = self.clone();
        match (self.stage(), step) {
            (
                New | AwaitsSignIn | Ready,
                Step::AskApproval {
                    shown,
                    binding,
                    question,
                },
            ) if self.approved.is_none() => {
                let prompt = shown.prompt.clone();
                let expires_at = shown.expires_at;
                next.pause = *shown;
                next.binding = binding;
                next.question = Some(question);
                next.sign_in = None;
                next.wait(PauseKind::Approval, prompt, expires_at);
            }
            // A running call comes here when its server has refused the token, and so has done nothing.
            (
                New | AwaitsSignIn | Ready | Running,
                Step::AskSignIn {
                    prompt,
                    sign_in,
                    expires_at,
                },
            ) => {
                next.wait(PauseKind::SignIn, prompt, expires_at);
                next.sign_in = Some(sign_in);
            }
            (AwaitsApproval, Step::Approve { approver, edit }) => {
                next.pause.status = PauseStatus::Ready;
                next.approved = Some(Approved {
                    approver,
                    is_edited: edit.is_some(),
                });
                if let Some(edit) = edit {
                    next.pause.input = edit.input;
                    next.pause.provided = edit.shown;
                    next.binding.provided = Some(edit.fingerprints);
                    next.binding.spellings = edit.spellings;
                }
            }
            (
                New | AwaitsSignIn | Ready | Running,
                Step::AskQuestion {
                    exchange,
                    expires_at,
                },
            ) => {
                let prompt = format!(
                    "The server of `{}` has a question for you.",
                    self.pause.tool
                );
                next.wait(PauseKind::Question, prompt, expires_at);
                next.format = NEWEST_FORMAT;
                next.sign_in = None;
                next.pause.question = exchange.open.values().next().cloned();
                next.exchange = Some(exchange);
            }
            (AwaitsAnswer, Step::AnswerQuestion { reply }) => {
                let exchange = next.exchange.get_or_insert_default();
                if let Some(key) = exchange.open.keys().next().cloned() {
                    exchange.open.remove(&key);
                    exchange.answers.insert(key, reply);
                }
                next.pause.question = exchange.open.values().next().cloned();
                if next.pause.question.is_none() {
                    next.pause.status = PauseStatus::Ready;
                }
            }
            (AwaitsSignIn, Step::ShareSignIn) if self.completing_until <= now => {
                next.pause.status = PauseStatus::Ready;
                next.is_signed_in_elsewhere = true;
            }
            (AwaitsSignIn, Step::DeliverCallback { sign_in }) => {
                next.pause.status = PauseStatus::Ready;
                next.sign_in = Some(sign_in);
            }
            (AwaitsSignIn | Ready, Step::StartCompleting { sign_in })
                if self.completing_until <= now =>
            {
                next.sign_in = Some(sign_in);
                next.completing_until = now.saturating_add(LEASE_MILLIS);
            }
            (AwaitsSignIn | Ready, Step::StopCompleting) => next.completing_until = 0,
            // A call that awaits a sign-in is sent if polling has given the token. A new record is sent if the same
            // call is being paused elsewhere, and this one has no need to wait.
            (New | AwaitsSignIn | Ready, Step::Send { until }) => {
                next.pause.status = PauseStatus::Running;
                next.sign_in = None;
                next.running_until = until;
            }
            (AwaitsSignIn | Ready | Running, Step::Postpone) if self.approved.is_some() => {
                next.pause.status = PauseStatus::Ready;
                next.sign_in = None;
                next.completing_until = 0;
            }
            (
                AwaitsSignIn | Ready | Running,
                Step::End {
                    failure,
                    may_have_run,
                },
            ) => {
                next.settle(failure, now);
                next.may_have_run = may_have_run;
            }
            (
                AwaitsApproval | AwaitsSignIn | AwaitsAnswer | Ready,
                Step::Close {
                    failure,
                    has_expired,
                },
            ) => {
                next.settle(Some(failure), now);
                next.has_expired = has_expired;
            }
            (Running, _) => return Err(Refusal::Running),
            (Settled, _) => {
                return Err(Refusal::Ended {
                    may_have_run: self.may_have_run,
                });
            }
            _ => return Err(Refusal::Taken),
        }
        Ok(next)
    }

    fn wait(&mut self, kind: PauseKind, prompt: String, expires_at: u64) {
        self.pause.kind = kind;
        self.pause.status = PauseStatus::Open;
        self.pause.prompt = prompt;
        self.pause.expires_at = expires_at;
        self.completing_until = 0;
        self.is_signed_in_elsewhere = false;
    }

    /// Drops what an ended call no longer needs.
    fn settle(&mut self, failure: Option<ErrorKind>, now: u64) {
        self.pause.status = PauseStatus::Settled;
        self.pause.expires_at = now;
        self.failure = failure;
        self.pause.input = Value::Null;
        self.pause.provided.clear();
        self.pause.question = None;
        self.exchange = None;
        self.sign_in = None;
        self.binding.spellings.clear();
        self.binding.uploads.clear();
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let settled = |message| Self::of(ErrorKind::Settled, message);
        match refusal {
            Refusal::Running => {
                settled("this paused call has been sent, and no result is recorded").after_sending()
            }
            Refusal::Ended { may_have_run: true } => {
                settled("this paused call ended without a result").after_sending()
            }
            Refusal::Ended {
                may_have_run: false,
            } => settled("this paused call has already ended"),
            Refusal::Expired => Self::of(
                ErrorKind::UnknownPause,
                "this pause has expired; make the call again",
            ),
            Refusal::Taken => settled("another process has taken this paused call on"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Stage::*;
    use super::*;

    const NOW: u64 = 1_000;
    const LATER: u64 = 2_000;

    fn steps() -> [Step; 11] {
        let shown = Box::new(Pause {
            expires_at: LATER,
            ..new().pause
        });
        let sign_in = String::new;
        [
            Step::AskApproval {
                shown,
                binding: Binding::default(),
                question: Question::default(),
            },
            Step::AskSignIn {
                prompt: String::new(),
                sign_in: sign_in(),
                expires_at: LATER,
            },
            Step::Approve {
                approver: None,
                edit: None,
            },
            Step::DeliverCallback { sign_in: sign_in() },
            Step::StartCompleting { sign_in: sign_in() },
            Step::StopCompleting,
            Step::Send { until: LATER },
            Step::End {
                failure: None,
                may_have_run: true,
            },
            Step::Close {
                failure: ErrorKind::Denied,
                has_expired: false,
            },
            Step::ShareSignIn,
            Step::Postpone,
        ]
    }

    fn new() -> Record {
        let pause = json!({
            "id": "", "kind": "approval", "status": "open", "prompt": "", "tool": "", "input": { "a": 1 }, "call_id": "",
            "tenant": "", "session_id": "", "expires_at": 0,
        });
        let new = json!({
            "format": 2, "pause": pause, "audience": "model", "binding": { "instance": "" }, "completing_until": 0, "may_have_run": false,
        });
        serde_json::from_value(new).unwrap()
    }

    /// The record after the steps at these places of [`steps`].
    fn after(path: &[usize]) -> Record {
        path.iter().fold(new(), |record, index| {
            record.after(steps()[*index].clone(), NOW).unwrap()
        })
    }

    #[test]
    fn each_stage_takes_its_own_steps() {
        let (no, approval, sign_in) = (None, Some(AwaitsApproval), Some(AwaitsSignIn));
        let (ready, running, settled) = (Some(Ready), Some(Running), Some(Settled));
        let table: [(&[usize], Stage, _); 9] = [
            (
                &[],
                New,
                [approval, sign_in, no, no, no, no, running, no, no, no, no],
            ),
            (
                &[0],
                AwaitsApproval,
                [no, no, ready, no, no, no, no, no, settled, no, no],
            ),
            (
                &[1],
                AwaitsSignIn,
                [
                    approval, sign_in, no, ready, sign_in, sign_in, running, settled, settled,
                    ready, no,
                ],
            ),
            (
                &[0, 2],
                Ready,
                [
                    no, sign_in, no, no, ready, ready, running, settled, settled, no, ready,
                ],
            ),
            (
                &[1, 3],
                Ready,
                [
                    approval, sign_in, no, no, ready, ready, running, settled, settled, no, no,
                ],
            ),
            (
                &[1, 3, 4],
                Ready,
                [
                    approval, sign_in, no, no, no, ready, running, settled, settled, no, no,
                ],
            ),
            (
                &[0, 2, 6],
                Running,
                [no, sign_in, no, no, no, no, no, settled, no, no, ready],
            ),
            (
                &[1, 6],
                Running,
                [no, sign_in, no, no, no, no, no, settled, no, no, no],
            ),
            (&[0, 8], Settled, [no; 11]),
        ];
        for (path, stage, expected) in table {
            let record = after(path);
            assert_eq!(record.stage(), stage, "{path:?}");
            assert_eq!(
                steps().map(|step| Some(record.after(step, NOW).ok()?.stage())),
                expected,
                "{path:?}"
            );
        }
    }

    #[test]
    fn a_call_takes_repeats_while_it_waits_and_for_a_time_after_its_end() {
        let expired = after(&[0])
            .after(
                Step::Close {
                    failure: ErrorKind::Timeout,
                    has_expired: true,
                },
                NOW,
            )
            .unwrap();
        assert!(!expired.takes_repeats(NOW, 10));
        assert!(after(&[0]).takes_repeats(LATER, 10));
        for (path, last) in [(&[0, 2, 6][..], LATER + 9), (&[0, 8], NOW + 9)] {
            assert_eq!(
                [last, last + 1].map(|now| after(path).takes_repeats(now, 10)),
                [true, false],
                "{path:?}"
            );
        }
    }

    #[test]
    fn only_a_call_that_has_time_left_and_is_not_sent_waits() {
        let table: [(&[usize], u64, _); 6] = [
            (&[0], NOW, Ok(())),
            (&[0], LATER, Err(Refusal::Expired)),
            (&[0, 2], LATER, Err(Refusal::Expired)),
            (&[0, 2, 6], LATER, Err(Refusal::Running)),
            (
                &[0, 2, 6, 7],
                NOW,
                Err(Refusal::Ended { may_have_run: true }),
            ),
            (
                &[0, 8],
                NOW,
                Err(Refusal::Ended {
                    may_have_run: false,
                }),
            ),
        ];
        for (path, now, expected) in table {
            assert_eq!(after(path).check_waiting(now), expected, "{path:?}");
        }
    }

    #[test]
    fn a_lease_on_a_sign_in_runs_out() {
        let start = || Step::StartCompleting {
            sign_in: String::new(),
        };
        let record = after(&[1, 3, 4]);
        assert_eq!(
            record.after(start(), NOW + LEASE_MILLIS - 1).err(),
            Some(Refusal::Taken)
        );
        assert!(record.after(start(), NOW + LEASE_MILLIS).is_ok());
    }

    #[test]
    fn a_settled_call_keeps_neither_its_input_nor_its_sign_in() {
        let record = after(&[1, 8]);
        assert_eq!((record.pause.input, record.sign_in), (Value::Null, None));
    }
}
