//! Which calls need a person's approval, and who may give it.

use std::fmt;
use std::sync::Arc;

use crate::context::{Setting, Source};
use crate::{Context, Result};

/// Says which calls wait for a person's approval.
///
/// ```
/// use toolwire::{Approval, Context, Decision};
///
/// let small_refunds_pass = |context: Context| match context.input()["cents"].as_i64() {
///     Some(..=100) => Decision::Approve,
///     _ => Decision::Ask,
/// };
/// let approval = Approval::policy(small_refunds_pass).prompt("Send this refund?");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Approval {
    pub(crate) rule: Rule,
    pub(crate) prompt: Option<Source<String>>,
    pub(crate) responders: Option<Source<bool>>,
}

#[derive(Clone)]
pub(crate) enum Rule {
    Fixed(Decision),
    Once,
    Writes,
    Guarded,
    Auto(Arc<dyn Judge>),
    Policy(Arc<Source<Approval>>),
}

/// What a policy decides about one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Run it.
    Approve,
    /// Ask a person.
    Ask,
    /// Refuse it. The model reads the reason.
    Deny(String),
}

/// A decision model for [`Approval::auto`].
#[async_trait::async_trait]
pub trait Judge: Send + Sync + 'static {
    /// Whether the call in `context` is clearly safe to run without asking anyone.
    async fn is_clear(&self, context: &Context) -> Result<bool>;
}

impl Approval {
    /// Never asks. This is the default.
    pub fn never() -> Self {
        Decision::Approve.into()
    }

    /// Asks until the user has approved one call of the tool in the session.
    pub fn once() -> Self {
        Self::of(Rule::Once)
    }

    /// Asks for every call.
    pub fn always() -> Self {
        Decision::Ask.into()
    }

    /// Asks unless the tool's [effect](crate::Effect) is to read.
    pub fn writes() -> Self {
        Self::of(Rule::Writes)
    }

    /// Lets a read run, and asks for a destructive call. A write runs if the session has been shown no untrusted text,
    /// or else if the user, a [trusted](crate::Connection::trusted) field or an earlier approval vouches for each of its
    /// targets, and for each link in its [content](crate::Connection::content).
    ///
    /// See [`Session::begin_conversation`](crate::Session::begin_conversation) and
    /// [`Session::user_said`](crate::Session::user_said).
    pub fn guarded() -> Self {
        Self::of(Rule::Guarded)
    }

    pub(crate) fn is_guarded(&self) -> bool {
        match &self.rule {
            Rule::Guarded => true,
            Rule::Policy(policy) => policy.constant().is_some_and(Self::is_guarded),
            _ => false,
        }
    }

    /// Asks unless the judge finds the call clear. An error, 30 seconds of silence or an input past 64 KiB asks too.
    pub fn auto(judge: impl Judge) -> Self {
        Self::of(Rule::Auto(Arc::new(judge)))
    }

    /// Leaves it to a function, which returns a [`Decision`] or another `Approval`. If it fails, so does the call. It
    /// runs again after a person approves, and may still deny.
    pub fn policy<Form>(policy: impl Setting<Self, Form>) -> Self {
        Self::of(Rule::Policy(Arc::new(policy.into_source())))
    }

    /// Words the question.
    pub fn prompt<Form>(mut self, prompt: impl Setting<String, Form>) -> Self {
        self.prompt = Some(prompt.into_source());
        self
    }

    /// Decides who may answer, in place of the default of only the requester. The person who is answering is
    /// [`Context::approver`]. An anonymous answer is refused, and a refusal leaves the question open.
    ///
    /// On a registry's policy this adds to a connection's rule. A connection whose own policy can ask, and names no
    /// responders, still takes only the requester's answer.
    pub fn responders<Form>(mut self, may_answer: impl Setting<bool, Form>) -> Self {
        self.responders = Some(may_answer.into_source());
        self
    }

    fn of(rule: Rule) -> Self {
        Self {
            rule,
            prompt: None,
            responders: None,
        }
    }
}

impl From<Decision> for Approval {
    fn from(decision: Decision) -> Self {
        Self::of(Rule::Fixed(decision))
    }
}

impl fmt::Debug for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approval").finish_non_exhaustive()
    }
}
