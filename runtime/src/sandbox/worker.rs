//! The life of a worker process. It begins before the app's `main`, and never returns to it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::fd::AsFd;
use std::process::exit;

use super::protocol::{FromWorker, ToWorker};
use super::{quickjs, system};

/// Marks a process as a worker, and holds the id of the process that started it.
pub(super) const PARENT_VARIABLE: &str = "TOOLWIRE_WORKER_OF";
/// The exit code of a worker that could not be confined, and so has run nothing.
pub(super) const NOT_CONFINED: i32 = 77;
const BROKEN: i32 = 70;
/// The least stack of the engine's thread.
const SMALLEST_STACK: usize = 2 << 20;

/// Returns only if this process is no worker.
pub(super) fn take_over() {
    let Some(parent) = std::env::var_os(PARENT_VARIABLE) else {
        return;
    };
    if system::close_inherited_descriptors().is_err() || system::die_with_parent().is_err() {
        exit(NOT_CONFINED);
    }
    // The parent may have died before the kernel was asked to watch it.
    if parent != *std::os::unix::process::parent_id().to_string() {
        exit(BROKEN);
    }
    let _ = work();
    exit(BROKEN);
}

fn work() -> io::Result<()> {
    let mut channel = Channel::open()?;
    let ToWorker::Start(start, limits) = channel.receive() else {
        return Ok(());
    };
    // QuickJS throws when it finds its limit passed, so the stack itself has to be larger than that limit.
    let stack_bytes = SMALLEST_STACK.max(2 * limits.stack_bytes);
    let engine = std::thread::Builder::new()
        .stack_size(stack_bytes)
        .spawn(move || {
            if system::confine(&limits).is_err() {
                exit(NOT_CONFINED);
            }
            quickjs::run(start, &limits, channel);
        })?;
    let _ = engine.join();
    Ok(())
}

/// The worker's end of the socket. If that fails, the app has gone, and the worker exits.
pub(super) struct Channel {
    reader: BufReader<File>,
    writer: BufWriter<File>,
}

impl Channel {
    fn open() -> io::Result<Self> {
        let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        Ok(Self {
            reader: BufReader::new(socket.try_clone()?),
            writer: BufWriter::new(socket),
        })
    }

    pub fn receive(&mut self) -> ToWorker {
        let mut line = Vec::new();
        if self.reader.read_until(b'\n', &mut line).is_err() {
            exit(BROKEN);
        }
        serde_json::from_slice(&line).unwrap_or_else(|_| exit(BROKEN))
    }

    /// Keeps the message until the next [`send`](Self::send), or until the buffer is full.
    pub fn queue(&mut self, message: &FromWorker) {
        if serde_json::to_writer(&mut self.writer, message).is_err()
            || self.writer.write_all(b"\n").is_err()
        {
            exit(BROKEN);
        }
    }

    pub fn send(&mut self, message: &FromWorker) {
        self.queue(message);
        if self.writer.flush().is_err() {
            exit(BROKEN);
        }
    }

    /// Sends the program's last message. Nothing is freed, as the process ends.
    pub fn end(&mut self, message: &FromWorker) -> ! {
        self.send(message);
        exit(0)
    }
}
