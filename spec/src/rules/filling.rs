//! Which inputs of a tool the app fills, so that neither the model nor a generated struct has them.

use crate::definition::{Definition, Location, Placement};
use crate::inputs::{self, InputPath};
use crate::schema::Definitions;

/// What a connection fills in. The build cannot run the app's code, so it knows only the names that the attribute
/// spells out. At run time, those that come from a function or an `Auth` are known too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Filling {
    /// The keys of the provided arguments.
    pub provided: Vec<String>,
    /// The names of the connection's headers.
    pub headers: Vec<String>,
    /// Where the connection's token may go.
    pub credentials: Vec<Placement>,
}

impl Filling {
    /// What a connection with these provided arguments and headers fills in for one tool.
    pub fn new(
        tool: &Definition,
        provided: Vec<String>,
        headers: Vec<String>,
        has_auth: bool,
    ) -> Self {
        let credential = tool
            .plan()
            .filter(|_| has_auth)
            .map(|plan| plan.credential(&headers).clone());
        Self {
            provided,
            headers,
            credentials: credential.into_iter().collect(),
        }
    }

    /// The places in the tool's input that are filled.
    pub fn hidden(&self, tool: &Definition, definitions: &dyn Definitions) -> Vec<InputPath> {
        let provided = self
            .provided
            .iter()
            .map(|key| inputs::locate(key, tool, definitions));
        let headers = self
            .headers
            .iter()
            .map(|name| inputs::filled_by(tool, Location::Header, name));
        let credentials = self
            .credentials
            .iter()
            .map(|placement| inputs::filled_by_credential(tool, placement));
        provided
            .chain(headers)
            .chain(credentials)
            .flatten()
            .collect()
    }
}
