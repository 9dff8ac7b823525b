//! Programs name generated types, write their structs out and match their enums whole. So all that
//! `released/kinds.tools.rs` declares has to be generated for ever, exactly so. That file is never generated again.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, ImplItem, Item, Token};
use toolwire_build::{__private::generate_into, Builder};

const RELEASED: &str = include_str!("released/kinds.tools.rs");

/// Everything that a program can rely on in generated source, one line each. A struct or enum is one line with all its
/// members, so that it cannot gain one. Docs and the hidden conversions are left out.
fn promises(source: &str) -> BTreeSet<String> {
    in_module(syn::parse_file(source).unwrap().items)
}

fn in_module(items: Vec<Item>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for item in items {
        let line = match item {
            Item::Mod(module) => {
                let (visibility, name) = (&module.vis, &module.ident);
                let inner = in_module(module.content.unwrap().1);
                found.extend(
                    inner
                        .iter()
                        .map(|line| format!("{}: {line}", quote!(#visibility mod #name))),
                );
                continue;
            }
            Item::Struct(mut item) => {
                found.extend(take_derives(&mut item.attrs, &item.ident));
                item.fields.iter_mut().for_each(|field| field.attrs.clear());
                item.to_token_stream()
            }
            Item::Enum(mut item) => {
                found.extend(take_derives(&mut item.attrs, &item.ident));
                item.variants
                    .iter_mut()
                    .for_each(|variant| variant.attrs.clear());
                item.to_token_stream()
            }
            Item::Type(mut item) => {
                item.attrs.clear();
                item.to_token_stream()
            }
            Item::Impl(block) => {
                for member in &block.items {
                    let (owner, ImplItem::Fn(syn::ImplItemFn { vis, sig, .. })) =
                        (&block.self_ty, member)
                    else {
                        continue;
                    };
                    found.insert(quote!(impl #owner: #vis #sig).to_string());
                }
                continue;
            }
            Item::Macro(syn::ItemMacro { mac, .. }) => {
                match mac.path.segments.last().unwrap().ident.to_string().as_str() {
                    // A tool's name and output, and a `From`.
                    "typed_tool" | "convert" => mac.to_token_stream(),
                    // The serde and schemars traits, and `as_str`.
                    "forward" | "choices" => {
                        let (path, owner) = (&mac.path, mac.tokens.clone().into_iter().next());
                        quote!(#path for #owner)
                    }
                    _ => continue,
                }
            }
            _ => continue,
        };
        found.insert(line.to_string());
    }
    found
}

/// Takes docs and derives off a type, and gives one line for each derived trait. Other attributes stay part of it.
fn take_derives(attributes: &mut Vec<Attribute>, owner: &syn::Ident) -> Vec<String> {
    attributes.retain(|attribute| !attribute.path().is_ident("doc"));
    let lists = attributes.extract_if(.., |attribute| attribute.path().is_ident("derive"));
    let traits = lists.flat_map(|list| {
        list.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated)
            .unwrap()
    });
    traits
        .map(|name| quote!(impl #name for #owner).to_string())
        .collect()
}

fn broken_by(source: &str) -> Vec<String> {
    promises(RELEASED)
        .difference(&promises(source))
        .cloned()
        .collect()
}

#[test]
fn all_that_was_released_is_still_generated() {
    let (package, out) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        tempfile::tempdir().unwrap(),
    );
    let report = generate_into(
        &Builder::new().folder("tests/released/connections"),
        package,
        out.path(),
    );
    assert_eq!(
        (report.render_errors(), report.warnings),
        Default::default()
    );
    let broken =
        broken_by(&fs::read_to_string(out.path().join("toolwire/kinds.tools.rs")).unwrap());
    assert!(
        broken.is_empty(),
        "these are gone or changed:\n{}",
        broken.join("\n")
    );
}

#[test]
fn the_comparison_refuses_each_kind_of_break_and_allows_additions() {
    for (from, to, breaks) in [
        ("pub struct BookInput {", "pub struct BookRequest {", true),
        (
            "pub struct Song {",
            "pub struct Song { pub more: bool,",
            true,
        ),
        (
            "pub struct Song {",
            "#[non_exhaustive] pub struct Song {",
            true,
        ),
        ("pub book_id: i64,", "pub book_id: u64,", true),
        ("pub book_id: i64,", "book_id: i64,", true),
        ("pub theme: Option<String>,", "", true),
        ("pub enum Media {", "pub enum Media { Poem,", true),
        ("pub type Id = String;", "pub type Id = i64;", true),
        (
            "shelf: impl Into<String>, book_id: i64)",
            "book_id: i64, shelf: impl Into<String>)",
            true,
        ),
        ("Vec<types::Book>);", "types::Book);", true),
        ("#[derive(Default)]", "", true),
        (
            "__toolwire::convert!(i64 => RenamedBodyKey::Integer);",
            "",
            true,
        ),
        (
            "pub struct Song {",
            "/// More words.\n#[derive(Eq)] pub struct Song {",
            false,
        ),
        (
            "pub type Id = String;",
            "pub type Id = String; pub struct Newcomer {}",
            false,
        ),
    ] {
        assert!(RELEASED.contains(from), "{from}");
        assert_eq!(
            !broken_by(&RELEASED.replacen(from, to, 1)).is_empty(),
            breaks,
            "{to}"
        );
    }
}

#[test]
fn operations_outside_paths_take_no_name_from_the_others() {
    let source = |with_extra: bool| {
        let pet = serde_json::json!({ "$ref": "#/definitions/Pet" });
        let add = serde_json::json!({ "operationId": "pets_add", "parameters": [{ "in": "body", "name": "b", "schema": pet }] });
        let mut document = serde_json::json!({
            "swagger": "2.0", "host": "example.com", "paths": { "/pets": { "post": add } },
            "definitions": { "Pet": { "properties": { "id": { "type": "integer", "readOnly": true }, "tag": { "enum": ["a"] } } } },
        });
        if with_extra {
            let get = serde_json::json!({ "operationId": "petsAdd", "responses": { "200": { "schema": pet } } });
            document["x-ms-paths"] = serde_json::json!({ "/pets?one": { "get": get } });
        }
        let package = tempfile::tempdir().unwrap();
        let file =
            r#"#[toolwire::connection(spec = "api.json", description = "Pets.")] mod api {}"#;
        toolwire_testing::project::write(package.path(), "agent/connections/api.rs", file);
        toolwire_testing::project::write(
            package.path(),
            "agent/connections/api.json",
            document.to_string(),
        );
        assert_eq!(
            generate_into(&Builder::new(), package.path(), package.path()).render_errors(),
            ""
        );
        promises(&fs::read_to_string(package.path().join("toolwire/api.tools.rs")).unwrap())
    };
    let (without, with) = (source(false), source(true));
    assert!(
        without.is_subset(&with) && with.len() > without.len(),
        "{:#?}",
        without.difference(&with)
    );
}
