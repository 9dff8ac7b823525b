//! Writes values as text in OpenAPI's styles.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;
use toolwire_spec::definition::{Encoding, Style};

use crate::base::ESCAPED;

/// With `allowReserved`. `&`, `#` and `+` stay encoded, as they would end or change the value.
const BEYOND_RESERVED: &AsciiSet = &ESCAPED
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'[')
    .remove(b']')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';')
    .remove(b'=');

const BEYOND_SLASHES: &AsciiSet = &ESCAPED.remove(b'/');
/// With `allowReserved` in a path, which a `?` would end.
const BEYOND_RESERVED_IN_PATH: &AsciiSet = &BEYOND_RESERVED
    .add(b'?')
    .add(b'[')
    .add(b']')
    .remove(b'&')
    .remove(b'+');

/// How text is made safe for its place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escape {
    None,
    Percent,
    AllowReserved,
    /// For a value that spans segments of a path.
    Segments,
    ReservedInPath,
}

impl Escape {
    pub fn text(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::None => text.into(),
            Self::Percent => utf8_percent_encode(text, ESCAPED).into(),
            Self::Segments => utf8_percent_encode(text, BEYOND_SLASHES).into(),
            Self::AllowReserved => encode_once(text, BEYOND_RESERVED).into(),
            Self::ReservedInPath => encode_once(text, BEYOND_RESERVED_IN_PATH).into(),
        }
    }
}

/// Percent-encodes the text, but lets what is percent-encoded already pass as it is.
fn encode_once(text: &str, set: &'static AsciiSet) -> String {
    let mut parts = text.split('%');
    let mut escaped = utf8_percent_encode(parts.next().unwrap_or_default(), set).to_string();
    for part in parts {
        let is_encoded = part
            .get(..2)
            .is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        escaped.push_str(if is_encoded { "%" } else { "%25" });
        escaped.extend(utf8_percent_encode(part, set));
    }
    escaped
}

/// One `name=value`. The value is escaped, and the name is not yet.
pub(super) struct Pair {
    pub name: String,
    pub value: String,
}

/// A value as plain text. The styles do not define nesting: an inner array is joined by commas, and an object is JSON.
pub(super) fn plain(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        Value::Array(items) if !items.iter().any(Value::is_object) => {
            items.iter().map(plain).collect::<Vec<_>>().join(",").into()
        }
        other => other.to_string().into(),
    }
}

/// The escaped items of an array, the keys and values of an object, or the one scalar. Nulls are left out.
fn items(value: &Value, explode: bool, escape: Escape) -> Vec<String> {
    let text = |value: &Value| escape.text(&plain(value)).into_owned();
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items
            .iter()
            .filter(|item| !item.is_null())
            .map(text)
            .collect(),
        Value::Object(members) => {
            let mut items = Vec::new();
            for (key, member) in members.iter().filter(|(_, member)| !member.is_null()) {
                let key = escape.text(key).into_owned();
                if explode {
                    items.push(format!("{key}={}", text(member)));
                } else {
                    items.push(key);
                    items.push(text(member));
                }
            }
            items
        }
        scalar => vec![text(scalar)],
    }
}

/// Swagger can give the arrays inside an array a delimiter of their own. This joins each of them by it.
fn joined_within(value: &Value, encoding: Encoding) -> Cow<'_, Value> {
    let (Some(delimiter), Value::Array(items)) = (encoding.inner, value) else {
        return Cow::Borrowed(value);
    };
    let join = |item: &Value| match item {
        Value::Array(inner) => inner
            .iter()
            .map(plain)
            .collect::<Vec<_>>()
            .join(&delimiter.to_string())
            .into(),
        other => other.clone(),
    };
    Cow::Owned(items.iter().map(join).collect())
}

fn separator(delimiter: char, escape: Escape) -> String {
    if delimiter == ',' {
        ",".to_owned()
    } else {
        escape.text(&delimiter.to_string()).into_owned()
    }
}

/// A value for a path or a header.
pub(super) fn single(name: &str, value: &Value, encoding: Encoding, escape: Escape) -> String {
    let Encoding { style, explode, .. } = encoding;

    let items = items(&joined_within(value, encoding), explode, escape);
    match style {
        Style::Json => escape.text(&value.to_string()).into_owned(),
        Style::Label => format!(".{}", items.join(if explode { "." } else { "," })),
        Style::Matrix if explode && value.is_object() => format!(";{}", items.join(";")),
        Style::Matrix if explode => items
            .iter()
            .map(|item| format!(";{}={item}", escape.text(name)))
            .collect(),
        Style::Matrix => format!(";{}={}", escape.text(name), items.join(",")),
        Style::Delimited(delimiter) => items.join(&separator(delimiter, escape)),
        Style::DeepObject | Style::Cookie => items.join(","),
    }
}

