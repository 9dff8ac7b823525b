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
        for (tool, (operation, _)) in tools
            .iter_mut()
            .zip(sources)
            .take_while(|_| !self.scope.budgets.work.is_overdrawn())
        {
            let Some(response) = self.first_success(operation) else {
                continue;
            };
            let schema = json_schema(&self.offered(operation, response)).flatten();
            tool.reply = schema.and_then(|schema| replies.of(&self.scope, schema, &tool.head.stem));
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
        let by_place = || {
            let place = percent_decode_str(link.text("operationRef")?.split_once("#/paths/")?.1)
                .decode_utf8_lossy();
            let (path, method) = place.rsplit_once('/')?;
            Some(format!(
                "{} {}",
                method.to_uppercase(),
                path.replace("~1", "/").replace("~0", "~")
            ))
        };
        let Some(operation) = link
            .text("operationId")
            .map(str::to_owned)
            .or_else(by_place)
        else {
            return Vec::new();
        };
        let filled = self
            .entries(link, "parameters")
            .filter(|(_, from)| from.as_str().is_some_and(|from| from.contains("$response")));
        let plain = |name: &str| {
            ["path.", "query."]
                .iter()
                .find_map(|place| name.strip_prefix(place))
                .unwrap_or(name)
                .to_owned()
        };
        filled
            .take(MOST_LINKS)
            .map(|(name, _)| Link {
                operation: operation.clone(),
                input: plain(name),
            })
            .collect()
    }
}

/// `Some` if JSON is offered, with its schema if it has one.
pub(super) fn json_schema<'a>(offered: &[(&str, Option<&'a Value>)]) -> Option<Option<&'a Value>> {
    offered
        .iter()
        .find(|(name, _)| is_json(&essence(name)) || name.contains('*'))
        .map(|(_, schema)| *schema)
}
