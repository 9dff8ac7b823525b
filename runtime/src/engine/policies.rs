//! Evaluates the approval policies for one call.

use std::time::Duration;

use toolwire_spec::json::{digest, to_bytes};

use crate::base::after;
use crate::connection::Rule;
use crate::context::Source;
use crate::{Approval, Context, Decision, Error, ErrorKind, Result};

const JUDGE_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_JUDGED_INPUT: usize = 64 << 10;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
/// How many policies may hand a call on to another.
const LONGEST_CHAIN: usize = 8;

/// The registry's policy and the connection's, with their functions evaluated for one call.
#[derive(Default)]
pub(super) struct Policies {
    rules: Vec<Rule>,
    prompt: Option<Source<String>>,
    responders: Vec<Source<bool>>,
}

impl Policies {
    pub async fn of<'a>(context: &Context, sources: impl Iterator<Item = &'a Source<Approval>>) -> Result<Self> {
        let mut policies = Self::default();
        'sources: for source in sources {
            let mut approval = source.get(context).await?;
            for _ in 0..LONGEST_CHAIN {
                policies.prompt = approval.prompt.or(policies.prompt);
                policies.responders.extend(approval.responders);
                let Rule::Policy(policy) = approval.rule else {
                    policies.rules.push(approval.rule);
                    continue 'sources;
                };
                approval = policy.get(context).await?;
            }
            return Err(Error::configuration("the approval policy keeps returning further policies"));
        }
        Ok(policies)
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
    pub async fn ask(&self, context: &Context) -> Result<bool> {
        for rule in &self.rules {
            let asks = match rule {
                Rule::Fixed(decision) => *decision != Decision::Approve,
                Rule::Writes => context.annotations()["readOnlyHint"] != true,
                Rule::Once => context.services().state.row::<bool>(once_key(context).await?).await?.value != Some(true),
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
        let same = context.caller().is(context.approver());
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
    pub async fn remember(&self, context: &Context, approved: bool) -> Result<()> {
        const GRANT_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
        match self.rules.iter().any(|rule| matches!(rule, Rule::Once)) {
            true => context.services().state.put(&once_key(context).await?, &approved, after(GRANT_LIFE)).await,
            false => Ok(()),
        }
    }
}

async fn once_key(context: &Context) -> Result<String> {
    let instance = context.instance().await?;
    Ok(context.caller().own_key("once") + &digest([context.session_id(), context.qualified_tool(), &instance]))
}
