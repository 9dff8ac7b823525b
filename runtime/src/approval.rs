//! Which calls need a person's approval, and who may give it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use toolwire_spec::json::{digest, to_bytes};

use crate::connection::Bound;
use crate::source::{Setting, Source};
use crate::{Context, Error, ErrorKind, Result};

const JUDGE_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_JUDGED_INPUT: usize = 64 << 10;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
/// How many policies may hand a call on to another.
const LONGEST_CHAIN: usize = 8;

/// Says which calls wait for a person's approval.
#[derive(Clone)]
#[must_use]
pub struct Approval {
    rule: Rule,
    prompt: Option<Source<String>>,
    responders: Option<Source<bool>>,
}

#[derive(Clone)]
enum Rule {
    Fixed(Decision),
    Once,
    Writes,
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

    /// Asks the first time that a user calls a tool in a session.
    pub fn once() -> Self {
        Self::of(Rule::Once)
    }

    /// Asks for every call.
    pub fn always() -> Self {
        Decision::Ask.into()
    }

    /// Asks unless the method is GET or HEAD, or the tool has `readOnlyHint`.
    pub fn writes() -> Self {
        Self::of(Rule::Writes)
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
    pub fn responders<Form>(mut self, may_answer: impl Setting<bool, Form>) -> Self {
        self.responders = Some(may_answer.into_source());
        self
    }

    fn of(rule: Rule) -> Self {
        Self { rule, prompt: None, responders: None }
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

/// The registry's policy and the connection's, with their functions evaluated for one call.
#[derive(Default)]
pub(crate) struct Gates {
    rules: Vec<Rule>,
    prompt: Option<Source<String>>,
    responders: Vec<Source<bool>>,
}

impl Gates {
    pub async fn of(context: &Context, bound: &Bound) -> Result<Self> {
        let mut gates = Self::default();
        // Reading back a result is part of a call that has been let through already.
        let shared = context.shared().approval.iter().filter(|_| context.qualified_tool() != crate::model::READ_TOOL);
        'sources: for source in shared.chain(&bound.settings.approval) {
            let mut approval = source.get(context).await?;
            for _ in 0..LONGEST_CHAIN {
                gates.prompt = approval.prompt.or(gates.prompt);
                gates.responders.extend(approval.responders);
                let Rule::Policy(policy) = approval.rule else {
                    gates.rules.push(approval.rule);
                    continue 'sources;
                };
                approval = policy.get(context).await?;
            }
            return Err(Error::configuration("the approval policy keeps returning further policies"));
        }
        Ok(gates)
    }

    /// Fails if any policy denies the call.
    pub fn check_not_denied(&self) -> Result<()> {
        match self
            .rules
            .iter()
            .find_map(|rule| if let Rule::Fixed(Decision::Deny(reason)) = rule { Some(reason) } else { None })
        {
            Some(reason) => Err(Error::of(ErrorKind::Denied, format!("the call is not allowed: {reason}"))),
            None => Ok(()),
        }
    }

    /// Whether any policy wants a person asked.
    pub async fn ask(&self, context: &Context, bound: &Bound) -> Result<bool> {
        for rule in &self.rules {
            let asks = match rule {
                Rule::Fixed(decision) => *decision != Decision::Approve,
                Rule::Writes => context.annotations()["readOnlyHint"] != true,
                Rule::Once => {
                    context.shared().state.row::<bool>(once_key(context, bound).await?).await?.value != Some(true)
                }
                Rule::Auto(_) if to_bytes(context.input()).len() > LARGEST_JUDGED_INPUT => true,
                Rule::Auto(judge) => {
                    !matches!(tokio::time::timeout(JUDGE_TIMEOUT, judge.is_clear(context)).await, Ok(Ok(true)))
                }
                Rule::Policy(_) => true,
            };
            if asks {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub async fn prompt(&self, context: &Context) -> Result<String> {
        match &self.prompt {
            Some(prompt) => prompt.get(context).await,
            None => Ok(format!("Allow `{}`?", context.qualified_tool())),
        }
    }

    /// Fails unless the context's approver may answer for its user.
    pub async fn check_responder(&self, context: &Context) -> Result<()> {
        let refuse = |message: String| Err(Error::of(ErrorKind::NotAllowed, message));
        let same = crate::principal::identity(context.user()) == crate::principal::identity(context.approver());
        if self.responders.is_empty() && context.user().is_some() && !same {
            return refuse("only the user who made the call may answer".to_owned());
        }
        for policy in &self.responders {
            if context.approver().is_none() {
                return refuse("an answer needs a user".to_owned());
            }
            match tokio::time::timeout(RESPONSE_TIMEOUT, policy.get(context)).await {
                Ok(Ok(true)) => {}
                Ok(Ok(false)) => return refuse("this user may not answer".to_owned()),
                Ok(Err(error)) => return Err(error),
                Err(_) => return refuse("the response policy gave no answer in time".to_owned()),
            }
        }
        Ok(())
    }

    /// Remembers the answer for `once`. The newest one counts.
    pub async fn remember(&self, context: &Context, bound: &Bound, approved: bool) -> Result<()> {
        const GRANT_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
        match self.rules.iter().any(|rule| matches!(rule, Rule::Once)) {
            true => {
                context
                    .shared()
                    .state
                    .put(&once_key(context, bound).await?, &approved, crate::util::after(GRANT_LIFE))
                    .await
            }
            false => Ok(()),
        }
    }
}

async fn once_key(context: &Context, bound: &Bound) -> Result<String> {
    let instance = bound.instance(context).await?;
    Ok(context.session.own_key("once") + &digest([context.session_id(), context.qualified_tool(), &instance]))
}
