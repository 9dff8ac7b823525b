//! Runs a model's JavaScript on a thread of its own, a step at a time. It knows nothing of tools: a step says which calls
//! the program asks for, and the next one starts with the reply to one of them.

mod brake;
mod machine;
mod names;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;

use crate::base::{lock, run_blocking_if};
use crate::{Error, ErrorKind, Limits, Result};
pub(crate) use names::literal_tools;

/// The engine takes no more.
const LARGEST_STACK: usize = 16 << 20;
/// For the frames that the engine does not count.
const SPARE_STACK: usize = 2 << 20;
/// How long after its limit a program is given up, if it is inside a built-in function that cannot be interrupted.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Start {
    pub code: String,
    /// In hex.
    pub seed: String,
    pub time: u64,
}

/// A call that the program asks for.
pub(crate) struct Ask {
    pub tool: String,
    pub all: bool,
    /// As JSON.
    pub input: String,
}

/// How one of its calls has ended.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Reply {
    /// The call's place among those that were asked for.
    pub call: usize,
    pub is_error: bool,
    /// The result, or the members of the error to throw.
    pub json: String,
    /// What the program's clock says from now on.
    pub time: u64,
}

/// What the program has done until it could do no more.
#[derive(Default)]
pub(crate) struct Step {
    pub asks: Vec<Ask>,
    pub logs: Vec<String>,
    /// What it has returned, as JSON.
    pub end: Option<Result<String>>,
}

/// Dropping it stops the program.
pub(crate) struct Sandbox {
    replies: mpsc::Sender<Reply>,
    steps: Arc<Mutex<mpsc::Receiver<Step>>>,
    is_stopped: Arc<AtomicBool>,
    computing: Duration,
}

impl Sandbox {
    /// The `place` is given up when the thread has really ended.
    pub fn start(start: Start, limits: &Limits, place: OwnedSemaphorePermit) -> Result<Self> {
        let ((replies, incoming), (outgoing, steps)) = (mpsc::channel(), mpsc::channel());
        let stack = limits.program_stack_bytes.clamp(1, LARGEST_STACK);
        let (is_stopped, limits) = (
            Arc::<AtomicBool>::default(),
            Limits {
                program_stack_bytes: stack,
                ..limits.clone()
            },
        );
        let sandbox = Self {
            replies,
            steps: Arc::new(Mutex::new(steps)),
            is_stopped: is_stopped.clone(),
            computing: limits.program_computing,
        };
        let thread = std::thread::Builder::new()
            .name("toolwire-program".to_owned())
            .stack_size(stack + SPARE_STACK);
        let work = move || {
            machine::run(start, &limits, is_stopped, &incoming, &outgoing);
            drop(place);
        };
        thread.spawn(work).map_err(|error| {
            Error::configuration(format!("a program cannot be started: {error}"))
        })?;
        Ok(sandbox)
    }

    /// The first step, or else the one that follows from a reply.
    pub async fn step(&self, reply: Option<Reply>) -> Result<Step> {
        reply
            .into_iter()
            .for_each(|reply| _ = self.replies.send(reply));
        let (steps, computing) = (self.steps.clone(), self.computing);
        match run_blocking_if(true, move || {
            lock(&steps).recv_timeout(computing.saturating_add(GRACE))
        })
        .await?
        {
            Ok(step) => Ok(step),
            Err(mpsc::RecvTimeoutError::Timeout) => Err(too_long(computing)),
            Err(mpsc::RecvTimeoutError::Disconnected) => Err(Error::of(
                ErrorKind::Tool,
                "the program's engine has failed",
            )),
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

fn too_long(limit: Duration) -> Error {
    Error::of(
        ErrorKind::Timeout,
        format!("the program has computed for more than {limit:?}"),
    )
}
