//! Runs a model's JavaScript in a worker process of its own. It knows nothing of tools: the worker says which calls
//! the program asks for, and is given their results.
//!
//! | Runs in | Files |
//! |---|---|
//! | The app | `mod.rs`, `process.rs`, `source.rs`, `names.rs`, `tokens.rs` |
//! | The worker | `worker.rs`, `seccomp.rs`, `quickjs.rs`, `prelude.js` |
//! | Both | `protocol.rs`, `system.rs` |

mod names;
#[cfg_attr(not(unix), path = "unsupported.rs")]
mod process;
mod protocol;
#[cfg(unix)]
mod quickjs;
#[cfg(target_os = "linux")]
mod seccomp;
mod source;
#[cfg(unix)]
mod system;
mod tokens;
#[cfg(unix)]
mod worker;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;

use crate::base::{lock, run_blocking_if};
use crate::{Error, ErrorKind, Limits, Result};
pub(crate) use names::literal_tools;
pub(crate) use process::check_available;
use process::{KillSwitch, Process};
pub(crate) use protocol::{CallRequest, CallResult, Start};
use protocol::{FromWorker, MOST_LOGGED_BYTES, ToWorker, WorkerLimits};
pub(crate) use source::function_body;

/// QuickJS takes no larger limit on its stack.
const LARGEST_STACK: usize = 16 << 20;
/// What a worker may map beside its heap and its messages: its stack, and what the allocators reserve.
const BASE_MEMORY: usize = 256 << 20;
/// After this many bytes of requests, the caller gets a look at them before more are read.
const BATCH_BYTES: usize = 1 << 20;

/// What a program has done since it was last looked at.
#[derive(Default)]
pub(crate) struct Activity {
    pub requests: Vec<CallRequest>,
    pub logs: Vec<String>,
    pub state: State,
}

#[derive(Default)]
pub(crate) enum State {
    /// There is more to read.
    #[default]
    Computing,
    /// It can do nothing until it gets the result of a call.
    Idle,
    /// All its calls have ended, and it has returned this JSON.
    Returned(String),
    Failed(Error),
    /// It was given the result of a call that it has not asked for.
    Diverged,
}

/// One program in its worker. Dropping it kills the worker.
pub(crate) struct Sandbox {
    conversation: Arc<Mutex<Conversation>>,
    _kill_switch: KillSwitch,
}

impl Sandbox {
    /// Starts the program. The `place` is given up when its process is gone.
    pub async fn start(
        start: Start,
        limits: &Limits,
        place: OwnedSemaphorePermit,
    ) -> Result<(Self, Activity)> {
        let (process, kill_switch) = Process::spawn(place)?;
        let conversation = Conversation {
            process,
            limits: limits.clone(),
            calls: 0,
            logged_bytes: 0,
        };
        let sandbox = Self {
            conversation: Arc::new(Mutex::new(conversation)),
            _kill_switch: kill_switch,
        };
        let message = ToWorker::Start(start, worker_limits(limits));
        let activity = sandbox.exchange(Some(message)).await?;
        Ok((sandbox, activity))
    }

    /// Gives an idle program these results, one after the other.
    pub async fn give(&self, results: Vec<CallResult>) -> Result<Activity> {
        self.exchange(Some(ToWorker::Results(results))).await
    }

    /// Reads on, after an activity whose state is [`State::Computing`].
    pub async fn read_on(&self) -> Result<Activity> {
        self.exchange(None).await
    }

    /// The socket is a blocking one, as Tokio's paused clock would skip to the deadline while a task awaits a socket.
    async fn exchange(&self, message: Option<ToWorker>) -> Result<Activity> {
        let conversation = self.conversation.clone();
        run_blocking_if(true, move || lock(&conversation).exchange(message)).await
    }
}

fn worker_limits(limits: &Limits) -> WorkerLimits {
    // A value that enters or leaves the heap is copied a few times on its way.
    let largest_values = limits
        .program_heap_bytes
        .saturating_add(limits.response_bytes);
    WorkerLimits {
        // To QuickJS and to the kernel's timer, zero means no limit.
        heap_bytes: limits.program_heap_bytes.max(1),
        stack_bytes: limits.program_stack_bytes.clamp(1, LARGEST_STACK),
        computing: limits.program_computing.max(Duration::from_micros(1)),
        memory_bytes: largest_values.saturating_mul(4).saturating_add(BASE_MEMORY),
    }
}

/// The app's side of the exchange. It bounds all that it reads, as a program may have taken its worker over.
struct Conversation {
    process: Process,
    limits: Limits,
    calls: usize,
    logged_bytes: usize,
}

impl Conversation {
    fn exchange(&mut self, message: Option<ToWorker>) -> Activity {
        if let Some(message) = message {
            self.process.send(&message);
        }
        let mut activity = Activity::default();
        activity.state = self.read_into(&mut activity).unwrap_or_else(State::Failed);
        activity
    }

    fn read_into(&mut self, activity: &mut Activity) -> Result<State> {
        // JSON from the heap is escaped once more in a message.
        let heap_bytes = self.limits.program_heap_bytes;
        let longest_message = heap_bytes.saturating_mul(2).max(BATCH_BYTES);
        let mut request_bytes = 0;
        while request_bytes < BATCH_BYTES {
            let Some(message) = self.process.receive(longest_message) else {
                return Err(self.process.cause_of_death(self.limits.program_computing));
            };
            match message {
                FromWorker::Call(request) => {
                    self.count_call()?;
                    request_bytes += request.tool.len() + request.input.len();
                    activity.requests.push(request);
                }
                FromWorker::Log(line) => {
                    self.count_log(&line)?;
                    activity.logs.push(line);
                }
                FromWorker::Idle => return Ok(State::Idle),
                FromWorker::Returned(json) => return Ok(State::Returned(json)),
                FromWorker::Diverged => return Ok(State::Diverged),
                FromWorker::Threw(text) => {
                    let text = toolwire_spec::json::excerpt(&text, MOST_LOGGED_BYTES);
                    return Err(Error::of(ErrorKind::Tool, text));
                }
                FromWorker::OutOfMemory => {
                    return Err(Error::of(
                        ErrorKind::TooLarge,
                        "the program has run out of memory",
                    ));
                }
            }
        }
        Ok(State::Computing)
    }

    fn count_call(&mut self) -> Result<()> {
        self.calls += 1;
        let most = self.limits.program_calls;
        if self.calls > most {
            let message = format!("a program may make at most {most} calls");
            return Err(Error::of(ErrorKind::TooLarge, message));
        }
        Ok(())
    }

    /// A worker cuts its own log short, so only one that is broken comes near this bound.
    fn count_log(&mut self, line: &str) -> Result<()> {
        self.logged_bytes += line.len() + 1;
        if self.logged_bytes > 2 * MOST_LOGGED_BYTES {
            return Err(Error::of(
                ErrorKind::Tool,
                "the program's engine has failed",
            ));
        }
        Ok(())
    }
}
