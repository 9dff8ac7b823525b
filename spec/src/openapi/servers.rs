//! An operation's base URL.

use serde_json::Value;
use url::Url;

use super::{Operation, Reader};
use crate::definition::{Piece, pieces};
use crate::endpoint;
use crate::json::Members;

impl<'a> Reader<'a> {
    /// The first usable server of the operation, the path, then the document. Plain http comes last, and serves only
    /// a connection on a private network.
    pub(super) fn server(&self, operation: &Operation<'a>) -> Option<String> {
        let written = if self.swagger { self.swagger_servers(operation) } else { self.openapi_servers(operation) };
        let absolute: Vec<Url> =
            written.iter().filter_map(|text| Url::options().base_url(self.url).parse(text).ok()).collect();
        let usable =
            |private_network| absolute.iter().find(|url| endpoint::parse(url.as_str(), private_network).is_ok());
        usable(false).or_else(|| usable(true)).map(Url::to_string)
    }

    fn openapi_servers(&self, operation: &Operation<'a>) -> Vec<String> {
        let servers = [operation.raw, operation.items[0], operation.items[1], self.scope.root]
            .map(|level| level.list("servers"))
            .concat();
        match servers.is_empty() {
            true => vec!["/".to_owned()],
            false => servers.iter().filter_map(with_defaults).collect(),
        }
    }

    fn swagger_servers(&self, operation: &Operation<'a>) -> Vec<String> {
        let root = self.scope.root;
        let path = root.text("basePath").unwrap_or_default().trim_start_matches('/');
        let Some(host) = root.text("host").filter(|host| !host.is_empty()) else { return vec![format!("/{path}")] };
        let schemes = operation.raw.get("schemes").or(root.get("schemes")).and_then(Value::as_array);
        let mut schemes: Vec<&str> = schemes.into_iter().flatten().filter_map(Value::as_str).collect();
        if schemes.is_empty() {
            schemes.push(self.url.map_or("https", Url::scheme));
        }
        schemes.into_iter().map(|scheme| format!("{scheme}://{host}/{path}")).collect()
    }
}

/// The server's URL with each variable at its default, if each has one.
fn with_defaults(server: &Value) -> Option<String> {
    let filled = |piece| match piece {
        Piece::Literal(text) => Some(text.to_owned()),
        Piece::Placeholder(name) => match &server["variables"][name]["default"] {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        },
    };
    pieces(server.text("url")?.trim()).into_iter().map(filled).collect()
}
