//! Every form that `input!` takes.

use std::collections::{BTreeSet, HashSet, VecDeque};

use toolwire::input;
use toolwire_runtime_tests::connections::awkward::types::{BookInput, ListBooksOrder};
use toolwire_runtime_tests::connections::awkward::{self, *};

use super::{BTreeMap, File, HashMap, json};

#[test]
fn values_are_converted_and_may_be_left_out() {
    let book_id = 7_u8;
    assert_eq!(input!(BooksGet { book_id }), BooksGet::new(7));
    assert_eq!(input!(awkward::ListBooks {}), ListBooks::default());

    let top = None::<i32>;
    let list = input!(ListBooks { top?, match_year?: Some(1900), order: ListBooksOrder::Year });
    assert_eq!(json!(list), json!({ "match[year]": 1900, "order": "year" }));

    let update = input!(BooksUpdate { book_id: 1, body: { subtitle: null } });
    assert_eq!(json!(update.body), json!({ "subtitle": null }));
    let lookup = input!(Lookup { body: { id: 5 } });
    assert_eq!(json!(lookup.body), json!({ "id": 5 }));
    let upload = input!(UploadCover { body: { file: File::new("a") } });
    assert_eq!(upload.body.file, File::new("a"));
}

#[test]
fn structs_and_lists_nest() {
    let whole = input!(BookInput {
        title: "B",
        subtitle: null
    });
    let shelf = input!(AddShelf {
        r#ref: "main",
        body: { name: "Top", books: [{ title: "A", subtitle: "a" }, whole] },
    });
    let books = json!([{ "title": "A", "subtitle": "a" }, { "title": "B", "subtitle": null }]);
    assert_eq!(json!(shelf.body), json!({ "name": "Top", "books": books }));
}

#[test]
fn a_list_takes_any_collection_or_iterator() {
    let kinds = vec!["a".to_owned()];
    for list in [
        input!(ListBooks { r#type: ["a"] }),
        input!(ListBooks { r#type: ["a"; 1] }),
        input!(ListBooks { r#type: &kinds }),
        input!(ListBooks {
            r#type: kinds.as_slice()
        }),
        input!(ListBooks {
            r#type: kinds.iter()
        }),
        input!(ListBooks {
            r#type: kinds.clone()
        }),
        input!(ListBooks {
            r#type: VecDeque::from(["a"])
        }),
        input!(ListBooks {
            r#type: BTreeSet::from(["a"])
        }),
        input!(ListBooks {
            r#type: HashSet::from(["a"])
        }),
    ] {
        assert_eq!(json!(list), json!({ "type": ["a"] }));
    }
}

#[test]
fn a_map_takes_any_pairs() {
    for book in [
        input!(BookInput {
            title: "A",
            subtitle: null,
            tags: [("x", 1)]
        }),
        input!(BookInput {
            title: "A",
            subtitle: null,
            tags: BTreeMap::from([("x", 1)])
        }),
        input!(BookInput {
            title: "A",
            subtitle: null,
            tags: HashMap::from([("x", 1)])
        }),
        input!(BookInput {
            title: "A",
            subtitle: null,
            tags: std::iter::once(("x", 1))
        }),
    ] {
        assert_eq!(json!(book.tags), json!({ "x": 1 }));
    }
}
