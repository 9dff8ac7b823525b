//! Gives each tool its return type, and the `links` that lead from it to other operations.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::parameters::Declared;
use super::{Operation, Reader};
use crate::definition::{essence, is_json};
use crate::json::Members;
use crate::lower::{Link, Tool};
use crate::replies::{Replies, Type};

const MOST_LINKS: usize = 64;

impl<'a> Reader<'a> {
    /// Gives the named types that the replies share. Past the budget, the remaining tools get no return type.
    pub(super) fn describe_replies(
        &self,
        tools: &mut [Tool],
        sources: &[(&Operation<'a>, Vec<Declared<'a>>)],
    ) -> BTreeMap<String, Type> {
        let mut replies = Replies::new(&self.inputs.definitions);
        for (tool, (operation, _)) in tools.iter_mut().zip(sources) {
            if self.scope.budgets.work.is_overdrawn() {
                break;
            }
            let Some(response) = self.first_success(operation) else {
                continue;
            };
            if let Some(Some(schema)) = json_schema(&self.offered(operation, response)) {
                tool.reply = replies.of(&self.scope, schema, &tool.head.stem);
            }
            let links = response["links"]
                .as_object()
                .into_iter()
                .flatten()
                .take(MOST_LINKS);
            tool.links = links
                .flat_map(|(_, link)| self.links(link))
                .take(MOST_LINKS)
                .collect();
        }
        replies.types
    }

    pub(super) fn first_success(&self, operation: &Operation<'a>) -> Option<&'a Value> {
        let responses = self.entries(operation.raw, "responses");
        responses
            .filter(|(code, _)| code.starts_with('2') || *code == "default")
            .find_map(|(_, response)| self.scope.follow(response).ok())
    }

    /// One for each input that the link fills from the response.
    fn links(&self, link: &'a Value) -> Vec<Link> {
        let Ok(link) = self.scope.follow(link) else {
            return Vec::new();
        };
        let Some(operation) = linked_operation(link) else {
            return Vec::new();
        };
        let mut links = Vec::new();
        for (name, source) in self.entries(link, "parameters") {
            if links.len() < MOST_LINKS
                && source
                    .as_str()
                    .is_some_and(|source| source.contains("$response"))
            {
                let input = name
                    .strip_prefix("path.")
                    .or(name.strip_prefix("query."))
                    .unwrap_or(name);
                links.push(Link {
                    operation: operation.clone(),
                    input: input.to_owned(),
                });
            }
        }
        links
    }
}

/// The id of the operation that a link leads to, or else its method and path.
fn linked_operation(link: &Value) -> Option<String> {
    if let Some(id) = link.text("operationId") {
        return Some(id.to_owned());
    }
    let (_, pointer) = link.text("operationRef")?.split_once("#/paths/")?;
    let pointer = percent_decode_str(pointer).decode_utf8_lossy();
    let (path, method) = pointer.rsplit_once('/')?;
    Some(format!(
        "{} {}",
        method.to_uppercase(),
        path.replace("~1", "/").replace("~0", "~")
    ))
}

/// `Some` if JSON is offered, with its schema if it has one.
pub(super) fn json_schema<'a>(offered: &[(&str, Option<&'a Value>)]) -> Option<Option<&'a Value>> {
    offered
        .iter()
        .find(|(name, _)| is_json(&essence(name)) || name.contains('*'))
        .map(|(_, schema)| *schema)
}
