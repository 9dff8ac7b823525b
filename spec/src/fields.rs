//! What a field is for, as far as its name tells. The words are those of APIs in general, and of no one vendor.

pub use crate::words::split as words;

/// What a field is for. The order is that of their use to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The id of the object that has it.
    Id,
    /// What people know the object by.
    Name,
    /// How it stands.
    State,
    /// What people wrote, or what it amounts to.
    Content,
    /// Anything else.
    Other,
}

const IDS: [&str; 9] = [
    "id", "gid", "sid", "uuid", "guid", "arn", "key", "sha", "slug",
];
const NAMES: [&str; 14] = [
    "name", "title", "login", "username", "nickname", "handle", "email", "label", "ref",
    "filename", "path", "subject", "summary", "hostname",
];
const STATES: [&str; 4] = ["state", "status", "conclusion", "outcome"];
const CONTENTS: [&str; 12] = [
    "message",
    "body",
    "text",
    "content",
    "description",
    "value",
    "address",
    "amount",
    "price",
    "quantity",
    "currency",
    "version",
];
/// Members that only hold an object's own data, or a reply's.
const WRAPPERS: [&str; 14] = [
    "attributes",
    "data",
    "embedded",
    "fields",
    "items",
    "node",
    "object",
    "payload",
    "properties",
    "response",
    "result",
    "results",
    "value",
    "values",
];

impl Role {
    /// The role of the field with this name.
    pub fn of(key: &str) -> Self {
        let words = words(key);
        let last = words.last().map_or("", String::as_str);
        let is_alone = words.len() == 1;
        match last {
            _ if is_alone && IDS.contains(&last) => Self::Id,
            "number" | "code" | "uri" if is_alone => Self::Name,
            _ if NAMES.contains(&last) => Self::Name,
            _ if STATES.contains(&last) => Self::State,
            _ if CONTENTS.contains(&last) => Self::Content,
            _ => Self::Other,
        }
    }
}

/// Whether a member of this name holds its owner's own data, and not another thing.
pub fn is_wrapper(key: &str) -> bool {
    WRAPPERS
        .iter()
        .any(|wrapper| key.trim_start_matches('_').eq_ignore_ascii_case(wrapper))
}

/// Whether a name that ends in this word, as `pull_number` does, is that of an id.
pub(crate) fn is_id_word(word: &str) -> bool {
    let word = word.strip_suffix('s').unwrap_or(word);
    IDS.contains(&word) || ["number", "identifier", "index", "uri", "iid"].contains(&word)
}
