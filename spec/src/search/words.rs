//! Text to search terms.

use rust_stemmers::{Algorithm, Stemmer};

use super::intent::Intent::{self, Act, Create, Read, ReadMany, Remove, Update};
pub(crate) use crate::words::split;

const FILLERS: &str = "a about all an and any are as at be by can do does for from has have how i if in into is it its \
                       me my of on or our please some that the their them these this to want was we what when where \
                       which who will with you your";

/// The stemmer's cost grows with the square of a word's length.
const LONGEST_STEMMED: usize = 1_000;

pub(crate) fn is_filler(word: &str) -> bool {
    let is_version = word
        .strip_prefix('v')
        .is_some_and(|digits| digits.parse::<u8>().is_ok());
    (word.len() == 1 && word.is_ascii())
        || is_version
        || FILLERS.split(' ').any(|filler| filler == word)
}

pub(crate) fn stem(word: &str) -> String {
    if word.len() > LONGEST_STEMMED {
        return word.to_owned();
    }
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Words that name one action. The first of a row is the one that APIs use most.
pub(crate) const ACTIONS: [(Intent, &[&str]); 19] = [
    (
        Create,
        &[
            "create", "add", "new", "make", "open", "register", "post", "insert", "publish",
            "submit", "start", "file", "write",
        ],
    ),
    (
        Read,
        &[
            "get", "retrieve", "fetch", "read", "show", "view", "describe", "info", "details",
            "see", "check", "lookup",
        ],
    ),
    (ReadMany, &["list", "show", "browse", "enumerate", "see"]),
    (
        Update,
        &[
            "update", "edit", "change", "modify", "set", "patch", "rename", "replace", "alter",
            "mark", "close",
        ],
    ),
    (
        Remove,
        &[
            "delete", "remove", "destroy", "erase", "drop", "clear", "purge", "revoke",
        ],
    ),
    (
        Read,
        &["search", "find", "lookup", "query", "filter", "list"],
    ),
    (Act, &["send", "post", "deliver", "publish"]),
    (
        Remove,
        &[
            "cancel",
            "stop",
            "abort",
            "terminate",
            "end",
            "kill",
            "close",
        ],
    ),
    (
        Act,
        &[
            "run", "trigger", "start", "execute", "dispatch", "launch", "invoke",
        ],
    ),
    (Act, &["enable", "activate", "set"]),
    (Remove, &["disable", "deactivate", "end"]),
    (Create, &["invite", "add"]),
    (Create, &["upload", "attach", "import", "create"]),
    (Read, &["download", "export"]),
    (Read, &["compare", "diff", "difference"]),
    (Act, &["copy", "duplicate", "clone"]),
    (Act, &["move", "transfer"]),
    (Act, &["approve", "accept", "confirm"]),
    (Remove, &["reject", "decline", "deny", "dismiss"]),
];
