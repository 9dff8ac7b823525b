//! A server on a child's standard input and output, with one message on each line.

use std::ffi::OsString;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::ClientJsonRpcMessage;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::time::timeout;
use toolwire_spec::json::to_bytes;

use super::duplex::Duplex;
use super::failure::{Failure, broken};
use super::handler::Handler;
use super::incoming::{Bounds, Incoming};
use super::process::Process;
use crate::base::lock;
use crate::{Error, ErrorKind, Result, transport};

/// How long to wait for the rest of a dying server's output, which a helper of it may hold open.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// How much of the end of its standard error is kept.
const TAIL_BYTES: usize = 1_000;

pub(super) struct Stdio {
    pub words: Vec<OsString>,
    pub env: Vec<(String, String)>,
    pub bounds: Bounds,
    /// Whether several callers use the process. Its log may then hold what is not this one's to see.
    pub is_shared: bool,
    /// The place among the servers that may run at once. It is given back when the process has been reaped.
    pub permit: Arc<OwnedSemaphorePermit>,
}

impl Stdio {
    pub fn open(&self, handler: &Handler, patience: Duration) -> Result<Duplex> {
        let mut process = Process::start(&self.words, &self.env)?;
        let child = &mut process.child;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(broken("its process has no pipes"));
        };
        let ((messages, received), (announce, fault)) = (mpsc::channel(1), watch::channel(None));
        let (is_shared, bounds, permit, handler) = (
            self.is_shared,
            self.bounds,
            self.permit.clone(),
            handler.clone(),
        );
        tokio::spawn(async move {
            let tail = Arc::new(Mutex::new(Tail::default()));
            let relay = tokio::spawn(relay_errors(errors, tail.clone()));
            let ended = tokio::select! {
                ended = read_until_the_end(&mut process, output, &messages, bounds) => Some(ended),
                () = messages.closed() => None,
            };
            if let Some(ended) = ended {
                let error = match ended {
                    Ok(status) => {
                        let _ = timeout(LAST_WORDS, relay).await;
                        if is_shared && handler.has_served.load(Ordering::Relaxed) {
                            *lock(&tail) = Tail::default();
                        }
                        handler.masked(death(status, &lock(&tail)))
                    }
                    Err(error) => error,
                };
                announce.send_replace(Some(error.clone()));
                let _ = messages.send(Err(error)).await;
            }
            process.end().await;
            drop(permit);
        });
        let input = Arc::new(tokio::sync::Mutex::new(input));
        let send = move |message: &ClientJsonRpcMessage| {
            let (input, mut fault, line) = (
                input.clone(),
                fault.clone(),
                [to_bytes(message), vec![b'\n']].concat(),
            );
            Box::pin(async move {
                let write = async { input.lock().await.write_all(&line).await };
                // A failed write says only "broken pipe", so the process's own end is waited for.
                let error = tokio::select! {
                    biased;
                    fault = fault.wait_for(Option::is_some) => fault.ok().and_then(|fault| fault.clone()),
                    written = write => match written {
                        Ok(()) => return Ok(()),
                        Err(_) => None,
                    },
                };
                let known = async { fault.wait_for(Option::is_some).await.ok()?.clone() };
                let error = if error.is_some() {
                    error
                } else {
                    timeout(4 * LAST_WORDS, known).await.ok().flatten()
                };
                Err(Failure::Unreached(
                    error.unwrap_or_else(|| broken("it does not read its input")),
                ))
            }) as _
        };
        Ok(Duplex::new(Box::new(send), received, patience))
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
        match (&mut output)
            .take((bounds.bytes as u64).saturating_add(1))
            .read_until(b'\n', &mut line)
            .await
        {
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

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    is_cut: bool,
}

/// The server's log goes on to the app's standard error.
async fn relay_errors(mut errors: ChildStderr, tail: Arc<Mutex<Tail>>) {
    let (mut buffer, mut own) = ([0; 4096], tokio::io::stderr());
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        {
            let tail = &mut *lock(&tail);
            tail.bytes.extend_from_slice(&buffer[..length]);
            let excess = tail.bytes.len().saturating_sub(TAIL_BYTES);
            tail.is_cut |= tail.bytes.drain(..excess).count() > 0;
        }
        let _ = own.write_all(&buffer[..length]).await;
    }
}

fn death(status: Option<ExitStatus>, tail: &Tail) -> Error {
    let how = status.map_or_else(
        || "closed its output".to_owned(),
        |status| format!("ended ({status})"),
    );
    let text = String::from_utf8_lossy(&tail.bytes);
    // A word that is cut may be the end of a secret, which could not be recognised.
    let words: Vec<&str> = text
        .split_whitespace()
        .skip(usize::from(tail.is_cut))
        .collect();
    let log = if words.is_empty() {
        String::new()
    } else {
        format!("; its standard error ends: {}", words.join(" "))
    };
    Error::of(
        ErrorKind::Transport,
        format!("the MCP server's process {how}{log}"),
    )
}
