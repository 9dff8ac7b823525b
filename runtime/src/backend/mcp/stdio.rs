//! A server on a child's standard input and output, with one message on each line.

use std::ffi::OsString;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::model::ClientJsonRpcMessage;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::time::timeout;
use toolwire_spec::json::to_bytes;

use super::duplex::Duplex;
use super::failure::{Failure, broken};
use super::handler::Handler;
use super::incoming::{Bounds, Incoming};
use super::log::{self, Log};
use super::process::Process;
use crate::base::{Mask, lock};
use crate::{Error, ErrorKind, Result, transport};

/// How long to wait for the rest of a dying server's output, which a helper of it may hold open.
const LAST_WORDS: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Stdio {
    pub words: Vec<OsString>,
    pub env: Vec<(String, String)>,
    /// The secrets among `env`.
    pub secrets: Mask,
    pub bounds: Bounds,
    /// Whether several callers use the process. Its log may then hold what is not this one's to see.
    pub is_shared: bool,
    /// The place among the servers that may run at once. It is given back when the process has been reaped.
    pub _permit: Arc<OwnedSemaphorePermit>,
}

impl Stdio {
    pub fn open(&self, handler: &Handler, discovery_timeout: Duration) -> Result<Duplex> {
        let mut process = Process::start(&self.words, &self.env)?;
        let child = &mut process.child;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(broken("its process has no pipes"));
        };
        let (messages, received) = mpsc::channel(1);
        let (announce_end, end) = watch::channel(None);
        let supervisor = Supervisor {
            server: self.clone(),
            handler: handler.clone(),
            process,
            messages,
            announce_end,
        };
        tokio::spawn(supervisor.run(output, errors));
        let writer = Writer {
            input: Arc::new(tokio::sync::Mutex::new(input)),
            end,
        };
        let send = move |message: &ClientJsonRpcMessage| {
            writer.clone().write_line(to_bytes(message)).boxed()
        };
        Ok(Duplex::new(Box::new(send), received, discovery_timeout))
    }
}

#[derive(Clone)]
struct Writer {
    input: Arc<tokio::sync::Mutex<ChildStdin>>,
    /// Why the server has ended, once it has.
    end: watch::Receiver<Option<Error>>,
}

impl Writer {
    async fn write_line(mut self, mut line: Vec<u8>) -> Result<(), Failure> {
        line.push(b'\n');
        let write = async { self.input.lock().await.write_all(&line).await };
        let is_written = tokio::select! {
            biased;
            _ = self.end.wait_for(Option::is_some) => false,
            written = write => written.is_ok(),
        };
        if is_written {
            return Ok(());
        }
        // A failed write says only "broken pipe", so wait for the better reason that the process's end gives.
        let reason = match timeout(4 * LAST_WORDS, self.end.wait_for(Option::is_some)).await {
            Ok(Ok(reason)) => reason.clone(),
            _ => None,
        };
        Err(Failure::Unreached(
            reason.unwrap_or_else(|| broken("it does not read its input")),
        ))
    }
}

/// Reads from a server until it or its client ends, and then reaps it.
struct Supervisor {
    server: Stdio,
    handler: Handler,
    process: Process,
    messages: mpsc::Sender<Result<Incoming>>,
    announce_end: watch::Sender<Option<Error>>,
}

impl Supervisor {
    async fn run(mut self, output: ChildStdout, errors: ChildStderr) {
        let log = Log::new(
            self.server.secrets.by_line(),
            self.handler.sent_secrets.clone(),
        );
        let log = Arc::new(Mutex::new(log));
        let relay = tokio::spawn(log::relay(errors, log.clone()));
        let ended = tokio::select! {
            ended = read_until_the_end(&mut self.process, output, &self.messages, self.server.bounds) => Some(ended),
            () = self.messages.closed() => None,
        };
        if let Some(ended) = ended {
            let error = match ended {
                Ok(status) => {
                    let _ = timeout(LAST_WORDS, relay).await;
                    self.death(status, &log)
                }
                Err(error) => error,
            };
            self.announce_end.send_replace(Some(error.clone()));
            let _ = self.messages.send(Err(error)).await;
        }
        self.process.end().await;
    }

    fn death(&self, status: Option<ExitStatus>, log: &Mutex<Log>) -> Error {
        let mut message = match status {
            Some(status) => format!("the MCP server's process ended ({status})"),
            None => "the MCP server's process closed its output".to_owned(),
        };
        let last_words = lock(log).last_words();
        let may_concern_others =
            self.server.is_shared && self.handler.has_served.load(Ordering::Relaxed);
        if !last_words.is_empty() && !may_concern_others {
            message += &format!("; its standard error ends: {last_words}");
        }
        Error::of(ErrorKind::Transport, message)
    }
}

/// Passes messages on until the server exits, with this status, or closes its output.
async fn read_until_the_end(
    process: &mut Process,
    output: ChildStdout,
    messages: &mpsc::Sender<Result<Incoming>>,
    bounds: Bounds,
) -> Result<Option<ExitStatus>> {
    let mut lines = pin!(read_lines(output, messages, bounds));
    tokio::select! {
        read = &mut lines => {
            read?;
            Ok(timeout(LAST_WORDS, process.child.wait()).await.ok().and_then(Result::ok))
        }
        status = process.child.wait() => {
            timeout(LAST_WORDS, lines).await.unwrap_or(Ok(()))?;
            Ok(status.ok())
        }
    }
}

async fn read_lines(
    output: ChildStdout,
    messages: &mpsc::Sender<Result<Incoming>>,
    bounds: Bounds,
) -> Result<()> {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        let mut bounded = (&mut output).take((bounds.bytes as u64).saturating_add(1));
        match bounded.read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return Ok(()),
            Ok(length) if length > bounds.bytes => return Err(transport::too_large(bounds.bytes)),
            Ok(_) => {}
        }
        let incoming = Incoming::read(String::from_utf8_lossy(&line).into_owned(), bounds).await;
        if messages.send(Ok(incoming)).await.is_err() {
            return Ok(());
        }
    }
}
