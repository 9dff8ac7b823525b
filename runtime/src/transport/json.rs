//! Readies a server's JSON text for `serde_json`, so that parsing it neither changes data nor exhausts memory.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Error, ErrorKind, Result};

/// A small object or array takes about this many times the memory of another value.
const OBJECT_WEIGHT: usize = 8;
const ARRAY_WEIGHT: usize = 3;
/// The fewest digits of an integer that does not fit 64 bits, which is then negative.
const LONG_DIGITS: usize = 19;

/// What becomes of an integer that does not fit 64 bits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LongIntegers {
    AsText,
    Rounded,
}

/// Counts the values in one pass. It also replaces half a surrogate pair, which JavaScript writes when it cuts a text
/// and which `serde_json` refuses. What is not JSON is left for the parser to refuse.
pub(crate) fn prepare_json(
    text: &str,
    most_values: usize,
    long_integers: LongIntegers,
) -> Result<Cow<'_, str>> {
    let (text, _) = scan(text, most_values, long_integers)?;
    Ok(text)
}

/// How many values the text counts as, if that is at most `most_values`.
pub(crate) fn count_values(text: &str, most_values: usize) -> Result<usize> {
    let (_, values) = scan(text, most_values, LongIntegers::Rounded)?;
    Ok(values)
}

fn scan(
    text: &str,
    most_values: usize,
    long_integers: LongIntegers,
) -> Result<(Cow<'_, str>, usize)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    let mut values = 1;
    let mut edited = Edited {
        text,
        done: String::new(),
        copied: 0,
    };
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => at = end_of_string(&mut edited, at),
            b',' => values += 1,
            b'[' => values += ARRAY_WEIGHT,
            b'{' => values += OBJECT_WEIGHT,
            b'-' | b'0'..=b'9' => {
                at += bytes[at..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit() || b".eE+-".contains(byte))
                    .count();
                if long_integers == LongIntegers::AsText && is_long_integer(&text[start..at]) {
                    edited.replace(start..at, &format!("\"{}\"", &text[start..at]));
                }
            }
            _ => {}
        }
        if values > most_values {
            let message = format!(
                "the response is past the limit of {most_values} values; ask for less at a time"
            );
            return Err(Error::of(ErrorKind::TooLarge, message));
        }
    }
    Ok((edited.finish(), values))
}

/// Whether the text is the digits of an integer that fits neither `i64` nor `u64`.
fn is_long_integer(text: &str) -> bool {
    text.len() > LONG_DIGITS
        && text
            .strip_prefix('-')
            .unwrap_or(text)
            .bytes()
            .all(|byte| byte.is_ascii_digit())
        && text.parse::<i64>().is_err()
        && text.parse::<u64>().is_err()
}

/// A text that is copied only once something in it is replaced.
struct Edited<'a> {
    text: &'a str,
    done: String,
    copied: usize,
}

impl<'a> Edited<'a> {
    fn finish(self) -> Cow<'a, str> {
        if self.copied == 0 {
            return Cow::Borrowed(self.text);
        }
        Cow::Owned(self.done + &self.text[self.copied..])
    }

    fn replace(&mut self, range: Range<usize>, new: &str) {
        self.done += &self.text[self.copied..range.start];
        self.done += new;
        self.copied = range.end;
    }
}

/// The place after the quote that ends the string whose content starts at `at`.
fn end_of_string(edited: &mut Edited<'_>, mut at: usize) -> usize {
    let text = edited.text;
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    while let Some(found) = text
        .as_bytes()
        .get(at..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        at += found;
        at += match (text.as_bytes()[at], unit(at)) {
            (b'"', _) => return at + 1,
            (_, Some(0xD800..0xDC00)) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => 12,
            (_, Some(0xD800..0xE000)) => {
                edited.replace(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_integers_and_half_pairs_are_rewritten() {
        let same = [
            "[18446744073709551615, -9223372036854775808, 0.123456789012345678901234, 123456789012345678901e2]",
            r#"["123456789012345678901", "\ud83d\ude00", "\\ud83d", "é\é\", 123456789012345678901"]"#,
            r#""never ends \"#,
        ];
        for text in same {
            assert!(
                matches!(
                    prepare_json(text, 100, LongIntegers::AsText),
                    Ok(Cow::Borrowed(_))
                ),
                "{text}"
            );
        }
        let changed = [
            ("18446744073709551616", r#""18446744073709551616""#),
            (
                r#"{"a":-9223372036854775809}"#,
                r#"{"a":"-9223372036854775809"}"#,
            ),
            (
                r#"["cut \ud83d", "\ude00\ud83d\u0041"]"#,
                r#"["cut \ufffd", "\ufffd\ufffd\u0041"]"#,
            ),
        ];
        for (text, expected) in changed {
            assert_eq!(
                prepare_json(text, 10_000, LongIntegers::AsText).unwrap(),
                expected
            );
        }
    }

    #[test]
    fn values_are_counted_outside_strings() {
        for (text, values) in [
            ("1", 1),
            ("[1,2,3]", 6),
            (r#"["{{,,[["]"#, 4),
            (r#"{"a":0}"#, 9),
            ("[[[0]]]", 10),
        ] {
            assert!(
                prepare_json(text, values, LongIntegers::AsText).is_ok(),
                "{text}"
            );
            assert!(
                prepare_json(text, values - 1, LongIntegers::AsText).is_err(),
                "{text}"
            );
        }
    }
}
