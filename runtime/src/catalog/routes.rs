//! The paths of a table's operations, in the form in which a server matches them.
#![cfg_attr(not(feature = "openapi"), allow(dead_code))]

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use toolwire_spec::definition::{Piece, pieces, split_path_key};
use toolwire_spec::table::Table;

use crate::base::lock;

/// The path of one operation.
pub(crate) struct Route {
    /// Its key among the document's `paths`.
    pub key: String,
    /// Its segments, with `*` for each placeholder.
    pub pattern: Vec<String>,
}

impl Route {
    pub fn new(key: &str) -> Self {
        let mut pattern = template_segments(key, "*");
        for segment in &mut pattern {
            if segment.starts_with(':') {
                *segment = "*".to_owned();
            }
        }
        Self {
            key: key.to_owned(),
            pattern,
        }
    }
}

/// The routes of each method, which are parsed on first use.
#[derive(Default)]
pub(crate) struct Routes(Mutex<HashMap<String, Arc<[Route]>>>);

impl Routes {
    pub fn of(&self, table: &Table, method: &str) -> Arc<[Route]> {
        let parse = || table.paths(method).map(Route::new).collect();
        lock(&self.0)
            .entry(method.to_owned())
            .or_insert_with(parse)
            .clone()
    }
}

/// The segments of a path key, with `value` in the place of each placeholder.
pub(crate) fn template_segments(key: &str, value: &str) -> Vec<String> {
    let (template, _) = split_path_key(key);
    let mut path = String::new();
    for piece in pieces(template) {
        path += if let Piece::Literal(text) = piece {
            text
        } else {
            value
        };
    }
    path_segments(&path)
}

/// The segments of a path as a lenient server reads them. Many decode `%2F` before they route, and ignore case, a
/// doubled slash and a slash at the end.
pub(crate) fn path_segments(path: &str) -> Vec<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    decoded
        .split(['/', '\\'])
        .filter(|segment| !segment.is_empty())
        .map(str::to_owned)
        .collect()
}
