//! Reads the imports of Rust source, for the tests of each crate's layers.

use std::fs;
use std::path::{Path, PathBuf};

/// Every file in the folder, at any depth.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.push(path);
        }
    }
    found
}

/// Words and single signs, without comments. `::` is one sign, and `$crate` is one word.
pub fn tokens(source: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for line in source.lines() {
        let mut rest = line.trim_start();
        if rest.starts_with("//") {
            continue;
        }
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            if rest.starts_with("::") {
                length = 2;
            } else if first == '$' || is_in_word(first) {
                length = rest.len() - rest[length..].trim_start_matches(is_in_word).len();
            }
            found.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
    }
    found
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The paths that follow each occurrence of `start`.
pub fn paths_after<'a>(tokens: &[&'a str], start: &[&str]) -> Vec<Vec<&'a str>> {
    let mut found = Vec::new();
    for at in 0..tokens.len() {
        if tokens[at..].starts_with(start) {
            found.extend(paths(tokens, &mut (at + start.len())));
        }
    }
    found
}

/// Each path of the tree that starts at `at`, such as `a::{b, c::d}`.
fn paths<'a>(tokens: &[&'a str], at: &mut usize) -> Vec<Vec<&'a str>> {
    let first = tokens[*at];
    *at += 1;
    if first == "{" {
        let mut all = Vec::new();
        while tokens[*at] != "}" {
            all.extend(paths(tokens, at));
            if tokens[*at] == "as" {
                *at += 2;
            }
            if tokens[*at] == "," {
                *at += 1;
            }
        }
        *at += 1;
        return all;
    }
    if tokens.get(*at) != Some(&"::") {
        return vec![vec![first]];
    }
    *at += 1;
    let mut all = paths(tokens, at);
    for path in &mut all {
        path.insert(0, first);
    }
    all
}
