//! The file of recorded exchanges, and finding a request in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwire_spec::json::excerpt;
use toolwire_spec::selection::wildcard;

use super::made_up::mistake;
use super::recorded::Recorded;
use super::scrubber::{Scrubber, for_each_string};
use super::{Reply, Request};
use crate::Context;
use crate::base::MASK;

const VERSION: u64 = 1;
/// Stands for the service's own origin, so that its links work at any host and port.
const ORIGIN: &str = "https://origin.invalid";
const MOST_DIFFERENCES: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Recording {
    version: u64,
    /// The tools of each MCP connection that has no pin.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, Value>,
    exchanges: Vec<Exchange>,
    #[serde(skip)]
    scrubber: Scrubber,
}

#[derive(Clone, Serialize, Deserialize)]
struct Exchange {
    tool: String,
    /// What a request has to match.
    request: Value,
    response: Recorded,
    #[serde(skip)]
    call_id: String,
    #[serde(skip)]
    is_used: bool,
}

impl Recording {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Value>(text).map_err(|error| error.to_string())?["version"]
            .as_u64()
        {
            Some(VERSION) => serde_json::from_str(text).map_err(|error| error.to_string()),
            Some(version @ VERSION..) => {
                Err(format!("it has format version {version}; upgrade toolwire"))
            }
            _ => Err("it is no recording of toolwire's".to_owned()),
        }
    }

    /// Calls that run side by side end in any order, so the file is sorted. Equal requests keep their order.
    pub fn to_text(&self) -> String {
        let mut exchanges = self.exchanges.clone();
        for exchange in &mut exchanges {
            self.scrubber.apply(&mut exchange.request);
            exchange
                .response
                .edit(&mut |value| self.scrubber.apply(value));
        }
        exchanges
            .sort_by_cached_key(|exchange| (exchange.tool.clone(), exchange.request.to_string()));
        let mut file = json!(Self {
            version: VERSION,
            tools: self.tools.clone(),
            exchanges,
            ..Self::default()
        });
        file.sort_all_objects();
        format!("{file:#}\n")
    }

    pub fn add(
        &mut self,
        request: &Request,
        mut response: Recorded,
        context: &Context,
        origin: &str,
    ) {
        let tool = request.tool.clone();
        let call_id = context.call_id().to_owned();
        let request = self.key(request, origin);
        self.scrubber.add(context.mask().clone());
        response.edit(&mut |value| {
            replace_origin(value, origin, ORIGIN);
            self.scrubber.learn(value);
        });
        // A replay has no token to renew, so only the request that followed a refusal counts.
        self.exchanges.retain(|known| {
            known.response.status != Some(401)
                || known.call_id != call_id
                || known.request != request
        });
        self.exchanges.push(Exchange {
            tool,
            request,
            response,
            call_id,
            is_used: false,
        });
    }

    /// Equal requests get their replies in order. After that a read gets the last again, and a write fails.
    pub fn replay(&mut self, request: &Request, origin: &str, is_read: bool) -> Reply {
        let tool = &request.tool;
        let mut key = self.key(request, origin);
        self.scrubber.apply(&mut key);
        let is_exact = self
            .exchanges
            .iter()
            .any(|known| known.tool == *tool && known.request == key);
        let is_the_same = |known: &Value| {
            if is_exact {
                *known == key
            } else {
                matches(known, &key)
            }
        };
        let mut same: Vec<&mut Exchange> = self
            .exchanges
            .iter_mut()
            .filter(|known| known.tool == *tool && is_the_same(&known.request))
            .collect();
        let count = same.len();
        let at = match same.iter().position(|known| !known.is_used) {
            Some(unused) => unused,
            None if count == 0 => return mistake(self.nearest(tool, &key)),
            None if is_read => count - 1,
            None => {
                return mistake(format!(
                    "this request of `{tool}` is sent more often than it was recorded, which is {count}"
                ));
            }
        };
        same[at].is_used = true;
        let mut response = same[at].response.clone();
        response.edit(&mut |value| replace_origin(value, ORIGIN, origin));
        response.into_reply()
    }

    /// The query and the headers follow from the input, apart from what a middleware adds, such as a time.
    fn key(&mut self, request: &Request, origin: &str) -> Value {
        let mut key = json!({ "input": request.input });
        if let Some(path) = request
            .path
            .split('?')
            .next()
            .filter(|path| !path.is_empty())
        {
            key["target"] = format!("{} {path}", request.method).into();
        }
        if !request.page.is_empty() {
            key["page"] = request.page.join("&").into();
        }
        replace_origin(&mut key, origin, ORIGIN);
        self.scrubber.learn(&mut key);
        key.sort_all_objects();
        key
    }

    fn nearest(&self, tool: &str, key: &Value) -> String {
        let of_tool = self.exchanges.iter().filter(|known| known.tool == tool);
        let differences = of_tool.map(|known| {
            let mut found = Vec::new();
            compare("", Some(key), Some(&known.request), &mut found);
            found
        });
        match differences.min_by_key(Vec::len) {
            Some(found) => {
                let shown = found
                    .iter()
                    .take(MOST_DIFFERENCES)
                    .map(|line| format!("\n- {line}"))
                    .collect::<String>();
                format!(
                    "this request of `{tool}` was not recorded. It differs from the nearest that was:{shown}"
                )
            }
            None => {
                let hint = toolwire_spec::names::suggestion(
                    tool,
                    self.exchanges.iter().map(|known| known.tool.as_str()),
                );
                format!("no request of `{tool}` was recorded{hint}")
            }
        }
    }
}

