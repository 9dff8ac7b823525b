use serde_json::json;
use url::Url;

use crate::document::{Bundle, Limits};
use crate::lower::Options;
use crate::openapi;

/// A pulled document whose path item is the file `0`, and how many files it asked `serve` for.
fn pulled(limits: Limits, serve: impl Fn(usize) -> String) -> (Bundle, usize) {
    let root = json!({ "openapi": "3.1.0", "paths": { "/x": { "$ref": "0" } } }).to_string();
    let mut bundle = Bundle::new(
        "api",
        Url::parse("https://api.example/").ok(),
        root.as_bytes(),
        limits,
    )
    .unwrap();
    let mut count = 0;
    while let Some(url) = bundle.wants() {
        bundle.add(url, Ok(serve(count).into_bytes()));
        count += 1;
    }
    (bundle, count)
}

fn link(number: usize) -> String {
    format!(r#"{{"get": {{}}, "x-next": {{"$ref": "{}"}}}}"#, number + 1)
}

#[test]
fn files_without_end_are_refused_by_their_number_or_their_size() {
    for (bytes, asked, words) in [
        (1 << 20, 5_000, "more than 5000 other files"),
        (400, 10, "size limit of 400 bytes"),
    ] {
        let (bundle, count) = pulled(
            Limits {
                bytes,
                ..Limits::default()
            },
            link,
        );
        assert_eq!(count, asked);
        let refusal = openapi::lower(&bundle, Options::default()).unwrap_err();
        assert!(refusal.message.contains(words), "{refusal}");
    }
}

#[test]
fn as_many_files_as_the_limit_are_read() {
    let (bundle, count) = pulled(Limits::default(), |number| {
        if number < 4_999 {
            link(number)
        } else {
            "{}".to_owned()
        }
    });
    assert!(count == 5_000 && bundle.check().is_ok());
}

#[test]
fn the_files_of_a_document_share_what_aliases_may_add() {
    let swollen = |number: usize| {
        format!(
            "a: &a {}\nb: [{}]\nx-next: {{$ref: '{}'}}",
            "x".repeat(10_000),
            ["*a"; 1_000].join(","),
            number + 1
        )
    };
    // Each adds 10 MB, and the file that fails leads to no other.
    assert_eq!(pulled(Limits::default(), swollen).1, 4);
}