/// A value for a query, a cookie or a form.
pub(super) fn pairs(name: &str, value: &Value, encoding: Encoding, escape: Escape) -> Vec<Pair> {
    let escape = match encoding {
        Encoding {
            style: Style::Cookie,
            ..
        } => Escape::None,
        Encoding {
            allow_reserved: true,
            ..
        } if escape == Escape::Percent => Escape::AllowReserved,
        _ => escape,
    };
    let pair = |value| Pair {
        name: name.to_owned(),
        value,
    };
    match (encoding.style, value) {
        (_, Value::Null) => Vec::new(),
        (Style::Json, _)
        | (Style::Delimited(_), Value::String(_) | Value::Number(_) | Value::Bool(_)) => {
            vec![pair(single(name, value, encoding, escape))]
        }
        (Style::DeepObject, Value::Array(items)) => items
            .iter()
            .enumerate()
            .flat_map(|(at, item)| pairs(&format!("{name}[{at}]"), item, encoding, escape))
            .collect(),
        (Style::DeepObject, Value::Object(members)) => members
            .iter()
            .flat_map(|(key, member)| pairs(&format!("{name}[{key}]"), member, encoding, escape))
            .collect(),
        (_, Value::Object(members)) if encoding.explode => members
            .iter()
            .flat_map(|(key, member)| spread(key, member, escape))
            .collect(),
        _ if encoding.explode => items(&joined_within(value, encoding), true, escape)
            .into_iter()
            .map(pair)
            .collect(),
        _ if items(value, false, escape).is_empty() => Vec::new(),
        _ => vec![pair(single(name, value, encoding, escape))],
    }
}

/// One member of an object that is spread over several pairs.
fn spread(key: &str, member: &Value, escape: Escape) -> Vec<Pair> {
    let values = if member.is_object() {
        vec![escape.text(&plain(member)).into_owned()]
    } else {
        items(member, true, escape)
    };
    values
        .into_iter()
        .map(|value| Pair {
            name: key.to_owned(),
            value,
        })
        .collect()
}

/// The pairs as a query or a form.
pub(super) fn join(pairs: &[Pair]) -> String {
    let write = |pair: &Pair| format!("{}={}", Escape::Percent.text(&pair.name), pair.value);
    pairs.iter().map(write).collect::<Vec<_>>().join("&")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn values() -> [Value; 3] {
        [
            json!("a b"),
            json!(["x", null, "y,z"]),
            json!({ "k": 1, "l": true }),
        ]
    }

    fn encoding(style: Style, explode: bool) -> Encoding {
        Encoding {
            style,
            explode,
            allow_reserved: false,
            inner: None,
        }
    }

    #[test]
    fn each_style_of_a_path_writes_a_scalar_a_list_and_an_object() {
        let table = [
            (
                Style::Delimited(','),
                false,
                ["a%20b", "x,y%2Cz", "k,1,l,true"],
            ),
            (
                Style::Delimited(','),
                true,
                ["a%20b", "x,y%2Cz", "k=1,l=true"],
            ),
            (Style::Label, false, [".a%20b", ".x,y%2Cz", ".k,1,l,true"]),
            (Style::Label, true, [".a%20b", ".x.y%2Cz", ".k=1.l=true"]),
            (
                Style::Matrix,
                false,
                [";p=a%20b", ";p=x,y%2Cz", ";p=k,1,l,true"],
            ),
            (
                Style::Matrix,
                true,
                [";p=a%20b", ";p=x;p=y%2Cz", ";k=1;l=true"],
            ),
        ];
        for (style, explode, expected) in table {
            let written = values()
                .map(|value| single("p", &value, encoding(style, explode), Escape::Percent));
            assert_eq!(written, expected, "{style:?} {explode}");
        }
    }

    #[test]
    fn each_style_of_a_query_does_too() {
        let table = [
            (
                Style::Delimited(','),
                true,
                ["p=a%20b", "p=x&p=y%2Cz", "k=1&l=true"],
            ),
            (
                Style::Delimited(','),
                false,
                ["p=a%20b", "p=x,y%2Cz", "p=k,1,l,true"],
            ),
            (
                Style::Delimited('|'),
                false,
                ["p=a%20b", "p=x%7Cy%2Cz", "p=k%7C1%7Cl%7Ctrue"],
            ),
            (
                Style::DeepObject,
                true,
                [
                    "p=a%20b",
                    "p%5B0%5D=x&p%5B2%5D=y%2Cz",
                    "p%5Bk%5D=1&p%5Bl%5D=true",
                ],
            ),
        ];
        for (style, explode, expected) in table {
            let written = values().map(|value| {
                join(&pairs(
                    "p",
                    &value,
                    encoding(style, explode),
                    Escape::Percent,
                ))
            });
            assert_eq!(written, expected, "{style:?} {explode}");
        }
    }

    #[test]
    fn reserved_characters_pass_unless_they_would_end_the_value() {
        for (text, expected) in [
            ("a/b:c", "a/b:c"),
            ("a&b#c+d", "a%26b%23c%2Bd"),
            ("%2F", "%2F"),
            ("50%", "50%25"),
        ] {
            assert_eq!(Escape::AllowReserved.text(text), expected);
        }
    }
}
