//! What stands for programs in a build without them. Its store may still hold the pauses of another build's.

use std::sync::Arc;

use super::Engine;
use crate::context::Source;
use crate::pause::StoredPause;
use crate::{Context, Error, Limits, ModelOutput, Outcome, Result, ToolCall};

pub(crate) enum Programs {}

fn absent() -> Error {
    Error::configuration(
        "this is a program's call, and toolwire is built without the `programs` feature",
    )
}

impl Programs {
    pub fn new(_: &Engine, _: Source<ModelOutput>, _: &Limits) -> Result<Self> {
        Err(absent())
    }
}

impl Engine {
    pub async fn start_program(
        self: &Arc<Self>,
        _: &Context,
        _: ToolCall,
        _: bool,
    ) -> Result<Outcome> {
        Err(absent())
    }

    pub(super) async fn program_outcome(
        self: &Arc<Self>,
        _: &Context,
        _: &StoredPause,
    ) -> Result<Outcome> {
        Err(absent())
    }

    pub(super) async fn resume_program(
        self: &Arc<Self>,
        _: &Context,
        _: &StoredPause,
    ) -> Result<Outcome> {
        Err(absent())
    }
}

pub(super) async fn followed(_: &Context, _: &StoredPause) -> Result<Outcome> {
    Err(absent())
}

pub(super) async fn forget_ended(_: &Context) -> Result<()> {
    Ok(())
}
