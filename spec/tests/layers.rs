//! Reads the crate's imports, and fails on one that does not point downward.

use std::fs;
use std::path::Path;

use toolwire_testing::imports::{files, paths_after, tokens};

/// From the bottom up. The modules of one row do not import each other.
const LAYERS: [&[&str]; 9] = [
    &[
        "budget",
        "effect",
        "endpoint",
        "json",
        "packed",
        "page_plan",
        "pin",
        "serialized",
        "words",
    ],
    &["definition", "fields", "names", "references", "schema"],
    &["convert", "inputs", "replies", "selection", "validate"],
    &["lower", "paging", "rules"],
    &["drift", "labels", "search", "widen"],
    &["extensions", "table"],
    &["document", "fake", "rank"],
    &["mcp", "openapi"],
    &["tests"],
];

fn row(module: &str) -> usize {
    let row = LAYERS.iter().position(|row| row.contains(&module));
    row.unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

/// The imports that do not point downward, of a file that is `depth` modules below the root.
fn faults(module: &str, depth: usize, source: &str) -> Vec<String> {
    let tokens = tokens(source);
    let mut paths = paths_after(&tokens, &["crate", "::"]);
    paths.extend(paths_after(&tokens, &["super", "::"].repeat(depth)));
    paths.retain(|path| path[0] != module && row(path[0]) >= row(module));
    paths.iter().map(|path| path.join("::")).collect()
}

#[test]
fn every_import_points_downward() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files(&root) {
        let steps: Vec<&str> = file
            .strip_prefix(&root)
            .unwrap()
            .iter()
            .map(|step| step.to_str().unwrap())
            .collect();
        if steps == ["lib.rs"] || file.ends_with("tests.rs") {
            continue;
        }
        let source = fs::read_to_string(&file).unwrap();
        let without_tests = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let depth = steps.len() - usize::from(file.ends_with("mod.rs"));
        let found = faults(steps[0].trim_end_matches(".rs"), depth, without_tests);
        assert!(found.is_empty(), "{}: {found:?}", file.display());
    }
}

#[test]
fn an_import_from_above_or_beside_is_seen() {
    let source = "use crate::{json::digest, openapi::lower}; use super::super::names::Head;";
    assert_eq!(
        faults("schema", 2, source),
        ["openapi::lower", "names::Head"]
    );
}
