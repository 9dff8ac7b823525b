//! The id of the task that a server runs for a call. It is stored while the task runs, so that another run of the same
//! call follows that task and starts no second one.
#![cfg_attr(not(feature = "mcp"), allow(dead_code))]

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::digest;

use super::Context;
use crate::base::after;
use crate::{Error, ErrorKind, Result};

const VERSION: u64 = 1;
const LIFE: Duration = Duration::from_secs(14 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct StartedTask {
    version: u64,
    id: String,
}

impl Context {
    /// The task of this call, whose validated input is given.
    pub(crate) async fn started_task(&self, input: &Value) -> Result<Option<String>> {
        match self
            .services()
            .state
            .row::<StartedTask>(self.task_key(input))
            .await?
            .value
        {
            Some(task) if task.version > VERSION => Err(Error::of(
                ErrorKind::Store,
                "a stored task has a newer format; upgrade toolwire",
            )),
            task => Ok(task.map(|task| task.id)),
        }
    }

    pub(crate) async fn note_task(&self, id: &str) -> Result<()> {
        let task = StartedTask {
            version: VERSION,
            id: id.to_owned(),
        };
        let key = self.task_key(self.input());
        self.services().state.put(&key, &task, after(LIFE)).await?;
        self.note_owned(&key, after(LIFE)).await
    }

    pub(crate) async fn forget_task(&self) {
        if let Err(error) = self
            .services()
            .state
            .clear(&self.task_key(self.input()))
            .await
        {
            tracing::warn!(%error, "a task's id is left until it expires");
        }
    }

    fn task_key(&self, input: &Value) -> String {
        let caller = self.caller();
        let call = [
            &caller.id,
            &caller.turn_key,
            self.call_id(),
            self.qualified_tool(),
            &input.to_string(),
        ];
        caller.own_key("task") + &digest(call)
    }
}
