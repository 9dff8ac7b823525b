//! Polls a call that the server runs as a task, by the extension `io.modelcontextprotocol/tasks`.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolwire_spec::json::Members;

use super::call::Prepared;
use super::client::Client;
use super::failure::{Failure, shortened};
use super::handler::Requester;
use super::rounds::refused;
use super::route::Route;
use crate::base::Exchange;
use crate::{Error, ErrorKind, EventKind};

const FIRST_POLL: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_secs(30);
/// How many polls in a row may fail.
const MOST_FAILURES: u32 = 3;
const CANCELLING_TIME: Duration = Duration::from_secs(5);

impl Prepared<'_> {
    /// Stores the id of the task that the server has made, and follows it.
    pub(super) async fn start_task(&self, created: &Value) -> Result<Value, Failure> {
        let id = created.text("taskId").unwrap_or_default();
        if let Err(error) = self.call.context.note_task(id).await {
            tracing::warn!(%error, "a task's id could not be stored, so only this process can follow it");
        }
        self.follow_task(id, Map::new()).await
    }

    /// `answers` are a person's, to the questions that the task has paused for.
    pub(super) async fn follow_task(
        &self,
        id: &str,
        answers: Map<String, Value>,
    ) -> Result<Value, Failure> {
        let mut canceller = Canceller(None);
        // A task that was only taken up may still have its first caller.
        if !self.call.resumption.only_follows {
            let requester = Requester::of(self.call.connection, self.call.context);
            canceller.0 = Some((
                self.opened.client.clone(),
                requester,
                self.route.clone(),
                id.to_owned(),
            ));
        }
        let ended = self.poll(id, answers).await;
        canceller.0 = None;
        match ended {
            Err(Failure::Declined(error)) if error.attachment::<Exchange>().is_some() => {
                Err(Failure::Declined(error))
            }
            Ok(_) | Err(Failure::Answered(_)) => {
                self.call.context.forget_task().await;
                ended
            }
            // The task goes on, and its id stays for the next run of the call.
            Err(failure) => Err(Failure::Broken(
                failure.into_error().with_kind(ErrorKind::Transport),
                None,
            )),
        }
    }

    async fn poll(&self, id: &str, mut answers: Map<String, Value>) -> Result<Value, Failure> {
        let mut answered = HashSet::new();
        let mut wait = FIRST_POLL;
        let mut last_message = None;
        let mut reports = 0.0;
        loop {
            if !answers.is_empty() {
                answered.extend(answers.keys().cloned());
                self.ask_about(
                    "tasks/update",
                    json!({ "taskId": id, "inputResponses": std::mem::take(&mut answers) }),
                )
                .await?;
            }
            let mut task = self.ask_about("tasks/get", json!({ "taskId": id })).await?;
            let message = task
                .text("statusMessage")
                .map(|message| shortened(message, 2_000));
            match task.text("status") {
                Some("completed") if task["result"].is_object() => return Ok(task["result"].take()),
                Some("failed") => {
                    let reason =
                        shortened(task["error"].text("message").unwrap_or_default(), 2_000);
                    return Err(refused(format!("the server's task failed: {reason}")));
                }
                Some("cancelled") => return Err(lost("the server has cancelled the task")),
                Some("input_required") => {
                    if let Value::Object(requests) = &mut task["inputRequests"] {
                        requests.retain(|key, _| !answered.contains(key));
                    }
                    answers = self.answer(&task["inputRequests"], None).await?;
                }
                Some("working") => {}
                _ => return Err(lost("the server's task is in an unknown state")),
            }
            if message != last_message {
                reports += 1.0;
                self.call.context.emit(|| EventKind::Progress {
                    progress: reports,
                    total: None,
                    message: message.clone(),
                });
                last_message = message;
            }
            let asked = task["pollIntervalMs"].as_u64().map(Duration::from_millis);
            tokio::time::sleep(asked.unwrap_or(wait).clamp(FIRST_POLL, LONGEST_POLL)).await;
            wait = (2 * wait).min(Duration::from_secs(2));
        }
    }

    /// A request about a task can be repeated.
    async fn ask_about(&self, method: &str, params: Value) -> Result<Value, Failure> {
        let mut failures = 0;
        loop {
            match self.request(method, params.clone()).await {
                Err(_) if failures < MOST_FAILURES => failures += 1,
                // An error about the request is no end of the task.
                Err(Failure::Answered(error)) => return Err(Failure::Broken(error, None)),
                other => return other,
            }
            tokio::time::sleep(Duration::from_millis(500) * failures).await;
        }
    }
}

/// The task has ended, and nothing says how far it came.
fn lost(message: &str) -> Failure {
    Failure::Answered(Error::of(ErrorKind::Tool, message).after_sending())
}

/// Cancels the task if its call is dropped.
struct Canceller(Option<(Arc<Client>, Requester, Option<Route>, String)>);

impl Drop for Canceller {
    fn drop(&mut self) {
        let (Some((client, requester, route, id)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let work = requester.context.services().lifecycle.work();
        runtime.spawn(async move {
            let cancelling = client.request(
                &requester,
                route.as_ref(),
                "tasks/cancel",
                json!({ "taskId": id }),
            );
            if let Ok(Ok(_)) = tokio::time::timeout(CANCELLING_TIME, cancelling).await {
                requester.context.forget_task().await;
            }
            drop(work);
        });
    }
}
