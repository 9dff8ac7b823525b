//! Any text as a Rust identifier.

use std::collections::{HashMap, HashSet};

use toolwire_spec::names::short_hash;

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final fn \
                        for gen if impl in let loop macro match mod move mut override priv pub ref return static struct \
                        trait true try type typeof unsafe unsized use virtual where while yield";
/// Keywords that cannot be raw identifiers.
const PATH_KEYWORDS: [&str; 4] = ["crate", "self", "Self", "super"];

/// `issueNumber` as `issue_number`, and `+1` as `plus_1`.
pub fn snake(text: &str) -> String {
    let name = words(text).join("_");
    escape(if name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{name}")
    } else {
        name
    })
}

/// `issues/get` as `IssuesGet`, and `-1` as `Minus1`.
pub fn pascal(text: &str) -> String {
    let name = capitalized(text);
    escape(if name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("V{name}")
    } else {
        name
    })
}

/// Like [`pascal`], for the end of a name.
pub fn capitalized(text: &str) -> String {
    let mut name = String::new();
    for word in words(text) {
        // `1.10` and `11.0` must stay apart.
        if name.ends_with(|c: char| c.is_ascii_digit())
            && word.starts_with(|c: char| c.is_ascii_digit())
        {
            name.push('_');
        }
        name.push_str(&word[..1].to_ascii_uppercase());
        name.push_str(&word[1..]);
    }
    name
}

/// A module's name for a file's stem.
pub fn module(stem: &str) -> String {
    escape(stem.replace('-', "_"))
}

/// Makes names distinct. Each entry is a wanted name and the text it stands for. Of those that want one name, only an
/// entry whose text is that very name keeps it, and the rest end in a hash of their text, so order plays no part.
pub fn distinct(entries: &[(String, &str)], taken: &mut HashSet<String>) -> Vec<String> {
    let mut wanted: HashMap<&str, usize> = HashMap::new();
    for (name, _) in entries {
        *wanted.entry(name).or_default() += 1;
    }
    let keeps = |(name, text): &(String, &str)| {
        wanted[name.as_str()] == 1 || name.trim_start_matches("r#") == *text
    };
    let kept: Vec<bool> = entries
        .iter()
        .map(|entry| keeps(entry) && taken.insert(entry.0.clone()))
        .collect();
    let name = |((name, text), kept): (&(String, &str), bool)| {
        let mut name = name.clone();
        while !kept && (wanted.contains_key(name.as_str()) || !taken.insert(name.clone())) {
            name = format!(
                "{}_{}",
                name.trim_start_matches("r#"),
                &short_hash(&[text])[..4]
            );
        }
        name
    };
    entries.iter().zip(kept).map(name).collect()
}

fn escape(name: String) -> String {
    match name.as_str() {
        keyword if PATH_KEYWORDS.contains(&keyword) => name + "_",
        keyword if keyword.len() < 9 && KEYWORDS.split(' ').any(|known| known == keyword) => {
            format!("r#{name}")
        }
        _ => name,
    }
}

/// At least one word, each of lower-case ASCII letters and digits.
fn words(text: &str) -> Vec<String> {
    let bytes = text.as_bytes();
    let only_signs = !bytes.iter().any(u8::is_ascii_alphanumeric);
    let mut words: Vec<String> = Vec::new();
    let mut in_word = false;
    for (index, &byte) in bytes.iter().enumerate() {
        if !byte.is_ascii_alphanumeric() {
            let counts = only_signs || b"+<>!*".contains(&byte) || (index == 0 && byte == b'-');
            words.extend(sign(byte).filter(|_| counts).map(str::to_owned));
            in_word = false;
            continue;
        }
        let lower_at = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
        // The `s` of `URLs` starts no word.
        let word_follows = lower_at(index + 1) && (bytes[index + 1] != b's' || lower_at(index + 2));
        let turns = in_word && byte.is_ascii_uppercase() && (lower_at(index - 1) || word_follows);
        match words.last_mut() {
            Some(word) if in_word && !turns => word.push(byte.to_ascii_lowercase().into()),
            _ => words.push(char::from(byte.to_ascii_lowercase()).into()),
        }
        in_word = true;
    }
    if words.is_empty() {
        words.push(if text.is_empty() { "empty" } else { "other" }.to_owned());
    }
    words
}

fn sign(byte: u8) -> Option<&'static str> {
    const SIGNS: &str = "+plus -minus *star /slash <less >greater =equal !not ~tilde %percent #hash &and |pipe .dot \
                         ,comma ;semicolon :colon ?question @at $dollar ^caret _underscore";
    SIGNS
        .split(' ')
        .find_map(|entry| entry.strip_prefix(char::from(byte)))
}
