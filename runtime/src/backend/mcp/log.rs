//! Passes a server's standard error on to the app's, with its secrets masked.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStderr;

use crate::base::{Mask, lock};

/// How much of one line is held. The rest of it is left out.
const LONGEST_LINE: usize = 1 << 20;
/// How much is dropped from the end of a line that was cut, as a secret that began there cannot be recognised.
const CUT_MARGIN: usize = LONGEST_LINE / 2;
const CUT_NOTE: &str = "[the rest of this line is left out]";
/// How much of the end of the log is kept for an error message.
const TAIL_BYTES: usize = 1_000;

/// Masks a log line by line, so that a secret is found however the pipe has split it.
pub(super) struct Log {
    /// The secrets in the server's environment.
    at_start: Mask,
    /// The secrets of the requests that it has been sent.
    sent: Arc<Mutex<Mask>>,
    /// The line that has not ended yet.
    line: Vec<u8>,
    /// The end of what has been masked.
    tail: String,
}

impl Log {
    pub fn new(at_start: Mask, sent: Arc<Mutex<Mask>>) -> Self {
        Self {
            at_start,
            sent,
            line: Vec::new(),
            tail: String::new(),
        }
    }

    /// Takes further bytes, and gives the lines that they complete.
    fn push(&mut self, bytes: &[u8]) -> String {
        let mut lines = String::new();
        for &byte in bytes {
            if byte == b'\n' || byte == b'\r' {
                lines += &self.take_line();
                lines.push(char::from(byte));
            } else if self.line.len() <= LONGEST_LINE {
                self.line.push(byte);
            }
        }
        self.tail += &lines;
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..self.tail.ceil_char_boundary(excess));
        lines
    }

    /// Ends the last line, if the server has not, and gives it.
    fn finish(&mut self) -> String {
        if self.line.is_empty() {
            String::new()
        } else {
            self.push(b"\n")
        }
    }

    fn take_line(&mut self) -> String {
        let bytes = std::mem::take(&mut self.line);
        let mut line = String::from_utf8_lossy(&bytes).into_owned();
        // One mask for all, since masking one secret first would hide a longer one that holds it.
        let mut mask = self.at_start.clone();
        mask.include(&lock(&self.sent));
        mask.text(&mut line);
        if bytes.len() > LONGEST_LINE {
            line.truncate(line.floor_char_boundary(line.len().saturating_sub(CUT_MARGIN)));
            line += CUT_NOTE;
        }
        line
    }

    /// The end of the log of a server that has died, on one line.
    pub fn last_words(&mut self) -> String {
        self.finish();
        self.tail.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

pub(super) async fn relay(mut errors: ChildStderr, log: Arc<Mutex<Log>>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        let lines = lock(&log).push(&buffer[..length]);
        write_to_stderr(&lines).await;
    }
    let last_line = lock(&log).finish();
    write_to_stderr(&last_line).await;
}

async fn write_to_stderr(text: &str) {
    let mut stderr = tokio::io::stderr();
    let _ = stderr.write_all(text.as_bytes()).await;
    let _ = stderr.flush().await;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_hiding(secret: &str) -> Log {
        let mut mask = Mask::default();
        mask.add(secret);
        Log::new(mask.by_line(), Arc::default())
    }

    #[test]
    fn a_secret_is_masked_wherever_the_reads_split_it() {
        let table = [
            ("s3cret-é-0123456789", "[redacted]"),
            ("hush", "[redacted]"),
            (
                "first-line-of-a-key\r\nsecond-line-of-a-key",
                "[redacted]\r\n[redacted]",
            ),
        ];
        for (secret, masked) in table {
            let text = format!("key={secret} ok\nagain {secret}");
            for size in 1..=text.len() {
                let mut log = log_hiding(secret);
                let mut shown: String = text
                    .as_bytes()
                    .chunks(size)
                    .map(|read| log.push(read))
                    .collect();
                shown += &log.finish();
                assert_eq!(shown, format!("key={masked} ok\nagain {masked}\n"));
            }
        }
    }

    #[test]
    fn a_line_without_an_end_is_bounded_and_shows_no_part_of_a_secret() {
        let mut log = log_hiding("s3cret-0123456789");
        log.push(&vec![b'.'; LONGEST_LINE - 10]);
        assert_eq!(log.push("s3cret-0123456789".repeat(1_000).as_bytes()), "");
        assert!(log.line.len() <= LONGEST_LINE + 1);
        assert_eq!(
            log.push(b"\nnext\n").trim_start_matches('.'),
            format!("{CUT_NOTE}\nnext\n")
        );
    }
}
