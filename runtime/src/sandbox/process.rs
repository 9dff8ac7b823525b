//! Starts a worker, which is the app's own executable, and sees that it ends.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use toolwire_spec::json::to_bytes;

use super::protocol::{FromWorker, ToWorker};
use super::system;
use super::worker::{NOT_CONFINED, PARENT_VARIABLE};
use crate::{Error, ErrorKind, Result};

/// What `ps` shows for a worker.
const NAME: &str = "toolwire-program";
/// The only variables that a worker inherits. The executable may not load without them.
const LOADER_VARIABLES: [&str; 3] = [
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
];

/// Fails unless starting the executable again gives a worker, and not a second copy of the app.
pub(crate) fn check_available() -> Result<()> {
    executable().map(|_| ())
}

fn executable() -> Result<&'static PathBuf> {
    static FOUND: OnceLock<io::Result<PathBuf>> = OnceLock::new();
    match FOUND.get_or_init(system::worker_executable) {
        Ok(path) => Ok(path),
        Err(error) => Err(Error::configuration(format!(
            "programs cannot be isolated here, so do not turn them on: {error}"
        ))),
    }
}

/// Kills a worker when it is dropped.
pub(super) struct KillSwitch(mpsc::Sender<()>);

impl Drop for KillSwitch {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

pub(super) struct Process {
    socket: BufReader<UnixStream>,
    kill: mpsc::Sender<()>,
    supervisor: Option<JoinHandle<io::Result<ExitStatus>>>,
}

impl Process {
    pub fn spawn(place: OwnedSemaphorePermit) -> Result<(Self, KillSwitch)> {
        // Unlike a pipe, a socket whose other end is gone raises no SIGPIPE in the app.
        let (ours, theirs) = UnixStream::pair().map_err(cannot_start)?;
        let command = command(theirs)?;
        let (kill, killed) = mpsc::channel();
        let supervisor = std::thread::Builder::new()
            .name(NAME.to_owned())
            .spawn(move || {
                let status = supervise(command, &killed);
                drop(place);
                status
            })
            .map_err(cannot_start)?;
        let process = Self {
            socket: BufReader::new(ours),
            kill: kill.clone(),
            supervisor: Some(supervisor),
        };
        Ok((process, KillSwitch(kill)))
    }

    /// A failure shows when the answer is read.
    pub fn send(&mut self, message: &ToWorker) {
        let mut line = to_bytes(message);
        line.push(b'\n');
        if self.socket.get_mut().write_all(&line).is_err() {
            let _ = self.kill.send(());
        }
    }

    /// `None` means that the worker has died, or has sent something that is no message.
    pub fn receive(&mut self, most_bytes: usize) -> Option<FromWorker> {
        let mut line = Vec::new();
        let mut bounded = self.socket.by_ref().take(most_bytes as u64);
        bounded.read_until(b'\n', &mut line).ok()?;
        serde_json::from_slice(&line).ok()
    }

    /// Kills the worker if it is still alive, and says why it gave no answer.
    pub fn cause_of_death(&mut self, computing: Duration) -> Error {
        let _ = self.kill.send(());
        let status = match self.supervisor.take().map(JoinHandle::join) {
            Some(Ok(Ok(status))) => status,
            Some(Ok(Err(error))) => return cannot_start(error),
            _ => return Error::of(ErrorKind::Tool, "the program's engine has failed"),
        };
        if status.signal() == Some(libc::SIGPROF) {
            let message = format!("the program has computed for more than {computing:?}");
            return Error::of(ErrorKind::Timeout, message);
        }
        if status.code() == Some(NOT_CONFINED) {
            return Error::configuration(
                "the program did not run, as the system refuses to confine it; on Linux that needs seccomp filters and /proc",
            );
        }
        let message = format!(
            "the program's engine has failed ({status}); it may have nested too deeply or used too much memory"
        );
        Error::of(ErrorKind::Tool, message)
    }
}

fn command(socket: UnixStream) -> Result<Command> {
    let mut command = Command::new(executable()?);
    command.arg0(NAME).env_clear();
    for name in LOADER_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command.env(PARENT_VARIABLE, std::process::id().to_string());
    // The process that replays a program may be in another time zone.
    command.env("TZ", "UTC0");
    command.stdin(OwnedFd::from(socket));
    command.stdout(Stdio::null()).stderr(Stdio::null());
    // Ctrl-C in a terminal is for the app, which then cancels the program and says what it has done.
    command.process_group(0);
    Ok(command)
}

/// Starts the worker, kills it when told to, and reaps it. This needs a thread that lasts as long as the worker,
/// because Linux kills a worker when the thread that started it ends.
fn supervise(mut command: Command, killed: &mpsc::Receiver<()>) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    // The command holds the worker's end of the socket, which has to close when the worker dies.
    drop(command);
    let _ = killed.recv();
    let _ = child.kill();
    child.wait()
}

fn cannot_start(error: io::Error) -> Error {
    Error::configuration(format!("the program's worker process has failed: {error}"))
}
