//! Writing to standard output and standard error.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::{Error, ErrorKind, Result};

/// Prints a failure's reason, and gives the process's exit code.
pub fn exit_code(ended: Result<ExitCode>) -> ExitCode {
    let error = match ended {
        Ok(code) => return code,
        Err(error) => error,
    };
    note(&format!("error: {}", with_cause(&error)));
    ExitCode::FAILURE
}

/// The error with its cause, where that is for the operator.
pub(super) fn with_cause(error: &Error) -> String {
    let shows_cause = matches!(
        error.kind(),
        ErrorKind::App | ErrorKind::AuthorizationFailed | ErrorKind::Configuration
    );
    match std::error::Error::source(error) {
        Some(cause) if shows_cause => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}

/// Writes a line to standard output.
pub(super) fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(broken_pipe)
}

/// Writes a line to standard error.
pub(super) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Replaces control characters, so that text from a server or a document cannot steer the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

pub(super) fn tool_count(count: usize) -> String {
    if count == 1 {
        "1 tool".to_owned()
    } else {
        format!("{count} tools")
    }
}

pub(super) fn broken_pipe(error: io::Error) -> Error {
    Error::new(format!("cannot read or write the terminal: {error}"))
}
