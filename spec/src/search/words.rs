//! Text to search terms.

use rust_stemmers::{Algorithm, Stemmer};

use super::intent::Intent::{self, Act, Create, Read, ReadMany, Remove, Update};

const FILLERS: &str = "a about all an and any are as at be by can do does for from has have how i if in into is it its \
                       me my of on or our please some that the their them these this to want was we what when where \
                       which who will with you your";

/// The stemmer's cost grows with the square of a word's length.
const LONGEST_STEMMED: usize = 1_000;

/// Splits at anything but letters and digits, and where the case turns: `getHTTPStatus` is `get http status`.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|run| !run.is_empty())
    {
        let letters: Vec<(usize, char)> = run.char_indices().collect();
        let mut start = 0;
        for (index, pair) in letters.windows(2).enumerate() {
            let ((_, before), (offset, letter)) = (pair[0], pair[1]);
            // The `s` of `URLs` starts no word.
            let word_follows = letters.len() > index + 3 && letters[index + 2].1.is_lowercase();
            if letter.is_uppercase() && (!before.is_uppercase() || word_follows) {
                words.push(run[start..offset].to_lowercase());
                start = offset;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

pub(super) fn is_filler(word: &str) -> bool {
    let is_version = word
        .strip_prefix('v')
        .is_some_and(|digits| digits.parse::<u8>().is_ok());
    (word.len() == 1 && word.is_ascii())
        || is_version
        || FILLERS.split(' ').any(|filler| filler == word)
}

pub(super) fn stem(word: &str) -> String {
    if word.len() > LONGEST_STEMMED {
        return word.to_owned();
    }
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Words that name one action. The first of a row is the one that APIs use most.
pub(super) const ACTIONS: [(Intent, &[&str]); 19] = [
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
