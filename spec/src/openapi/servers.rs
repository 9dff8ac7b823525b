//! An operation's base URL.

use serde_json::Value;
use url::Url;

use super::{Operation, Reader};
use crate::budget::{Budget, text_weight};
use crate::definition::{Piece, pieces};
use crate::endpoint;
use crate::json::Members;
use crate::references::address;

/// Of some servers, the first that any connection may use, and the first that one on a private network may.
pub(super) type Choice = [Option<Url>; 2];

impl<'a> Reader<'a> {
    /// The first usable server of the operation, the path, then the document. Plain http comes last, and serves only
    /// a connection on a private network.
    pub(super) fn server(&mut self, operation: &Operation<'a>) -> Option<String> {
        let root = self.scope.root;
        let mut levels = vec![operation.raw, operation.items[0], operation.items[1], root];
        if self.swagger {
            levels = vec![if operation.raw.get("schemes").is_some() {
                operation.raw
            } else {
                root
            }];
        } else if levels.iter().any(|level| !level.list("servers").is_empty()) {
            levels.retain(|level| !level.list("servers").is_empty());
        } else {
            levels = vec![root];
        }
        for level in &levels {
            if !self.servers.contains_key(&address(level)) {
                self.servers.insert(address(level), self.choice(level));
            }
        }
        let first = |kind: usize| {
            levels
                .iter()
                .find_map(|level| self.servers[&address(level)][kind].as_ref())
        };
        let url = first(0).or_else(|| first(1))?.to_string();
        self.scope.budgets.work.spend(text_weight(&url));
        Some(url)
    }

    fn choice(&self, level: &Value) -> Choice {
        let written = match level.list("servers") {
            _ if self.swagger => self.swagger_servers(level),
            [] => vec!["/".to_owned()],
            servers => servers
                .iter()
                .filter_map(|server| with_defaults(server, &self.scope.budgets.work))
                .collect(),
        };
        let absolute: Vec<Url> = written
            .iter()
            .filter_map(|text| Url::options().base_url(self.url).parse(text).ok())
            .collect();
        [false, true].map(|private| {
            absolute
                .iter()
                .find(|url| endpoint::parse(url.as_str(), private).is_ok())
                .cloned()
        })
    }

    fn swagger_servers(&self, level: &Value) -> Vec<String> {
        let root = self.scope.root;
        let path = root
            .text("basePath")
            .unwrap_or_default()
            .trim_start_matches('/');
        let Some(host) = root.text("host").filter(|host| !host.is_empty()) else {
            return vec![format!("/{path}")];
        };
        let mut schemes: Vec<&str> = level
            .list("schemes")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if schemes.is_empty() {
            schemes.push(self.url.map_or("https", Url::scheme));
        }
        let urls = schemes
            .into_iter()
            .map(|scheme| format!("{scheme}://{host}/{path}"));
        urls.take_while(|url| self.scope.budgets.work.spend(text_weight(url)))
            .collect()
    }
}

/// The server's URL with each variable at its default, if each has one.
fn with_defaults(server: &Value, work: &Budget) -> Option<String> {
    let filled = |piece| match piece {
        Piece::Literal(text) => Some(text.to_owned()),
        Piece::Placeholder(name) => match &server["variables"][name]["default"] {
            Value::String(text) => work.spend(text_weight(text)).then(|| text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        },
    };
    pieces(server.text("url")?.trim())
        .into_iter()
        .map(filled)
        .collect()
}
