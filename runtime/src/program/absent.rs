//! What stands for programs in a build without them. Its store may still hold the pauses of another build's.

use std::sync::Arc;

use crate::context::Source;
use crate::directory::Directory;
use crate::pause::StoredPause;
use crate::store::State;
use crate::{Context, Error, Limits, ModelOutput, Outcome, Pause, Result, ToolCall};

pub(crate) struct Programs;

fn absent() -> Error {
    Error::configuration(
        "this is a program's call, and toolwire is built without the `programs` feature",
    )
}

impl Programs {
    pub fn new(_: Arc<Directory>, output: Option<Source<ModelOutput>>, _: &Limits) -> Result<Self> {
        match output {
            Some(_) => Err(absent()),
            None => Ok(Self),
        }
    }

    pub fn is_on(&self) -> bool {
        false
    }

    pub async fn start(&self, _: &Context, _: ToolCall, _: bool) -> Result<Outcome> {
        Err(absent())
    }

    pub async fn resume(&self, _: &Context, _: &StoredPause) -> Result<Outcome> {
        Err(absent())
    }

    pub async fn follow(&self, _: &Context, _: StoredPause) -> Result<Outcome> {
        Err(absent())
    }

    pub async fn after_refused_answer(
        &self,
        _: &Context,
        _: &str,
        _: bool,
        refusal: Error,
    ) -> Result<Outcome> {
        Err(refusal)
    }

    pub async fn outcome(&self, _: &Context, _: &StoredPause) -> Result<Outcome> {
        Err(absent())
    }
}

pub(crate) async fn forget_ended(_: &Context) -> Result<()> {
    Ok(())
}

pub(crate) async fn between_pauses(_: &Context) -> Result<Vec<Pause>> {
    Ok(Vec::new())
}

pub(crate) async fn unfinished(_: &State, _: Option<&str>) -> Result<Vec<Pause>> {
    Ok(Vec::new())
}

pub(crate) async fn forget(_: &State, _: &str, _: Option<&crate::Principal>) -> Result<()> {
    Ok(())
}
