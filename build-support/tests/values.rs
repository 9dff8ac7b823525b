//! Documents that a build script gives as values.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use openapiv3::{OpenAPI, Operation, PathItem, ReferenceOr, Server};
use serde_json::json;
use tempfile::TempDir;
use toolwire_build::__private::{check, generate_into};
use toolwire_build::Builder;
use toolwire_testing::assert_has;
use toolwire_testing::project::write;

fn api(operation: &str) -> OpenAPI {
    let servers = vec![Server {
        url: "https://api.example.com".into(),
        ..Server::default()
    }];
    let mut api = OpenAPI {
        openapi: "3.0.3".into(),
        servers,
        ..OpenAPI::default()
    };
    let get = Some(Operation {
        operation_id: Some(operation.into()),
        ..Operation::default()
    });
    api.paths.paths.insert(
        "/a".into(),
        ReferenceOr::Item(PathItem {
            get,
            ..PathItem::default()
        }),
    );
    api
}

/// A package whose one connection takes the document `billing`.
fn package() -> TempDir {
    let package = tempfile::tempdir().unwrap();
    let source = r#"#[connection(spec_value = "billing", description = "An API.")] mod api {}"#;
    write(package.path(), "agent/connections/api.rs", source);
    package
}

/// The generated source, or the errors.
fn build(package: &TempDir, builder: Builder) -> Result<String, String> {
    let out = package.path().join("out");
    match generate_into(&builder, package.path(), &out).render_errors() {
        errors if errors.is_empty() => {
            Ok(fs::read_to_string(out.join("toolwire/api.tools.rs")).unwrap())
        }
        errors => Err(errors),
    }
}

#[test]
fn another_value_is_lowered_again_though_no_file_has_changed() {
    let package = package();
    for (operation, declaration) in [
        ("first", "pub struct First"),
        ("second", "pub struct Second"),
    ] {
        assert_has(
            build(&package, Builder::new().document("billing", api(operation))).unwrap(),
            &[declaration],
        );
    }
    assert_has(
        build(&package, Builder::new()).unwrap_err(),
        &["build.rs gives no document `billing`"],
    );
}

#[test]
fn a_value_refers_to_files_beside_its_connection() {
    let (package, mut api) = (package(), api("first"));
    api.paths
        .paths
        .insert("/b".into(), ReferenceOr::ref_("item.yaml"));
    write(
        package.path(),
        "agent/connections/item.yaml",
        "get: { operationId: second }",
    );
    assert_has(
        build(&package, Builder::new().document("billing", &api)).unwrap(),
        &["pub struct Second"],
    );
}

#[test]
fn a_value_that_cannot_serve_says_why() {
    let giving = Builder::new;
    for (builder, parts) in [
        (
            giving().document("biling", api("a")),
            [
                "did you mean `biling`?",
                "no connection takes the document `biling`",
            ],
        ),
        (
            giving().document("billing", json!({ "paths": {} })),
            ["this is not an OpenAPI document", "api.rs:1:27"],
        ),
        (
            giving().document("billing", BTreeMap::from([((1, 2), 3)])),
            ["cannot be written as JSON", "api.rs:1:27"],
        ),
        (
            giving()
                .document("billing", api("a"))
                .max_document_bytes(10),
            ["past the size limit", "`billing` of build.rs"],
        ),
        (
            giving().document("billing", api("a")).max_nesting(2),
            ["nests deeper", "`billing` of build.rs"],
        ),
    ] {
        assert_has(build(&package(), builder).unwrap_err(), &parts);
    }
}

#[test]
fn check_says_that_it_cannot_see_the_value() {
    let (_, report) = check(package().path(), Path::new("agent/connections"));
    assert_eq!(report.render_errors(), "");
    assert_eq!(
        report.warnings,
        ["api: build.rs gives its document, so only a build can check it"]
    );
}