/// Whether the requests are equal, where a secret that was taken out stands for any text.
fn matches(recorded: &Value, sent: &Value) -> bool {
    match (recorded, sent) {
        (Value::String(recorded), Value::String(sent)) if recorded.contains(MASK) => {
            wildcard(&recorded.replace(MASK, "*"), sent)
        }
        (Value::Array(recorded), Value::Array(sent)) => {
            recorded.len() == sent.len()
                && recorded
                    .iter()
                    .zip(sent)
                    .all(|(recorded, sent)| matches(recorded, sent))
        }
        (Value::Object(recorded), Value::Object(sent)) => {
            recorded.len() == sent.len()
                && recorded.iter().all(|(key, recorded)| {
                    sent.get(key).is_some_and(|sent| matches(recorded, sent))
                })
        }
        _ => recorded == sent,
    }
}

fn compare(place: &str, sent: Option<&Value>, recorded: Option<&Value>, found: &mut Vec<String>) {
    let inner = |key: &str| {
        if place.is_empty() {
            key.to_owned()
        } else {
            format!("{place}.{key}")
        }
    };
    match (sent, recorded) {
        _ if sent == recorded => {}
        (Some(Value::Object(sent)), Some(Value::Object(recorded))) => {
            for key in sent
                .keys()
                .chain(recorded.keys().filter(|key| !sent.contains_key(*key)))
            {
                compare(&inner(key), sent.get(key), recorded.get(key), found);
            }
        }
        (Some(Value::Array(sent)), Some(Value::Array(recorded))) => {
            for at in 0..sent.len().max(recorded.len()) {
                compare(
                    &inner(&at.to_string()),
                    sent.get(at),
                    recorded.get(at),
                    found,
                );
            }
        }
        _ => {
            let shown = |value: Option<&Value>| {
                value.map_or("absent".to_owned(), |value| excerpt(&value.to_string(), 80))
            };
            found.push(format!(
                "`{place}` is {}, and was {}",
                shown(sent),
                shown(recorded)
            ));
        }
    }
}

/// Replaces an origin in each string. One that only starts the same, such as with a longer port, stays.
fn replace_origin(value: &mut Value, from: &str, to: &str) {
    if from.is_empty() || to.is_empty() {
        return;
    }
    for_each_string(value, &mut |text| {
        let mut parts = text.split(from);
        let mut replaced = parts.next().unwrap_or_default().to_owned();
        for rest in parts {
            let is_longer =
                rest.starts_with(|next: char| next.is_alphanumeric() || ".-:".contains(next));
            replaced += if is_longer { from } else { to };
            replaced += rest;
        }
        *text = replaced;
    });
}
