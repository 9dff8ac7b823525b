//! All the calls of one reply of the model's, of which some may pause.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ProviderTools;
use crate::base::random_id;
use crate::{Error, ErrorKind, Pause, Result, ToolCall};

/// In version 1, calls of two turns that had the same id and input were one call.
const VERSION: u64 = 2;

/// The tool calls of one reply of the model's, and how far each is. Give it to
/// [`Session::run_turn`](crate::Session::run_turn), and save it with the conversation while any call waits.
///
/// It holds the calls and their results, and no sign-in link. The calls of a new `Turn` are new calls, whatever their
/// ids, so to try a turn again, run the saved value.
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
    pub(crate) calls: Vec<TurnCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TurnCall {
    /// In the provider's form.
    pub call: Value,
    /// A random text, which sets the call apart from those of other turns. It is its id if the provider gave it none.
    pub spare_id: String,
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Progress {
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
        let mut turn = Self {
            version: VERSION,
            calls: Vec::new(),
        };
        for call in calls {
            turn.calls.push(TurnCall {
                call,
                spare_id: random_id().unwrap_or_default(),
                progress: Progress::New,
            });
        }
        turn
    }

    pub(crate) fn check_version(&self) -> Result<()> {
        if !(1..=VERSION).contains(&self.version) {
            let message = format!(
                "the turn has format version {}; upgrade toolwire",
                self.version
            );
            return Err(Error::of(ErrorKind::Store, message));
        }
        Ok(())
    }

    /// Whether its calls are told apart from those of other turns by more than their ids.
    pub(crate) fn has_own_keys(&self) -> bool {
        self.version > 1
    }

    /// How many of its calls have paused, and not ended.
    pub(crate) fn waiting(&self) -> usize {
        let has_paused = |call: &&TurnCall| matches!(call.progress, Progress::Paused(_));
        self.calls.iter().filter(has_paused).count()
    }

    /// The results of the calls that have ended, in their order.
    pub(crate) fn results(&self) -> Vec<Value> {
        let mut results = Vec::new();
        for call in &self.calls {
            if let Progress::Ended(result) = &call.progress {
                results.push(result.clone());
            }
        }
        results
    }
}

impl TurnCall {
    pub fn to_tool_call(&self, tools: &ProviderTools) -> Result<ToolCall> {
        let call = tools.call(&self.call)?;
        if call.id.is_empty() {
            return Ok(call.with_id(&self.spare_id));
        }
        Ok(call)
    }
}
