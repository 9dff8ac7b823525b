//! All the calls of one reply of the model's, of which some may pause.

use std::sync::Arc;

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ProviderTools;
use super::fixed::call_to_follow;
use crate::base::random_id;
use crate::engine::Engine;
use crate::{Context, Error, ErrorKind, Outcome, Pause, PauseKind, Result};

const VERSION: u64 = 1;
const MOST_AT_ONCE: usize = 16;

/// The tool calls of one reply of the model's, and how far each is. Give it to
/// [`Session::run_turn`](crate::Session::run_turn), and save it with the conversation while any call waits.
///
/// It holds the calls and their results, and no sign-in link.
///
/// ```
/// use toolwire::model::{ProviderTools, Turn, TurnState};
/// use toolwire::{Result, Session, Value};
///
/// async fn run(session: &Session, tools: &ProviderTools, tool_uses: Vec<Value>) -> Result<()> {
///     let mut turn = Turn::new(tool_uses);
///     match session.run_turn(tools, &mut turn).await? {
///         TurnState::Ended(results) => println!("{} results for the model", results.len()),
///         TurnState::Waiting(pauses) => println!("save the turn; {} calls wait", pauses.len()),
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    version: u64,
    calls: Vec<TurnCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct TurnCall {
    /// In the provider's form.
    call: Value,
    /// The call's id if the provider gave it none.
    spare_id: String,
    progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Progress {
    New,
    /// With the pause's id.
    Paused(String),
    /// With the result in the provider's form.
    Ended(Value),
}

/// Where a [`Turn`] stands.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum TurnState {
    /// Every call has ended. These are the provider's results, in the order of the calls.
    Ended(Vec<Value>),
    /// These calls wait for a person, or another process is running them.
    Waiting(Vec<Pause>),
}

impl Turn {
    /// A turn of these calls, each as [`ProviderTools::call`] takes it.
    pub fn new(calls: impl IntoIterator<Item = Value>) -> Self {
        let one = |call| TurnCall {
            call,
            spare_id: random_id().unwrap_or_default(),
            progress: Progress::New,
        };
        Self {
            version: VERSION,
            calls: calls.into_iter().map(one).collect(),
        }
    }
}

pub(crate) async fn run_turn(
    engine: &Arc<Engine>,
    session: &Context,
    tools: &ProviderTools,
    turn: &mut Turn,
) -> Result<TurnState> {
    if turn.version != VERSION {
        return Err(Error::of(
            ErrorKind::Store,
            format!(
                "the turn has format version {}; upgrade toolwire",
                turn.version
            ),
        ));
    }
    let waiting_before = turn
        .calls
        .iter()
        .filter(|call| matches!(call.progress, Progress::Paused(_)))
        .count();
    let mut pauses = advance_all(engine, session, tools, turn).await?;
    // One call may have completed the sign-in that the others waited for, after they were looked at.
    if pauses.iter().any(|pause| pause.kind == PauseKind::SignIn) && pauses.len() < waiting_before {
        pauses = advance_all(engine, session, tools, turn).await?;
    }
    let result = |call: &TurnCall| {
        if let Progress::Ended(result) = &call.progress {
            Some(result.clone())
        } else {
            None
        }
    };
    Ok(if pauses.is_empty() {
        TurnState::Ended(turn.calls.iter().filter_map(result).collect())
    } else {
        TurnState::Waiting(pauses)
    })
}

/// Gives the pauses of the calls that have not ended.
async fn advance_all(
    engine: &Arc<Engine>,
    session: &Context,
    tools: &ProviderTools,
    turn: &mut Turn,
) -> Result<Vec<Pause>> {
    let steps = turn.calls.iter_mut().enumerate();
    let steps: Vec<_> = steps
        .map(|(at, call)| async move { (at, call.advance(engine, session, tools).await) })
        .collect();
    let mut advanced: Vec<_> = futures_util::stream::iter(steps)
        .buffer_unordered(MOST_AT_ONCE)
        .collect()
        .await;
    advanced.sort_by_key(|(at, _)| *at);
    advanced
        .into_iter()
        .filter_map(|(_, pause)| pause.transpose())
        .collect()
}

impl TurnCall {
    /// Takes the call as far as it goes, and gives its pause if it has not ended.
    async fn advance(
        &mut self,
        engine: &Arc<Engine>,
        session: &Context,
        tools: &ProviderTools,
    ) -> Result<Option<Pause>> {
        let outcome = match &self.progress {
            Progress::Ended(_) => return Ok(None),
            Progress::Paused(id) => engine.follow(session, id).await?,
            Progress::New => match tools.call(&self.call) {
                Ok(call) if call.id.is_empty() => {
                    call_to_follow(engine, session, call.with_id(&self.spare_id)).await?
                }
                Ok(call) => call_to_follow(engine, session, call).await?,
                Err(error) => Outcome::Failed(error),
            },
        };
        match outcome {
            Outcome::Paused(pause) => {
                self.progress = Progress::Paused(pause.id.clone());
                Ok(Some(pause))
            }
            ended => {
                self.progress = Progress::Ended(tools.result(&self.call, &ended));
                Ok(None)
            }
        }
    }
}
