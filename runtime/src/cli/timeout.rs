//! `--timeout`, which every verb has.
#![allow(missing_docs)]

use std::time::Duration;

use clap::Args;

use crate::Session;

#[derive(Args, Clone, Copy, Default)]
pub struct Timeout {
    /// How long a call, or listing or pulling the tools, may take
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl Timeout {
    pub fn apply(self, session: Session) -> Session {
        session.with_timeout(self.timeout)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(limit)) if !limit.is_zero() => Ok(limit),
        _ => Err("expected a number of seconds above 0, such as 30 or 0.5"),
    }
}
