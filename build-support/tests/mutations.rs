//! No document, however damaged, makes parsing, lowering or emitting panic.

use std::path::Path;

use serde_json::{Value, json};
use toolwire_spec::document::{Bundle, Limits};
use toolwire_spec::pin::Pin;
use toolwire_testing::project::write;
use toolwire_testing::random::{Rng, cases, hostile_text, hostile_value, mutate_bytes, pick};
use toolwire_testing::workspace;

const KEYWORDS: &str = "$ref allOf anyOf oneOf not if items prefixItems properties additionalProperties patternProperties \
    required enum const type nullable readOnly writeOnly discriminator mapping propertyName default format pattern schema \
    content encoding style in name parameters requestBody responses servers variables security";

/// The documents to damage: one that holds every awkward schema, and the small ones that cover each style and body.
fn originals() -> (Vec<u8>, Value, Vec<Value>) {
    let read = |path| std::fs::read(workspace().join(path)).unwrap();
    let yaml = read("tests/runtime/agent/connections/awkward.yaml");
    let Pin::OpenApi { documents, .. } = Bundle::new("", None, &yaml, Limits::default())
        .unwrap()
        .into_pin()
    else {
        panic!()
    };
    let cases: Vec<Value> =
        serde_json::from_slice(&read("cli/tests/command/wire-cases.json")).unwrap();
    (
        yaml,
        documents[""].clone(),
        cases
            .iter()
            .filter_map(|case| case.get("spec").cloned())
            .collect(),
    )
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        pointers(
            member,
            format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")),
            found,
        );
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{at}/{index}"), found);
    }
    found.push(at);
}

fn mutate(rng: &mut Rng, document: &mut Value) {
    let mut places = Vec::new();
    pointers(document, String::new(), &mut places);
    let other = pick(rng, &places).clone();
    let new = match rng.u8(..6) {
        0 => hostile_value(rng, 2),
        1 => json!(format!("#{other}")),
        2 => json!({ "$ref": format!("#{other}") }),
        3 => {
            json!([{ "$ref": format!("#{other}") }, document.pointer(pick::<String>(rng, &places))])
        }
        _ => document.pointer(&other).unwrap().clone(),
    };
    match (
        document.pointer_mut(pick::<String>(rng, &places)).unwrap(),
        rng.u8(..4),
    ) {
        (Value::Object(members), 0) => drop(members.insert(hostile_text(rng), new)),
        (Value::Object(members), 1 | 2) => drop(members.insert(
            pick(rng, &KEYWORDS.split(' ').collect::<Vec<_>>()).to_string(),
            new,
        )),
        (place, _) => *place = new,
    }
}

#[test]
fn a_mutated_document_builds_or_is_refused() {
    let (package, (yaml, awkward, small)) = (tempfile::tempdir().unwrap(), originals());
    let keys = r#"spec = "spec", description = "An API.", base_url = "https://api.example.com", auth = auth"#;
    write(
        package.path(),
        "connections/api.rs",
        format!("#[connection({keys})] mod api {{}}"),
    );

    let (mut built, mut refused) = (0, 0);
    for mut case in cases(1000) {
        let rng = &mut case.rng;
        let mut document = if rng.bool() {
            awkward.clone()
        } else {
            pick(rng, &small).clone()
        };
        (0..rng.usize(1..12)).for_each(|_| mutate(rng, &mut document));
        let mut bytes = if rng.u8(..10) == 0 {
            yaml.clone()
        } else {
            document.to_string().into_bytes()
        };
        if bytes == yaml || rng.u8(..10) == 0 {
            mutate_bytes(rng, &mut bytes);
        }
        write(package.path(), "connections/spec", bytes);

        let (_, report) =
            toolwire_build::__private::check(package.path(), Path::new("connections"));
        assert!(
            report
                .warnings
                .iter()
                .all(|warning| !warning.contains('\n'))
        );
        *if report.render_errors().is_empty() {
            &mut built
        } else {
            &mut refused
        } += 1;
    }
    assert!(
        built > 300 && refused > 50,
        "{built} built, and {refused} were refused"
    );
}
