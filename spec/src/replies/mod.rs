//! What a tool returns, in the style of TypeScript. It is written from the document itself, at a fraction of the cost
//! of lowering the schemas.

mod brief;
mod types;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::references::{Scope, address};

/// A longer type gets a name, so that the tools that share it do not each hold a copy.
const LONGEST_UNNAMED: usize = 400;

/// What one tool returns.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The names of its most telling fields.
    pub short: String,
    /// All of its type.
    pub whole: Type,
    /// What it holds, for finding the tools that supply an id.
    #[serde(skip)]
    pub(crate) things: Vec<Thing>,
}

/// A type as text.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Type {
    /// It has no name of its own in it.
    pub text: String,
    /// The named types that the text refers to.
    pub uses: Vec<String>,
}

/// A kind of object in a reply, under the name of its schema or of its place.
#[derive(Debug)]
pub(crate) struct Thing {
    pub name: String,
    pub is_listed: bool,
}

/// Writes the replies of one document or server, and gathers the named types that they share.
pub(crate) struct Replies {
    pub types: BTreeMap<String, Type>,
    /// By the address of a schema.
    names: HashMap<usize, String>,
    known: HashMap<usize, Arc<Reply>>,
    taken: HashSet<String>,
}

impl Replies {
    /// A whole signature shows the inputs' named types too, so no type here gets one of their names.
    pub fn new(inputs: &BTreeMap<String, Value>) -> Self {
        let taken = inputs.keys().map(|name| type_name(name)).collect();
        Self {
            types: BTreeMap::new(),
            names: HashMap::new(),
            known: HashMap::new(),
            taken,
        }
    }

    /// The reply of the tool with this name, unless its schema says nothing.
    pub fn of<'a>(
        &mut self,
        scope: &Scope<'a>,
        schema: &'a Value,
        tool: &str,
    ) -> Option<Arc<Reply>> {
        if !self.known.contains_key(&address(schema)) {
            let mut whole = self.write_with_all_that_it_uses(scope, schema);
            if whole.text.len() > LONGEST_UNNAMED {
                let name = self.free_name(&format!("{tool} result"));
                self.types.insert(name.clone(), whole);
                whole = Type {
                    text: name.clone(),
                    uses: vec![name],
                };
            }
            let reply = Reply {
                short: brief::short(scope, schema),
                whole,
                things: brief::things(scope, schema),
            };
            self.known.insert(address(schema), Arc::new(reply));
        }
        self.known
            .get(&address(schema))
            .filter(|reply| reply.whole.text != types::UNKNOWN)
            .cloned()
    }
}

/// A definition's name as a signature has it.
pub fn type_name(name: &str) -> String {
    name.replace(['-', '.'], "_")
}

/// A property's name as a signature has it.
pub fn key_text(key: &str) -> String {
    let is_identifier = !key.starts_with(|c: char| c.is_ascii_digit())
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    if is_identifier && !key.is_empty() {
        key.to_owned()
    } else {
        Value::from(key).to_string()
    }
}
