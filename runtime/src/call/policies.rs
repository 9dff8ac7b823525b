//! Evaluates the approval policies for one call.

use std::time::Duration;

use toolwire_spec::json::{digest, to_bytes};

use crate::backend::ResolvedConnection;
use crate::base::{Caller, after};
use crate::connection::Rule;
use crate::context::Source;
use crate::directory::Directory;
use crate::pause::Question;
use crate::result::READ_TOOL;
use crate::{Approval, Context, Decision, Effect, Error, ErrorKind, Result};

const JUDGE_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_JUDGED_INPUT: usize = 64 << 10;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
/// How many policies may hand a call on to another.
const LONGEST_CHAIN: usize = 8;

/// The registry's policy and the connection's, with their functions evaluated for one call.
#[derive(Default)]
pub(crate) struct Policies {
    rules: Vec<Rule>,
    prompt: Option<Source<String>>,
    responders: Vec<Source<bool>>,
    /// Whether only the requester may answer, beside what `responders` say.
    is_for_requester: bool,
}

impl Policies {
    pub async fn of(
        directory: &Directory,
        connection: &ResolvedConnection,
        context: &Context,
    ) -> Result<Self> {
        let mut policies = Self::default();
        // Reading back a result is part of a call that has been let through already.
        if let Some(source) = &directory.approval
            && context.qualified_tool() != READ_TOOL
        {
            policies.add(context, source).await?;
        }
        if let Some(source) = &connection.settings.approval {
            let earlier = policies.responders.len();
            policies.add(context, source).await?;
            let can_ask = !matches!(policies.rules.last(), Some(Rule::Fixed(Decision::Approve)));
            policies.is_for_requester = can_ask && policies.responders.len() == earlier;
        }
        policies.is_for_requester |= policies.responders.is_empty();
        Ok(policies)
    }

    async fn add(&mut self, context: &Context, source: &Source<Approval>) -> Result<()> {
        let mut approval = source.get(context).await?;
        for _ in 0..LONGEST_CHAIN {
            self.prompt = approval.prompt.or(self.prompt.take());
            self.responders.extend(approval.responders);
            let Rule::Policy(policy) = approval.rule else {
                self.rules.push(approval.rule);
                return Ok(());
            };
            approval = policy.get(context).await?;
        }
        Err(Error::configuration(
            "the approval policy keeps returning further policies",
        ))
    }

    pub fn question(&self, context: &Context) -> Question {
        let is_once = self.rules.iter().any(|rule| matches!(rule, Rule::Once));
        Question {
            annotations: context.annotations().clone(),
            has_responders: !self.responders.is_empty(),
            is_once,
        }
    }

    /// Fails if any policy denies the call.
    pub fn check_not_denied(&self) -> Result<()> {
        for rule in &self.rules {
            if let Rule::Fixed(Decision::Deny(reason)) = rule {
                return Err(Error::of(
                    ErrorKind::Denied,
                    format!("the call is not allowed: {reason}"),
                ));
            }
        }
        Ok(())
    }

    pub fn is_guarded(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::Guarded))
    }

    /// Whether any policy but the guard wants a person asked.
    pub async fn ask(&self, context: &Context) -> Result<bool> {
        for rule in &self.rules {
            let asks = match rule {
                Rule::Fixed(decision) => *decision != Decision::Approve,
                Rule::Writes => context.effect() != Effect::Read,
                // Its reasons are found apart, as a pause shows them.
                Rule::Guarded => false,
                Rule::Once => !was_approved_before(context).await?,
                Rule::Auto(_) if to_bytes(context.input()).len() > LARGEST_JUDGED_INPUT => true,
                Rule::Auto(judge) => {
                    let verdict =
                        tokio::time::timeout(JUDGE_TIMEOUT, judge.is_clear(context)).await;
                    !matches!(verdict, Ok(Ok(true)))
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

    /// Fails unless `answering` may answer the paused call of this context.
    pub async fn check_responder(&self, asked: &Context, answering: &Caller) -> Result<()> {
        let refuse = |message: String| Err(Error::of(ErrorKind::NotAllowed, message));
        if self.is_for_requester {
            check_requester(asked.caller(), answering, self.responders.is_empty())?;
        }
        let context = &asked.approved_by(answering.user.as_ref());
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
}

/// Fails unless `answering` is whoever made the call. A session's id is no secret, so without a user only the `Session`
/// value that made the call shows that. Such a call is also left to the responders that a policy names, if there are any.
pub(crate) fn check_requester(
    requester: &Caller,
    answering: &Caller,
    lacks_responders: bool,
) -> Result<()> {
    if requester.user.is_some() {
        if answering.is(requester.user.as_ref()) {
            return Ok(());
        }
        return Err(Error::of(
            ErrorKind::NotAllowed,
            "only the user who made the call may answer",
        ));
    }
    let is_same_value = requester.opener == answering.opener;
    // A row from a release that kept no opener takes any answer that has no user.
    let is_vouched_for =
        answering.user.is_none() && (answering.is_host || requester.opener.is_empty());
    if is_same_value || is_vouched_for || !lacks_responders {
        return Ok(());
    }
    let message = "the call has no user, so only the `Session` value that made it may answer; \
                   give the session a user, or name who may answer with `Approval::responders`";
    Err(Error::of(ErrorKind::NotAllowed, message))
}

/// Remembers an answer for `once`. The newest one counts, and only for the account that it was given for.
pub(crate) async fn remember_answer(
    context: &Context,
    instance: &str,
    approved: bool,
) -> Result<()> {
    const GRANT_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
    context
        .services()
        .state
        .put(&once_key(context, instance), &approved, after(GRANT_LIFE))
        .await
}

async fn was_approved_before(context: &Context) -> Result<bool> {
    let key = once_key(context, &context.instance().await?);
    let answer = context.services().state.row::<bool>(key).await?;
    Ok(answer.value == Some(true))
}

fn once_key(context: &Context, instance: &str) -> String {
    context.caller().own_key("once")
        + &digest([context.session_id(), context.qualified_tool(), instance])
}
