//! `openapiv3` reads OpenAPI 3.0 documents independently of our lowering, and the two have to agree.

mod generated;
mod theirs;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use toolwire_spec::definition::{BODY, Location, essence};
use toolwire_spec::document::{Bundle, Limits};
use toolwire_spec::lower::{Options, Tool};
use toolwire_spec::pin::Pin;
use toolwire_testing::random::cases;
use toolwire_testing::workspace;

/// What both readers know of one operation.
#[derive(Debug, PartialEq)]
struct Operation {
    id: String,
    deprecated: bool,
    server: Option<String>,
    parameters: BTreeMap<(Location, String), Parameter>,
    /// The media type that is sent, and whether the body is required.
    body: Option<(String, bool)>,
}

#[derive(Debug, PartialEq)]
struct Parameter {
    required: bool,
    style: toolwire_spec::definition::Style,
    explode: bool,
    allow_reserved: bool,
}

fn ours(tool: &Tool) -> ((String, String), Operation) {
    let plan = tool.definition.plan().unwrap();
    let required = tool.definition.schema["required"].as_array();
    let requires = |input: &str| required.is_some_and(|names| names.contains(&input.into()));
    let parameters = plan.parameters.iter().map(|each| {
        let toolwire_spec::definition::Encoding {
            style,
            explode,
            allow_reserved,
            ..
        } = each.encoding;
        (
            (each.location, each.name.clone()),
            Parameter {
                required: requires(&each.input),
                style,
                explode,
                allow_reserved,
            },
        )
    });
    // A required body that needs no member is filled in, and so is no required input.
    let fills_body = plan.auto_filled.iter().any(|(path, _)| path == &[BODY]);
    let operation = Operation {
        id: tool.head.id.clone(),
        deprecated: tool.deprecated,
        server: plan.server.clone(),
        parameters: parameters.collect(),
        body: plan
            .body
            .as_ref()
            .map(|body| (essence(&body.media_type), requires(BODY) || fills_body)),
    };
    ((plan.method.clone(), plan.path.clone()), operation)
}

/// How many operations the readers agree on, and each difference. `None` if this is no 3.0 document in one file that
/// `openapiv3` can read.
fn compare(bytes: &[u8]) -> Option<(usize, Vec<String>)> {
    let bundle = || Bundle::new("", None, bytes, Limits::default()).ok();
    // Only YAML needs our parser to become JSON.
    let json: Value =
        serde_json::from_slice(bytes)
            .ok()
            .or_else(|| match bundle()?.into_pin() {
                Pin::OpenApi { mut documents, .. } => documents.remove(""),
                Pin::Mcp { .. } => None,
            })?;
    let mut theirs = theirs::read(
        json["openapi"]
            .as_str()?
            .starts_with("3.0")
            .then_some(&json)?,
    )?;
    let lowered = toolwire_spec::openapi::lower(&bundle().unwrap(), Options::default()).unwrap();
    let (mut agreed, mut differences) = (0, Vec::new());
    for (route, ours) in lowered.tools.iter().map(ours) {
        match theirs.remove(&route) {
            Some(acceptable) if acceptable.contains(&ours) => agreed += 1,
            acceptable => differences.push(format!(
                "{route:?}\n  ours:   {ours:?}\n  theirs: {acceptable:?}"
            )),
        }
    }
    differences.extend(
        theirs
            .keys()
            .map(|route| format!("{route:?} is not lowered")),
    );
    Some((agreed, differences))
}

#[track_caller]
fn agreed((count, differences): (usize, Vec<String>)) -> usize {
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    count
}

#[test]
fn the_readers_agree_on_our_own_documents() {
    let read = |path| fs::read(workspace().join(path)).unwrap();
    assert_eq!(
        agreed(compare(&read("build-support/tests/released/connections/kinds.yaml")).unwrap()),
        7
    );

    // Some of these are flawed on purpose, or of another version.
    let cases: Vec<Value> =
        serde_json::from_slice(&read("cli/tests/command/wire-cases.json")).unwrap();
    let compared = cases
        .iter()
        .filter_map(|case| compare(case["spec"].to_string().as_bytes()))
        .map(agreed)
        .count();
    assert!(compared >= 55, "only {compared} documents were compared");
}

#[test]
fn the_readers_agree_on_generated_documents() {
    for mut case in cases(300) {
        let (document, operations) = generated::document(&mut case.rng);
        assert_eq!(
            agreed(compare(document.to_string().as_bytes()).unwrap()),
            operations
        );
    }
}

/// Real documents stay out of the repository, so this takes the files of the folder `TOOLWIRE_DOCUMENTS`.
#[test]
#[ignore = "needs documents: set TOOLWIRE_DOCUMENTS to a folder"]
fn the_readers_agree_on_a_folder_of_documents() {
    let Some(folder) = std::env::var_os("TOOLWIRE_DOCUMENTS") else {
        return;
    };
    let (mut compared, mut passed_over, mut operations, mut differing) = (0, 0, 0, 0);
    for path in fs::read_dir(Path::new(&folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
    {
        let Some((count, differences)) = compare(&fs::read(&path).unwrap()) else {
            passed_over += 1;
            continue;
        };
        differences
            .iter()
            .for_each(|difference| println!("{}: {difference}", path.display()));
        (compared, operations, differing) = (
            compared + 1,
            operations + count,
            differing + differences.len(),
        );
    }
    println!(
        "{compared} documents compared, {passed_over} passed over; {operations} operations agree"
    );
    assert_eq!(differing, 0);
}
