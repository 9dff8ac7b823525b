//! Sends a call, and again with the answers each time that the server asks for input.

use std::time::Duration;

use serde_json::{Map, Value, json};
use toolwire_spec::json::Members;

use super::call::Prepared;
use super::failure::{Failure, shortened, web_url};
use super::handler::{Requester, fill_form};
use super::resources;
use crate::base::Exchange;
use crate::{Error, ErrorKind};

/// How often a server may ask for more input during one run of a call.
const MOST_ROUNDS: usize = 10;
/// The wait before a round for which the server has asked for nothing but time.
const IDLE_WAIT: Duration = Duration::from_millis(250);
const LARGEST_EXCHANGE: usize = 256 << 10;

impl Prepared<'_> {
    pub(super) async fn rounds(&self) -> Result<Value, Failure> {
        let mut exchange = self.call.resumption.exchange.clone().unwrap_or_default();
        if let Some(task) = &self.task {
            return self.complete(Box::pin(self.follow_task(task, exchange.answers)).await?);
        }
        for _ in 0..MOST_ROUNDS {
            let (method, mut params) = if self.is_for_resources() {
                (self.name, self.call.input.clone())
            } else {
                (
                    "tools/call",
                    json!({ "name": self.name, "arguments": self.call.input }),
                )
            };
            if let Some(state) = exchange.state {
                params["requestState"] = state;
            }
            if !exchange.answers.is_empty() {
                params["inputResponses"] = exchange.answers.into();
            }
            let result = self.request(method, params).await?;
            match result.text("resultType") {
                Some("task") if result["taskId"].is_string() => {
                    return self.complete(Box::pin(self.start_task(&result)).await?);
                }
                Some("input_required") => {}
                _ => return self.complete(result),
            }
            let state = result.get("requestState").cloned();
            let answers = self.answer(&result["inputRequests"], state.clone()).await?;
            if answers.is_empty() {
                tokio::time::sleep(IDLE_WAIT).await;
            }
            exchange = Exchange {
                state,
                answers,
                open: Map::new(),
            };
        }
        Err(refused(format!(
            "the server still asks for input after {MOST_ROUNDS} rounds"
        )))
    }

    fn is_for_resources(&self) -> bool {
        self.call.connection.settings.mcp.offers_resources && resources::is_method(self.name)
    }

    /// The result as a tool's, unless it says that it is anything but complete.
    fn complete(&self, result: Value) -> Result<Value, Failure> {
        let kind = &result["resultType"];
        if *kind != "complete" && !(kind.is_null() && result.get("taskId").is_none()) {
            let message = format!(
                "the MCP server's result is of an unknown type, {}",
                shortened(&kind.to_string(), 100)
            );
            return Err(Failure::Broken(Error::of(ErrorKind::Tool, message), None));
        }
        Ok(if self.is_for_resources() {
            resources::as_tool_result(self.name, result)
        } else {
            result
        })
    }

    pub(super) async fn request(&self, method: &str, params: Value) -> Result<Value, Failure> {
        let requester = Requester::of(self.call.connection, self.call.context);
        self.opened
            .client
            .request(&requester, self.route.as_ref(), method, params)
            .await
    }

    /// The app's answers to the server's requests. If a person is to give them, the failure holds the questions.
    pub(super) async fn answer(
        &self,
        requests: &Value,
        state: Option<Value>,
    ) -> Result<Map<String, Value>, Failure> {
        let mut questions = Map::new();
        for (key, request) in requests.as_object().into_iter().flatten() {
            if request["method"] != "elicitation/create" {
                return Err(refused(format!(
                    "the server asks for {}, which toolwire does not offer",
                    request["method"]
                )));
            }
            // The user is told to open it, so it must not be a script or a local file.
            if request["params"]
                .text("url")
                .is_some_and(|url| web_url(url).is_none())
            {
                return Err(refused(
                    "the server asks the user to open a link that is no web page".to_owned(),
                ));
            }
            questions.insert(key.clone(), request["params"].clone());
        }
        if self.call.connection.settings.mcp.pauses_for_questions && !questions.is_empty() {
            for question in questions.values_mut() {
                self.call.context.mask().value(question);
            }
            let exchange = Exchange {
                state,
                open: questions,
                answers: Map::new(),
            };
            if toolwire_spec::json::to_bytes(&exchange).len() > LARGEST_EXCHANGE {
                return Err(refused(
                    "the server's question is too large to keep".to_owned(),
                ));
            }
            let error = Error::of(ErrorKind::Tool, "the server has a question for the user");
            return Err(Failure::Declined(error.with_attachment(exchange)));
        }
        let requester = Requester::of(self.call.connection, self.call.context);
        let mut answers = Map::new();
        for (key, question) in questions {
            answers.insert(key, fill_form(&requester, question).await);
        }
        Ok(answers)
    }
}

pub(super) fn refused(message: String) -> Failure {
    Failure::Answered(Error::of(ErrorKind::Tool, message))
}
