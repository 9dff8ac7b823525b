//! An operation's base URL.

use serde_json::Value;
use url::Url;

use super::{Operation, Reader};
use crate::budget::{Budget, text_weight};
use crate::definition::{Piece, pieces};
use crate::endpoint;
use crate::json::Members;
use crate::references::address;

/// The usable servers of one level of the document.
pub(super) struct Choice {
    /// The first that any connection may use.
    public: Option<Url>,
    /// The first that a connection on a private network may use.
    private: Option<Url>,
}

impl<'a> Reader<'a> {
    /// The first usable server of the operation, the path, then the document. Plain http comes last, and serves only
    /// a connection on a private network.
    pub(super) fn server(&mut self, operation: &Operation<'a>) -> Option<String> {
        let levels = self.levels_with_servers(operation);
        for level in &levels {
            if !self.servers.contains_key(&address(level)) {
                self.servers.insert(address(level), self.choice(level));
            }
        }
        let choices: Vec<&Choice> = levels
            .iter()
            .map(|level| &self.servers[&address(level)])
            .collect();
        let public = choices.iter().find_map(|choice| choice.public.as_ref());
        let private = choices.iter().find_map(|choice| choice.private.as_ref());
        let url = public.or(private)?.to_string();
        self.scope.budgets.work.spend(text_weight(&url));
        Some(url)
    }

    /// Those of the operation, its path and the document that name servers, or else the document alone.
    fn levels_with_servers(&self, operation: &Operation<'a>) -> Vec<&'a Value> {
        let root = self.scope.root;
        if self.swagger {
            return vec![if operation.raw.get("schemes").is_some() {
                operation.raw
            } else {
                root
            }];
        }
        let mut levels = vec![operation.raw, operation.items[0], operation.items[1], root];
        levels.retain(|level| !level.list("servers").is_empty());
        if levels.is_empty() {
            levels.push(root);
        }
        levels
    }

    fn choice(&self, level: &Value) -> Choice {
        let servers = level.list("servers");
        let written = if self.swagger {
            self.swagger_servers(level)
        } else if servers.is_empty() {
            vec!["/".to_owned()]
        } else {
            servers
                .iter()
                .filter_map(|server| with_defaults(server, &self.scope.budgets.work))
                .collect()
        };
        let absolute: Vec<Url> = written
            .iter()
            .filter_map(|text| Url::options().base_url(self.url).parse(text).ok())
            .collect();
        let first_usable = |private_network| {
            absolute
                .iter()
                .find(|url| endpoint::parse(url.as_str(), private_network).is_ok())
                .cloned()
        };
        Choice {
            public: first_usable(false),
            private: first_usable(true),
        }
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
    let mut url = String::new();
    for piece in pieces(server.text("url")?.trim()) {
        match piece {
            Piece::Literal(text) => url.push_str(text),
            Piece::Placeholder(name) => match &server["variables"][name]["default"] {
                Value::String(text) if work.spend(text_weight(text)) => url.push_str(text),
                Value::Number(number) => url.push_str(&number.to_string()),
                _ => return None,
            },
        }
    }
    Some(url)
}
