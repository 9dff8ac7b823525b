//! Finds the secrets that a text names as such, in the way of a URL, JSON, YAML or XML.

use std::ops::Range;

use toolwire_spec::page_plan::words::plain;

/// How the name of a secret ends, in lower case and without signs.
const SECRET_ENDS: &[&str] = &[
    "accesskey",
    "accesstokens",
    "apikey",
    "apikeys",
    "credential",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "passwords",
    "privatekey",
    "secret",
    "secretkey",
    "secrets",
    "sig",
    "signature",
    "token",
];

/// The token of a page is no secret, and a replay needs it.
const PAGING_ENDS: &[&str] = &[
    "continuationtoken",
    "continuetoken",
    "cursortoken",
    "deltatoken",
    "nexttoken",
    "offsettoken",
    "pagetoken",
    "paginationtoken",
    "pagingtoken",
    "resumptiontoken",
    "scrolltoken",
    "skiptoken",
    "startingtoken",
    "starttoken",
    "synctoken",
];

/// In an object that describes a secret, the members that hold it. Others hold its name, its scopes or its times.
const VALUE_MEMBERS: &[&str] = &["data", "key", "plaintext", "raw", "text", "value"];

/// What stands after a key in YAML and is not its text.
const YAML_NON_TEXTS: &[&str] = &["null", "~", "{}", "[]", "|", ">", "true", "false"];

pub(super) fn is_secret(name: &str) -> bool {
    let name = plain(name);
    let ends_in = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    ends_in(SECRET_ENDS) && !ends_in(PAGING_ENDS)
}

/// Whether a number under this name is a secret, such as a PIN. Under `max_token` it is a count.
pub(super) fn is_secret_number(name: &str) -> bool {
    is_secret(name) && !plain(name).ends_with("token")
}

pub(super) fn holds_the_value(member: &str) -> bool {
    VALUE_MEMBERS.contains(&plain(member).as_str())
}

/// Where the text has a secret under its name, or a password in a URL.
pub(super) fn named_secrets(text: &str) -> Vec<Range<usize>> {
    let in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    let mut places = Vec::new();
    let mut at = 0;
    while let Some(skipped) = text[at..].find(in_name) {
        let start = at + skipped;
        at = text[start..]
            .find(|letter| !in_name(letter))
            .map_or(text.len(), |length| start + length);
        let before = &text[..start];
        let after = &text[at..];
        let found = if before.ends_with("://") && after.starts_with(':') {
            url_password(&after[1..])
        } else if is_secret(&text[start..at]) {
            value_after(before, after)
        } else {
            None
        };
        if let Some(Found {
            rest,
            length: length @ 1..,
        }) = found
        {
            let secret_start = text.len() - rest.len();
            at = secret_start + length;
            places.push(secret_start..at);
        }
    }
    places
}

/// A value at the start of the rest of a text.
struct Found<'a> {
    rest: &'a str,
    length: usize,
}

impl<'a> Found<'a> {
    fn up_to(rest: &'a str, ends: &str) -> Self {
        let length = rest
            .find(|letter| ends.contains(letter))
            .unwrap_or(rest.len());
        Self { rest, length }
    }

    fn text(&self) -> &'a str {
        &self.rest[..self.length]
    }
}

/// `rest` is what follows a URL's user and its colon.
fn url_password(rest: &str) -> Option<Found<'_>> {
    let found = Found::up_to(rest, "@/\" \t\r\n");
    rest[found.length..].starts_with('@').then_some(found)
}

/// The value of the name that stands between `before` and `after`.
fn value_after<'a>(before: &str, after: &'a str) -> Option<Found<'a>> {
    if before.ends_with('<')
        && let Some(content) = after.strip_prefix('>')
    {
        let found = Found::up_to(content, "<");
        return if found.text().trim().is_empty() {
            None
        } else {
            Some(found)
        };
    }
    // A query may write `auth[token]=` or `token[]=`.
    let after = after.trim_start_matches(['[', ']']);
    let after_name = after.strip_prefix(['"', '\'']).unwrap_or(after);
    let rest = after_name
        .trim_start_matches(' ')
        .strip_prefix([':', '='])?;
    let value = rest.trim_start_matches(' ');
    if value.starts_with(['"', '\'']) {
        quoted(value)
    } else if after.starts_with('=') {
        Some(Found::up_to(rest, "&#\"'<>;\\ \r\n"))
    } else if after.starts_with(':') {
        yaml_value(before, value)
    } else {
        None
    }
}

/// What stands between the quote that starts the text and the next one that is not escaped.
fn quoted(text: &str) -> Option<Found<'_>> {
    let (quote, rest) = text.split_at(1);
    let mut letters = rest.char_indices();
    while let Some((length, letter)) = letters.next() {
        if letter == '\\' {
            letters.next();
        } else if quote.starts_with(letter) {
            return Some(Found { rest, length });
        }
    }
    None
}

/// The name has to start its line, and the value has to be one word, since a sentence may have a colon too.
fn yaml_value<'a>(before: &str, rest: &'a str) -> Option<Found<'a>> {
    let before_indent = before.trim_end_matches([' ', '-']);
    let starts_line = before_indent.is_empty() || before_indent.ends_with('\n');
    if !starts_line {
        return None;
    }
    let value = Found::up_to(rest, "\r\n").text().trim_end();
    if value.contains(' ') || YAML_NON_TEXTS.contains(&value) {
        return None;
    }
    Some(Found {
        rest,
        length: value.len(),
    })
}
