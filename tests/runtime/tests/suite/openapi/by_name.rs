//! `input!`, typed calls on another connection, and the names of shared types.

use toolwire::{File, On, RunError, input};
use toolwire_runtime_tests::connections::awkward::{self, types, *};

use crate::prelude::*;

#[tokio::test]
async fn an_input_by_names_is_the_struct_that_it_stands_for() -> Result<(), Error> {
    assert_eq!(input!(BooksGet { book_id: 7 }), BooksGet::new(7));
    assert_eq!(input!(ListBooks {}), ListBooks::default());
    let (top, none, kinds) = (3_u8, None::<i32>, vec!["a", "b"]);
    let list = input!(ListBooks { top, self_: true, r#type: kinds, match_year?: none, order?: Some(types::ListBooksOrder::Year) });
    assert_eq!(
        json!(list),
        json!({ "$top": 3, "self": true, "type": ["a", "b"], "order": "year" })
    );

    let name = async || Ok::<_, Error>("Top".to_owned());
    let shelf = input!(awkward::AddShelf {
        r#ref: "main",
        body: {
            name: name().await?,
            width: 2,
            books: [{ title: "A", subtitle: null, tags: [("x", 1)], sequel: { title: "B", subtitle: "b" } }, types::BookInput::new(None, "C")],
        },
    });
    let books = json!([
        { "title": "A", "subtitle": null, "tags": { "x": 1 }, "sequel": { "title": "B", "subtitle": "b" } },
        { "title": "C", "subtitle": null },
    ]);
    assert_eq!(
        json!(shelf),
        json!({ "ref": "main", "body": { "name": "Top", "width": 2.0, "books": books } })
    );

    let update = input!(BooksUpdate { book_id: 1, body: { subtitle: null, title: null } });
    assert_eq!(json!(update.body), json!({ "subtitle": null }));
    assert_eq!(
        json!(input!(Lookup { body: { id: 5, code: "x" } }).body),
        json!({ "id": 5, "code": "x" })
    );
    assert_eq!(
        input!(UploadCover { body: { file: File::from_path("a.png") } })
            .body
            .file,
        File::from_path("a.png")
    );
    assert_eq!(input!(ListBooks { r#type: [] }).r#type, Some(Vec::new()));
    let tags = std::collections::HashMap::from([("x", 1)]);
    for book in [
        input!(types::BookInput {
            title: "A",
            subtitle: null,
            tags: tags.clone()
        }),
        input!(types::BookInput {
            title: "A",
            subtitle: null,
            tags: tags.iter().map(|(key, n)| (*key, *n))
        }),
        input!(types::BookInput {
            title: "A",
            subtitle: null,
            tags: vec![("x", 1)]
        }),
    ] {
        assert_eq!(json!(book.tags), json!({ "x": 1 }));
    }
    Ok(())
}

#[tokio::test]
async fn a_typed_call_runs_on_a_dynamic_connection_of_another_name() {
    const LONG: &str = "a-library-with-a-much-longer-name";
    let server = Mock::start(|seen| match seen.path() {
        "/books" => mock::json(200, json!([{ "id": 1, "title": "A", "subtitle": null }])),
        _ => mock::json(200, json!({ "receipt": "r1" })),
    })
    .await;
    let (url, name) = (server.url.clone(), &LONG[2..]);
    let resolve = move |_: Context| {
        std::collections::BTreeMap::from([(
            name.to_owned(),
            awkward::connection()
                .base_url(&url)
                .approval(Approval::writes()),
        )])
    };
    let session = session_of(Registry::builder().connection(
        "libraries",
        Connection::dynamic(resolve).private_network(true),
    ));

    assert_eq!(
        session
            .run(On::new(name, ListBooks::default()))
            .await
            .unwrap()
            .body[0]
            .title,
        "A"
    );
    assert_eq!(
        session
            .pages(On::new(name, ListBooks::default()))
            .next()
            .await
            .unwrap()
            .unwrap()
            .body[0]
            .id,
        1
    );
    // Its name is cut on this connection, and not on its own.
    let clear = TakeEveryShelfOfEveryRoomOfTheLibraryAwayAtOnceForGood {};
    let Err(RunError::Paused(pause)) = session.run(On::new(name, clear)).await else {
        panic!("not paused")
    };
    let outcome = session.answer(&pause.id, Answer::Approve).await.unwrap();
    assert!(outcome.clone().typed::<On<AddShelf>>().is_err());
    assert_eq!(
        outcome
            .typed::<On<TakeEveryShelfOfEveryRoomOfTheLibraryAwayAtOnceForGood>>()
            .unwrap()
            .body
            .receipt,
        "r1"
    );
    assert_has(
        session
            .run(On::new("other", ListBooks::default()))
            .await
            .unwrap_err()
            .to_string(),
        &["other"],
    );
}

#[test]
fn a_type_that_tools_share_shows_a_neutral_name_and_keeps_the_others() {
    let receipt = types::AddShelfResponse {
        receipt: "r1".into(),
    };
    let same: types::TakeEveryShelfOfEveryRoomOfTheLibraryAwayAtOnceForGoodResponse = receipt;
    assert_eq!(
        format!("{same:?}"),
        r#"SharedReceiptResponse { receipt: "r1" }"#
    );
}
