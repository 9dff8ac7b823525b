//! Reads the crate's imports, and fails on one that does not point downward.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use toolwire_testing::imports::{files, paths_after, tokens};

/// From the bottom up. The folders of one row do not import each other.
const LAYERS: [&[&str]; 16] = [
    &["base"],
    &["catalog", "sandbox", "store", "transport"],
    &["typed"],
    &["context"],
    &["auth", "middleware"],
    &["connection"],
    &["backend", "guard", "pause"],
    &["result"],
    &["directory"],
    &["call", "model"],
    &["answers"],
    &["program"],
    &["session"],
    &["adapters", "testing"],
    &["cli"],
    &["generated"],
];
/// These import only what a user's program could.
const OUTSIDERS: [&str; 2] = ["adapters", "cli"];

fn row(folder: &str) -> usize {
    LAYERS
        .iter()
        .position(|row| row.contains(&folder))
        .unwrap_or_else(|| panic!("`{folder}` is in no layer"))
}

/// What is wrong with the imports of a file that is `depth` modules below the root.
fn faults(folder: &str, depth: usize, source: &str, root: &Path) -> Vec<String> {
    let exports = |file: &str| {
        let text = fs::read_to_string(root.join(file)).unwrap();
        let mut found = paths_after(&tokens(&text), &["pub", "use"]);
        // The attribute `connection` has the name of a folder.
        found.retain(|path| path[0] != "toolwire_macros");
        // `Effect` is as plain a value as any of `base`.
        for path in found.iter_mut().filter(|path| path[0] == "toolwire_spec") {
            path[0] = "base";
        }
        found
            .iter()
            .map(|path| (path[path.len() - 1].to_owned(), path[0].to_owned()))
            .collect::<HashMap<_, _>>()
    };
    let (at_root, tokens) = (exports("lib.rs"), tokens(source));
    let up_to_root = ["super", "::"].repeat(depth);
    let mut found = Vec::new();
    for path in [
        paths_after(&tokens, &["crate", "::"]),
        paths_after(&tokens, &up_to_root),
    ]
    .concat()
    {
        // Exported macros stand at the root, and are written in `typed`.
        let target = if path[0].starts_with("__") {
            "typed"
        } else {
            at_root.get(path[0]).map_or(path[0], String::as_str)
        };
        let is_public = || {
            at_root.contains_key(path[0])
                || (["auth", "model", "store", "testing"].contains(&target)
                    && path.get(1).is_some_and(|name| {
                        exports(&format!("{target}/mod.rs")).contains_key(*name)
                    }))
        };
        let fault = match (folder, target) {
            _ if target == folder => continue,
            _ if row(target) >= row(folder) => "is not in a lower layer",
            ("model", "backend") => "is a backend",
            _ if OUTSIDERS.contains(&folder) && !is_public() => "is private",
            _ => continue,
        };
        found.push(format!("`{}` {fault}", path.join("::")));
    }
    found
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

#[test]
fn every_import_points_downward() {
    let mut found = Vec::new();
    for file in files(&root()) {
        let steps: Vec<&str> = file
            .strip_prefix(root())
            .unwrap()
            .iter()
            .map(|step| step.to_str().unwrap())
            .collect();
        if steps != ["lib.rs"] {
            let depth = steps.len() - usize::from(file.ends_with("mod.rs"));
            let source = fs::read_to_string(&file).unwrap();
            // In a module that is written inside the file, `super` means the file.
            let source = source
                .replace("    use super::", "    use ")
                .replace("    pub use super::", "    pub use ");
            row(steps[0]);
            found.extend(
                faults(steps[0], depth, &source, &root())
                    .iter()
                    .map(|fault| format!("{}: {fault}", steps.join("/"))),
            );
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_kind_of_wrong_import_is_seen() {
    let cases = [
        (
            "auth",
            "use crate::{Error, Session};",
            "`Session` is not in a lower layer",
        ),
        (
            "pause",
            "fn f() { crate::backend::pull() }",
            "`backend::pull` is not in a lower layer",
        ),
        (
            "store",
            "use super::super::context::{self as c};",
            "`context::self` is not in a lower layer",
        ),
        (
            "model",
            "use crate::backend::Call;",
            "`backend::Call` is a backend",
        ),
        (
            "cli",
            "use crate::model::{SearchReply, each_tool};",
            "`model::each_tool` is private",
        ),
    ];
    for (folder, source, fault) in cases {
        assert_eq!(faults(folder, 2, source, &root()), [fault]);
    }
}
